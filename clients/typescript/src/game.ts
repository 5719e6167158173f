import type { Value } from "./value.ts";

/** What `codegen` says about a game. */
export interface GameTypes {
  kinds: object;
  state: object;
  options: unknown;
  input: unknown;
  command: unknown;
  entityCommand: unknown;
  request: unknown;
  reply: unknown;
  call: unknown;
  /** Only in a game that sends players their profiles. */
  profile?: unknown;
}

/** A game with no bindings: join it as `{ name: "balls" }`. */
export type AnyGame = Record<keyof GameTypes, Value>;

export interface Game<G extends GameTypes = AnyGame> {
  readonly name: string;
  /** The schema that the bindings were made from. Without it, the page is taken to know the first server that it meets. */
  readonly described?: string;
  /** Never set: it carries the types. */
  readonly types?: G;
}

export type KindName<G extends GameTypes> = keyof G["kinds"] & string;

/** Everything about an entity other than its fields. */
export interface Net<Fields = unknown, Kind = string> {
  /** It is 0 for a predicted spawn that the server has yet to confirm. */
  readonly id: number;
  readonly kind: Kind;
  /** The owning player, or 0. */
  readonly owner: number;
  /** Whether this client has authority over it. */
  readonly mine: boolean;
  /** Whether it is some player's avatar. */
  readonly avatar: boolean;
  /** Its scene-object id, or "". */
  readonly placed: string;
  /** The fields as the server last sent them. Each read makes a new object. */
  readonly latest: Readonly<Fields>;
  /** False once it is removed. */
  readonly alive: boolean;
}

/** An entity of one kind, or of any. Its fields are already smoothed. */
export type Entity<G extends GameTypes, K extends KindName<G> = KindName<G>> = K extends unknown
  ? Readonly<G["kinds"][K]> & { readonly net: Net<G["kinds"][K], K> }
  : never;

/** The names of an enum's variants. */
export type VariantName<T> = T extends { type: infer Name } ? Name : T extends string ? T : never;

export type Variant<T, Name> = Extract<T, { type: Name } | Name>;

/** The game's copy of what its `input` hook does to one entity's predicted fields. */
export type Step<Fields, Input> = (entity: Fields, input: Input, seconds: number) => void;
