// Written by `codegen` from the game's Rust types. Do not edit it.

export type Action =
  | { type: "Drink" }
  | { type: "Drop"; item: string };

export type Body = {
  at: Vec2;
  angle: number;
};

export type Bolt = {
  at: Vec2;
  angle: number;
};

export type Breed =
  | "Slime"
  | "Skeleton"
  | "Golem";

export type Chest = {
  at: Vec2;
  open: boolean;
};

export type Controls = {
  heading: Vec2;
  aim: number;
  shoot: boolean;
};

export type Delve = {
  dungeon: Dungeon;
  collapses_at: number;
};

export type Dungeon =
  | "Crypt"
  | "Forge";

export type Item = {
  id: string;
  kind: ItemKind;
};

export type ItemKind =
  | "Potion"
  | "Bow"
  | "Crossbow"
  | "Staff"
  | "Goblet"
  | "Emerald"
  | "Idol"
  | "Crown";

export type Loot = {
  body: Body;
  item: Item;
  share_of: number | null;
};

export type Monster = {
  body: Body;
  breed: Breed;
  health: number;
};

export type Prop = {
  body: Body;
  explosive: boolean;
  lit: boolean;
};

export type Raider = {
  at: Vec2;
  aim: number;
  name: string;
  health: number;
  wields: ItemKind | null;
  escape: number;
  kit?: Item[];
  bag?: Item[];
};

export type Sight =
  | { type: "Blast"; at: Vec2 }
  | { type: "Found"; kind: ItemKind };

export type Vec2 = {
  x: number;
  y: number;
};

export type RaidGame = {
  kinds: {
    Raider: Raider;
    Monster: Monster;
    Prop: Prop;
    Chest: Chest;
    Loot: Loot;
    Bolt: Bolt;
  };
  state: Delve;
  options: null;
  input: Controls;
  command: Action;
  entityCommand: null;
  request: null;
  reply: null;
  call: Sight;
};

export const raid: import("tickwire").Game<RaidGame> = {
  name: "raid",
  described: "BwVEZWx2ZQIHZHVuZ2VvbgATB0R1bmdlb24CBUNyeXB0AAVGb3JnZQAMY29sbGFwc2VzX2F0AAIAAAAAAAAAAP///////z9DAAAGUmFpZGVyBgJhdAMSBFZlYzICAXgIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BAXkIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BA2FpbQIJCARuYW1lAAuACAZoZWFsdGgAAgAAAAAAAAAAAAAAAOD/70AGd2llbGRzAA4TCEl0ZW1LaW5kCAZQb3Rpb24AA0JvdwAIQ3Jvc3Nib3cABVN0YWZmAAZHb2JsZXQAB0VtZXJhbGQABElkb2wABUNyb3duAAZlc2NhcGUACHsUrkfheoQ/AAAAAGXNzcEAAAAAZc3NQQAEAmF0AxIEVmVjMgIBeAYAAAAAZc3NwQAAAABlzc1BAXkGAAAAAGXNzcEAAAAAZc3NQQNhaW0CBgAAAABlzc3BAAAAAGXNzUEDa2l0AA+ACBIESXRlbQICaWQLgAgEa2luZBMISXRlbUtpbmQIBlBvdGlvbgADQm93AAhDcm9zc2JvdwAFU3RhZmYABkdvYmxldAAHRW1lcmFsZAAESWRvbAAFQ3Jvd24AA2JhZwAPgAgSBEl0ZW0CAmlkC4AIBGtpbmQTCEl0ZW1LaW5kCAZQb3Rpb24AA0JvdwAIQ3Jvc3Nib3cABVN0YWZmAAZHb2JsZXQAB0VtZXJhbGQABElkb2wABUNyb3duAAdNb25zdGVyAwRib2R5ABIEQm9keQICYXQSBFZlYzICAXgIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BAXkIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BBWFuZ2xlCQgFYnJlZWQAEwVCcmVlZAMFU2xpbWUACFNrZWxldG9uAAVHb2xlbQAGaGVhbHRoEAh7FK5H4XqEPwAAAABlzc3BAAAAAGXNzUEAAARQcm9wAwRib2R5ABIEQm9keQICYXQSBFZlYzICAXgIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BAXkIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BBWFuZ2xlCQgJZXhwbG9zaXZlAAEDbGl0AAEAAAVDaGVzdAICYXQQEgRWZWMyAgF4CAAAAAAAAOA/AAAAAGXNzcEAAAAAZc3NQQF5CAAAAAAAAOA/AAAAAGXNzcEAAAAAZc3NQQRvcGVuAAEAAARMb290AwRib2R5ABIEQm9keQICYXQSBFZlYzICAXgIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BAXkIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BBWFuZ2xlCQgEaXRlbQASBEl0ZW0CAmlkC4AIBGtpbmQTCEl0ZW1LaW5kCAZQb3Rpb24AA0JvdwAIQ3Jvc3Nib3cABVN0YWZmAAZHb2JsZXQAB0VtZXJhbGQABElkb2wABUNyb3duAAhzaGFyZV9vZgAODAAABEJvbHQCAmF0ARIEVmVjMgIBeAh7FK5H4XqEPwAAAABlzc3BAAAAAGXNzUEBeQh7FK5H4XqEPwAAAABlzc3BAAAAAGXNzUEFYW5nbGUQCQgAAAASCENvbnRyb2xzAwdoZWFkaW5nEgRWZWMyAgF4CHsUrkfheoQ/AAAAAAAA8L8AAAAAAADwPwF5CHsUrkfheoQ/AAAAAAAA8L8AAAAAAADwPwNhaW0JDAVzaG9vdAETBkFjdGlvbgIFRHJpbmsABERyb3ABBGl0ZW0LgAgAAAATBVNpZ2h0AgVCbGFzdAECYXQSBFZlYzICAXgGAAAAAGXNzcEAAAAAZc3NQQF5BgAAAABlzc3BAAAAAGXNzUEFRm91bmQBBGtpbmQTCEl0ZW1LaW5kCAZQb3Rpb24AA0JvdwAIQ3Jvc3Nib3cABVN0YWZmAAZHb2JsZXQAB0VtZXJhbGQABElkb2wABUNyb3duAA==",
};
