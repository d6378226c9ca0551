// One camera: its picture with the boxes of that frame, who is in it, and its health.

import { call, underCamera } from "./api.js";
import { fill, h, set, sync } from "./dom.js";
import { lanes, repeat } from "./pace.js";
import { address, badgeLink, cameraName, corners, identityAddress, identityColour } from "./parts.js";
import { clock, count, percent } from "./words.js";

const FRAME_MS = 200;
const SLOW_FRAME_MS = 1000;
const SIZES_PX = { small: 640, large: 1280 }; // Viewers who ask for the same size share a picture.
const USUAL_RATIO = 16 / 9;
const STATES = {
  live: ["Live", "good", "No recent picture"],
  pushed: ["Pushed", "good", "No frames are being pushed"],
  connecting: ["Connecting", "warn", "Connecting…"],
  retrying: ["Retrying", "bad", "No signal"],
  failed: ["Failed", "bad", "No signal"],
  ended: ["Ended", "idle", "The recording has ended"],
  unknown: ["Unknown", "bad", "No word from this camera"],
};
const inTurn = lanes(2);

export const needsAttention = (camera) => STATES[camera.state][1] === "bad" || camera.problem !== null;

export function tile(name, viewing) {
  const canvas = h("canvas", { role: "img", "aria-label": `The picture of ${name}`, hidden: true });
  const boxes = h("div.boxes", { "aria-hidden": "true" });
  const [veil, stamp, state] = [h("p.veil"), h("p.stamp"), h("span.state")];
  const screen = h("div.screen", h("div.frame", canvas, boxes), veil, stamp);
  const people = h("div.in-view", { role: "group", "aria-label": "In view" });
  const [problem, health] = [h("p.problem"), h("p.health")];
  const title = viewing.isLarge ? cameraName(name) : h("a", { href: address("cameras", { name }) }, cameraName(name));
  const element = h("article.panel.tile", h("header", h("h2", title), state), screen, people, problem, health);
  const gone = new AbortController();
  const signal = AbortSignal.any([viewing.signal, gone.signal]);
  let camera;
  let onScreen = null;
  let ratio = USUAL_RATIO;

  const observer = new IntersectionObserver((entries) => (entries.at(-1).isIntersecting ? watch() : onScreen?.abort()));
  observer.observe(screen);
  signal.addEventListener("abort", () => observer.disconnect());

  function watch() {
    onScreen?.abort();
    onScreen = new AbortController();
    repeat(AbortSignal.any([signal, onScreen.signal]), FRAME_MS, async () => {
      if (!element.isConnected) return gone.abort();
      if (viewing.isPaused || !isRunning(camera)) return;
      const startedMs = performance.now();
      const isShown = await showNext().catch(() => blank("No picture"));
      return isShown && !camera.is_saving_work ? FRAME_MS - (performance.now() - startedMs) : SLOW_FRAME_MS;
    });
  }

  async function showNext() {
    const query = { size: SIZES_PX[viewing.isLarge ? "large" : "small"] };
    const view = await inTurn(() => call(`cameras/${underCamera(name, "view")}`, { query, signal }));
    const bitmap = view.picture && (await decode(view.picture));
    if (viewing.isPaused) return true;
    if (view.time === null) return blank(STATES[camera.state][2]);
    // A pushed frame has no height, so its boxes must tell if it is taller than usual.
    const lowest = Math.max(...view.in_view.map(({ box }) => Math.min(box[3], 2 * view.width)), 1);
    ratio = view.height ? view.width / view.height : Math.min(ratio, view.width / lowest);
    set(screen, { "--ratio": ratio });
    canvas.hidden = !bitmap;
    if (bitmap) canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
    showPeople(view.in_view, { width: view.width, height: view.width / ratio });
    fill(stamp, !bitmap && "Boxes only · ", clock(view.time));
    fill(veil);
    return true;
  }

  function blank(reason) {
    canvas.hidden = true;
    showPeople([]);
    fill(stamp);
    fill(veil, reason);
    return false;
  }

  function showPeople(inView, frame) {
    sync(boxes, inView.map((person) => ({ ...person, frame })), (person) => person.track, labelledBox);
    const ids = inView.map((person) => person.identity).filter(Boolean);
    sync(people, ids.sort((one, other) => one - other), (id) => id, (id) => ({ element: badgeLink(id) }));
    set(people, { "data-pending": inView.length > ids.length && inView.length - ids.length });
  }

  function update(latest) {
    camera = latest;
    const [word, mood, reason] = STATES[camera.state];
    fill(set(state, { class: `state ${mood}` }), word);
    fill(problem, camera.problem);
    fill(health, figures(camera));
    people.hidden = health.hidden = !isRunning(camera);
    if (camera.height) set(screen, { "--ratio": camera.width / camera.height });
    if (!isRunning(camera)) blank(reason);
  }

  return { element, update };
}

const isRunning = (camera) => camera.state === "live" || camera.state === "pushed";

function decode(base64) {
  return createImageBitmap(new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]));
}

function labelledBox() {
  const label = h("span");
  const element = h("a", { tabindex: -1 }, label);
  function update({ box, frame, identity, status, confidence }) {
    fill(label, identity, status !== "confirmed" && "?");
    set(element, {
      class: `box ${status}`,
      href: identity && identityAddress(identity),
      title: confidence === null ? status : `${status}, ${percent(confidence)}`,
      "--identity": identity ? identityColour(identity) : "#c9ced9",
      ...corners(box, frame),
    });
  }
  return { element, update };
}

function figures(camera) {
  const figure = (title, words) => h("span", { title }, words);
  return [
    figure("Frames received", `${camera.frames_per_second.toFixed(0)} fps`),
    figure("Frames that the detector looks at", `${camera.detections_per_second.toFixed(1)} looks/s`),
    camera.lag_s !== null && figure("From a frame to its stored answer", `${Math.round(1000 * camera.lag_s)} ms lag`),
    camera.drops > 0 && figure("Frames that it should have looked at", `${camera.drops.toLocaleString()} dropped`),
    camera.reconnects > 0 && figure("Since its owner started", count(camera.reconnects, "reconnect")),
    camera.is_saving_work && h("strong.warn", { title: "It cuts its work down so as to keep up" }, "Saving work"),
    camera.is_overloaded && h("strong.warn", { title: "It drops frames, so people get lost" }, "Overloaded"),
  ];
}
