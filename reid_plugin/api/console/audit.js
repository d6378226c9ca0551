// Who searched, corrected or erased, the latest first.

import { call } from "./api.js";
import { fill, h, set, sync } from "./dom.js";
import { keepFresh } from "./events.js";
import { badgeLink, empty, heading, notice } from "./parts.js";
import { moment } from "./words.js";

const PAGE = 50;
const MAX_SHOWN_IDS = 12;

/** The highest number known to be in the log. */
let highest = 0;

export function auditPage({ signal }) {
  const [rows, none, [problem, showProblem]] = [h("tbody"), h("div"), notice()];
  const columns = ["When", "Action", "Identities", "By"].map((name) => h("th", name));
  const table = h("table.panel.audit", { hidden: true }, h("thead", h("tr", columns)), rows);
  const newer = h("button", { onclick: () => ends.length && turn(() => ends.pop()) }, "Newer");
  const older = h("button", { onclick: () => olderEnd && turn(() => ends.push(olderEnd)) }, "Older");
  const pager = h("div.pager", { hidden: true }, newer, older);
  const read = async (cursor, limit) => (await call("audit", { query: { cursor, limit }, signal })).items;
  const ends = [];
  let olderEnd = 0;

  const reload = keepFresh(signal, showProblem, load, (event) => ["merged", "split", "erased"].includes(event.kind));

  function turn(change) {
    change();
    olderEnd = 0;
    reload();
    scrollTo(0, 0);
  }

  async function load() {
    const end = ends.at(-1) ?? (highest = await findEnd(read));
    const cursor = Math.max(end - PAGE, 0);
    const entries = (await read(cursor, PAGE)).filter((entry) => entry.id <= end);
    const [oldest] = await read(0, 1);
    olderEnd = oldest?.id <= cursor ? cursor : 0;
    sync(rows, entries.reverse(), (entry) => entry.id, row);
    fill(none, !oldest && empty("Nothing yet", "Searches, corrections, erasures, backups and restores are noted here."));
    table.hidden = !oldest;
    pager.hidden = !ends.length && !olderEnd;
    set(newer, { "aria-disabled": String(!ends.length) });
    set(older, { "aria-disabled": String(!olderEnd) });
  }

  return [h("header.title", h("div", heading("Audit log"))), problem, table, none, pager];
}

/** The API lists the oldest first, so the last number is found by steps that double, and then halve. */
async function findEnd(read) {
  let low = (await read(Math.max(highest - 1, 0), 1))[0]?.id ?? 0;
  let high = Infinity;
  for (let step = 0; low < high; step = 2 * step + PAGE) {
    const cursor = Math.min(low + step, Math.floor((low + high) / 2));
    const entries = await read(cursor, PAGE);
    if (entries.length) low = entries.at(-1).id;
    if (entries.length < PAGE) high = Math.max(low, entries.length ? 0 : cursor);
  }
  return low;
}

function row({ time, action, actor, identities }) {
  const more = identities.length - MAX_SHOWN_IDS;
  const ids = identities.slice(0, MAX_SHOWN_IDS).map((id) => (action === "erase" ? h("s.badge", id) : badgeLink(id)));
  const cells = [
    moment(time),
    h("span.tag", { "data-action": action }, action),
    h("span.ids", ids, more > 0 && `and ${more} more`, action === "search" && !ids.length && h("span.muted", "nobody")),
    h("bdi.muted", actor),
  ];
  return { element: h("tr", cells.map((cell) => h("td", cell))) };
}
