// Polls the cameras' health, and says on every page when a part of the service is away.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { repeat } from "./pace.js";

const POLL_MS = 2000;
const PAGE = 1000;
const changes = new EventTarget();

/** `cameras` is null until the service has first answered. */
export const status = { cameras: null, isAway: false };

/** Every camera that the console has heard of, in order. The store can know some that no longer run. */
export const cameraNames = new Set();

export function onStatus(listener, signal) {
  changes.addEventListener("change", listener, { signal });
  listener();
}

export function watchStatus(signal) {
  repeat(signal, POLL_MS, async () => {
    try {
      const { cameras, problems } = await readCameras();
      Object.assign(status, { cameras, isAway: false });
      for (const camera of cameras) cameraNames.add(camera.id);
      report("A part of the service is away.", problems);
    } catch (error) {
      status.isAway = true;
      report(error.message, ["What you see may be out of date. The console keeps trying."]);
    }
    changes.dispatchEvent(new Event("change"));
  });
}

async function readCameras() {
  const cameras = [];
  for (let cursor = 0; ; ) {
    const page = await call("cameras", { query: { cursor, limit: PAGE } });
    cameras.push(...page.items);
    if ((cursor = page.next) === null) return { cameras, problems: page.problems };
  }
}

function report(headline, problems) {
  fill(document.querySelector("#trouble"), problems.length > 0 && [h("strong", headline), " ", problems.join(" ")]);
}
