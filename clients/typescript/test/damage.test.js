// Damaged messages: the client resumes and recovers, or stops with a reason. It never throws or hangs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fromHex, lives, toJson } from "./corpus.js";
import { FRAME, random, Stage } from "./stage.js";

function damage(message, next) {
  const pick = (limit) => Math.floor(next() * limit);
  const bytes = [...message];
  const at = pick(bytes.length);
  const ways = [
    () => bytes.splice(at, 1, bytes[at] ^ (1 << pick(8))),
    () => bytes.splice(at, 1, pick(256)),
    () => bytes.splice(at),
    () => bytes.splice(at, 1 + pick(4)),
    () => bytes.splice(at, 0, ...Array(1 + pick(9)).fill(255), 1),
    () => bytes.fill(0, at),
  ];
  ways[pick(ways.length)]();
  return Uint8Array.from(bytes);
}

/** The lives that are one welcome and then only sound frames. */
const simple = lives.filter(({ steps }) => steps.every((step, i) => (i ? step.notes : step.welcome)));

test("a client that fails on a damaged message ends up with the true state after it resumes", async (t) => {
  t.mock.method(console, "error", () => {});
  const next = random(7);
  let recovered = 0;
  for (let round = 0; round < 1500; round++) {
    const { name, steps } = simple[round % simple.length];
    const messages = steps.map(({ message }) => fromHex(message));
    const victim = Math.floor(next() * messages.length);
    const stage = new Stage();
    let room;
    (await stage.knock()).room.then(
      (joined) => {
        room = joined;
        room.onFrame(() => {});
      },
      () => {},
    );

    const { link } = stage;
    for (const [i, message] of messages.entries()) {
      link.events.message(i === victim ? damage(message, next) : message);
      if (!link.closed) await stage.run(FRAME);
    }
    // Damage can also make a sound message, which no client can tell from the true one.
    if (!link.closed || !stage.timers) continue;

    if (stage.link === link) await stage.redial();
    await stage.deliver(...messages);
    // A damaged welcome may have told of an epoch that makes the true one look stale.
    if (victim === 0 && stage.link.closed) continue;
    assert.equal(room?.status, "playing", `${name}, round ${round}`);
    for (const { id, fields } of steps.at(-1).entities) {
      assert.deepEqual(toJson(room.get(id).net.latest, fields), fields, `${name}, round ${round}`);
    }
    recovered++;
  }
  assert.ok(recovered > 500, `only ${recovered} rounds were damaged enough to notice`);
});
