// Written by `codegen` from the game's Rust types. Do not edit it.

export type Animator = {
  state: Pose;
  since: number;
};

export type Animator2 = {
  state: Flight;
  since: number;
};

export type Answer =
  | { type: "Echo"; value: Sampler }
  | { type: "Seen"; value: Vec2 | null }
  | { type: "Identity"; user: string };

export type Board = {
  counted: number[];
  sampler: Sampler;
};

export type Door = {
  open: boolean;
};

export type Drone = {
  at: Vec2;
  heading: number;
};

export type Entry = {
  name: string;
  team: number;
};

export type Flight =
  | "Glide"
  | "Dive";

export type Hero = {
  at: Vec2;
  name: string;
  health: number;
  pose: Animator;
  swing: Trigger;
  plan?: string;
  secret?: number;
};

export type Kite = {
  transform: Transform3;
  flight: Animator2;
  flap: Trigger;
};

export type News =
  | { type: "Greeted"; name: string }
  | { type: "Counted"; value: number }
  | { type: "Said"; text: string }
  | { type: "Boom" }
  | { type: "Poked" }
  | { type: "Tugged"; strength: number }
  | { type: "Zone"; hero: number; inside: boolean };

export type Order =
  | { type: "Count"; value: number }
  | { type: "Say"; text: string }
  | { type: "Store"; value: Sampler }
  | { type: "SpawnDrones"; count: number; at: Vec2; velocity: Vec2 }
  | { type: "SpawnKite"; stays: boolean }
  | { type: "SpawnHero" }
  | { type: "SpawnKeywords" }
  | { type: "Give"; kite: number; to: number | null }
  | { type: "Explode"; entity: number }
  | { type: "Poke"; entity: number; whom: Whom }
  | { type: "Shove"; to: Vec2; teleport: boolean }
  | { type: "Hurt" }
  | { type: "JoinTeam"; value: number }
  | { type: "Hide"; value: boolean }
  | { type: "Look"; at: Vec2 }
  | { type: "ChangeScene"; name: string }
  | { type: "Kick"; reason: string }
  | { type: "Close" }
  | { type: "Default" }
  | { type: "Sneak" };

export type Pose =
  | "Idle"
  | "Wave";

export type Quat = {
  x: number;
  y: number;
  z: number;
  w: number;
};

export type Question =
  | { type: "Echo"; value: Sampler }
  | { type: "Refuse" }
  | { type: "Ignore" }
  | { type: "Seen"; value: number }
  | { type: "Identity" };

export type Sampler = {
  flag: boolean;
  digit: number;
  signed: number;
  big: bigint;
  big_signed: bigint;
  float: number;
  double: number;
  quarters: number;
  angle: number;
  rotation: Quat;
  text: string;
  maybe: Vec3 | null;
  pair: { 0: number; 1: string };
  list: (number | null)[];
  set: Set<string>;
  map: Map<number, Pose[]>;
};

export type Transform3 = {
  at: Vec3;
  rotation: Quat;
};

export type Trigger = {
  count: number;
};

export type Tug = {
  strength: number;
};

export type Vec2 = {
  x: number;
  y: number;
};

export type Vec3 = {
  x: number;
  y: number;
  z: number;
};

export type Walk = {
  direction: Vec2;
};

export type Whom =
  | "Observers"
  | "Owner"
  | "Others";

export type class_ = {
  event: number;
  default: boolean;
  in: number | null;
};

export type FixtureGame = {
  kinds: {
    Hero: Hero;
    Drone: Drone;
    Kite: Kite;
    Door: Door;
    class: class_;
  };
  state: Board;
  options: Entry;
  input: Walk;
  command: Order;
  entityCommand: Tug;
  request: Question;
  reply: Answer;
  call: News;
};

export const fixture: import("tickwire").Game<FixtureGame> = { name: "fixture" };
