// One person: their journey, their tracks, and what an operator can do about them.

import { call, session } from "./api.js";
import { erase, merge, split } from "./corrections.js";
import { fill, h, set, toast } from "./dom.js";
import { concerns, keepFresh } from "./events.js";
import { journey } from "./journey.js";
import { pagedList } from "./list.js";
import { address, cameraName, empty, heading, identityAddress, identityColour, notice } from "./parts.js";
import { identityPicture, trackPicture } from "./pictures.js";
import { ago, count, duration, moment } from "./words.js";

const TRACKS_A_PAGE = 60;

export function identityPage({ id, signal: leaving }) {
  const gone = new AbortController();
  const signal = AbortSignal.any([leaving, gone.signal]);
  const matters = (event) => concerns(event, id);
  const [problem, showProblem] = notice();
  const [aliases, facts, travels] = [h("p.muted"), h("dl.facts"), journey()];
  const actions = session.isAdmin && h("div.actions", { hidden: true },
    h("button", { onclick: () => merge(person, signal) }, "Merge…"),
    h("button.danger", { onclick: () => erase(person, signal) }, "Erase…"),
  );
  const body = h("div", { hidden: true },
    h("div.panel.profile", { "--identity": identityColour(id) }, identityPicture(id), facts),
    h("section", h("h2", "Journey"), travels.element),
    tracks(id, () => person, matters, signal),
  );
  let person;

  keepFresh(signal, showProblem, load, matters);

  async function load() {
    try {
      person = await call(`identities/${id}`, { signal });
    } catch (error) {
      if (error.status !== 404 && error.status !== 422) throw error;
      return showGone();
    }
    if (person.id !== id) {
      toast(`Identity ${id} is now part of ${person.id}.`);
      return location.replace(identityAddress(person.id));
    }
    fill(aliases, person.aliases.length > 0 && `Also known as ${shortList(person.aliases)}`);
    fill(facts, factsOf(person));
    travels.update(person);
    for (const part of [body, actions].filter(Boolean)) part.hidden = false;
  }

  function showGone() {
    gone.abort();
    if (actions) actions.remove();
    fill(aliases);
    const way = h("a", { href: address("identities") }, "See who is known.");
    fill(set(body, { hidden: false }), empty("No such identity", "It was erased, has expired, or never existed. ", way));
  }

  return [h("header.title", h("div", heading(`Identity ${id}`), aliases), actions), problem, body];
}

const shortList = (ids) => ids.slice(0, 12).join(", ") + (ids.length > 12 ? ` and ${ids.length - 12} more` : "");

function factsOf({ first_seen: first, last_seen: last, journey: visits, track_count }) {
  const fact = (name, value, note) => h("div", h("dt", name), h("dd", value), h("dd.note", note));
  return [
    fact("Last seen", ago(last.time), cameraName(last.camera)),
    fact("First seen", moment(first.time), cameraName(first.camera)),
    fact("Seen in", count(new Set(visits.map((visit) => visit.camera)).size, "camera"), count(visits.length, "visit")),
    fact("Made of", count(track_count, "track"), `over ${duration(last.time - first.time)}`),
  ];
}

function tracks(id, person, matters, signal) {
  const chosen = new Map();
  const keyOf = (track) => `${track.id} ${track.camera}`;
  const tally = h("span", { role: "status" });
  const splitOff = h("button.primary", { onclick: () => split(person(), [...chosen.values()], signal) }, "Split off…");
  const bar = h("div.panel.chosen", { hidden: true }, tally, h("button", { onclick: clear }, "Clear"), splitOff);

  function choose(track, isChosen) {
    if (isChosen) chosen.set(keyOf(track), track);
    else chosen.delete(keyOf(track));
    bar.hidden = !chosen.size;
    fill(tally, `${count(chosen.size, "track")} chosen`);
  }

  function clear() {
    chosen.clear();
    bar.hidden = true;
    const ticked = list.element.querySelectorAll(":checked");
    for (const tick of ticked) tick.checked = false;
    ticked[0]?.focus();
  }

  function create(track) {
    const onchange = (event) => choose(track, event.target.checked);
    const tick = session.isAdmin && h("input", { type: "checkbox", checked: chosen.has(keyOf(track)), onchange });
    const seen = h("span.seen");
    const number = h("span.number", { title: `Track ${track.id}` }, track.id.slice(track.id.lastIndexOf(".")));
    const card = h(tick ? "label.panel.card" : "div.panel.card", trackPicture(track.camera, track.id), tick, number, seen);
    const update = ({ camera, start, end }) =>
      fill(seen, cameraName(camera), h("span.muted", `${moment(start)} · ${duration(end - start)}`));
    return { element: h("li", card), update };
  }

  const list = pagedList({
    ...{ path: `identities/${id}/tracks`, query: { limit: TRACKS_A_PAGE }, signal, keyOf, create, matters },
    nothing: () => null,
    isBusy: () => chosen.size > 0,
    isGone: (track, event) => event.kind === "split" && event.previous === id && event.track === track.id && event.camera === track.camera,
  });
  const hint = session.isAdmin ? "The latest first. Tick those that show somebody else." : "The latest first.";
  return h("section.tracks", h("h2", "Tracks", h("small", hint)), list.element, bar);
}
