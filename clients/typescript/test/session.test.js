// What the client does when connections go wrong, on a virtual clock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connect } from "../dist/index.js";
import { Stage } from "./stage.js";
import {
  bytes,
  close,
  header,
  Page,
  Part,
  records,
  redirect,
  schema,
  types,
  waiting,
  welcome,
} from "./wire.js";

const order = (...names) =>
  types.enum(Object.fromEntries(names.map((n) => [n, types.variant({ n: types.byte })])));
const SCHEMA = schema({ Dot: [{ size: [0, types.byte] }] }, { command: order("Left", "Right") });
const page = new Page([new Part({ index: 1, leaves: [header(), 7] })]);
const entry = (facts) => [welcome(SCHEMA, facts), page.first()];
const commands = (stage) => stage.items("command").map((numbers) => numbers.slice(2));

async function seated(...settings) {
  const stage = new Stage(...settings);
  return { stage, room: await stage.join(entry({ epoch: 5 })) };
}

async function cut(stage) {
  stage.link.events.close();
  await stage.redial();
}

test("a bad URL, a missing WebSocket and a room not yet joined each say so", async (t) => {
  assert.throws(() => connect("localhost:3000"), { code: "bad_value", message: /localhost:3000/ });
  assert.throws(() => connect(), { code: "bad_value" });
  assert.throws(() => connect("http://one").room, { code: "not_joined" });
  const { WebSocket } = globalThis;
  t.after(() => Object.assign(globalThis, { WebSocket }));
  globalThis.WebSocket = undefined;
  await assert.rejects(connect("http://127.0.0.1").join({ name: "game" }), {
    message: /pass the one from "ws"/,
  });
});

test("join options with a map, a set and a bigint go as JSON", async () => {
  const stage = new Stage("https://one");
  stage.client.join({ name: "game" }, { map: new Map([[1, 2]]), set: new Set([3]), big: 4n });
  await stage.run(0);
  assert.equal(stage.link.url, "wss://one/ws");
  assert.deepEqual(stage.link.hello, {
    protocol: 2,
    game: "game",
    options: { map: [[1, 2]], set: [3], big: "4" },
  });
});

test("a redirect is followed, and a failed one starts again at the first URL", async () => {
  const stage = new Stage();
  await stage.knock({ queue: { size: 2 } });
  await stage.deliver(redirect("ws://two/ws?k=1", "r"));
  assert.equal(stage.link.url, "ws://two/ws?k=1");
  assert.deepEqual(stage.link.hello, { protocol: 2, game: "game", room: "r", redirected: true });
  await cut(stage);
  assert.deepEqual([stage.link.url, stage.link.hello.redirected], ["ws://one/ws", undefined]);
});

test("a queue may be waited in for minutes, and the join can be cancelled", async () => {
  const [stage, controller, counts] = [new Stage(), new AbortController(), []];
  const { room } = await stage.knock({ signal: controller.signal, onWaiting: (n) => counts.push(n) });
  for (let i = 0; i < 20; i++) await stage.deliver(waiting(i)).then(() => stage.run(10_000));
  controller.abort();
  await assert.rejects(room, { code: "aborted" });
  await stage.run(0);
  assert.deepEqual([counts.length, stage.links.length, stage.link.closed, stage.timers], [20, 1, true, 0]);
});

test("an onWaiting that throws is reported, and the player keeps their place in the queue", async (t) => {
  const [stage, logged] = [new Stage(), t.mock.method(console, "error", () => {})];
  const { room } = await stage.knock({ onWaiting: () => assert.fail("no counter on the page") });
  await stage.deliver(waiting(1), waiting(2), waiting(3), ...entry());
  assert.deepEqual([(await room).status, stage.links.length, logged.mock.callCount()], ["playing", 1, 3]);
});

test("an auth function that throws at once fails the join", async () => {
  const stage = new Stage("http://one", { auth: () => assert.fail("storage is denied") });
  const { room } = await stage.knock();
  await assert.rejects(room, { code: "unauthorized", message: /storage is denied/ });
  assert.deepEqual([stage.links.length, stage.timers], [0, 0]);
});

test("a first join gives up within seconds, and names the URL", async () => {
  const stage = new Stage();
  const { room } = await stage.knock();
  while (stage.timers) {
    stage.link.events.close();
    await stage.run(100);
  }
  await assert.rejects(room, { code: "unreachable", message: /ws:\/\/one\/ws/ });
  assert.ok(stage.time > 5000 && stage.time < 8000 && stage.links.length < 15);
});

test("a lost room is tried for as long as retryFor says, at every URL", async () => {
  const { stage, room } = await seated(["http://one", "http://two"], { retryFor: 60_000 });
  while (room.status !== "closed") {
    stage.link.events.close();
    await stage.run(100);
  }
  assert.ok(stage.time > 60_000 && stage.time < 63_000);
  assert.equal(new Set(stage.links.map(({ url }) => url)).size, 2);
});

test("five silent seconds lead to a resume, but one late timer does not", async () => {
  const { stage, room } = await seated();
  stage.time += 60_000;
  await stage.run(0);
  await stage.deliver(page.next(records.call(1)));
  await stage.run(4500);
  assert.equal(room.status, "playing");
  await stage.run(2000);
  assert.deepEqual(
    [room.status, stage.link.hello.resume],
    ["reconnecting", { token: "t", timeline: 1, calls: 1 }],
  );
});

test("a room that moves is resumed at once, and a stale owner is refused", async () => {
  const { stage, room } = await seated();
  await stage.deliver(close(4100));
  assert.equal(stage.links.length, 2);
  await stage.deliver(welcome(SCHEMA, { epoch: 4 }));
  assert.deepEqual([stage.link.closed, room.status], [true, "reconnecting"]);
  await stage.redial();
  await stage.deliver(...entry({ epoch: 6, tick: 9 }));
  assert.equal(room.status, "playing");
});

test("a seat that is gone is replaced in the same room, and old commands are forgotten", async () => {
  const { stage, room } = await seated();
  const [dot] = room.all("Dot");
  room.send({ type: "Left", n: 1 });
  await cut(stage);
  await stage.deliver(close(4011));
  assert.deepEqual(stage.link.hello, { protocol: 2, game: "game", room: "r" });
  await stage.deliver(...entry({ player: 2 }));
  assert.deepEqual([room.player, dot.net.alive, room.all("Dot").length, commands(stage)], [2, false, 1, []]);
});

test("commands that a new timeline overtakes are handed back, sent or not", async () => {
  const { stage, room } = await seated();
  const errors = [];
  room.onError(({ code, cause, message }) => errors.push([code, cause.n, message.split(", and ")[1]]));
  room.send({ type: "Left", n: 1 });
  await stage.run(0);
  await cut(stage);
  room.send({ type: "Left", n: 2 });
  await stage.deliver(...entry({ epoch: 6, timeline: 2, applied: 1 }));
  assert.deepEqual(errors, [
    ["dropped", 1, "its outcome is unknown."],
    ["dropped", 2, "it was not sent."],
  ]);
  assert.deepEqual(commands(stage), []);
});

test("a client that is leaving does not take a new seat", async () => {
  const { stage, room } = await seated();
  const left = room.leave();
  await cut(stage);
  await stage.deliver(close(4011));
  await left;
  assert.deepEqual([stage.links.length, stage.timers], [2, 0]);
});

test("waiting commands are encoded again for a server that has changed", async () => {
  const { stage, room } = await seated();
  const errors = [];
  room.onError(({ code }) => errors.push(code));
  for (const type of ["Right", "Left", "Right"]) room.send({ type, n: 3 });
  await stage.run(0);
  await cut(stage);
  const next = schema({ Dot: [{ size: [0, types.byte] }] }, { command: order("Up", "Down", "Right") });
  await stage.deliver(welcome(next, { epoch: 6, tick: 9, applied: 1 }), page.first());
  assert.deepEqual([commands(stage), errors, room.all("Dot")[0].size], [[[2, 3]], ["dropped"], 7]);
});

test("a fresh join that takes over a seat carries on from its numbers", async () => {
  const stage = new Stage();
  const room = await stage.join(entry({ applied: 7, calls: 5, input: 90 }));
  const refused = assert.rejects(room.request(null), { code: "refused", message: "yours" });
  room.sampleInput(() => null);
  await stage.run(50);
  assert.deepEqual([stage.link.packets[0].calls, stage.items("input")[0][2]], [5, 91]);
  await stage.deliver(page.next(records.refusal(7, "the last client's"), records.refusal(8, "yours")));
  await refused;
});

test("a command sent while a scene loads is for that scene, and one that was overtaken is handed back", async () => {
  const [stage, errors, loading] = [new Stage(), [], []];
  const loadScene = (name) => name && new Promise((resolve) => loading.push(resolve));
  const room = await stage.join(entry(), { loadScene });
  room.onError(({ code, cause }) => errors.push([code, cause]));
  room.send({ type: "Left", n: 1 });
  await stage.run(0);
  await stage.deliver(page.next(records.scene(1, "cave"), records.applied(1)));
  room.send({ type: "Right", n: 2 });
  await stage.run(0);
  assert.deepEqual(
    stage.items("command").map(([scene]) => scene),
    [0, 1],
  );
  loading[0]();
  await stage.deliver(bytes(...page.first(), records.refusal(1, "the scene changed")));
  assert.deepEqual(errors, [["dropped", { type: "Left", n: 1 }]]);
});

test("a request that timed out during an outage is not sent after it", async () => {
  const { stage, room } = await seated();
  const ask = () => assert.rejects(room.request(null, { timeout: 10 }), { code: "timeout" });
  const asked = [ask()];
  await stage.run(0);
  stage.link.events.close();
  asked.push(ask());
  await stage.redial();
  await stage.deliver(...entry({ epoch: 5, tick: 9 }));
  await Promise.all(asked);
  assert.deepEqual([room.status, stage.items("request")], ["playing", []]);
});

test("commands wait for the window, and past 16,384 are refused", async () => {
  const { stage, room } = await seated();
  for (let i = 0; i < 16_384; i++) room.send({ type: "Left", n: 1 });
  assert.throws(() => room.send({ type: "Left", n: 1 }), { code: "backlog" });
  await stage.run(0);
  assert.equal(commands(stage).length, 256);
  await stage.deliver(page.next(records.applied(100)));
  assert.equal(commands(stage).length, 356);
});

test("as many calls as a seat holds wait for the first listeners, and the page is told of any more", async () => {
  const { stage, room } = await seated();
  await stage.deliver(page.next(Array.from({ length: 16_460 }, (_, i) => records.call(i % 100))));
  const [heard, errors] = [[[], []], []];
  room.onError(({ code, message }) => errors.push([code, message]));
  for (const list of heard) room.onCall((call) => list.push(call));
  await stage.run(0);
  assert.deepEqual([heard[0].length, heard[1].length, heard[0][0]], [16_384, 16_384, 76]);
  assert.deepEqual(errors, [["backlog", "76 calls were dropped."]]);
});

test("a frame that cannot be decoded leads to a resume, and three in a row to an error", async () => {
  const { stage, room } = await seated();
  const closed = new Promise((resolve) => room.onClose(resolve));
  const errors = [];
  room.onError(({ message }) => errors.push(message));
  await stage.deliver(bytes(1, 0, 0x33, 0));
  assert.match(errors[0], /unknown page/);
  await stage.redial();
  await stage.deliver(...entry({ epoch: 5, tick: 9 }));
  assert.deepEqual([room.status, room.all("Dot")[0].size], ["playing", 7]);
  for (let failures = 1; failures < 3; failures++) {
    await stage.deliver(bytes(1, 0x33, 0));
    await stage.redial();
    await stage.deliver(welcome(SCHEMA, { epoch: 5, tick: 9 }));
  }
  await stage.deliver(bytes(1, 0x33, 0));
  assert.equal((await closed).code, "bad_frame");
});
