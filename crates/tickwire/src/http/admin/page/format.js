const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} value */
export const count = (value) => whole.format(value);

/**
 * @param {number} value
 * @param {string} noun
 */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => `${(share * 100).toFixed(1)}%`;

/** @param {number} value */
export function bytes(value) {
  if (value < 1e3) return `${count(value)} B`;
  if (value < 1e6) return `${short.format(value / 1e3)} kB`;
  return value < 1e9 ? `${short.format(value / 1e6)} MB` : `${short.format(value / 1e9)} GB`;
}

/** @param {number} perSecond */
export const bandwidth = (perSecond) => `${bytes(perSecond)}/s`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1e-3) return `${short.format(seconds * 1e6)} µs`;
  if (seconds < 1) return `${short.format(seconds * 1e3)} ms`;
  if (seconds < 120) return `${count(seconds)} s`;
  if (seconds < 7200) return `${count(seconds / 60)} min`;
  return seconds < 172_800 ? `${count(seconds / 3600)} h` : `${count(seconds / 86_400)} days`;
}

const clock = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

/** @param {number} unixMilliseconds */
export const moment = (unixMilliseconds) => clock.format(unixMilliseconds);

/**
 * A field's value on one line.
 * @param {unknown} value
 * @returns {string}
 */
function literal(value) {
  if (typeof value === "number") return String(Number(value.toFixed(3)));
  if (typeof value === "bigint") return String(value);
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{ ${members(value)} }`;
}

/**
 * The same, but with each entry of a collection of structs on a line of its own.
 * @param {unknown} value
 */
export const lines = (value) =>
  Array.isArray(value) && value.some((entry) => entry instanceof Object)
    ? value.map(literal).join("\n")
    : literal(value);

/** @param {object} fields */
export function members(fields) {
  return Object.entries(fields)
    .map(([name, value]) => `${name}: ${literal(value)}`)
    .join(", ");
}
