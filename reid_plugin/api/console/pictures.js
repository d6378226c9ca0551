// Stored pictures. An <img> cannot send the token, so each is fetched when it comes near the screen.

import { call, underCamera } from "./api.js";
import { h, set } from "./dom.js";
import { onEvent } from "./events.js";
import { lanes } from "./pace.js";

const RETRY_MS = 3000;
const inTurn = lanes(2);
const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting || !target.isConnected) nearScreen.unobserve(target);
      if (isIntersecting) inTurn(() => load(target));
    }
  },
  { rootMargin: "200px" },
);

export const identityPicture = (id) => picture(identityPath(id));
export const trackPicture = (camera, track) => picture(`tracks/${underCamera(camera, track)}/picture`);

const identityPath = (id) => `identities/${id}/picture`;

function picture(path) {
  const frame = h("span.portrait", { "data-path": path });
  nearScreen.observe(frame);
  return frame;
}

async function load(frame) {
  if (!frame.isConnected) return;
  try {
    const src = URL.createObjectURL(await call(frame.dataset.path, { as: "blob" }));
    const free = () => URL.revokeObjectURL(src);
    frame.replaceChildren(set(h("img", { alt: "", draggable: "false", onload: free, onerror: free }), { src }));
  } catch (error) {
    if (error.status === 404) frame.replaceChildren();
    else setTimeout(() => nearScreen.observe(frame), RETRY_MS);
  }
}

// A split can take away the very track that an identity's picture came from.
onEvent((event) => {
  if (event.kind !== "split") return;
  for (const frame of document.querySelectorAll(`[data-path="${identityPath(event.previous)}"]`)) nearScreen.observe(frame);
});
