// A person's visits: a lane for each camera on one time axis, and the same in words.

import { fill, h } from "./dom.js";
import { cameraColour, cameraName, visitRow } from "./parts.js";
import { clock, count, duration, isDate, moment } from "./words.js";

const MAX_TICKS = 6;
const DAY_S = 86400;
const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];

export function journey() {
  const [chart, summary, list] = [h("div.chart", { "aria-hidden": "true" }), h("summary"), h("ol.visits")];
  const element = h("div.panel.journey", chart, h("details", summary, list));

  function update({ journey: visits, journey_is_cut: isCut }) {
    // Times that count from 0 and dates do not fit on one axis.
    const charts = Map.groupBy(visits, (visit) => isDate(visit.start)).values();
    fill(chart, [...charts].map(lanesOf));
    fill(summary, `List ${isCut ? "the latest " : ""}${count(visits.length, "visit")}`);
    fill(list, visits.map(visitRow));
  }

  return { element, update };
}

function lanesOf(visits) {
  const startS = visits[0].start;
  const lengthS = Math.max(...visits.map((visit) => visit.end - startS), 1);
  const place = (timeS) => (timeS - startS) / lengthS;
  const ticks = ticksOf(startS, lengthS);
  const bar = ({ start, end }) =>
    h("span.visit", { title: `${moment(start)}, for ${duration(end - start)}`, "--from": place(start), "--to": place(end) });
  const lane = ([camera, own]) => {
    const lines = ticks.map(({ timeS }) => h("i", { "--at": place(timeS) }));
    return h("div.lane", cameraName(camera), h("div.axis", { "--camera": cameraColour(camera) }, lines, own.map(bar)));
  };
  const labels = ticks.map(({ timeS, words }) => h("span", { "--at": place(timeS) }, words));
  return [h("div.lane.ruler", h("span"), h("div.axis", labels)), [...Map.groupBy(visits, (visit) => visit.camera)].map(lane)];
}

/** At round times of the local clock. */
function ticksOf(startS, lengthS) {
  const stepS = STEPS_S.find((step) => step * MAX_TICKS >= lengthS) ?? DAY_S * Math.ceil(lengthS / MAX_TICKS / DAY_S);
  const zoneS = isDate(startS) ? 60 * new Date(1000 * startS).getTimezoneOffset() : 0;
  const ticks = [];
  for (let timeS = Math.ceil((startS - zoneS) / stepS) * stepS + zoneS; timeS <= startS + lengthS; timeS += stepS) {
    const words = stepS >= 3600 ? moment(timeS) : clock(timeS);
    ticks.push({ timeS, words: stepS >= 60 && isDate(timeS) ? words.replace(/.00$/, "") : words });
  }
  return ticks;
}
