import { readdirSync, readFileSync } from "node:fs";

const CORPUS = new URL("../../../corpus/", import.meta.url);

export const readCorpus = (name) => JSON.parse(readFileSync(new URL(name, CORPUS)));
export const fromHex = (hex) => Buffer.from(hex, "hex");

/** Each file of recorded messages, as `{ name, description, steps }`. */
export const lives = readdirSync(new URL("frames", CORPUS)).map((name) => ({
  name,
  ...readCorpus(`frames/${name}`),
}));

/** A client's value in JSON form. `model` is the expected value, from which a set or a map takes its order. */
export function toJson(value, model) {
  if (typeof value === "bigint") return `${value}`;
  if (typeof value !== "object" || !value) return value;
  if (Array.isArray(value)) return value.map((entry, i) => toJson(entry, model?.[i]));
  if (value instanceof Set || value instanceof Map) {
    const key = (entry) => toJson(value instanceof Map ? entry[0] : entry);
    const place = (entry) => (model ?? []).findIndex((other) => key(other) === key(entry));
    return toJson(
      [...value].sort((a, b) => place(a) - place(b)),
      model,
    );
  }
  const defined = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(defined.map(([name, field]) => [name, toJson(field, model?.[name])]));
}
