// Everybody whom the site knows.

import { fill, h, set, sync } from "./dom.js";
import { endedBy } from "./events.js";
import { pagedList } from "./list.js";
import { badge, empty, field, heading, identityAddress, lastSeen } from "./parts.js";
import { identityPicture } from "./pictures.js";
import { cameraNames, onStatus } from "./status.js";

/** They outlive the page, so that the way back from an identity leads to the same place. */
const query = { order: "recent", camera: "", limit: 48 };
const cursors = [];

export function identitiesPage({ signal }) {
  const link = (id, ...content) => h("a.panel.card", { href: identityAddress(id) }, content);
  const list = identityList({ query, cursors, signal }, link);
  const choose = (key) => (event) => {
    query[key] = event.target.value;
    list.restart();
  };
  const option = (key, value, words) => h("option", { value, selected: query[key] === value }, words);
  const order = h("select", { onchange: choose("order") }, option("order", "recent", "Last seen"), option("order", "", "Number"));
  const cameras = h("select", { onchange: choose("camera") });
  onStatus(() => {
    const create = (name) => ({ element: option("camera", name, name || "Any camera") });
    sync(cameras, ["", ...cameraNames], (name) => name, create);
  }, signal);

  return [
    h("header.title", h("div", heading("Identities")), h("div.fields", field("Seen in", cameras), field("Order", order), goTo())),
    list.element,
  ];
}

/** `wrap(id, ...content)` gives the link or the button that a card is. */
export function identityCard(item, wrap) {
  const seen = h("span.seen");
  const card = set(wrap(item.id, identityPicture(item.id), badge(item.id), seen), { "data-identity": item.id });
  return { element: h("li", card), update: (latest) => fill(seen, lastSeen(latest.last_seen)) };
}

export function identityList(options, wrap) {
  return pagedList({
    ...options,
    path: "identities",
    create: (item) => identityCard(item, wrap),
    keyOf: (item) => item.id,
    isGone: (item, event) => endedBy(event) === item.id,
    nothing: () => empty("Nobody yet", `People show here once ${options.query.camera ? "this" : "a"} camera has seen them clearly.`),
  });
}

export const numberInput = (options) => h("input.number", { type: "number", min: 1, max: Number.MAX_SAFE_INTEGER, ...options });

function goTo() {
  const number = numberInput({ required: true, placeholder: "Number" });
  function onsubmit(event) {
    event.preventDefault();
    location.hash = identityAddress(number.valueAsNumber);
  }
  return h("form.joined", { onsubmit }, field("Identity", number), h("button", "Open"));
}
