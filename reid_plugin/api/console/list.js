// A list of the API as a grid, a page at a time, that follows the site.

import { call } from "./api.js";
import { fill, h, set, sync } from "./dom.js";
import { keepFresh, onEvent } from "./events.js";
import { notice } from "./parts.js";

/**
 * `cursors` holds one for each page after the first that was turned to, and is changed in place, as is `query` by the caller.
 * `isGone(item, event)` tells which items must leave at once. While the operator points at the list or is in it, or
 * while `isBusy()`, it keeps its order, so that a click lands on what it was meant for.
 */
export function pagedList({ path, query, cursors = [], signal, keyOf, create, nothing, matters, isGone, isBusy, isShown = () => true }) {
  const grid = h("ul.cards");
  const [problem, showProblem] = notice();
  const [none, place, held] = [h("div"), h("span.muted"), h("button.news", { hidden: true }, "Show the latest")];
  const previous = h("button", { onclick: () => cursors.length && turn(() => cursors.pop()) }, "Previous");
  const next = h("button", { onclick: () => latest?.next && turn(() => cursors.push(latest.next)) }, "Next");
  const pager = h("div.pager", { hidden: true }, previous, place, next);
  let [latest, shown, turns] = [null, [], 0];

  const reload = keepFresh(signal, showProblem, load, matters);
  set(held, { onclick: () => show(latest.items) });
  onEvent((event) => {
    const stay = (items) => items.filter((item) => !isGone(item, event));
    if (latest) latest.items = stay(latest.items);
    if (stay(shown).length < shown.length) show(stay(shown));
  }, signal);

  async function load() {
    const asked = turns;
    const page = await call(path, { query: { ...query, cursor: cursors.at(-1) }, signal });
    if (asked !== turns) return;
    page.items = page.items.filter(isShown);
    const isHeld = latest && shown.length && (grid.matches(":hover, :has(:focus)") || isBusy?.());
    const fresh = new Map(page.items.map((item) => [keyOf(item), item]));
    latest = page;
    show(isHeld ? shown.map((item) => fresh.get(keyOf(item)) ?? item) : page.items);
    fill(none, !shown.length && !cursors.length && nothing());
    fill(place, `Page ${cursors.length + 1}`);
    pager.hidden = !cursors.length && !page.next;
    // A button that is really disabled would lose the keyboard's focus.
    set(previous, { "aria-disabled": String(!cursors.length) });
    set(next, { "aria-disabled": String(!page.next) });
  }

  function show(items) {
    shown = items;
    sync(grid, items, keyOf, create);
    const keys = new Set(items.map(keyOf));
    held.hidden = latest.items.every((item) => keys.has(keyOf(item)));
  }

  function turn(change) {
    change();
    [latest, turns] = [null, turns + 1];
    held.hidden = true;
    reload();
    if (grid.getBoundingClientRect().top < 0) grid.scrollIntoView();
  }

  return { element: h("div.list", problem, held, grid, none, pager), restart: () => turn(() => (cursors.length = 0)) };
}
