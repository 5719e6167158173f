// Written by `codegen` from the game's Rust types. Do not edit it.

export type Coin = {
  at: Vec2;
};

export type Controls = {
  direction: Vec2;
  sprint: boolean;
};

export type News =
  | { type: "Won"; score: number }
  | { type: "Lost"; best: number };

export type Round = {
  ends: number;
};

export type Runner = {
  at: Vec2;
  score: number;
  hue: number;
  fatigue?: number;
};

export type Vec2 = {
  x: number;
  y: number;
};

export type CoinsGame = {
  kinds: {
    Runner: Runner;
    Coin: Coin;
  };
  state: Round;
  options: null;
  input: Controls;
  command: null;
  entityCommand: null;
  request: null;
  reply: null;
  call: News;
};

export const coins: import("tickwire").Game<CoinsGame> = { name: "coins" };
