// The wall of cameras, or one of them enlarged.

import { activity } from "./activity.js";
import { fill, h, sync } from "./dom.js";
import { address, empty, field, heading } from "./parts.js";
import { onStatus, status } from "./status.js";
import { needsAttention, tile } from "./tile.js";
import { count } from "./words.js";

const MANY = 7;

/** It outlives the page, so that the way back from a camera leads to the same wall. */
const wanted = { words: "", isTroubled: false };

export function camerasPage({ query, signal }) {
  const only = query.get("name");
  const viewing = { isPaused: false, isLarge: only !== null, signal };
  const summary = h("p.muted");
  const wall = h(viewing.isLarge ? "div.wall.large" : "div.wall");
  const nothing = h("div");
  const pause = h("button", { onclick: togglePause }, "Pause");
  const name = h("input", { type: "search", value: wanted.words, oninput: () => narrow({ words: name.value }) });
  const troubled = h("input", { type: "checkbox", checked: wanted.isTroubled, oninput: () => narrow({ isTroubled: troubled.checked }) });
  const sieve = h("div.sieve", { hidden: true }, field("Camera's name", name), h("label.tick", troubled, "Needs attention"));

  function narrow(change) {
    Object.assign(wanted, change);
    show();
  }

  function togglePause() {
    viewing.isPaused = !viewing.isPaused;
    wall.classList.toggle("paused", viewing.isPaused);
    fill(pause, viewing.isPaused ? "Resume" : "Pause");
  }

  function show() {
    if (!status.cameras) return;
    const all = status.cameras.filter((camera) => only === null || folded(camera.id) === folded(only));
    sieve.hidden = all.length < MANY;
    const cameras = sieve.hidden ? all : all.filter(isWanted);
    wall.classList.toggle("dense", cameras.length >= MANY);
    sync(wall, cameras, (camera) => camera.id, (camera) => tile(camera.id, viewing));
    fill(summary, !status.isAway && all.length > 0 && summarise(all));
    fill(nothing, !cameras.length && (all.length ? noneWanted() : viewing.isLarge ? noSuchCamera() : noCameras()));
    pause.hidden = !all.length;
  }

  onStatus(show, signal);

  const back = viewing.isLarge && h("a.button", { href: address("cameras") }, "All cameras");
  return [
    h("header.title", h("div", heading(viewing.isLarge ? h("bdi", only) : "Cameras"), summary), sieve, back, pause),
    h("div.beside", h("div", wall, nothing), activity(signal)),
  ];
}

const folded = (words) => words.normalize("NFKC").trim().toLowerCase();

const isWanted = (camera) => folded(camera.id).includes(folded(wanted.words)) && (!wanted.isTroubled || needsAttention(camera));

function summarise(cameras) {
  const people = cameras.flatMap((camera) => camera.in_view.map((person) => person.identity));
  const troubled = cameras.filter(needsAttention).length;
  return [
    count(cameras.length, "camera"),
    ` · ${count(new Set(people.filter(Boolean)).size, "identity", "identities")} in view`,
    troubled > 0 && [" · ", h("strong.bad", `${count(troubled, "needs", "need")} attention`)],
  ];
}

const noneWanted = () => empty("No camera fits", "Clear the name, or untick “Needs attention”.");
const noSuchCamera = () => empty("No such camera", "It may have been removed.");
const noCameras = () =>
  empty("No cameras yet", "Add them under ", h("code", "cameras"), " in the site's config, or push frames from a tracker.");
