import type { Reader } from "./bytes.ts";
import { Mirror } from "./entity.ts";
import { malformed } from "./error.ts";
import type { RemoveReason } from "./game.ts";
import { Lanes } from "./lanes.ts";
import { type KindLayout, layOut, type PartField } from "./layout.ts";
import type { Listeners } from "./listeners.ts";
import { Part } from "./part.ts";
import { Flag, type Schema } from "./schema.ts";
import { clone, entryOf, equal, readChange, readValue, type Value } from "./value.ts";

interface Change {
  tick: number;
  mirror: Mirror;
  part: Part;
  field: PartField;
  value: Value;
}

/** The client's copy of what it may see. A frame edits it, and then `commit` and `sweep` tell the listeners. */
export class World {
  tick = 0;
  /** The whole tick last drawn. */
  shown = 0;
  /** Whether the last frame had motion, and so promises a frame for the next tick. */
  motion = false;
  player = 0;
  lanes = new Lanes();
  /** By id, in the order in which they came. */
  readonly pages = new Map<number, Part[]>();
  /** The parts whose last move is not yet fully drawn. */
  readonly moving: Part[] = [];
  readonly mirrors = new Map<number, Mirror>();
  readonly owned = new Set<Mirror>();
  readonly placed = new Map<string, Mirror>();
  /** The room's state: one object for the room's whole life, whatever resets come. */
  readonly state: Value = {};
  /** The kinds that have a step function. */
  readonly predicted = new Map<string, Value>();

  #kinds: KindLayout[] = [];
  #parts = new Map<number, Part>();
  #entities = new Map<string, Value[]>();
  /** Parts that may have no slot at the end of this frame. */
  #loose: Part[] = [];
  /** Parts that came, went or had their header changed in this frame. */
  #unbound: Part[] = [];
  #touched: [Part, PartField][] = [];
  /** Changes to in-step fields that wait for render time, oldest first. */
  #delayed: Change[] = [];

  constructor(readonly listeners: Listeners) {}

  /** The world must be empty. */
  setSchema(schema: Schema): void {
    this.#kinds = schema.kinds.map(({ name, parts }, i) => layOut(i ? name : "", parts));
  }

  all(kind: string): Value[] {
    return entryOf(this.#entities, kind, () => []);
  }

  part(key: number): Part {
    return this.#parts.get(key) ?? malformed("news of an unknown entity");
  }

  setMoving(part: Part): void {
    if (part.moving || !part.layout.lanes.length) return;
    part.moving = true;
    this.moving.push(part);
  }

  readState(reader: Reader, key: number): Part {
    const generation = reader.uint();
    const layout = this.#kinds[reader.uint()]?.parts[key % 4];
    if (!layout || key >= 2 ** 24) malformed("an unknown kind");
    for (let sibling = key & ~3; sibling < (key | 3); sibling++) {
      const old = this.#parts.get(sibling);
      if (!old) continue;
      if (old.generation !== generation) {
        old.destroyed = true;
        this.#parts.delete(sibling);
        this.#loose.push(old);
      } else if (old.layout.kind !== layout.kind) {
        malformed("an entity of two kinds");
      }
    }
    const known = this.#parts.get(key);
    const part = known ?? new Part(key, generation, layout, this.lanes, this.tick);
    if (!known) {
      this.#parts.set(key, part);
      this.#loose.push(part);
      this.#unbound.push(part);
    }
    part.written = this.tick;
    part.readLanes(reader, this.tick, this.shown);
    this.setMoving(part);
    for (let leaf = 0; leaf < layout.leaves.length; leaf++) {
      const value = readValue(reader, layout.leaves[leaf].type);
      if (known && equal(value, part.leaves[leaf])) continue;
      part.leaves[leaf] = value;
      if (known) this.#touch(part, layout.leaves[leaf].field);
    }
    return part;
  }

  /** Reads changes up to the reader's end. */
  readPatch(reader: Reader, part: Part): void {
    part.written = this.tick;
    while (reader.at < reader.end) {
      const leaf = reader.uint();
      const { type, field } = part.layout.leaves[leaf] ?? malformed("a change to an unknown field");
      part.leaves[leaf] = readChange(reader, type, part.leaves[leaf]);
      this.#touch(part, field);
    }
  }

  #touch(part: Part, field: PartField | undefined): void {
    if (field) this.#touched.push([part, field]);
    else this.#unbound.push(part);
  }

  enter(page: Part[], part: Part): void {
    page.push(part);
    part.slots++;
    part.kept = false;
  }

  /** Takes away one of a part's slots. */
  vacate(part: Part): void {
    if (--part.slots === 0) this.#loose.push(part);
  }

  /** Removes all pages, and keeps their parts until `complete`. */
  reset(): void {
    for (const page of this.pages.values()) {
      for (const part of page) {
        part.kept = true;
        this.vacate(part);
      }
    }
    this.pages.clear();
  }

  complete(): void {
    for (const part of this.#parts.values()) {
      if (part.kept) this.#loose.push(part);
      part.kept = false;
    }
  }

  /** Points an entity's fields at its parts again, after a change in who decides them. */
  bind(mirror: Mirror, switched?: (mirror: Mirror, field: PartField) => void): void {
    if (this.placed.get(mirror.placed) === mirror) this.placed.delete(mirror.placed);
    mirror.bind(this.player, this.predicted.has(mirror.kind), switched);
    if (mirror.placed) this.placed.set(mirror.placed, mirror);
    if (mirror.mine) this.owned.add(mirror);
    else this.owned.delete(mirror);
    for (const part of mirror.parts) if (part) this.setMoving(part);
  }

  /** Brings the entities up to date with the frame, and then reports additions and changes. */
  commit(): void {
    if (this.#loose.length || this.#unbound.length || this.#touched.length) this.#commitRecords();
  }

  /** Counts this frame's moves as changes, for the fields that are watched. */
  touchWatched(): void {
    const { watched } = this.listeners;
    if (!watched.size) return;
    for (const part of this.moving) {
      const names = part.moved === this.tick && watched.get(part.layout.kind.name);
      if (!names) continue;
      for (const field of part.layout.fields)
        if (field.moves && names.has(field.name)) this.#touch(part, field);
    }
  }

  #commitRecords(): void {
    const { tick, listeners } = this;
    const added = new Set<Mirror>();
    const handed: [Mirror, number][] = [];
    const changes: Pick<Change, "mirror" | "field" | "value">[] = [];
    const switched = (mirror: Mirror, field: PartField): void => {
      changes.push({ mirror, field, value: mirror.latest[field.name] });
    };
    for (const part of this.#loose) {
      if (part.slots || part.kept || this.#parts.get(part.key) !== part) continue;
      this.#parts.delete(part.key);
      this.#unbound.push(part);
    }
    for (const part of this.#unbound.splice(0)) {
      const main = part.key & 3 ? this.#parts.get(part.key & ~3) : part;
      // An entity on its way out keeps its last values for the calls and callbacks of this frame.
      if (!main || (main.mirror && this.#parts.get(main.key) !== main)) continue;
      const mirror = main.mirror ?? this.#add(main);
      if (!main.mirror) added.add(mirror);
      else if (added.has(mirror)) continue;
      const { owner, teleports } = mirror;
      for (const number of [1, 2]) {
        const sibling = this.#parts.get(main.key + number);
        mirror.parts[number] = sibling?.generation === main.generation ? sibling : undefined;
      }
      this.bind(mirror, main.mirror && switched);
      if (added.has(mirror)) continue;
      if (owner !== mirror.owner) handed.push([mirror, owner]);
      if (teleports !== mirror.teleports) {
        if (mirror.lastJump <= this.shown) mirror.firstJump = tick;
        mirror.lastJump = tick;
      }
    }
    for (const [part, field] of this.#touched.splice(0)) {
      const { mirror } = part;
      if (!mirror || added.has(mirror) || mirror.sources[field.index] !== part) continue;
      const change = { tick, mirror, part, field, value: part.fieldValue(field) };
      if (field.flags & Flag.InStep) {
        this.#delayed.push({ ...change, value: clone(change.value) });
      } else {
        if (mirror.shows(part, field)) mirror.show(field, change.value, false);
        if (this.#parts.get(part.key) === part) changes.push(change);
      }
    }
    for (const mirror of added) listeners.added(mirror);
    for (const [mirror, owner] of handed) listeners.emit("owner", mirror.kind, mirror.entity, owner);
    for (const { mirror, field, value } of changes) listeners.changed(mirror, field.name, value);
  }

  #add(part: Part): Mirror {
    const mirror = new Mirror(part, part.layout.kind.name ? {} : this.state);
    mirror.position = this.all(mirror.kind).push(mirror.entity) - 1;
    this.mirrors.set(mirror.id, mirror);
    return mirror;
  }

  /** Removes what the frame dropped. It goes last, so that a call in the same frame still finds its entity. */
  sweep(): void {
    if (!this.#loose.length) return;
    const dropped = this.#loose.splice(0).filter((part) => this.#parts.get(part.key) !== part);
    for (const { key, mirror, destroyed } of dropped) {
      if (mirror?.alive && !(key & 3)) this.#remove(mirror, destroyed ? "destroyed" : "out_of_view");
    }
    for (const part of dropped) {
      part.holders = [];
      if (part.released || part.slots) continue;
      part.released = true;
      part.lanes.release(part.first, part.layout.lanes.length);
    }
  }

  #remove(mirror: Mirror, reason: RemoveReason): void {
    const entities = this.all(mirror.kind);
    const last = entities.pop();
    if (last !== mirror.entity) {
      entities[mirror.position] = last;
      last.net.position = mirror.position;
    }
    this.mirrors.delete(mirror.id);
    this.owned.delete(mirror);
    if (this.placed.get(mirror.placed) === mirror) this.placed.delete(mirror.placed);
    mirror.alive = false;
    this.listeners.removed(mirror, reason);
  }

  /** Shows the in-step changes made up to this tick. */
  showChanges(tick: number): void {
    if (!this.#delayed.length) return;
    const waiting = this.#delayed.findIndex((change) => change.tick > tick);
    if (waiting === 0) return;
    for (const { mirror, part, field, value } of this.#delayed.splice(0, waiting < 0 ? Infinity : waiting)) {
      if (!mirror.alive || mirror.sources[field.index] !== part) continue;
      if (mirror.shows(part, field)) mirror.show(field, value, false);
      this.listeners.changed(mirror, field.name, value);
    }
  }

  /** Forgets everything, even half a frame. */
  clear(): void {
    for (const mirror of this.mirrors.values()) this.#remove(mirror, "reset");
    this.lanes = new Lanes();
    this.pages.clear();
    this.#parts.clear();
    this.moving.length = 0;
    this.#loose = [];
    this.#unbound = [];
    this.#touched = [];
    this.#delayed = [];
  }
}
