import type { BitReader } from "./bits.ts";
import { type Reader, unzigzag } from "./bytes.ts";
import type { Mirror } from "./entity.ts";
import { HISTORY, type Lanes } from "./lanes.ts";
import type { Layout, PartField } from "./layout.ts";
import type { Type } from "./schema.ts";
import { hasFields, isLane, type Value } from "./value.ts";

/** The public, team or owner part of one entity, exactly as the server last sent it. */
export class Part {
  /** Its first lane. */
  readonly first: number;
  /** The last tick in which it moved. */
  moved: number;
  /** Its history holds every tick from this one to `moved`, as far as there is room. */
  since: number;
  /** How many bits its last move took. */
  moveBits = 0;
  /** Whether the world lists it as moving. */
  moving = false;
  /** For each lane, the struct that shows it; nothing if another part, or this client, decides that field. */
  holders: Value[] = [];
  mirror: Mirror | undefined = undefined;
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
    readonly layout: Layout,
    readonly lanes: Lanes,
    tick: number,
  ) {
    this.first = lanes.allocate(layout.lanes.length);
    this.moved = this.since = tick;
  }

  /** Applies one move. `shown` is the oldest tick that may still be drawn. */
  readMove(bits: BitReader, tick: number, shown: number): void {
    if (this.moved === tick) {
      bits.at += this.moveBits;
      return;
    }
    const rested = this.moved !== tick - 1;
    if (rested) this.#rest(tick, shown);
    const { state, history } = this.lanes;
    const { lanes } = this.layout;
    const row = this.lanes.row(tick) + this.first;
    const start = bits.at;
    for (let i = 0, at = this.first * 3; i < lanes.length; i++, at += 3) {
      const scale = state[at + 2];
      const residual = bits.residual(scale >> 1);
      if (bits.zeros > 1) state[at + 2] = scale + 1;
      else if (bits.zeros === 0 && scale > 0) state[at + 2] = scale - 1;
      const { wrap } = lanes[i];
      const step = ((rested ? 0 : state[at + 1]) + residual) | 0;
      if (!wrap) state[at + 1] = step;
      const value = wrap ? ((state[at] + residual) << wrap) >> wrap : (state[at] + step) | 0;
      state[at] = value;
      history[row + i] = value;
    }
    this.moveBits = bits.at - start;
    this.moved = tick;
  }

  /** Reads the lanes of a state. */
  readLanes(reader: Reader, tick: number, shown: number): void {
    if (this.moved < tick - 1) this.#rest(tick, shown);
    const { state, history } = this.lanes;
    for (let lane = this.first; lane < this.first + this.layout.lanes.length; lane++) {
      const value = reader.int32();
      const motion = reader.uint();
      history[this.lanes.row(tick) + lane] = state[lane * 3] = value;
      state[lane * 3 + 1] = unzigzag(Math.floor(motion / 64));
      state[lane * 3 + 2] = motion % 64;
    }
    this.moved = tick;
  }

  /** Fills in the ticks in which it stood still, so that it sets off at `tick` and not from its last move. */
  #rest(tick: number, shown: number): void {
    const { state, history } = this.lanes;
    const from = Math.min(Math.max(this.moved + 1, shown, tick - HISTORY + 1), tick - 1);
    if (from > this.moved + 1) this.since = from;
    for (let past = from; past < tick; past++) {
      for (let lane = this.first; lane < this.first + this.layout.lanes.length; lane++) {
        history[this.lanes.row(past) + lane] = state[lane * 3];
      }
    }
  }

  /** A field's value. Its structs are new, and its other leaves are shared with this part. */
  fieldValue(field: PartField): Value {
    const { history, floatHistory } = this.lanes;
    let lane = this.lanes.row(this.moved) + this.first + field.firstLane;
    let leaf = field.firstLeaf;
    const build = (type: Type): Value => {
      if (isLane(type)) return type.step ? history[lane++] * type.step : floatHistory[lane++];
      if (!hasFields(type)) return this.leaves[leaf++];
      const struct: Value = {};
      for (const inner of type.fields) struct[inner.name] = build(inner.type);
      return struct;
    };
    return build(field.type);
  }
}
