// Numbers and times as people read them, in the browser's time zone.

/** A recording or a host's camera may count its time from 0. Such a time is shown as a stopwatch, and not as 1970. */
const FIRST_DATE_S = 1e8;
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;

/** Never 100%, which would promise too much. */
export const percent = (share) => (share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`);

export const isDate = (timeS) => timeS >= FIRST_DATE_S;

export function clock(timeS) {
  if (isDate(timeS)) return CLOCK.format(1000 * timeS);
  const two = (number) => String(Math.floor(number % 60)).padStart(2, "0");
  return `+${Math.floor(timeS / 3600)}:${two(timeS / 60)}:${two(timeS)}`;
}

/** With its day, unless that is today. */
export function moment(timeS) {
  const isToday = new Date(1000 * timeS).toDateString() === new Date().toDateString();
  return isDate(timeS) && !isToday ? `${DAY.format(1000 * timeS)} ${clock(timeS)}` : clock(timeS);
}

export function duration(seconds) {
  const [name, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? UNITS.at(-1);
  return `${Math.max(Math.round(seconds / size), 1)} ${name}`;
}

export function ago(timeS) {
  const ageS = Date.now() / 1000 - timeS;
  if (!isDate(timeS) || ageS < -60 || ageS > 3600) return moment(timeS);
  return ageS < 60 ? "just now" : `${Math.floor(ageS / 60)} min ago`;
}
