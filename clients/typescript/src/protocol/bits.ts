import { malformed } from "../error.ts";
import type { Reader } from "./bytes.ts";

/** How many bits one unaligned 32-bit load is sure to hold. */
const WORD = 25;

/** Reads a frame's motion. It may run past the message's end; `finish` finds that out. */
export class BitReader {
  #view: DataView = new DataView(new ArrayBuffer(0));
  /** The next bit. */
  at = 0;
  /** The length of the last magnitude's run of zeros, which steers a lane's scale. */
  zeros = 0;

  start(reader: Reader): void {
    this.#view = reader.view;
    this.at = reader.at * 8;
  }

  /** Hands the rest of the message back to `reader`. */
  finish(reader: Reader): void {
    reader.skip(((this.at + 7) >> 3) - reader.at);
  }

  bit(): number {
    return (this.#view.getUint8(this.at >> 3) >> (this.at++ & 7)) & 1;
  }

  /** Nearly all fit in one load. */
  magnitude(order: number): number {
    let word = (this.#view.getInt32(this.at >> 3, true) >> (this.at & 7)) | (1 << WORD);
    const zeros = 31 - Math.clz32(word & -word);
    const highBits = zeros && zeros - 1;
    const length = zeros + 1 + highBits + order;
    if (length >= WORD) return this.#longMagnitude(order);
    word >>= zeros + 1;
    const high = zeros && (1 << highBits) | (word & ((1 << highBits) - 1));
    this.zeros = zeros;
    this.at += length;
    return (high << order) | ((word >> highBits) & ((1 << order) - 1));
  }

  #longMagnitude(order: number): number {
    let zeros = 0;
    while (zeros + order <= 32 && !this.bit()) zeros++;
    if (zeros + order > 32) malformed("too large a move");
    this.zeros = zeros;
    const high = zeros && 2 ** (zeros - 1) + this.#bits(zeros - 1);
    return high * 2 ** order + this.#bits(order);
  }

  #bits(count: number): number {
    let value = 0;
    for (let i = 0; i < count; i++) value |= this.bit() << i;
    return value >>> 0;
  }
}
