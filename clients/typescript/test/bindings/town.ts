// Written by `codegen` from the game's Rust types. Do not edit it.

export type Errand =
  | { type: "Earn"; gold: number }
  | { type: "Descend" };

export type Purse = {
  gold: number;
  finds: string[];
};

export type Visitor = {
  name: string;
};

export type TownGame = {
  kinds: Record<never, never>;
  state: Record<never, never>;
  options: Visitor;
  input: null;
  command: null;
  entityCommand: null;
  request: Errand;
  reply: null;
  call: null;
  profile: Purse;
};

export const town: import("tickwire").Game<TownGame> = {
  name: "town",
  described: "AQVTdGF0ZQAAABIHVmlzaXRvcgEEbmFtZQuACAAAABMGRXJyYW5kAgRFYXJuAQRnb2xkAgAAAAAAAAAAAADg////70EHRGVzY2VuZAAAAAASBVB1cnNlAgRnb2xkAgAAAAAAAAAAAADg////70EFZmluZHMPgAgLgAgA",
};
