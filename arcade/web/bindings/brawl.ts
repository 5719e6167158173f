// Written by `codegen` from the game's Rust types. Do not edit it.

export type Animator = {
  state: Pose;
  since: number;
};

export type Arena = {
  rules: Rules;
  round: number;
  intermission: boolean;
  ends_at: number;
  scores: Map<number, Score>;
  votes: Set<number>;
  votes_needed: number;
  replay: RoundReplay | null;
};

export type Arrow = {
  at: Vec2;
  aim: number;
  draw: number;
  archer: number;
  flying: boolean;
};

export type Bow = {
  draw_time: number;
  least_draw: number;
  speed: number;
  range: number;
  spread: number;
  recovery: number;
};

export type Chat = {
  lines: Line[];
  posted: number;
  serial: number;
  away: Set<string>;
};

export type Claim =
  | { type: "Move"; to: Vec2 }
  | { type: "Attack"; facing: number | null }
  | { type: "Hit"; victim: number };

export type Door = {
  at: Vec2;
  size: Vec2;
  open: boolean;
};

export type Entry = {
  name: string;
  browser: string | null;
  classic: Start | null;
};

export type Fighter = {
  at: Vec2;
  facing: number;
  goal: Vec2;
  name: string;
  health: number;
  pose: Animator;
  hurt: Trigger;
};

export type Grave = {
  at: Vec2;
};

export type Line =
  | { type: "Joined"; name: string }
  | { type: "Left"; name: string }
  | { type: "Said"; name: string; text: string }
  | { type: "Announced"; name: string; text: string }
  | { type: "Notice"; text: string };

export type Loose = {
  aim: number;
};

export type News =
  | { type: "Killed"; killer: number; victim: number; killer_name: string; victim_name: string }
  | { type: "Splintered"; at: Vec2 };

export type Order =
  | { type: "Swing" }
  | { type: "Draw" }
  | { type: "Respawn" }
  | { type: "VoteMap" }
  | { type: "Classic"; claim: Claim };

export type Pickup = {
  at: Vec2;
  ready: boolean;
};

export type Pose =
  | "Idle"
  | "Run"
  | "Attack"
  | "Draw"
  | "Dead";

export type RoundReplay = {
  recording: string;
  from: number;
};

export type Rounds = {
  kills_to_win: number;
  length: number;
  intermission: number;
};

export type Rules = {
  capacity: number;
  start_range: number;
  speed: number;
  wary_speed: number;
  turn_rate: number;
  health: number;
  damage: number;
  swing_time: number;
  reach: number;
  sweep: Sweep;
  bow: Bow | null;
  sight: number | null;
  door_range: number;
  pickup_heals: number;
  pickup_returns_after: number;
  grave_lasts: number;
  classic_respawn_after: number;
  rounds: Rounds | null;
  sparring_bots: number;
  sparring_after: number;
};

export type Say = {
  text: string;
};

export type Score = {
  name: string;
  kills: number;
  deaths: number;
};

export type Start = {
  at: Vec2;
  facing: number;
};

export type Stride = {
  goal: Vec2 | null;
  look: number | null;
};

export type Sweep =
  | { type: "Arc"; spread: number }
  | { type: "Line"; spread: number };

export type Trigger = {
  count: number;
};

export type Vec2 = {
  x: number;
  y: number;
};

export type BrawlGame = {
  kinds: {
    Fighter: Fighter;
    Arrow: Arrow;
    Grave: Grave;
    Door: Door;
    Pickup: Pickup;
    Chat: Chat;
  };
  state: Arena;
  options: Entry;
  input: Stride;
  command: Order;
  entityCommand: Loose;
  request: Say;
  reply: null;
  call: News;
};

export const brawl: import("tickwire").Game<BrawlGame> = {
  name: "brawl",
  described: "BwVBcmVuYQgFcnVsZXMQEgVSdWxlcxQIY2FwYWNpdHkCAAAAAAAAAAAAAOD////vQQtzdGFydF9yYW5nZQYAAAAAZc3NwQAAAABlzc1BBXNwZWVkBgAAAABlzc3BAAAAAGXNzUEKd2FyeV9zcGVlZAYAAAAAZc3NwQAAAABlzc1BCXR1cm5fcmF0ZQYAAAAAZc3NwQAAAABlzc1BBmhlYWx0aAIAAAAAAAAAAAAAAAAA4G9ABmRhbWFnZQIAAAAAAAAAAAAAAAAA4G9ACnN3aW5nX3RpbWUGAAAAAGXNzcEAAAAAZc3NQQVyZWFjaAYAAAAAZc3NwQAAAABlzc1BBXN3ZWVwEwVTd2VlcAIDQXJjAQZzcHJlYWQGAAAAAGXNzcEAAAAAZc3NQQRMaW5lAQZzcHJlYWQGAAAAAGXNzcEAAAAAZc3NQQNib3cOEgNCb3cGCWRyYXdfdGltZQYAAAAAZc3NwQAAAABlzc1BCmxlYXN0X2RyYXcGAAAAAGXNzcEAAAAAZc3NQQVzcGVlZAYAAAAAZc3NwQAAAABlzc1BBXJhbmdlBgAAAABlzc3BAAAAAGXNzUEGc3ByZWFkBgAAAABlzc3BAAAAAGXNzUEIcmVjb3ZlcnkGAAAAAGXNzcEAAAAAZc3NQQVzaWdodA4GAAAAAGXNzcEAAAAAZc3NQQpkb29yX3JhbmdlBgAAAABlzc3BAAAAAGXNzUEMcGlja3VwX2hlYWxzAgAAAAAAAAAAAAAAAADgb0AUcGlja3VwX3JldHVybnNfYWZ0ZXIGAAAAAGXNzcEAAAAAZc3NQQtncmF2ZV9sYXN0cwYAAAAAZc3NwQAAAABlzc1BFWNsYXNzaWNfcmVzcGF3bl9hZnRlcgYAAAAAZc3NwQAAAABlzc1BBnJvdW5kcw4SBlJvdW5kcwMMa2lsbHNfdG9fd2luAgAAAAAAAAAAAADg////70EGbGVuZ3RoBgAAAABlzc3BAAAAAGXNzUEMaW50ZXJtaXNzaW9uBgAAAABlzc3BAAAAAGXNzUENc3BhcnJpbmdfYm90cwIAAAAAAAAAAAAAAAAA4G9ADnNwYXJyaW5nX2FmdGVyBgAAAABlzc3BAAAAAGXNzUEFcm91bmQAAgAAAAAAAAAAAADg////70EMaW50ZXJtaXNzaW9uAAEHZW5kc19hdAACAAAAAAAAAAD///////8/QwZzY29yZXMAEYAIDBIFU2NvcmUDBG5hbWULgAgFa2lsbHMCAAAAAAAAAAAAAOD////vQQZkZWF0aHMCAAAAAAAAAAAAAOD////vQQV2b3RlcwAQgAgNDHZvdGVzX25lZWRlZAACAAAAAAAAAAAAAOD////vQQZyZXBsYXkADhILUm91bmRSZXBsYXkCCXJlY29yZGluZwuACARmcm9tAgAAAAAAAAAA////////P0MAAAdGaWdodGVyBwJhdAMSBFZlYzICAXgIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BAXkIexSuR+F6hD8AAAAAZc3NwQAAAABlzc1BBmZhY2luZwIJDARnb2FsEBIEVmVjMgIBeAh7FK5H4XqEPwAAAABlzc3BAAAAAGXNzUEBeQh7FK5H4XqEPwAAAABlzc3BAAAAAGXNzUEEbmFtZQALgAgGaGVhbHRoAAIAAAAAAAAAAAAAAAAA4G9ABHBvc2UIEghBbmltYXRvcgIFc3RhdGUTBFBvc2UFBElkbGUAA1J1bgAGQXR0YWNrAAREcmF3AAREZWFkAAVzaW5jZQIAAAAAAAAAAP///////z9DBGh1cnQIEgdUcmlnZ2VyAQVjb3VudAIAAAAAAAAAAAAA4P///+9BAAICYXQDEgRWZWMyAgF4BgAAAABlzc3BAAAAAGXNzUEBeQYAAAAAZc3NwQAAAABlzc1BBmZhY2luZwIGAAAAAGXNzcEAAAAAZc3NQQVBcnJvdwUCYXQBEgRWZWMyAgF4CHsUrkfheoQ/AAAAAGXNzcEAAAAAZc3NQQF5CHsUrkfheoQ/AAAAAGXNzcEAAAAAZc3NQQNhaW0ECQwEZHJhdwQIexSuR+F6hD8AAAAAAAAAAAAAAAAAAPA/BmFyY2hlcgAMBmZseWluZwgBAAAFR3JhdmUBAmF0ARIEVmVjMgIBeAh7FK5H4XqEPwAAAABlzc3BAAAAAGXNzUEBeQh7FK5H4XqEPwAAAABlzc3BAAAAAGXNzUEAAAREb29yAwJhdAESBFZlYzICAXgGAAAAAGXNzcEAAAAAZc3NQQF5BgAAAABlzc3BAAAAAGXNzUEEc2l6ZQASBFZlYzICAXgGAAAAAGXNzcEAAAAAZc3NQQF5BgAAAABlzc3BAAAAAGXNzUEEb3BlbgABAAAGUGlja3VwAgJhdAESBFZlYzICAXgGAAAAAGXNzcEAAAAAZc3NQQF5BgAAAABlzc3BAAAAAGXNzUEFcmVhZHkIAQAABENoYXQEBWxpbmVzAA+ACBMETGluZQUGSm9pbmVkAQRuYW1lC4AIBExlZnQBBG5hbWULgAgEU2FpZAIEbmFtZQuACAR0ZXh0C4AICUFubm91bmNlZAIEbmFtZQuACAR0ZXh0C4AIBk5vdGljZQEEdGV4dAuACAZwb3N0ZWQAAgAAAAAAAAAAAADg////70EGc2VyaWFsAAIAAAAAAAAAAAAA4P///+9BBGF3YXkAEIAIC4AIAAASBUVudHJ5AwRuYW1lC4ACB2Jyb3dzZXIOC0AHY2xhc3NpYw4SBVN0YXJ0AgJhdBIEVmVjMgIBeAYAAAAAZc3NwQAAAABlzc1BAXkGAAAAAGXNzcEAAAAAZc3NQQZmYWNpbmcGAAAAAGXNzcEAAAAAZc3NQRIGU3RyaWRlAgRnb2FsDhIEVmVjMgIBeAh7FK5H4XqEPwAAAAAAQI/AAAAAAABAj0ABeQh7FK5H4XqEPwAAAAAAQI/AAAAAAABAj0AEbG9vaw4JDBMFT3JkZXIFBVN3aW5nAAREcmF3AAdSZXNwYXduAAdWb3RlTWFwAAdDbGFzc2ljAQVjbGFpbRMFQ2xhaW0DBE1vdmUBAnRvEgRWZWMyAgF4BgAAAABlzc3BAAAAAGXNzUEBeQYAAAAAZc3NwQAAAABlzc1BBkF0dGFjawEGZmFjaW5nDgYAAAAAZc3NwQAAAABlzc1BA0hpdAEGdmljdGltDBIFTG9vc2UBA2FpbQkMEgNTYXkBBHRleHQLgAgAEwROZXdzAgZLaWxsZWQEBmtpbGxlcgwGdmljdGltDAtraWxsZXJfbmFtZQuACAt2aWN0aW1fbmFtZQuACApTcGxpbnRlcmVkAQJhdBIEVmVjMgIBeAYAAAAAZc3NwQAAAABlzc1BAXkGAAAAAGXNzcEAAAAAZc3NQQ==",
};
