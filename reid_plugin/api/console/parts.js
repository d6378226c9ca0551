// The small things that several pages show.

import { ApiError, queryOf } from "./api.js";
import { fill, h } from "./dom.js";
import { cameraNames } from "./status.js";
import { ago, duration, moment } from "./words.js";

const GOLDEN_ANGLE = 180 * (3 - Math.sqrt(5));
const LIGHTNESSES = [0.88, 0.62, 0.75];
const HUES = 12;

export const address = (path, query = {}) => `#/${path}${queryOf(query)}`;
export const identityAddress = (id) => address(`identities/${id}`);

/** That of outputs/palette.py, so that a person looks the same in the report and the video. */
export const identityColour = (id) => `oklch(${LIGHTNESSES[id % 3]} 0.16 ${(id * GOLDEN_ANGLE) % 360})`;

export const badge = (id) => h("span.badge", { "--identity": identityColour(id) }, id);

export const badgeLink = (id) => h("a", { href: identityAddress(id), "aria-label": `Identity ${id}` }, badge(id));

export const cameraColour = (name) => `var(--hue-${[...cameraNames.add(name)].indexOf(name) % HUES})`;

export const cameraName = (name) => h("span.camera", { title: name, "--camera": cameraColour(name) }, h("bdi", name));

/** Places a `.box` in its picture. */
export const corners = ([x1, y1, x2, y2], { width, height }) => ({
  ...{ "--x1": x1 / width, "--y1": y1 / height },
  ...{ "--x2": x2 / width, "--y2": y2 / height },
});

export const heading = (...words) => h("h1", { tabindex: -1 }, words);

export const field = (label, control) => h("label.field", h("span", label), control);

export const empty = (title, ...words) => h("div.panel.empty", h("h2", title), h("p.muted", words));

export const lastSeen = ({ camera, time }) => [cameraName(camera), h("span.muted", { title: moment(time) }, ago(time))];

export const visitRow = ({ camera, start, end }) =>
  h("li", h("span", moment(start)), cameraName(camera), h("span.muted", duration(end - start)));

/** An element that tells why loading failed, and a function that takes the error, or nothing once it is over. */
export function notice() {
  const element = h("p.error", { role: "status" });
  function show(error) {
    if (error && !(error instanceof ApiError) && error.name !== "AbortError") reportError(error);
    const isAway = error?.status === 0 || error?.status === 503;
    fill(element, isAway ? "This could not be loaded. Trying again…" : error?.message);
  }
  return [element, show];
}
