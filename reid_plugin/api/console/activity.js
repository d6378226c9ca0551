// What has just happened, beside the cameras.

import { fill, h, sync } from "./dom.js";
import { keepFresh, recent } from "./events.js";
import { badge, cameraName, identityAddress, notice } from "./parts.js";
import { identityPicture } from "./pictures.js";
import { clock } from "./words.js";

const SHOWN = 10;
const WORDS = {
  new: () => "is new",
  entered: () => "entered",
  merged: ({ previous }) => `took in ${previous}`,
  split: ({ previous }) => `split from ${previous}`,
  erased: () => "was erased",
};

export function activity(signal) {
  const list = h("ol");
  const nothing = h("p.muted");
  const [problem, showProblem] = notice();
  keepFresh(signal, showProblem, () => {
    const events = recent.filter((event) => event.kind in WORDS && event.identity).filter(isNews);
    sync(list, events.slice(-SHOWN).reverse(), (event) => event.id, row);
    fill(nothing, !events.length && "Arrivals and corrections show here.");
  });
  return h("aside.panel.activity", h("h2", "Activity"), list, nothing, problem);
}

/** A split is an event for each track, and a new identity also enters. */
function isNews(event, place, events) {
  const before = events[place - 1];
  if (before?.identity !== event.identity) return true;
  return before.previous !== event.previous || (event.kind !== "split" && before.camera !== event.camera) || event.kind === "erased";
}

function row(event) {
  const isGone = event.kind === "erased";
  const line = h(
    isGone ? "div" : "a",
    { href: !isGone && identityAddress(event.identity) },
    isGone ? h("span.portrait") : identityPicture(event.identity),
    h("span.what", badge(event.identity), " ", WORDS[event.kind](event)),
    h("span.where", h("span", clock(event.time)), event.camera && cameraName(event.camera)),
  );
  return { element: h("li", line) };
}
