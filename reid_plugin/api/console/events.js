// Follows /v1/events. EventSource cannot send a token, so the stream is read here.

import { call } from "./api.js";
import { repeat } from "./pace.js";

const KEPT = 300;
const SILENCE_MS = 25_000; // The service says something every 10 s.
const RETRY_MS = 1500;
const TICK_MS = 100;
const MIN_AGE_MS = 1000;
const MAX_AGE_MS = 10_000; // Being seen for longer is no event.

const listeners = new Set();
let cursor = null;
let firstLive = null;

/** The latest events, oldest first, without those of people who have been erased. */
export let recent = [];

/** Calls a listener with each event from now on, and with `{kind: "available"}` after any break. */
export function onEvent(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

export const concerns = (event, id) => event.identity === id || event.previous === id;

/** The id that an event puts an end to, if any. */
export const endedBy = (event) => ({ erased: event.identity, merged: event.previous })[event.kind];

/** Loads now, soon after each event that matters, and now and then. Gives a function that asks for it at once. */
export function keepFresh(signal, notice, load, matters = () => true) {
  let dueMs = 0;
  let loadedMs = 0;
  const soon = () => (dueMs = Math.min(dueMs, loadedMs + MIN_AGE_MS));
  onEvent((event) => (!event.time || matters(event)) && soon(), signal);
  repeat(signal, TICK_MS, async () => {
    if (performance.now() < dueMs) return;
    loadedMs = performance.now();
    dueMs = loadedMs + MAX_AGE_MS;
    try {
      await load();
      notice();
    } catch (error) {
      notice(error);
      loadedMs = performance.now();
      soon();
    }
  });
  return () => (dueMs = 0);
}

export function followEvents(signal) {
  repeat(signal, RETRY_MS, async () => {
    try {
      if (cursor === null) await startInThePast();
      for await (const message of messages(cursor)) take(message);
    } catch {
      // The poll of the cameras says what is away.
    }
  });
}

async function startInThePast() {
  for await (const { id } of messages()) {
    firstLive = Number(id) + 1;
    cursor = Math.max(id - KEPT, 0);
    return;
  }
}

function take({ id, data }) {
  if (id) cursor = Number(id);
  const event = data ? JSON.parse(data) : id && { kind: "available" };
  if (!event) return;
  if (event.kind === "gap") [recent, firstLive] = [[], Math.min(firstLive, cursor + 1)];
  if (event.kind === "erased") forget(event.identity);
  if (event.time != null) recent.push(event);
  if (recent.length > KEPT) recent.shift();
  for (const listener of listeners) listener(event.id < firstLive ? { kind: "available" } : event);
}

function forget(identity) {
  const ids = new Set([identity]);
  for (const event of recent.toReversed()) if (event.kind === "merged" && ids.has(event.identity)) ids.add(event.previous);
  recent = recent.filter((event) => !ids.has(event.identity) && !ids.has(event.previous));
}

/** It ends when the tab is hidden, or six such tabs would hold all of the browser's connections. */
async function* messages(after) {
  const stop = new AbortController();
  const end = () => stop.abort();
  let watchdog = setTimeout(end, SILENCE_MS);
  document.addEventListener("visibilitychange", end, { signal: stop.signal });
  try {
    const body = await call("events", { query: { after }, signal: stop.signal, as: "stream" });
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE_MS);
      const blocks = (rest + chunk.value).split("\n\n");
      rest = blocks.pop();
      for (const block of blocks) yield { id: block.match(/^id: (.*)/m)?.[1], data: block.match(/^data: (.*)/m)?.[1] };
    }
  } finally {
    clearTimeout(watchdog);
    end();
  }
}
