import { malformed, refuse } from "../error.ts";

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
export const encoder = new TextEncoder();

/** Room after a message, so that the bit reader can load a whole word at its last byte. */
const PADDING = 8;
export const MAX_PACKET = 65536;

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
      if (shift > 63 || value >= 2 ** 53) malformed("too large a number");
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
      if (value >> 64n) break;
      if (byte < 128) return value;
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

/** Writes the protocol's primitives, up to the size of a packet. */
class Writer {
  #bytes = new Uint8Array(MAX_PACKET);
  #view = new DataView(this.#bytes.buffer);
  length = 0;

  /** Sets the most that it takes. */
  resize(size = MAX_PACKET): void {
    this.#bytes = new Uint8Array(size);
    this.#view = new DataView(this.#bytes.buffer);
  }

  /** Passes over `length` bytes, and returns where they start. */
  skip(length: number): number {
    const size = this.#bytes.length;
    if (length > size - this.length) refuse("A message", `under ${size >> 10} KiB`);
    this.length += length;
    return this.length - length;
  }

  byte(value: number): void {
    this.#bytes[this.skip(1)] = value;
  }

  uint(value: number): void {
    for (; value > 127; value = Math.floor(value / 128)) this.byte((value % 128) | 128);
    this.byte(value);
  }

  int(value: number): void {
    this.uint(value < 0 ? -2 * value - 1 : 2 * value);
  }

  bigUint(value: bigint): void {
    for (; value > 127n; value >>= 7n) this.byte(Number(value & 127n) | 128);
    this.byte(Number(value));
  }

  f32(value: number): void {
    this.#view.setFloat32(this.skip(4), value, true);
  }

  f64(value: number): void {
    this.#view.setFloat64(this.skip(8), value, true);
  }

  raw(bytes: Uint8Array): void {
    this.#bytes.set(bytes, this.skip(bytes.length));
  }

  /** Returns a copy of what `write` writes. Calls must not nest. */
  collect(write: () => void): Uint8Array<ArrayBuffer> {
    this.length = 0;
    write();
    return this.#bytes.slice(0, this.length);
  }
}

export const writer = new Writer();
