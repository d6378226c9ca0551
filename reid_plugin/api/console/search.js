// Finds a person by a photo.

import { call } from "./api.js";
import { fill, h, set } from "./dom.js";
import { endedBy, onEvent } from "./events.js";
import { filters } from "./filters.js";
import { address, badge, corners, empty, heading, identityAddress, visitRow } from "./parts.js";
import { cutOut, prepare } from "./photo.js";
import { identityPicture } from "./pictures.js";
import { count, percent } from "./words.js";

const LIMIT = 6;
const SHOWN_VISITS = 3;
const SETTLE_MS = 350; // Each search is audited, so a date that is being typed must not start one at every key.

/** The page is built once, so that the way back from a hit leads to the same results. */
let page;

export const searchPage = () => (page ??= build()).parts;

export function searchFor(file) {
  (page ??= build()).take(file);
  location.hash = address("search");
}

function build() {
  const picker = h("input.unseen", { type: "file", accept: "image/*", onchange: () => picker.files[0] && take(picker.files[0]) });
  const [preview, marks, hint] = [h("div.preview", { hidden: true }), h("div.boxes"), h("p.hint")];
  const invitation = h("span", h("strong", "Choose a photo"), h("span.muted", "or drop or paste one anywhere"));
  const isCrop = h("input", { type: "checkbox", onchange: () => pick(null) });
  const results = h("div.results", { "aria-live": "polite" }, waiting());
  const where = filters(() => {
    clearTimeout(settling);
    settling = setTimeout(search, SETTLE_MS);
  });
  let [photo, picked, answer, chosen, settling] = [];
  let asking = new AbortController();

  async function take(file) {
    chosen = file;
    picker.value = "";
    photo = picked = answer = null;
    asking.abort();
    preview.hidden = true;
    showPeople([]);
    try {
      const prepared = await prepare(file);
      if (chosen !== file) return;
      photo = prepared;
      preview.replaceChildren(set(photo.canvas, { role: "img", "aria-label": "Your photo" }), marks);
      set(preview, { hidden: false, "--ratio": photo.canvas.width / photo.canvas.height });
      search();
    } catch (error) {
      fill(set(results, { "aria-busy": null }), empty("That is no photo", error.message));
    }
  }

  /** A box of the photo, or null to leave the choice to the service. */
  function pick(box) {
    picked = box;
    search();
  }

  async function search() {
    if (!photo) return;
    asking.abort();
    const { signal } = (asking = new AbortController());
    const query = { limit: LIMIT, crop: isCrop.checked || picked ? true : null, ...where.query() };
    set(results, { "aria-busy": "true" });
    try {
      if (query.until && query.since > query.until) throw new Error("The period ends before it starts. Swap its times.");
      const body = picked ? await cutOut(photo.canvas, picked) : photo.body;
      answer = await call("search", { method: "POST", query, body, signal });
      answer.isFiltered = Boolean(query.seen_in.length || query.since || query.until);
      answer.topId = answer.verdict === "nobody" ? null : answer.items[0].id;
      if (!picked) showPeople(answer.box ? [answer.box, ...answer.other_boxes] : []);
      results.replaceChildren(...outcome(answer));
    } catch (error) {
      if (signal.aborted) return;
      answer = null;
      const failure = empty("The search failed", error.message);
      failure.append(h("button", { onclick: search }, "Try again"));
      results.replaceChildren(failure);
    }
    set(results, { "aria-busy": null });
  }

  /** The largest comes first, so it lies under the others and leaves them in reach. */
  function showPeople(boxes) {
    function mark(box, place) {
      const choice = { type: "radio", name: "person", checked: !place, onchange: () => pick(box) };
      const label = `Person ${place + 1} of ${boxes.length}`;
      return h("label.box", corners(box, photo.canvas), h("input.unseen", { ...choice, "aria-label": label }));
    }
    marks.replaceChildren(...boxes.map(mark));
    fill(hint, boxes.length > 1 && `It shows ${boxes.length} people. Choose a box to look for another.`);
  }

  onEvent((event) => {
    const hit = answer?.items.find((item) => item.id === endedBy(event));
    if (!hit) return;
    if (event.kind === "merged" && !answer.items.some((item) => item.id === event.identity)) hit.id = event.identity;
    else answer.items = answer.items.filter((item) => item !== hit);
    if (answer.topId === endedBy(event)) answer.topId = event.kind === "merged" ? event.identity : null;
    results.replaceChildren(...outcome(answer));
  });

  const question = h("div.panel.question",
    preview,
    hint,
    h("label.drop", picker, invitation),
    h("label.tick", isCrop, "It is cut to one person"),
    where.element,
  );
  const title = h("header.title", h("div", heading("Search"), h("p.muted", "Each search is noted in the audit log.")));
  return { parts: [title, h("div.search", question, results)], take };
}

const waiting = () => empty("Who is this?", "Give a snapshot or a crop of a person, to see who they are and where they were seen.");

function outcome({ person_found, is_blank, message, verdict, topId, items, isFiltered }) {
  if (is_blank) return [empty("Nobody", message)];
  if (!person_found) {
    return [empty("No person in this photo", "Try a clearer one. If it shows just one person, tick “It is cut to one person”.")];
  }
  const best = items.find((item) => item.id === topId);
  const isUncertain = best && verdict === "uncertain";
  const others = items.filter((item) => item !== best);
  const nobody = `No known person ${isFiltered ? "who passes these filters " : ""}is likely to be the one in the photo.`;
  return [
    best ? h("h2", isUncertain ? "Uncertain" : "Match") : empty("Nobody", nobody),
    isUncertain && h("p.muted", "This may be the person, or somebody who looks alike. Compare the images, or try a clearer photo."),
    best && set(hit(best), { class: `panel hit ${isUncertain ? "uncertain" : "best"}` }),
    others.length > 0 && h("h2", best ? "Less likely" : "Nearest, and unlikely"),
    others.length > 0 && h("div.hits", others.map(hit)),
  ].filter(Boolean);
}

function hit({ id, confidence, visits }) {
  const earlier = visits.length - SHOWN_VISITS;
  return h("a.panel.hit", { href: identityAddress(id), "data-identity": id },
    identityPicture(id),
    h("div",
      h("p.score", badge(id), h("strong", percent(confidence)), h("span.muted", "confidence")),
      h("span.meter", { "--share": confidence }),
      h("ol.visits", visits.slice(-SHOWN_VISITS).reverse().map(visitRow)),
      earlier > 0 && h("p.muted", `and ${count(earlier, "earlier visit")}`),
    ),
  );
}
