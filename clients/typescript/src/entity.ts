import { type FieldLayout, type Header, holderOf, type KindLayout } from "./layout.ts";
import type { Part } from "./part.ts";
import { Flag } from "./protocol/schema.ts";
import { assign, clone, type Value } from "./value.ts";

export const INDEXES = 2 ** 22;

/** One visible entity: the object that the page holds, and what ties it to its parts. It is `entity.net`. */
export class NetState {
  readonly id: number;
  readonly kind: string;
  readonly layout: KindLayout;
  owner = 0;
  mine = false;
  avatar = false;
  placed = "";
  alive = true;
  /** The authority epoch. */
  epoch = 0;
  teleports = 0;
  /** It teleported in these two ticks, and perhaps between them. */
  firstJump = -1;
  lastJump = -1;
  /** Its place in its kind's array, or -1 until it is drawn. */
  position = -1;
  /** The tick in which it arrived. */
  readonly born: number;
  /** Once the server has taken it away, the first tick that is drawn without it. */
  gone = 0;
  readonly parts: [Part, Part | undefined, Part | undefined];
  /** The flags of the fields that this client decides: those that it writes or predicts. */
  local = 0;
  /** For each field, the highest held part that has it. */
  readonly sources: (Part | undefined)[] = [];

  constructor(
    part: Part,
    public entity: Value,
  ) {
    // Not enumerable, so that copying or printing an entity gives just its fields.
    Object.defineProperty(entity, "net", { value: this, configurable: true });
    this.id = part.generation * INDEXES + (part.key >> 2);
    this.born = part.last;
    this.layout = part.layout.kind;
    this.kind = this.layout.name;
    this.parts = [part, undefined, undefined];
  }

  get latest(): Value {
    if (this.parts[0].released) return this.entity;
    const fields: Value = {};
    for (const part of this.parts) {
      if (part) for (const field of part.layout.fields) fields[field.name] = part.fieldValue(field);
    }
    return fields;
  }

  /** Whether it comes and goes without waiting for render time, as it has no motion or this client runs it. */
  get immediate(): boolean {
    const { fields } = this.layout;
    const steers = this.avatar || fields.some(({ flags }) => flags & (Flag.Predicted | Flag.OwnerWrites));
    return (this.mine && steers) || !fields.some(({ moves, flags }) => moves && !(flags & Flag.Snap));
  }

  /** Whether the page sees this part's value of the field. */
  shows(part: Part, field: FieldLayout): boolean {
    return this.sources[field.index] === part && !(field.flags & this.local);
  }

  /** Copies a value into the entity. */
  show(field: FieldLayout, value: Value, lanes: boolean): void {
    this.entity[field.name] = assign(field.type, this.entity[field.name], value, lanes);
  }

  /**
   * Takes in the header and the set of held parts, and points each field at the part that decides it. Calls
   * `switched` for each field that came, went or changed its part.
   */
  bind(
    player: number,
    predicts: boolean,
    switched?: (net: NetState, field: FieldLayout) => void,
    isReplay = false,
  ): void {
    const { owner, epoch, flags, placed }: Header = this.parts[0].leaves[0];
    const corrected = epoch !== this.epoch ? Flag.OwnerWrites : 0;
    const wasLocal = this.local;
    this.owner = owner;
    this.epoch = epoch;
    this.placed = placed;
    this.avatar = !!(flags & 1);
    this.teleports = flags >> 1;
    this.mine = owner !== 0 && owner === player;
    this.local =
      this.mine && !isReplay ? Flag.OwnerWrites | (predicts && this.parts[2] ? Flag.Predicted : 0) : 0;

    for (const any of this.layout.fields) {
      const { index, name } = any;
      let source: Part | undefined;
      let field = any;
      for (const part of this.parts) {
        const held = part?.layout.fields.find((candidate) => candidate.index === index);
        if (held) [source, field] = [part, held];
      }
      const moved = source !== this.sources[index];
      this.sources[index] = source;
      if (!source) {
        if (moved) this.entity[name] = undefined;
      } else if (moved || field.flags & ((this.local ^ wasLocal) | (this.local & corrected))) {
        const value = source.fieldValue(field);
        this.show(field, field.flags & (Flag.InStep | this.local) ? clone(value) : value, true);
      }
      if (moved) switched?.(this, field);
    }
    for (const part of this.parts) {
      if (!part) continue;
      part.net = this;
      part.holders = part.layout.lanes.map((lane) =>
        this.shows(part, lane.field) ? holderOf(this.entity, lane) : undefined,
      );
    }
  }
}
