import { malformed } from "./error.ts";

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
export const encoder = new TextEncoder();

/** Room after a message, so that the bit reader can load a whole word at its last byte. */
const PADDING = 8;

export const unzigzag = (n: number): number => (n % 2 ? -(n + 1) / 2 : n / 2);

/** Reads the protocol's primitives. One reader serves every message, so reading allocates nothing. */
export class Reader {
  bytes = new Uint8Array(0);
  view = new DataView(this.bytes.buffer);
  at = 0;
  end = 0;

  load(message: Uint8Array): this {
    if (this.bytes.length < message.length + PADDING) {
      this.bytes = new Uint8Array(message.length * 2 + PADDING);
      this.view = new DataView(this.bytes.buffer);
    }
    this.bytes.set(message);
    this.at = 0;
    this.end = message.length;
    return this;
  }

  /** Passes over `length` bytes, and returns where they start. */
  skip(length: number): number {
    if (length > this.end - this.at) malformed("a message that ends too soon");
    this.at += length;
    return this.at - length;
  }

  byte(): number {
    return this.bytes[this.skip(1)];
  }

  bool(): boolean {
    const byte = this.byte();
    return byte > 1 ? malformed("a bad flag") : byte === 1;
  }

  uint(): number {
    let byte = this.byte();
    let value = byte & 127;
    for (let shift = 7; byte > 127; shift += 7) {
      byte = this.byte();
      // Shifts keep small numbers out of floating point.
      value = shift < 23 ? value | ((byte & 127) << shift) : value + (byte & 127) * 2 ** shift;
      if (shift > 63 || value > Number.MAX_SAFE_INTEGER) malformed("too large a number");
    }
    return value;
  }

  int(): number {
    return unzigzag(this.uint());
  }

  int32(): number {
    const value = this.int();
    return value === (value | 0) ? value : malformed("too large a number");
  }

  bigUint(): bigint {
    let value = 0n;
    for (let shift = 0n; shift < 70n; shift += 7n) {
      const byte = this.byte();
      value |= BigInt(byte & 127) << shift;
      if (byte < 128 && !(value >> 64n)) return value;
      if (byte < 128) break;
    }
    return malformed("too large a number");
  }

  /** A number of entries, each of which takes at least a byte. */
  count(): number {
    const count = this.uint();
    return count > this.end - this.at ? malformed("a count beyond its message") : count;
  }

  list<T>(read: () => T): T[] {
    const entries: T[] = [];
    for (let left = this.count(); left > 0; left--) entries.push(read());
    return entries;
  }

  f32(): number {
    return this.view.getFloat32(this.skip(4), true);
  }

  f64(): number {
    return this.view.getFloat64(this.skip(8), true);
  }

  string(): string {
    return decoder.decode(this.bytes.subarray(this.skip(this.uint()), this.at));
  }
}

/** Writes the protocol's primitives into a buffer that grows. */
export class Writer {
  #bytes = new Uint8Array(256);
  #view = new DataView(this.#bytes.buffer);
  length = 0;

  #reserve(length: number): number {
    const at = this.length;
    this.length += length;
    if (this.length > this.#bytes.length) {
      const grown = new Uint8Array(this.length * 2);
      grown.set(this.#bytes);
      this.#bytes = grown;
      this.#view = new DataView(grown.buffer);
    }
    return at;
  }

  byte(value: number): this {
    const at = this.#reserve(1);
    this.#bytes[at] = value;
    return this;
  }

  uint(value: number): this {
    for (; value > 127; value = Math.floor(value / 128)) this.byte((value % 128) | 128);
    return this.byte(value);
  }

  int(value: number): this {
    return this.uint(value < 0 ? -2 * value - 1 : 2 * value);
  }

  bigUint(value: bigint): this {
    for (; value > 127n; value >>= 7n) this.byte(Number(value & 127n) | 128);
    return this.byte(Number(value));
  }

  f32(value: number): this {
    const at = this.#reserve(4);
    this.#view.setFloat32(at, value, true);
    return this;
  }

  f64(value: number): this {
    const at = this.#reserve(8);
    this.#view.setFloat64(at, value, true);
    return this;
  }

  raw(bytes: Uint8Array): this {
    const at = this.#reserve(bytes.length);
    this.#bytes.set(bytes, at);
    return this;
  }

  /** A length, then the bytes. */
  sized(bytes: Uint8Array): this {
    return this.uint(bytes.length).raw(bytes);
  }

  clear(): this {
    this.length = 0;
    return this;
  }

  copy(): Uint8Array<ArrayBuffer> {
    return this.#bytes.slice(0, this.length);
  }
}
