// Written by `codegen` from the game's Rust types. Do not edit it.

export type Dungeon =
  | "Crypt"
  | "Forge";

export type Hero = {
  name: string;
  gold: number;
  stash: Item[];
  pack: Item[];
  raids: number;
  trades: number;
  report: Report | null;
};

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

export type Market = {
  prices: Map<ItemKind, number>;
  worth: Map<ItemKind, number>;
};

export type Order =
  | { type: "Buy"; kind: ItemKind }
  | { type: "Sell"; item: string }
  | { type: "Pack"; item: string }
  | { type: "Unpack"; item: string }
  | { type: "Trade"; with: number }
  | { type: "Offer"; items: Set<string>; gold: number }
  | { type: "Agree"; revision: number }
  | { type: "CancelTrade" }
  | { type: "Invite"; guest: number }
  | { type: "Answer"; party: number; accept: boolean }
  | { type: "LeaveParty" }
  | { type: "SetOut"; dungeon: Dungeon }
  | { type: "StayHome" }
  | { type: "DismissReport" };

export type Party = {
  members: number[];
  invited: Set<number>;
  bound_for: Dungeon | null;
};

export type Report =
  | { type: "Escaped"; found: ItemKind[]; worth: number }
  | { type: "Fell" };

export type Side = {
  player: number;
  items: Item[];
  gold: number;
  agreed: boolean;
};

export type Stroll = {
  heading: Vec2;
};

export type Trade = {
  sides: Side[];
  open: boolean;
  revision: number;
};

export type Vec2 = {
  x: number;
  y: number;
};

export type Visit = {
  name: string;
};

export type Visitor = {
  at: Vec2;
  name: string;
};

export type TownGame = {
  kinds: {
    Visitor: Visitor;
    Party: Party;
    Trade: Trade;
  };
  state: Market;
  options: Visit;
  input: Stroll;
  command: null;
  entityCommand: null;
  request: Order;
  reply: null;
  call: null;
  profile: Hero;
};

export const town: import("tickwire").Game<TownGame> = {
  name: "town",
  described: "BAZNYXJrZXQCBnByaWNlcwARgAgTCEl0ZW1LaW5kCAZQb3Rpb24AA0JvdwAIQ3Jvc3Nib3cABVN0YWZmAAZHb2JsZXQAB0VtZXJhbGQABElkb2wABUNyb3duAAIAAAAAAAAAAAAA4P///+9BBXdvcnRoABGACBMISXRlbUtpbmQIBlBvdGlvbgADQm93AAhDcm9zc2JvdwAFU3RhZmYABkdvYmxldAAHRW1lcmFsZAAESWRvbAAFQ3Jvd24AAgAAAAAAAAAAAADg////70EAAAdWaXNpdG9yAgJhdAMSBFZlYzICAXgIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BAXkIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BBG5hbWUAC4AIAAECYXQDEgRWZWMyAgF4BgAAAABlzc3BAAAAAGXNzUEBeQYAAAAAZc3NwQAAAABlzc1BBVBhcnR5AwdtZW1iZXJzAA+ACA0HaW52aXRlZAAQgAgNCWJvdW5kX2ZvcgAOEwdEdW5nZW9uAgVDcnlwdAAFRm9yZ2UAAAAFVHJhZGUDBXNpZGVzAA8CEgRTaWRlBAZwbGF5ZXINBWl0ZW1zD4AIEgRJdGVtAgJpZAuACARraW5kEwhJdGVtS2luZAgGUG90aW9uAANCb3cACENyb3NzYm93AAVTdGFmZgAGR29ibGV0AAdFbWVyYWxkAARJZG9sAAVDcm93bgAEZ29sZAIAAAAAAAAAAAAA4P///+9BBmFncmVlZAEEb3BlbgABCHJldmlzaW9uAAIAAAAAAAAAAAAA4P///+9BAAASBVZpc2l0AQRuYW1lC0ASBlN0cm9sbAEHaGVhZGluZxIEVmVjMgIBeAh7FK5H4XqEPwAAAAAAAPC/AAAAAAAA8D8BeQh7FK5H4XqEPwAAAAAAAPC/AAAAAAAA8D8AABMFT3JkZXIOA0J1eQEEa2luZBMISXRlbUtpbmQIBlBvdGlvbgADQm93AAhDcm9zc2JvdwAFU3RhZmYABkdvYmxldAAHRW1lcmFsZAAESWRvbAAFQ3Jvd24ABFNlbGwBBGl0ZW0LgAgEUGFjawEEaXRlbQuACAZVbnBhY2sBBGl0ZW0LgAgFVHJhZGUBBHdpdGgNBU9mZmVyAgVpdGVtcxCACAuACARnb2xkAgAAAAAAAAAAAADg////70EFQWdyZWUBCHJldmlzaW9uAgAAAAAAAAAAAADg////70ELQ2FuY2VsVHJhZGUABkludml0ZQEFZ3Vlc3QNBkFuc3dlcgIFcGFydHkMBmFjY2VwdAEKTGVhdmVQYXJ0eQAGU2V0T3V0AQdkdW5nZW9uEwdEdW5nZW9uAgVDcnlwdAAFRm9yZ2UACFN0YXlIb21lAA1EaXNtaXNzUmVwb3J0AAAAABIESGVybwcEbmFtZQuACARnb2xkAgAAAAAAAAAAAADg////70EFc3Rhc2gPgAgSBEl0ZW0CAmlkC4AIBGtpbmQTCEl0ZW1LaW5kCAZQb3Rpb24AA0JvdwAIQ3Jvc3Nib3cABVN0YWZmAAZHb2JsZXQAB0VtZXJhbGQABElkb2wABUNyb3duAARwYWNrD4AIEgRJdGVtAgJpZAuACARraW5kEwhJdGVtS2luZAgGUG90aW9uAANCb3cACENyb3NzYm93AAVTdGFmZgAGR29ibGV0AAdFbWVyYWxkAARJZG9sAAVDcm93bgAFcmFpZHMCAAAAAAAAAAAAAOD////vQQZ0cmFkZXMCAAAAAAAAAAAAAOD////vQQZyZXBvcnQOEwZSZXBvcnQCB0VzY2FwZWQCBWZvdW5kD4AIEwhJdGVtS2luZAgGUG90aW9uAANCb3cACENyb3NzYm93AAVTdGFmZgAGR29ibGV0AAdFbWVyYWxkAARJZG9sAAVDcm93bgAFd29ydGgCAAAAAAAAAAAAAOD////vQQRGZWxsAAA=",
};
