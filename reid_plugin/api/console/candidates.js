// Whom an identity might be merged with.

import { call } from "./api.js";
import { fill, h, sync } from "./dom.js";
import { endedBy, onEvent } from "./events.js";
import { identityCard, identityList } from "./identities.js";

const SHOWN = 12;

/** Fills a place with cards, and gives the control that says where they come from. */
export function candidates(place, id, choose, closed) {
  const card = (other, ...content) => h("button.panel.card", { onclick: () => choose(other) }, content);
  const isOther = (item) => item.id !== id;
  const source = h("select", { onchange: show }, h("option", "Look-alikes"), h("option", { value: "" }, "Last seen"));
  let replaced = new AbortController();

  function show() {
    replaced.abort();
    replaced = new AbortController();
    const signal = AbortSignal.any([closed, replaced.signal]);
    const recent = { query: { order: "recent", limit: SHOWN }, signal, isBusy: () => true, isShown: isOther };
    if (source.value) showLookAlikes(signal);
    else place.replaceChildren(identityList(recent, card).element);
  }

  async function showLookAlikes(signal) {
    fill(place, h("p.muted", { role: "status" }, "Searching…"));
    try {
      const body = await call(`identities/${id}/picture`, { as: "blob", signal });
      const found = await call("search", { method: "POST", query: { crop: true, limit: SHOWN + 1 }, body, signal });
      if (found.is_blank) {
        source.value = ""; // A blank thumbnail resembles nobody, so the last seen are listed.
        return show();
      }
      const grid = h("ul.cards");
      let items = found.items.filter(isOther).slice(0, SHOWN);
      function draw(ended) {
        items = items.filter((item) => item.id !== ended);
        sync(grid, items, (item) => item.id, (item) => identityCard(item, card));
      }
      onEvent((event) => draw(endedBy(event)), signal);
      draw();
      place.replaceChildren(items.length ? grid : h("p.muted", "Nobody else is known."));
    } catch (error) {
      if (!signal.aborted) fill(place, h("p.error", { role: "status" }, error.message));
    }
  }

  show();
  return source;
}
