// Steps and the Rust client as WebAssembly. They need Rust's WebAssembly target, so `scripts/test` has a stage for them.
// MAZE_SECONDS sets how long the runner plays.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, beforeEach, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { built, until, useArcade } from "../../../arcade/tests/browser/harness.js";
import { useFolder } from "../../../arcade/tests/browser/project.js";
import { loadStep } from "../../../clients/typescript/dist/steps.js";

const at = (path) => fileURLToPath(new URL(path, import.meta.url));
const TARGET = "wasm32-unknown-unknown";
const SECONDS = Number(process.env.MAZE_SECONDS ?? 4);
const RADIUS = 0.35;

// With the page builder's profile and in its folder, so that the dependencies are compiled once.
const folder = join(built, "../steps");
const profile = ["--config", at("../../../clients/typescript/cargo/steps.toml"), "--profile=steps"];
const words = ["build", "--quiet", "--locked", "--examples", "--target", TARGET, "--target-dir", folder];
execFileSync("cargo", [...words, ...profile], { cwd: at(".."), stdio: "inherit" });
const example = (name) => join(folder, TARGET, "steps/examples", `${name}.wasm`);

const scripts = readdirSync(join(built, "build"))
  .filter((name) => name.startsWith("maze-"))
  .map((name) => join(built, "build", name, "build-script-build"));
const [buildScript] = scripts.filter(existsSync).sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
const out = mkdtempSync(join(built, "maze-site-"));
after(() => rmSync(out, { recursive: true }));

/** Runs the example's build script as a release build does, and gives the lines that it prints. */
function embed(variables) {
  const options = { cwd: at(".."), env: { ...process.env, ...variables, OUT_DIR: out }, encoding: "utf8" };
  return execFileSync(buildScript, options).trim().split("\n");
}

const errorsIn = (lines) => lines.filter((line) => line.startsWith("cargo::error"));
const printed = embed();
assert.deepEqual(errorsIn(printed), []);
const listed = readFileSync(join(out, "site.rs"), "utf8").matchAll(/\((".*"), include_bytes!\((".*")\)\)/g);
/** The path of each file that a release build serves, by its name. */
const released = new Map([...listed].map(([, name, path]) => [JSON.parse(name), JSON.parse(path)]));

describe("a step's module", () => {
  const from = readFileSync(example("test_steps"));
  const WAIT = { type: "Wait" };
  const ship = () => ({
    place: { at: { x: 0.25, y: 0, z: -2e9 }, rotation: { x: 0, y: 0, z: 0, w: 1 } },
    fuel: 20,
    cargo: new Map(Object.entries({ ore: 2n ** 60n, tea: 1n, öl: 0n })),
    last: null,
  });

  test("takes and gives every kind of value unrounded, even outside the bounds on what clients send", async () => {
    const [step, actual, expected] = [await loadStep("obey", { from }), ship(), ship()];
    step(actual, { type: "Fire", bolts: 2 }, 0.125);
    expected.place.at.x = 0.375;
    const cargo = new Map(Object.entries({ ore: 2n ** 60n + 1n, tea: 2n, öl: 1n }));
    assert.deepEqual(actual, { ...expected, fuel: 20.1, cargo, last: { type: "Fire", bolts: 2 } });
  });

  test("passes on what the step returns as spawns, in order", async () => {
    const spawns = [];
    const step = await loadStep("obey", { from, spawn: (...spawn) => spawns.push(spawn) });
    step(ship(), WAIT, 1);
    step(ship(), { type: "Fire", bolts: 2 }, 1);
    assert.deepEqual(spawns, [
      ["Bolt", { range: 0.25 }],
      ["Bolt", { range: 1.25 }],
      ["Flash", {}],
    ]);
  });

  test("keeps static data far larger than a packet, apart from that of other loads", async () => {
    const data = Array(300_000).fill(1000);
    const steps = [await loadStep("weigh", { from, data }), await loadStep("weigh", { from, data: [1, 2] })];
    data.fill(0);
    const ships = [ship(), ship()];
    for (const i of [0, 1]) steps[i](ships[i], WAIT, 1);
    assert.deepEqual([ships[0].fuel, ships[1].fuel], [300_000_000, 3]);
  });

  test("refuses a wrong name, and data that is missing, of another type or past its limit", async () => {
    await assert.rejects(loadStep("walk", { from }), /No function called walk .* has (?=.*obey)(?=.*weigh)/);
    await assert.rejects(loadStep("weigh", { from }), /weigh takes static data/);
    await assert.rejects(loadStep("weigh", { from, data: [1, -1] }), {
      code: "bad_value",
      message: /data\.1 /,
    });
    await assert.rejects(loadStep("label", { from, data: "x".repeat(16 << 20) }), /under 16384 KiB/);
  });

  test("throws for ever once it has run out of stack or called the page, and changes nothing", async () => {
    for (const [type, message] of [
      ["Recurse", /obey stopped: /],
      ["Connect", /obey stopped: .*a step cannot call \w+ in tickwire\/sockets/],
    ]) {
      const [step, actual] = [await loadStep("obey", { from }), ship()];
      assert.throws(() => step(actual, { type }, 1), message);
      assert.throws(() => step(actual, WAIT, 1), message);
      assert.deepEqual(actual, ship());
    }
  });
});

describe("the page builder", () => {
  const CURE = `steps need Rust's WebAssembly target: run \`rustup target add ${TARGET}\``;
  const withoutTarget = { RUSTC: join(useFolder({ rustc: "#!/bin/sh\necho /no/such/folder" }), "rustc") };

  test("embeds a step in under 20 kB gzipped, with its loader, and builds again when its source changes", (t) => {
    assert.ok(printed.includes(`cargo::rerun-if-changed=${at("../src/level.rs")}`));
    const [module, loader] = [
      released.get("steps.wasm"),
      at("../../../clients/typescript/dist/steps.js"),
    ].map((path) => gzipSync(readFileSync(path)).length);
    t.diagnostic(`${module} + ${loader} bytes`);
    assert.ok(module + loader < 20_000);
  });

  test("without the target, a release build fails with one line that says how to add it", () => {
    const errors = errorsIn(embed(withoutTarget));
    assert.deepEqual(errors, [`cargo::error=could not build the web pages: ${CURE}`]);
  });

  test("and a debug build prints that line, and shows it in place of the page", async (t) => {
    const words = ["serve", "--listen", "127.0.0.1:0", "--data", useFolder()];
    const server = spawn(join(built, "maze"), words, { env: { ...process.env, ...withoutTarget } });
    t.after(() => server.kill("SIGKILL"));
    const [line] = await once(createInterface(server.stdout), "line");
    const response = await fetch(/http:\S+/.exec(line)[0]);
    assert.deepEqual([response.status, await response.text()], [500, CURE]);
    for await (const line of createInterface(server.stderr)) if (line === CURE) return;
    assert.fail("It printed no such line.");
  });
});

describe("in Chromium, at a round trip of 150 ms", () => {
  const site = useArcade(["--lag", "150ms", "--jitter", "30ms"], "maze");

  async function openMaze() {
    const page = await site.open("/");
    await until(page, () => room.avatar("Runner"));
    return page;
  }

  /** Opens a page with the minified scripts and the steps of a release build. */
  async function openReleased(path) {
    const page = await site.open("about:blank");
    await page.route(/\.(js|wasm)$/, (route) => {
      const name = new URL(route.request().url()).pathname.slice(1);
      const module = /^rust\/(\w+)\.wasm$/.exec(name)?.[1];
      const contentType = name.endsWith(".js") ? "text/javascript" : "application/wasm";
      return route.fulfill({ path: module ? example(module) : released.get(name), contentType });
    });
    await page.goto(site.server.url + path);
    return page;
  }

  async function droppedInputs() {
    const metrics = await (await fetch(`${site.server.url}/metrics`)).text();
    return Number(/event="dropped_stale_input"\S* (\d+)/.exec(metrics)[1]);
  }

  let droppedBefore;
  beforeEach(async () => {
    droppedBefore = await droppedInputs();
  });

  /** The only fair cause of a wrong prediction is an input that the server dropped, as it does after its machine has stalled. */
  async function assertNoneMispredicted(count) {
    // The metric is up to a second old.
    if (count > 0) await sleep(2000);
    const dropped = (await droppedInputs()) - droppedBefore;
    assert.ok(count <= dropped, `${count} predictions were wrong, and ${dropped} inputs were dropped`);
  }

  test("a runner slides along walls with no corrections, ahead of the server", async (t) => {
    const page = await openMaze();
    const play = async ([seconds, radius]) => {
      const rows = (await (await fetch("/level.txt")).text()).split("\n");
      const runner = room.avatar("Runner");
      const seen = { ticks: 0, contacts: 0, lead: 0 };
      const start = room.tick;
      // It turns by the golden angle every 0.6 s, so it meets walls at all angles.
      room.sampleInput(() => {
        const angle = 2.4 * Math.floor((room.tick - start) / 18);
        return { direction: { x: Math.cos(angle), y: Math.sin(angle) } };
      });
      await new Promise((done) =>
        room.onAnyChange(() => {
          const { x, y } = runner.net.latest.at;
          const reach = radius + 0.001;
          const sides = [
            [x - reach, y],
            [x + reach, y],
            [x, y - reach],
            [x, y + reach],
          ];
          if (sides.some(([x, y]) => rows[Math.floor(y)][Math.floor(x)] === "#")) seen.contacts++;
          seen.lead = Math.max(seen.lead, Math.hypot(runner.at.x - x, runner.at.y - y));
          seen.ticks = room.tick - start;
          if (seen.ticks * room.tickSeconds >= seconds && seen.contacts >= 10) done();
        }),
      );
      return { ...seen, corrections: room.stats.corrections };
    };
    const result = await page.evaluate(play, [SECONDS, RADIUS]);
    t.diagnostic(JSON.stringify(result));
    await assertNoneMispredicted(result.corrections);
    assert.ok(result.lead > 0.5);
  });

  test("what a step spawns is added at once, and becomes the server's entity", async () => {
    const page = await openReleased("/");
    await page.getByText("Corrections").waitFor();
    await page.evaluate(() => {
      Object.assign(globalThis, { sparks: [], ends: [] });
      room.onAdd("Spark", (spark) => sparks.push({ spark, firstId: spark.net.id }));
      room.onRemove("Spark", ({ net }, reason) => ends.push([net.id > 0, reason]));
    });
    await page.keyboard.down("Space");
    await until(page, () => sparks.filter(({ spark }) => spark.net.id).length >= 3);
    await page.keyboard.up("Space");
    await until(page, () => !room.all("Spark").length);
    const [firstIds, reasons] = await page.evaluate(() => [sparks.map(({ firstId }) => firstId), ends]);
    assert.deepEqual(firstIds, Array(firstIds.length).fill(0));
    const matched = reasons.filter(([hasId, reason]) => hasId && reason === "destroyed");
    await assertNoneMispredicted(firstIds.length - matched.length);
  });

  test("a step that panics is reported once, and its entity is interpolated until it gets another", async () => {
    const page = await openMaze();
    await page.evaluate(async () => {
      globalThis.errors = [];
      room.onError(({ code, message }) => errors.push([code, message]));
      // The runner is outside this level.
      room.predict("Runner", await loadStep("run", { data: "#" }));
    });
    await page.keyboard.down("ArrowDown");
    await until(page, () => room.avatar("Runner").at.y > 4.6);
    const [[code, message], ...others] = await page.evaluate(() => errors);
    assert.deepEqual([code, others], ["step_failed", []]);
    assert.match(message, /Runner.*run panicked at .*level\.rs:\d+:\d+:\sindex out of bounds/);

    await page.keyboard.up("ArrowDown");
    await page.evaluate(async () => {
      room.predict("Runner", await loadStep("run", { data: await (await fetch("/level.txt")).text() }));
      // It runs to and fro, so that the lead is there to be seen however slow the frames are.
      room.sampleInput(() => ({ direction: { x: 0, y: room.tick % 40 < 20 ? -1 : 1 } }));
    });
    await until(page, () => {
      const { at, net } = room.avatar("Runner");
      return net.latest.velocity.y < -4 && at.y < net.latest.at.y - 0.3;
    });
  });

  test("the Rust client joins, moves over datagrams, and resumes after a restart", async () => {
    const watcher = await openMaze();
    const page = await openReleased("/rust/");
    await page.getByText("over datagrams").waitFor();
    // Ids rise, and the earlier tests' runners still wait for their players.
    const newest = await until(
      watcher,
      () => room.all("Runner").find(({ net }) => net.id > room.avatar("Runner").net.id)?.net.id,
    );

    await page.keyboard.down("ArrowDown");
    await until(watcher, (id) => room.get(id)?.at.y > 4.6, newest);
    await page.keyboard.up("ArrowDown");
    const status = await page.getByRole("status").textContent();
    await assertNoneMispredicted(Number(/Corrections: (\d+)/.exec(status)[1]));

    await site.server.stop();
    await site.server.start();
    await page.getByText("Resumes: 1.").waitFor();
    await page.keyboard.down("ArrowUp");
    await until(watcher, (id) => room.get(id)?.at.y < 1.4, newest);
  });

  test("the Rust client's requests reach the server", async () => {
    const page = await openReleased("/rust/");
    await page.getByText("Rust, over").waitFor();
    await page.evaluate(async () => {
      const imports = { "tickwire/sockets": sockets };
      globalThis.probe = (
        await WebAssembly.instantiateStreaming(fetch("test_steps.wasm"), imports)
      ).instance.exports;
    });
    const answer = await page.waitForFunction(() => probe.fetch_missing_board());
    assert.equal(await answer.jsonValue(), 1);
  });
});
