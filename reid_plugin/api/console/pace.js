// Waiting, repeating and taking turns.

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const next = (target, type, signal) =>
  new Promise((resolve) => target.addEventListener(type, resolve, { once: true, signal }));

/** Runs a task again and again until the signal, and never while the tab is hidden. It may give its own pause. */
export async function repeat(signal, pauseMs, task) {
  while (!signal.aborted) {
    if (document.hidden) await next(document, "visibilitychange", signal);
    else await sleep((await task()) ?? pauseMs);
  }
}

/** Gives a function that runs tasks a few at a time. A browser has only six connections to one server. */
export function lanes(free) {
  const waiting = [];
  return async (task) => {
    if (free) free--;
    else await new Promise((resolve) => waiting.push(resolve));
    try {
      return await task();
    } finally {
      if (waiting.length) waiting.shift()();
      else free++;
    }
  };
}
