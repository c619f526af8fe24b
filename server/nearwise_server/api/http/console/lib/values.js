// Reads what is typed, and writes values for people.

const INTEGER = /^-?\d+$/;

function exactInteger(text) {
  return Number.isSafeInteger(Number(text)) ? Number(text) : { $integer: String(BigInt(text)) };
}

/** An id as the API takes it, given the resource's `id_type` or the like. */
export function readId(id, type) {
  if (type !== "integer") return id;
  const text = String(id).trim();
  if (!INTEGER.test(text)) throw new Error(`The ids here are integers, and “${id}” is not one.`);
  return exactInteger(text);
}

/** Gives undefined for a blank, and keeps every digit of a 64-bit integer. */
export function readJson(text, label) {
  if (!text?.trim()) return undefined;
  const revive = (_, value, context) =>
    INTEGER.test(context?.source) ? exactInteger(context.source) : value;
  try {
    return JSON.parse(text, revive);
  } catch (error) {
    throw new Error(`${label} is not JSON: ${error.message}`);
  }
}

export function readNumber(text) {
  if (text.trim() && Number.isFinite(Number(text))) return Number(text);
  throw new Error(`“${text}” is not a number.`);
}

export function score(value) {
  const number = Number(value);
  if (Number.isNaN(number)) return "undefined";
  if (!Number.isFinite(number)) return number > 0 ? "∞" : "-∞";
  if (number && Math.abs(number) < 1e-3) return number.toExponential(1);
  return String(Number(Math.abs(number) < 1 ? number.toFixed(4) : number.toPrecision(5)));
}

export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const shortened = (text, length) =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** The largest finite magnitude, which sets the scale of a chart. */
export const scaleOf = (values) =>
  values.map(Math.abs).reduce((most, each) => (each < Infinity && each > most ? each : most), 0) || 1;
