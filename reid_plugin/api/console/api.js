// The token, and every request that carries it.

import { sleep } from "./pace.js";

const KEPT_TOKEN = "reid-token";
const FAREWELL = "reid-farewell";
const SHARE_OF_LIMIT = 0.5; // The token's other users need the rest.
const MAX_PER_SECOND = 50;
const BURST_MS = 500;
const MAX_TRIES = 4;
const READ_TIMEOUT_MS = 12_000;
const WRITE_TIMEOUT_MS = 70_000;

export const session = { isAdmin: false };
let token = "";
let gapMs = 0;
let turnMs = 0;

export class ApiError extends Error {
  /** The status is 0 if the service did not answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const keptToken = () => sessionStorage.getItem(KEPT_TOKEN);

export async function signIn(candidate) {
  const wrong = new ApiError(401, "That is not one of this service's tokens.");
  if (!/^[ -~]+$/.test(candidate)) throw wrong;
  token = candidate;
  const { scope, requests_per_second } = await call("token").catch((error) => {
    throw error.status === 401 ? wrong : error;
  });
  if (scope === "ingest") throw new ApiError(403, "That token can only push frames. Use the admin or the read token.");
  sessionStorage.setItem(KEPT_TOKEN, token);
  session.isAdmin = scope === "admin";
  gapMs = 1000 / Math.min(requests_per_second * SHARE_OF_LIMIT, MAX_PER_SECOND);
  turnMs = performance.now() + gapMs;
}

/** Loads the page afresh, so that nothing of the site stays in it. */
export function signOut(farewell = "") {
  sessionStorage.removeItem(KEPT_TOKEN);
  sessionStorage.setItem(FAREWELL, farewell);
  location.reload();
}

export function takeFarewell() {
  const farewell = sessionStorage.getItem(FAREWELL);
  sessionStorage.removeItem(FAREWELL);
  return farewell;
}

/** A camera's name with what follows it in a path. As one segment, or the browser would resolve a camera named "..". */
export const underCamera = (camera, rest) => encodeURIComponent(`${camera}/${rest}`);

/** A list becomes a repeated key, and empty values are left out. */
export function queryOf(values) {
  const pairs = Object.entries(values).flatMap(([key, value]) => [value].flat().map((each) => [key, each]));
  const query = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return query && `?${query}`;
}

/** Asks `/v1/PATH`, and gives the answer's "json", "blob" or "stream". A stream has no timeout. */
export async function call(path, { query = {}, method = "GET", json, body, signal, as = "json" } = {}) {
  const headers = { Authorization: `Bearer ${token}`, ...(json && { "Content-Type": "application/json" }) };
  const request = { method, headers, body: json ? JSON.stringify(json) : body };
  for (let tries = 1; ; tries++) {
    await takeTurn(signal);
    const timeout = as !== "stream" && AbortSignal.timeout(method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS);
    const away = () => {
      throw new ApiError(0, "The service does not answer.");
    };
    request.signal = AbortSignal.any([signal, timeout].filter(Boolean));
    const response = await fetch(`v1/${path}${queryOf(query)}`, request).catch(away);
    if (response.ok) return as === "stream" ? response.body : response[as]().catch(away);
    if (response.status === 401 && gapMs) signOut("The service's token has changed. Sign in again.");
    const { message } = await response.json().catch(away); // What is not JSON comes from a proxy.
    if (response.status !== 429 || tries === MAX_TRIES) throw new ApiError(response.status, message);
    await sleep(1000 * (Number(response.headers.get("Retry-After")) || 1));
  }
}

async function takeTurn(signal) {
  signal?.throwIfAborted();
  const nowMs = performance.now();
  const mineMs = Math.max(turnMs, nowMs - BURST_MS);
  turnMs = mineMs + gapMs;
  if (mineMs > nowMs) await sleep(mineMs - nowMs);
}
