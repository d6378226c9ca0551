// Merge, split and erase.

import { call } from "./api.js";
import { candidates } from "./candidates.js";
import { confirmation } from "./confirm.js";
import { fill, h, toast } from "./dom.js";
import { numberInput } from "./identities.js";
import { address, badge, field, identityAddress, lastSeen } from "./parts.js";
import { identityPicture, trackPicture } from "./pictures.js";
import { count } from "./words.js";

const MAX_SHOWN_TRACKS = 12;

export function merge(person, signal) {
  const pair = h("div.pair", summary(person), h("div.person.vacant", "Who is the same person?"));
  const number = numberInput({ required: true, placeholder: "Number" });
  const onsubmit = (event) => {
    event.preventDefault();
    choose(number.valueAsNumber);
  };
  const [ways, offered] = [h("div.ways"), h("div.candidates")];
  let other = null;
  let wanted = null;

  const dialog = confirmation({
    title: `Merge identity ${person.id} with another`,
    body: [
      pair,
      ways,
      offered,
      h("p.muted", "They become one person under the older number, and the engine will keep them together."),
    ],
    verb: "Merge",
    ids: () => [person.id, other?.id],
    signal,
    async act() {
      const { identity } = await call(`identities/${person.id}/merge`, { method: "POST", json: { identity: other.id } });
      go(identityAddress(identity), `Merged ${person.id} and ${other.id} into ${identity}.`);
    },
  });
  dialog.confirm.disabled = true;

  async function choose(id) {
    dialog.confirm.disabled = true;
    wanted = id;
    try {
      const found = await call(`identities/${id}`, { signal: dialog.signal });
      if (wanted !== id) return;
      if (found.id === person.id) return fill(dialog.problem, `${id} is this identity already. Choose another.`);
      other = found;
      pair.lastChild.replaceWith(summary(other));
      fill(dialog.problem);
      fill(dialog.confirm, `Merge ${person.id} and ${other.id}`).disabled = false;
      pair.scrollIntoView({ block: "nearest" });
    } catch (error) {
      fill(dialog.problem, error.status === 404 ? `There is no identity ${id}.` : error.message);
    }
  }

  const source = candidates(offered, person.id, choose, dialog.signal);
  ways.append(field("Choose from", source), h("form.joined", { onsubmit }, field("Or by number", number), h("button", "Compare")));
  source.focus();
}

export function split(person, tracks, signal) {
  const pictures = tracks.slice(0, MAX_SHOWN_TRACKS).map((track) => trackPicture(track.camera, track.id));
  const more = tracks.length - pictures.length;
  confirmation({
    title: `Split ${count(tracks.length, "track")} from identity ${person.id}?`,
    body: [
      h("div.strip", pictures, more > 0 && h("span.muted", `and ${more} more`)),
      h("p", `This makes a new identity, which the engine will keep apart from ${person.id}.`),
    ],
    verb: "Split",
    ids: () => [person.id],
    signal,
    async act() {
      const json = { tracks: tracks.map((track) => ({ camera: track.camera, track: track.id })) };
      const { identity } = await call(`identities/${person.id}/split`, { method: "POST", json });
      go(identityAddress(identity), `Split ${count(tracks.length, "track")} from ${person.id} into ${identity}.`);
    },
  });
}

export function erase(person, signal) {
  confirmation({
    title: `Erase identity ${person.id}?`,
    body: [
      summary(person),
      h("p", "All their tracks, pictures and events are deleted. ", h("strong", "This cannot be undone.")),
      h("p.muted", "If a camera sees them again, they get a new number."),
    ],
    verb: "Erase",
    isDestructive: true,
    ids: () => [person.id],
    signal,
    async act() {
      const { track_count, message } = await call(`identities/${person.id}`, { method: "DELETE" });
      go(address("identities"), `Erased identity ${person.id}, with ${count(track_count, "track")}. ${message}`);
    },
  });
}

function summary({ id, track_count, last_seen }) {
  return h("div.person", identityPicture(id), h("div.seen", badge(id), lastSeen(last_seen), count(track_count, "track")));
}

function go(hash, message) {
  toast(message);
  if (location.hash === hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}
