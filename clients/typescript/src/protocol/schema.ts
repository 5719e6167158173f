import { malformed } from "../error.ts";
import type { Reader } from "./bytes.ts";

export enum Tag {
  Unit,
  Bool,
  Unsigned,
  Signed,
  U64,
  I64,
  F32,
  F64,
  Fixed,
  Angle,
  Rotation,
  String,
  Entity,
  Player,
  Option,
  List,
  Set,
  Map,
  Struct,
  Enum,
  /** Never on the wire. It holds an integer that is a bigint on one side and a number on the other. */
  Cast,
  /** Never on the wire. It holds a message whose values the page could not make sense of. */
  Misfit,
}

/** Ends the name of a server's field whose type does not fit the page's, so that the page does not find it. */
export const MISFIT = "?";

/** A kind, a field or a variant. */
export interface Member {
  name: string;
  /** Its former names. */
  was: string[];
}

export enum Flag {
  Position = 1,
  Predicted = 2,
  OwnerWrites = 4,
  InStep = 8,
  Snap = 16,
  Parent = 32,
}

/** A type, with every tag's parameters in one shape. Those that its tag lacks keep their defaults. */
export interface Type extends Member {
  tag: Tag;
  min: number;
  /** The greatest number, or the limit of a string or a collection. */
  max: number;
  /** What one wire unit is worth, for fixed numbers and angles. */
  step: number;
  /** For an angle, the shift that wraps it; otherwise 0. */
  wrap: number;
  /** What an option or a collection holds (key, then value), or an enum's variants as structs. */
  inner: Type[];
  /** A struct's, or a rotation's four. */
  fields: Field[];
  /** An enum whose variants all lack fields as the page knows it, and whose values are therefore strings. */
  bare: boolean;
}

export interface Field extends Member {
  flags: number;
  type: Type;
}

export interface Kind extends Member {
  /** The fields of the public, team and owner parts. */
  parts: Field[][];
}

export interface Schema {
  kinds: Kind[];
  input: Type;
  command: Type;
  entityCommand: Type;
  request: Type;
  reply: Type;
  call: Type;
  profile: Type;
}

export const TURN = 2 * Math.PI;
const MAX_DEPTH = 32;

export function makeType(tag: Tag, parameters?: Partial<Type>): Type {
  return {
    tag,
    name: "",
    was: [],
    min: 0,
    max: Infinity,
    step: 0,
    wrap: 0,
    bare: false,
    inner: [],
    fields: [],
    ...parameters,
  };
}

const ROTATION_FIELDS = [..."xyzw"].map((name) => ({
  name,
  was: [],
  flags: 0,
  type: makeType(Tag.Fixed, { step: 1 / 2048, min: -Infinity }),
}));

/** Reads a member's name, and adds its list of former names to `history`. */
function readMember(reader: Reader, history: string[][]): Member {
  const was: string[] = [];
  history.push(was);
  return { name: reader.string(), was };
}

export function readType(reader: Reader, depth: number, history: string[][] = []): Type {
  const tag: Tag = reader.byte();
  if (tag > Tag.Enum || depth > MAX_DEPTH) malformed("a bad type");
  const inner = (): Type => readType(reader, depth + 1, history);
  const range = (): Partial<Type> => ({ min: reader.f64(), max: reader.f64() });
  const struct = (member?: Member): Type =>
    makeType(Tag.Struct, {
      ...member,
      fields: reader.list(() => ({ ...readMember(reader, history), flags: 0, type: inner() })),
    });
  switch (tag) {
    case Tag.Unsigned:
    case Tag.Signed:
    case Tag.F32:
    case Tag.F64:
      return makeType(tag, range());
    case Tag.Fixed:
      return makeType(tag, { step: reader.f64(), ...range() });
    case Tag.Angle: {
      const bits = reader.byte();
      if (bits < 2 || bits > 24) malformed("a bad type");
      return makeType(tag, { wrap: 32 - bits, step: TURN / 2 ** bits, min: -Infinity });
    }
    case Tag.Rotation:
      return makeType(tag, { fields: ROTATION_FIELDS });
    case Tag.String:
      return makeType(tag, { max: reader.uint() });
    case Tag.Option:
      return makeType(tag, { inner: [inner()] });
    case Tag.List:
    case Tag.Set:
      return makeType(tag, { max: reader.uint(), inner: [inner()] });
    case Tag.Map:
      return makeType(tag, { max: reader.uint(), inner: [inner(), inner()] });
    case Tag.Struct:
      reader.string();
      return struct();
    case Tag.Enum: {
      reader.string();
      const variants = reader.list(() => struct(readMember(reader, history)));
      return makeType(tag, { inner: variants, bare: variants.every((v) => !v.fields.length) });
    }
    default:
      return makeType(tag);
  }
}

export function readSchema(reader: Reader): Schema {
  let history: string[][] = [];
  const type = (): Type => readType(reader, 0, history);
  const part = (): Field[] =>
    reader.list(() => ({ ...readMember(reader, history), flags: reader.byte(), type: type() }));
  const kinds = reader.list(() => ({ ...readMember(reader, history), parts: [part(), part(), part()] }));
  type(); // Join options travel as JSON, before the schema is known.
  const messages = {
    input: type(),
    command: type(),
    entityCommand: type(),
    request: type(),
    reply: type(),
    call: type(),
  };
  const readHistory = (): unknown =>
    reader.list(() => (history[reader.uint()] ?? malformed("a bad type")).push(reader.string()));
  let profile = makeType(Tag.Unit);
  if (reader.at < reader.end) readHistory();
  if (reader.at < reader.end) {
    history = [];
    profile = type();
    readHistory();
  }
  return { kinds, ...messages, profile };
}
