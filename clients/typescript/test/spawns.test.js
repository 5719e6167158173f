// Predicted spawns, against the corpus's recording.
import assert from "node:assert/strict";
import { test } from "node:test";
import { predictSpawns } from "../dist/spawns.js";
import { fromHex, readCorpus } from "./corpus.js";
import { Stage } from "./stage.js";

const { darts, steps } = readCorpus("spawns.json");
const later = steps.filter(({ at }) => at);

async function join() {
  const stage = new Stage();
  stage.hidden = true;
  const first = steps.filter(({ at, message }) => message && !at);
  const room = await stage.join(first.map(({ message }) => fromHex(message)));
  const spawn = predictSpawns(room);
  const lives = new Map();
  room.onError(assert.ifError);
  room.predict("Thrower", (thrower) => {
    if ([15, 30, 45].includes(++thrower.count)) for (const x of [0, 100]) spawn("Dart", { x });
  });
  room.predict("Dart", (dart) => dart.x++);
  room.sampleInput(() => null);
  room.onAdd("Dart", (dart) => lives.set(dart, { places: [], added: (lives.get(dart)?.added ?? 0) + 1 }));
  room.onRemove("Dart", (dart, reason) => Object.assign(lives.get(dart), { id: dart.net.id, reason }));
  room.update();
  const play = ({ at, message }) => {
    stage.time = at;
    if (message) return stage.link.events.message(fromHex(message));
    room.update();
    for (const dart of room.all("Dart")) lives.get(dart).places.push(dart.x);
    // A dart is drawn in the very frame whose input threw it.
    const { count } = room.avatar("Thrower");
    assert.equal(lives.size, 2 * Math.min(Math.floor(count / 15), 3));
  };
  return { room, spawn, lives, play };
}

test("darts are added once, fly evenly, and are confirmed or rejected as recorded", async () => {
  const { room, lives, play } = await join();
  later.forEach(play);
  assert.deepEqual(
    [...lives.values()].map(({ id, reason, added }) => ({ id, reason, added })),
    darts.map((dart) => ({ ...dart, added: 1 })),
  );
  for (const { places } of lives.values()) {
    assert.ok(places.length > 8 && places[0] % 100 <= 1, `${places}`);
    assert.ok(
      places.slice(1).every((x, i) => Math.abs(x - places[i] - 0.5) < 0.05),
      `${places}`,
    );
  }
  assert.equal(room.stats.corrections, 0);
});

test("an unconfirmed spawn cannot be commanded, and goes when the room closes", async () => {
  const { room, spawn, lives, play } = await join();
  spawn("Dart", { x: 5 });
  for (const step of later) if (!lives.size) play(step);
  const [dart] = room.mine("Dart");
  assert.deepEqual([lives.size, dart.net.id, dart.net.mine, room.sendTo(dart, null)], [2, 0, true, false]);
  // The server closes the room.
  play({ at: 1000, message: "0002a21f00" });
  assert.deepEqual([room.all("Dart").length, dart.net.alive, lives.get(dart).reason], [0, false, "reset"]);
});
