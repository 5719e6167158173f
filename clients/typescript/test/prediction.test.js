// Prediction at a 150 ms round trip with 30 ms of jitter, on a virtual clock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { checkStep } from "../dist/testing.js";
import { FRAME, random, Stage, TICK } from "./stage.js";
import { floatBits, header, Page, Part, records, schema, types, welcome } from "./wire.js";

const PREDICTED = 2;
const SCHEMA = schema(
  { Runner: [{ x: [PREDICTED, types.fixed(0.5)] }, {}, { x: [PREDICTED, types.f32] }] },
  { input: types.struct({ walk: types.fixed(0.1, 1), jump: types.bool }) },
);

function step(runner, { walk }, seconds) {
  runner.x += walk * 6 * seconds;
}

/** A runner, and a server that applies one input a tick with the same step. */
async function race() {
  const stage = new Stage();
  const shown = new Part({ index: 1, values: [0], leaves: [header({ owner: 1 })] });
  const exact = new Part({ index: 1, part: 2, values: [0], leaves: [] });
  const page = new Page([shown, exact]);
  const room = await stage.join([welcome(SCHEMA), page.first()]);
  const noise = random(2);
  const delay = () => 60 + noise() * 30;
  const server = { x: 0, inputs: [], news: [], shown };
  stage.onPacket = ({ items }) => {
    for (const { tag, numbers } of items) {
      const [, , number, walk] = numbers;
      const units = walk % 2 ? -(walk + 1) / 2 : walk / 2;
      if (tag === "input") server.inputs.push({ number, walk: units * 0.1, arrives: stage.time + delay() });
    }
  };
  const tick = () => {
    stage.after(TICK, tick);
    if (server.inputs[0]?.arrives <= stage.time) {
      const input = server.inputs.shift();
      step(server, input, 1 / 30);
      server.news.push(records.input(input.number));
    }
    server.x = Math.fround(server.x);
    [shown.values[0], exact.values[0]] = [Math.round(server.x * 2), floatBits(server.x)];
    stage.post(page.next(server.news.splice(0)), delay());
  };
  tick();

  const [runner, keys, drawn] = [room.avatar("Runner"), { walk: 0, jump: false }, []];
  room.sampleInput(() => {
    const sample = { ...keys };
    keys.jump = false;
    return sample;
  });
  room.predict("Runner", step);
  room.onFrame(() => drawn.push(runner.x));
  await stage.run(500);
  const moves = () => drawn.slice(1).map((x, i) => x - drawn[i]);
  return { stage, room, server, runner, keys, moves };
}

test("one's own movement shows on the next frame, wherever in a tick the key goes down", async () => {
  const { stage, runner, keys } = await race();
  for (let i = 0; i < 20; i++) {
    const before = runner.x;
    keys.walk = 1;
    await stage.run(FRAME);
    assert.ok(runner.x > before + 1e-4, `press ${i} showed ${runner.x - before}`);
    keys.walk = 0;
    await stage.run(400 + i * 7);
  }
});

test("a step that throws is reported once, and its entity is interpolated until it gets another", async () => {
  const { stage, room, runner, keys, moves } = await race();
  const errors = [];
  room.onError(({ code, cause }) => errors.push([code, cause.message]));
  room.predict("Runner", () => assert.fail("no level"));
  keys.walk = 1;
  await stage.run(2000);
  assert.deepEqual(errors, [["step_failed", "no level"]]);
  assert.ok(runner.x < runner.net.latest.x);
  assert.ok(Math.min(...moves().slice(-30)) > 0.03);

  room.predict("Runner", step);
  await stage.run(500);
  assert.ok(runner.x > runner.net.latest.x + 0.5);
});

test("with no interference there are no corrections, though inputs are rounded and clamped", async () => {
  const { stage, room, server, runner, keys } = await race();
  const noise = random(3);
  for (let i = 0; i < 200; i++) {
    keys.walk = noise() * 3 - 1.5;
    await stage.run(noise() * 100);
  }
  keys.walk = 0;
  await stage.run(1000);
  assert.equal(room.stats.corrections, 0);
  assert.ok(Math.abs(runner.x - server.x) < 1e-4 && server.x !== 0);
});

test("a run is drawn at an even speed, and stopping never slides back", async () => {
  const { stage, keys, moves } = await race();
  keys.walk = 1;
  await stage.run(2000);
  assert.ok(
    moves()
      .slice(-100)
      .every((move) => Math.abs(move - 0.1) < 1e-3),
  );
  keys.walk = 0;
  await stage.run(500);
  assert.ok(moves().every((move) => move > -1e-5));
});

test("one input goes each tick however fast it changes, and no key press is lost", async () => {
  const { stage, keys } = await race();
  const [sentBefore, start] = [stage.items("input").length, stage.time];
  for (let i = 0; i < 300; i++) {
    keys.walk = (i % 7) / 10;
    keys.jump ||= i % 10 === 0;
    await stage.run(FRAME);
  }
  const inputs = stage.items("input").slice(sentBefore);
  assert.ok(Math.abs(inputs.length - (stage.time - start) / TICK) <= 2);
  assert.equal(inputs.filter((numbers) => numbers[4]).length, 30);
});

test("a correction is spread over several frames, and a teleport is not", async () => {
  const { stage, room, server, runner, moves } = await race();
  server.x = 4;
  await stage.run(1500);
  assert.ok(Math.abs(runner.x - 4) < 1e-3 && Math.max(...moves()) < 1);
  assert.equal(room.stats.corrections, 1);
  server.x = 100;
  server.news.push(records.patch(server.shown, 0, header({ owner: 1, teleports: 1 })));
  await stage.run(500);
  assert.ok(Math.max(...moves()) > 95.9);
});

test("an entity that changes hands is no longer predicted", async () => {
  const { stage, server, runner, keys } = await race();
  server.news.push(records.patch(server.shown, 0, header({ owner: 2 })));
  await stage.run(500);
  keys.walk = 1;
  await stage.run(3 * FRAME);
  assert.equal(runner.x, 0);
});

test("a tab that comes back sends no flood of inputs", async () => {
  const { stage } = await race();
  stage.hidden = true;
  await stage.run(10_000);
  const before = stage.items("input").length;
  stage.hidden = false;
  await stage.run(FRAME);
  assert.ok(stage.items("input").length - before <= 8);
});

test("a page that draws twice a second walks at full speed, and a hidden one soon stops", async () => {
  const { stage, room, server, keys } = await race();
  keys.walk = 1;
  stage.hidden = true;
  for (let frame = 0; frame < 10; frame++) {
    room.update();
    await stage.run(500);
  }
  assert.ok(server.x > 6 * 4.7, `${server.x}`);
  assert.equal(room.stats.corrections, 0);

  await stage.run(2000);
  const sent = stage.items("input").length;
  await stage.run(2000);
  assert.equal(stage.items("input").length, sent);
});

test("checkStep passes a faithful step, and names the field and the vector of one that is not", () => {
  const vectors = [0, 1].map((walk) => ({ before: { x: 1 }, input: { walk }, after: { x: 1 + walk * 0.2 } }));
  checkStep(vectors, step);
  assert.throws(() => checkStep(vectors, step, { seconds: 0.5 }), /Vector 1: x is 4, but 1.2 in Rust/);
  assert.throws(() => checkStep(vectors, (runner) => delete runner.x), /Vector 0: x is undefined/);
  assert.throws(() => checkStep([], step), /no vectors/);
});
