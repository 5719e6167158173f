import { decode, encode } from "./protocol/codec.ts";
import type { Type } from "./protocol/schema.ts";
import { equal, type Value } from "./value.ts";

const MAX_UNAPPLIED = 128;

/** Samples and sends inputs, and keeps those that the server has yet to apply. */
export class Inputs {
  sampler: (() => Value) | undefined;
  /** As the server will decode them. The last is number `number`. */
  unapplied: Value[] = [];
  /** The last one sent. */
  newest: Value;
  #type!: Type;
  number = 0;

  constructor(readonly send: (number: number, input: Uint8Array) => void) {}

  /** Starts on a new connection. Inputs that were in flight are lost. */
  resume(type: Type, lastInput: number): void {
    this.#type = type;
    this.number = lastInput;
    this.clear();
  }

  clear(): void {
    this.unapplied = [];
  }

  /** Forgets the inputs up to this number. */
  acknowledge(applied: number): void {
    this.unapplied.splice(0, this.unapplied.length - (this.number - applied));
  }

  /** Sends a sample, and returns whether it did. */
  sample(onlyIfChanged: boolean): boolean {
    const bytes = encode(this.#type, this.sampler?.(), "input", true);
    const input = decode(this.#type, bytes);
    if (onlyIfChanged && equal(input, this.newest)) return false;
    this.newest = input;
    this.send(++this.number, bytes);
    if (this.unapplied.push(input) > MAX_UNAPPLIED) this.unapplied.shift();
    return true;
  }
}
