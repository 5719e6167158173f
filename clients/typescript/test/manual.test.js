// Type-checks the TypeScript examples of the manual's client pages. The Vite examples are run by the browser tests.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../../..", import.meta.url));

/** What the examples use and do not define. They are globals, so that an example's own names hide them. */
const GIVEN = `
import type * as tickwire from "tickwire";
import type { BrawlGame } from "repository/arcade/web/bindings/brawl.ts";
import type { CoinsGame } from "repository/crates/cli/template/web/bindings/coins.ts";
import type * as Maze from "repository/examples/maze/web/bindings/maze.ts";
import type { RaidGame } from "repository/examples/raid/web/src/bindings/raid.ts";
import type { TownGame } from "repository/examples/raid/web/src/bindings/town.ts";

type Vec2 = Maze.Vec2;
type Vec3 = Vec2 & { z: number };
type Mesh = { position: { copy(at: Vec3): void } };
type Ship = { at: Vec2; cooldown?: number };
type Bullet = { at: Vec2; velocity?: Vec2 };
type Sample = Omit<TownGame, "kinds" | "input"> & {
  input: { walk: Vec2; jump: boolean };
  kinds: {
    Runner: Maze.Runner;
    Ship: Ship;
    Bullet: Bullet;
    Sailor: { at: Vec2; on: number | null };
    Fighter: { transform: { at: Vec3 } };
    Zone: { at: Vec2 };
  };
};

declare global {
  type Step<Fields, Input> = tickwire.Step<Fields, Input>;
  type Runner = Maze.Runner;
  type Controls = Maze.Controls;
  const connect: typeof tickwire.connect;
  const loadStep: typeof import("tickwire/steps").loadStep;
  const client: tickwire.Client;
  const room: tickwire.Room<Sample>;
  const fighter: tickwire.Entity<Sample, "Fighter">;
  const brawl: tickwire.Game<BrawlGame>;
  const coins: tickwire.Game<CoinsGame>;
  const maze: tickwire.Game<Maze.MazeGame>;
  const raid: tickwire.Game<RaidGame>;
  const town: tickwire.Game<TownGame>;
  const step: Step<Runner, Controls>;
  const scene: { remove(mesh: Mesh): void };
  const user: { getIdToken(): Promise<string> };
  const SPEED: number;
  function addFigure(mine: boolean): Mesh;
  function buildMap(name: string): void;
  function draw(at: Vec2): void;
  function drawSailor(x: number, y: number): void;
  function fly(bullet: Bullet, seconds: number): void;
  function heldDirection(): Vec2;
  function loadScene(name: string): Promise<void>;
  function readFileSync(path: string, encoding: "utf8"): string;
  function shoot(ship: Ship, controls: Sample["input"]): Required<Bullet> | undefined;
  function showGold(gold: number): void;
  function showRaid(room: tickwire.Room<RaidGame>): void;
  function showRooms(rooms: readonly tickwire.RoomListing[]): void;
  function showTown(room: tickwire.Room<TownGame>): void;
  function takeJumpPress(): boolean;
}`;

test("the manual's examples fit the client's types", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "tickwire-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const write = (name, text) => writeFileSync(join(folder, name), text);

  for (const page of ["typescript", "predicted-spawns", "attachment", "webassembly", "hosting"]) {
    const text = readFileSync(join(root, `docs/${page}.md`), "utf8");
    const examples = [...text.matchAll(/^```ts\n(?!\/\/ \S+\.ts\n)(.*?)^```$/gms)];
    assert.ok(examples.length > 0, `${page}.md has no examples`);
    for (const { 1: code, index } of examples) {
      const line = text.slice(0, index).split("\n").length;
      const placed = code.replace("./bindings/", "repository/arcade/web/bindings/");
      // The browser's own global `name` has no usable type.
      write(`${page}-line-${line}.ts`, `${placed}\ndeclare const name: string;\nexport {};`);
    }
  }
  write("given.ts", GIVEN);
  const paths = {
    tickwire: [join(root, "clients/typescript/src/index.ts")],
    "tickwire/*": [join(root, "clients/typescript/src/*.ts")],
    "repository/*": [join(root, "*")],
  };
  const project = { extends: join(root, "tsconfig.json"), compilerOptions: { paths }, include: ["."] };
  write("tsconfig.json", JSON.stringify(project));

  const tsc = spawnSync(join(root, "node_modules/.bin/tsc"), ["--project", folder], { encoding: "utf8" });
  assert.equal(tsc.status, 0, tsc.error ?? tsc.stdout);
});
