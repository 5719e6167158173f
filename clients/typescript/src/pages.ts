import { malformed } from "./error.ts";
import { History } from "./history.ts";
import { BLANK_HEADER, type FieldLayout, type Header, type KindLayout, layOut } from "./layout.ts";
import { Part } from "./part.ts";
import type { Reader } from "./protocol/bytes.ts";
import { readValue } from "./protocol/codec.ts";
import { readChange } from "./protocol/patch.ts";
import type { Schema } from "./protocol/schema.ts";
import { equal, type Value } from "./value.ts";

/** What a state holds that it could have left out. */
enum Has {
  Generation = 1,
  Steps = 2,
  Header = 4,
}

/** The pages that the server has this client watch, the parts in their slots, and what this frame did to those. */
export class Pages {
  tick = 0;
  /** The whole tick last drawn. */
  shown = 0;
  /** Whether the last frame had motion, and so promises a frame for the next tick. */
  motion = false;
  /** Whether the state has been complete since before this frame. If not, nothing waits for render time. */
  steady = false;
  history = new History();
  /** Each page's slots, in the order in which the pages came. */
  readonly slotsById = new Map<number, Part[]>();
  /** The parts whose last move is not yet fully drawn. */
  readonly moving: Part[] = [];
  /** By key. */
  readonly parts = new Map<number, Part>();
  /** Parts that may have no slot at the end of this frame. */
  loose: Part[] = [];
  /** Parts that came, went or had their header changed in this frame. */
  unbound: Part[] = [];
  touched: [Part, FieldLayout][] = [];
  kinds: KindLayout[] = [];

  /** There must be no parts. */
  setSchema(schema: Schema): void {
    this.kinds = schema.kinds.map(({ name, parts }, i) => layOut(i ? name : "", parts));
  }

  part(key: number): Part {
    return this.parts.get(key) ?? malformed("news of an unknown entity");
  }

  setMoving(part: Part): void {
    if (part.moving || !part.layout.lanes.length) return;
    part.moving = true;
    this.moving.push(part);
  }

  readState(reader: Reader, key: number): Part {
    const head = reader.uint();
    const generation = head & Has.Generation ? reader.uint() : 1;
    const layout = this.kinds[Math.floor(head / 8)]?.parts[key % 4];
    if (!layout || key < 0 || key >= 2 ** 24) malformed("an unknown kind");
    for (let sibling = key & ~3; sibling < (key | 3); sibling++) {
      const old = this.parts.get(sibling);
      if (!old) continue;
      if (old.generation !== generation) {
        old.destroyed = true;
        this.parts.delete(sibling);
        this.loose.push(old);
      } else if (old.layout.kind !== layout.kind) {
        malformed("an entity of two kinds");
      }
    }
    const known = this.parts.get(key);
    const part = known ?? new Part(key, generation, layout, this.history, this.tick);
    if (!known) {
      this.parts.set(key, part);
      this.loose.push(part);
      this.unbound.push(part);
    }
    part.written = this.tick;
    part.readLanes(reader, !!(head & Has.Steps), this.tick, this.shown);
    this.setMoving(part);
    for (let leaf = 0; leaf < layout.leaves.length; leaf++) {
      const { type, field } = layout.leaves[leaf];
      const value = field ? readValue(reader, type) : head & Has.Header ? readHeader(reader) : BLANK_HEADER;
      if (known && equal(value, part.leaves[leaf])) continue;
      this.#setLeaf(part, leaf, value);
      if (known) this.#touch(part, field);
    }
    return part;
  }

  /** Reads changes up to the reader's end. */
  readPatch(reader: Reader, part: Part): void {
    part.written = this.tick;
    while (reader.at < reader.end) {
      const leaf = reader.uint();
      const { type, field } = part.layout.leaves[leaf] ?? malformed("a change to an unknown field");
      this.#setLeaf(part, leaf, field ? readChange(reader, type, part.leaves[leaf]) : readHeader(reader));
      this.#touch(part, field);
    }
  }

  #setLeaf(part: Part, leaf: number, value: Value): void {
    const { lane } = part.layout.leaves[leaf];
    part.leaves[leaf] = value;
    if (!lane) return;
    part.setDouble(lane, value, this.tick, this.shown);
    this.setMoving(part);
  }

  #touch(part: Part, field: FieldLayout | undefined): void {
    if (field) this.touched.push([part, field]);
    else this.unbound.push(part);
  }

  enter(page: Part[], part: Part): void {
    page.push(part);
    part.slots++;
    part.kept = false;
  }

  /** Takes away one of a part's slots. */
  vacate(part: Part): void {
    if (--part.slots === 0) this.loose.push(part);
  }

  /** Removes all pages, and keeps their parts until `complete`. */
  reset(): void {
    for (const page of this.slotsById.values()) {
      for (const part of page) {
        part.kept = true;
        this.vacate(part);
      }
    }
    this.slotsById.clear();
    this.steady = false;
  }

  complete(): void {
    for (const part of this.parts.values()) {
      if (part.kept) this.loose.push(part);
      part.kept = false;
    }
  }

  /** Counts this frame's moves as changes, for the fields that are watched. */
  touchWatched(watched: Map<string, Map<string, unknown>>): void {
    if (!watched.size) return;
    for (const part of this.moving) {
      const names = part.moved === this.tick && watched.get(part.layout.kind.name);
      if (!names) continue;
      for (const field of part.layout.fields)
        if (field.moves && names.has(field.name)) this.#touch(part, field);
    }
  }

  /** Forgets everything, even half a frame. */
  clear(): void {
    this.history = new History();
    this.slotsById.clear();
    this.parts.clear();
    this.moving.length = 0;
    this.loose = [];
    this.unbound = [];
    this.touched = [];
  }
}

function readHeader(reader: Reader): Header {
  return { owner: reader.uint(), epoch: reader.uint(), flags: reader.byte(), placed: reader.string() };
}
