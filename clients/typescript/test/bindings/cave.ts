// Written by `codegen` from the game's Rust types. Do not edit it.

export type Climb = {
  find: string;
};

export type Purse = {
  gold: number;
  finds: string[];
};

export type Shaft = {
  depth: number;
};

export type CaveGame = {
  kinds: Record<never, never>;
  state: Shaft;
  options: null;
  input: null;
  command: Climb;
  entityCommand: null;
  request: null;
  reply: null;
  call: null;
  profile: Purse;
};

export const cave: import("tickwire").Game<CaveGame> = {
  name: "cave",
  described: "AQVTaGFmdAEFZGVwdGgAAgAAAAAAAAAAAAAAAADgb0AAAAAAEgVDbGltYgEEZmluZAuACAAAAAAAEgVQdXJzZQIEZ29sZAIAAAAAAAAAAAAA4P///+9BBWZpbmRzD4AIC4AIAA==",
};
