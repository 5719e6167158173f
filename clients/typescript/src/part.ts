import type { NetState } from "./entity.ts";
import { HISTORY, type History } from "./history.ts";
import type { FieldLayout, Lane, PartLayout } from "./layout.ts";
import type { BitReader } from "./protocol/bits.ts";
import { type Reader, unzigzag } from "./protocol/bytes.ts";
import type { Type } from "./protocol/schema.ts";
import { hasFields, isLane, type Value } from "./value.ts";

/** One word of memory, for reading the bits of an f32. */
const word = new Int32Array(1);
const float = new Float32Array(word.buffer);

/** The public, team or owner part of one entity, exactly as the server last sent it. */
export class Part {
  /** Its first lane. */
  readonly first: number;
  /** The last tick in which it moved. */
  moved: number;
  /** Its history holds every tick from `since` to `last`, as far as there is room. */
  since: number;
  last: number;
  /** How many bits its last move took. */
  moveBits = 0;
  /** Whether the world lists it as moving. */
  moving = false;
  /** For each lane, the struct that shows it; nothing if another part, or this client, decides that field. */
  holders: Value[] = [];
  net: NetState | undefined = undefined;
  /** The last tick in which it got a patch or a state. */
  written = -1;
  leaves: Value[] = [];
  slots = 0;
  /** It lost its slots to a reset, and stays until the next complete. */
  kept = false;
  destroyed = false;
  released = false;

  constructor(
    readonly key: number,
    readonly generation: number,
    readonly layout: PartLayout,
    readonly history: History,
    tick: number,
  ) {
    this.first = history.allocate(layout.lanes.length);
    this.moved = this.since = this.last = tick;
  }

  /** Applies one move. `shown` is the oldest tick that may still be drawn. */
  readMove(bits: BitReader, tick: number, shown: number): void {
    if (this.moved === tick) {
      bits.at += this.moveBits;
      return;
    }
    const rested = this.moved !== tick - 1;
    const { state, rows } = this.history;
    const { lanes, sent } = this.layout;
    if (this.last === tick - 1 && sent === lanes.length) this.last = tick;
    else this.#extend(tick, shown);
    const row = this.history.row(tick) + this.first;
    const start = bits.at;
    for (let i = 0, at = this.first * 3; i < sent; i++, at += 3) {
      const scale = state[at + 2] >> 1;
      const code = bits.magnitude(scale >> 1);
      const { wrap, step: unit } = lanes[i];
      let fell = state[at + 2] & 1;
      let value = state[at];
      if (wrap) value = ((value + (code && bits.bit() ? -code : code)) << wrap) >> wrap;
      else {
        const residual = (((code >>> 1) ^ -(code & 1) ^ -fell) + fell) | 0;
        if (residual) fell = residual >>> 31;
        state[at + 1] = (rested ? 0 : state[at + 1]) + residual;
        value = (value + state[at + 1]) | 0;
      }
      state[at + 2] = 2 * (bits.zeros > 1 ? scale + 1 : scale && !bits.zeros ? scale - 1 : scale) + fell;
      state[at] = word[0] = value;
      rows[row + i] = unit ? value * unit : float[0];
    }
    this.moveBits = bits.at - start;
    this.moved = tick;
  }

  /** Reads the lanes of a state. */
  readLanes(reader: Reader, hasSteps: boolean, tick: number, shown: number): void {
    this.#extend(tick, shown);
    const { state, rows } = this.history;
    for (let i = 0, lane = this.first; i < this.layout.sent; i++, lane++) {
      const { step } = this.layout.lanes[i];
      state[lane * 3] = word[0] = reader.int32();
      const motion = hasSteps ? reader.uint() : 0;
      rows[this.history.row(tick) + lane] = step ? word[0] * step : float[0];
      state[lane * 3 + 1] = unzigzag(Math.floor(motion / 128));
      state[lane * 3 + 2] = motion % 128;
    }
    this.moved = tick;
  }

  /** Notes an f64's value at this tick. */
  setDouble(lane: Lane, value: number, tick: number, shown: number): void {
    this.#extend(tick, shown);
    this.history.rows[this.history.row(tick) + this.first + this.layout.lanes.indexOf(lane)] = value;
  }

  /** Repeats its last numbers up to `tick`, so that it sets off then and not from its last move. */
  #extend(tick: number, shown: number): void {
    const { history, first, last } = this;
    const from = Math.max(Math.min(shown, tick - 1), last + 1, tick - HISTORY + 1);
    const source = history.row(last) + first;
    if (from > last + 1) this.since = from;
    for (let past = from; past <= tick; past++) {
      history.rows.copyWithin(history.row(past) + first, source, source + this.layout.lanes.length);
    }
    this.last = tick;
  }

  /** Stops showing it, and frees its lanes unless a slot still holds it. */
  release(): void {
    this.holders = [];
    if (this.released || this.slots) return;
    this.released = true;
    this.history.release(this.first, this.layout.lanes.length);
  }

  /** A field's value. Its structs are new, and its other leaves are shared with this part. */
  fieldValue(field: FieldLayout): Value {
    const { rows } = this.history;
    let lane = this.history.row(this.last) + this.first + field.firstLane;
    let leaf = field.firstLeaf;
    const build = (type: Type): Value => {
      if (isLane(type)) return rows[lane++];
      if (!hasFields(type)) return this.leaves[leaf++];
      const struct: Value = {};
      for (const inner of type.fields) struct[inner.name] = build(inner.type);
      return struct;
    };
    return build(field.type);
  }
}
