// Written by `codegen` from the game's Rust types. Do not edit it.

export type Controls = {
  direction: Vec2;
  fire: boolean;
};

export type Runner = {
  at: Vec2;
  velocity?: Vec2;
  reload?: number;
};

export type Spark = {
  at: Vec2;
  velocity?: Vec2;
};

export type Vec2 = {
  x: number;
  y: number;
};

export type MazeGame = {
  kinds: {
    Runner: Runner;
    Spark: Spark;
  };
  state: Record<never, never>;
  options: null;
  input: Controls;
  command: null;
  entityCommand: null;
  request: null;
  reply: null;
  call: null;
};

export const maze: import("tickwire").Game<MazeGame> = {
  name: "maze",
  described: "AwVTdGF0ZQAAAAZSdW5uZXIBAmF0AxIEVmVjMgIBeAh7FK5H4XqEPwAAAABlzc3BAAAAAGXNzUEBeQh7FK5H4XqEPwAAAABlzc3BAAAAAGXNzUEAAwJhdAMSBFZlYzICAXgGAAAAAGXNzcEAAAAAZc3NQQF5BgAAAABlzc3BAAAAAGXNzUEIdmVsb2NpdHkCEgRWZWMyAgF4BgAAAABlzc3BAAAAAGXNzUEBeQYAAAAAZc3NwQAAAABlzc1BBnJlbG9hZAICAAAAAAAAAAAAAAAAAOBvQAVTcGFyawECYXQDEgRWZWMyAgF4CHsUrkfheoQ/AAAAAGXNzcEAAAAAZc3NQQF5CHsUrkfheoQ/AAAAAGXNzcEAAAAAZc3NQQACAmF0AxIEVmVjMgIBeAYAAAAAZc3NwQAAAABlzc1BAXkGAAAAAGXNzcEAAAAAZc3NQQh2ZWxvY2l0eQISBFZlYzICAXgGAAAAAGXNzcEAAAAAZc3NQQF5BgAAAABlzc3BAAAAAGXNzUEAEghDb250cm9scwIJZGlyZWN0aW9uEgRWZWMyAgF4CHsUrkfheoQ/AAAAAAAA8L8AAAAAAADwPwF5CHsUrkfheoQ/AAAAAAAA8L8AAAAAAADwPwRmaXJlAQAAAAAA",
};
