// Where and when a search looks.

import { h, sync } from "./dom.js";
import { cameraName, field } from "./parts.js";
import { cameraNames, onStatus } from "./status.js";

const PERIODS = [
  ["Any time", ""],
  ["The last 15 minutes", 900],
  ["The last hour", 3600],
  ["The last 24 hours", 86400],
  ["Between…", "between"],
];

/** Gives the element, and a function for the search's parameters as they stand. */
export function filters(onchange) {
  const period = h("select", { onchange: () => (range.hidden = period.value !== "between") });
  period.append(...PERIODS.map(([words, value]) => h("option", { value }, words)));
  const [since, until] = [0, 1].map(() => h("input", { type: "datetime-local", step: 1 }));
  const range = h("div.range", { hidden: true }, field("From", since), field("To", until));
  const cameras = h("div.ticks");
  const tick = (name) => ({ element: h("label", h("input", { type: "checkbox", value: name }), cameraName(name)) });
  onStatus(() => sync(cameras, cameraNames, (name) => name, tick));

  function query() {
    const seen_in = [...cameras.querySelectorAll(":checked")].map((input) => input.value);
    const seconds = ({ value }) => value && new Date(value).getTime() / 1000;
    if (period.value === "between") return { seen_in, since: seconds(since), until: seconds(until) };
    return { seen_in, since: period.value && Date.now() / 1000 - period.value };
  }

  const where = h("fieldset", h("legend", "Only if seen in"), cameras);
  return { element: h("div.filters", { onchange }, field("When", period), range, where), query };
}
