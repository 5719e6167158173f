// Attachment, against the corpus's recordings.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { attachment } from "../dist/attachment.js";
import { fromHex, readCorpus } from "./corpus.js";
import { Stage } from "./stage.js";

const KINDS = ["Raft", "Walker", "Crate", "Kite", "Lamp"];

const numbers = (value) => (typeof value === "number" ? [value] : Object.values(value).flatMap(numbers));

async function join(steps) {
  const stage = new Stage();
  stage.hidden = true;
  const room = await stage.join(steps.filter(({ at }) => !at).map(({ message }) => fromHex(message)));
  room.onError(assert.ifError);
  room.predict("Walker", () => {});
  const { worldPosition, parentOf } = attachment(room);
  const assertDrawn = (expected, when) => {
    const drawn = KINDS.flatMap((kind) => room.all(kind)).sort((a, b) => a.net.id - b.net.id);
    assert.deepEqual(
      [when, drawn.map((entity) => [entity.net.id, parentOf(entity)?.net.id ?? 0])],
      [when, expected.map((entity) => entity.slice(0, 2))],
    );
    drawn.forEach((entity, i) => {
      const [found, wanted] = [numbers(worldPosition(entity, "place")), expected[i].slice(2)];
      const isNear =
        found.length === wanted.length && found.every((it, n) => Math.abs(it - wanted[n]) < 2e-3);
      assert.ok(isNear, `at ${when} ms, a ${entity.net.kind} is at ${found}, and should be at ${wanted}`);
    });
  };
  return { stage, room, worldPosition, assertDrawn };
}

for (const name of readdirSync(new URL("../../../corpus/attachment", import.meta.url))) {
  const { description, steps } = readCorpus(`attachment/${name}`);
  test(`it draws riders as recorded: ${description}`, async () => {
    const { stage, room, assertDrawn } = await join(steps);
    room.update();
    for (const { at, message, entities } of steps.filter(({ at }) => at)) {
      stage.time = at;
      if (message) stage.link.events.message(fromHex(message));
      room.update();
      if (!message) assertDrawn(entities, at);
    }
  });
}

test("a page that is not drawing has riders where they last were sent, and names a field that is no position", async () => {
  const { steps } = readCorpus("attachment/raft.json");
  const { stage, room, worldPosition, assertDrawn } = await join(steps);
  for (const { at, message } of steps.filter(({ at, message }) => at && message)) {
    stage.time = at;
    stage.link.events.message(fromHex(message));
  }
  assertDrawn(steps.at(-1).entities, stage.time);
  assert.throws(
    () => worldPosition(room.all("Walker")[0], "on"),
    /Walker\.on is not a public position field/,
  );
});
