import { type Field, Flag, makeType, Tag, TURN, type Type } from "./protocol/schema.ts";
import { hasFields, isLane, isSmoothed, type Value } from "./value.ts";

/** A leaf that moves. */
export interface Lane {
  field: FieldLayout;
  /** The names that lead from the entity to the struct that holds it. */
  path: string[];
  name: string;
  /** 0 to 3 for x, y, z and w, and otherwise -1. */
  axis: number;
  /** What one wire unit is worth; 0 for an f32. */
  step: number;
  /** For an angle, the shift that wraps it; otherwise 0. */
  wrap: number;
  /** Whether it is an angle in any part: an owner's unrounded copy is a bare f32. */
  turns: boolean;
  /** Whether it is the first of a rotation's four, in any part. */
  rotation: boolean;
  snaps: boolean;
  /** Whether it is an f64, which is drawn as a lane but travels as a plain leaf. */
  double: boolean;
}

export interface FieldLayout extends Field {
  /** Its place among the kind's fields. Fields of one name in two parts share it. */
  index: number;
  firstLane: number;
  firstLeaf: number;
  moves: boolean;
}

/** One part of one kind, flattened into leaves. */
export interface PartLayout {
  kind: KindLayout;
  fields: FieldLayout[];
  /** The lanes on the wire, of which there are `sent`, and then the f64s. */
  lanes: Lane[];
  sent: number;
  /** The first of a public part is its header, which has no field. */
  leaves: { type: Type; field?: FieldLayout; lane?: Lane }[];
}

export interface KindLayout {
  name: string;
  parts: PartLayout[];
  /** Each field once, as its highest part has it. */
  fields: FieldLayout[];
}

export interface Header {
  owner: number;
  epoch: number;
  flags: number;
  placed: string;
}

export const BLANK_HEADER: Readonly<Header> = { owner: 0, epoch: 0, flags: 0, placed: "" };

export function layOut(name: string, parts: Field[][]): KindLayout {
  const kind: KindLayout = { name, parts: [], fields: [] };
  const earlier = new Map<string, Lane>();
  for (const fields of parts) {
    const layout: PartLayout = {
      kind,
      fields: [],
      lanes: [],
      sent: 0,
      leaves: kind.parts.length ? [] : [{ type: makeType(Tag.Struct) }],
    };
    const flatten = (
      field: FieldLayout,
      path: string[],
      { name, type }: Field,
      inRotation: boolean,
    ): void => {
      if (hasFields(type)) {
        for (const inner of type.fields) flatten(field, [...path, name], inner, type.tag === Tag.Rotation);
      } else if (isSmoothed(type)) {
        const key = [...path, name].join();
        const lane: Lane = {
          field,
          path,
          // As a key it is interned, which lets the engine store by it without boxing.
          name: Object.keys({ [name]: 0 })[0],
          axis: [..."xyzw"].indexOf(name),
          step: type.step,
          wrap: type.wrap,
          turns: type.tag === Tag.Angle || !!earlier.get(key)?.turns,
          rotation: (inRotation && name === "x") || !!earlier.get(key)?.rotation,
          snaps: !!(field.flags & Flag.Snap),
          double: !isLane(type),
        };
        earlier.set(key, lane);
        if (lane.double) layout.leaves.push({ type, field, lane });
        else layout.sent = layout.lanes.push(lane);
        field.moves = true;
      } else {
        layout.leaves.push({ type, field });
      }
    };
    for (const source of fields) {
      const known = kind.fields.findIndex((field) => field.name === source.name);
      const field = {
        ...source,
        index: known < 0 ? kind.fields.length : known,
        firstLane: layout.lanes.length,
        firstLeaf: layout.leaves.length,
        moves: false,
      };
      kind.fields[field.index] = field;
      layout.fields.push(field);
      flatten(field, [], field, false);
    }
    for (const { lane } of layout.leaves) if (lane) layout.lanes.push(lane);
    kind.parts.push(layout);
  }
  return kind;
}

/** The struct inside `fields` that holds this lane. */
export function holderOf(fields: Value, lane: Lane): Value {
  for (const name of lane.path) fields = fields[name];
  return fields;
}

/** The same turn, the short way round. */
export const shortWay = (radians: number): number => radians - TURN * Math.round(radians / TURN);
