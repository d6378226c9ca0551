// Asks before anything is changed.

import { fill, h, set } from "./dom.js";
import { concerns, onEvent } from "./events.js";

/**
 * Opens a dialog that runs `act` when confirmed, and stays open to tell if that fails. `ids()` gives the identities that
 * it is about. If one is merged meanwhile, its id means more people than were shown, so the dialog then refuses.
 */
export function confirmation({ title, body, verb, isDestructive, ids, act, signal }) {
  const problem = h("p.error", { role: "alert" });
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const confirm = h(isDestructive ? "button.primary.danger" : "button.primary", { type: "button", onclick: run }, verb);
  const onclose = () => {
    closed.abort();
    dialog.remove();
  };
  const dialog = h("dialog.panel", { "aria-labelledby": "question", onclose },
    h("h2", { id: "question" }, title),
    h("div.body", body),
    problem,
    h("div.actions", cancel, confirm),
  );
  const closed = new AbortController();
  let isBusy = false;

  async function run() {
    if (isBusy) return;
    isBusy = true;
    fill(problem);
    set(confirm, { "aria-busy": "true" });
    try {
      await act();
      dialog.close();
    } catch (error) {
      fill(problem, error.message, error.status === 0 && " It may still have been done: the audit log tells.");
    }
    isBusy = false;
    set(confirm, { "aria-busy": null });
  }

  onEvent((event) => {
    if (isBusy || !["merged", "erased"].includes(event.kind) || !ids().some((id) => concerns(event, id))) return;
    confirm.remove();
    fill(problem, `Identity ${event.identity} has changed since you opened this. Cancel, and look again.`);
    cancel.focus();
  }, closed.signal);
  signal.addEventListener("abort", () => dialog.close(), { signal: closed.signal });
  document.body.append(dialog);
  dialog.showModal();
  cancel.focus();
  return { confirm, problem, signal: closed.signal };
}
