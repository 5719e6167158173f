// A page that was written for one build of a game, on a server of another.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fromHex, readCorpus, toJson } from "./corpus.js";
import { importInternals } from "./internals.js";
import { Stage } from "./stage.js";
import { bytes, header, Page, Part, records, schema, string, types, welcome } from "./wire.js";

// The corpus gives commands as bytes, which only the client's inner parts can read.
const { Reader, readSchema, readValue } = await importInternals([
  "protocol/bytes",
  "protocol/codec",
  "protocol/schema",
]);

function matches(pattern, value) {
  if (typeof pattern !== "object" || !pattern) return pattern === (value ?? null);
  if (pattern.$any) return pattern.$any.some((each) => matches(each, value));
  if (typeof value !== "object" || !value) return false;
  const entries = pattern.$unordered ?? pattern;
  if (Array.isArray(entries) && entries.length !== value.length) return false;
  if (pattern.$unordered) return entries.every((each) => value.some((entry) => matches(each, entry)));
  return Object.entries(pattern).every(([name, each]) => matches(each, value[name]));
}

function assertMatches(pattern, value, seed) {
  const json = toJson(value);
  assert.ok(
    matches(pattern, json),
    `seed ${seed}: ${JSON.stringify(json)} is not ${JSON.stringify(pattern)}`,
  );
}

const readCommand = (schemaBytes, command) =>
  readValue(new Reader().load(command), readSchema(new Reader().load(schemaBytes)).command);

async function join(stage, ownSchema, messages) {
  const described = Buffer.from(ownSchema).toString("base64");
  const room = stage.client.join({ name: "game", described }, null);
  await stage.run(0);
  await stage.deliver(...messages);
  return room;
}

/** The value of the command in a packet that the client sent. */
function commandIn(packet) {
  const reader = new Reader().load(packet);
  reader.uint();
  reader.uint();
  while (reader.at < reader.end) {
    const [tag, length] = [reader.byte(), reader.uint()];
    const end = reader.at + length;
    if (tag === 2) {
      reader.uint();
      reader.uint();
      return packet.slice(reader.at, end);
    }
    reader.at = end;
  }
}

test("builds.json: every value is kept, left out whole, or refused by name", async () => {
  for (const { seed, schema, serverSchema, steps, command, sent } of readCorpus("builds.json")) {
    const [stage, calls, packets] = [new Stage(), [], []];
    let room;
    for (const { messages, value, callMayBeDropped } of steps) {
      if (room) await stage.deliver(...messages.map(fromHex));
      else {
        room = await join(stage, fromHex(schema), messages.map(fromHex));
        room.onCall((call) => calls.push(call));
        await stage.run(0);
      }
      assertMatches([value], room.all("Thing"), seed);
      if (calls.length || !callMayBeDropped) assertMatches([value], calls.splice(0), seed);
    }
    stage.onBytes = (packet) => packets.push(Uint8Array.from(packet));
    let arrived = null;
    try {
      room.send(readCommand(fromHex(schema), fromHex(command)));
      await stage.run(0);
      arrived = readCommand(fromHex(serverSchema), packets.map(commandIn).find(Boolean));
    } catch (error) {
      assert.match(`${error.code} ${error.message}`, /^bad_value command\.f\d/, `seed ${seed}`);
    }
    assertMatches(sent, arrived, seed);
  }
});

test("an open page with no bindings reads an enum as before once it gains a variant with fields", async () => {
  const none = types.variant({});
  const build = (variants) => schema({ Board: [{ phase: [0, types.enum(variants)] }] });
  const over = types.variant({ winner: types.string });
  const stage = new Stage();
  const first = (variant) => new Page([new Part({ index: 1, leaves: [header(), variant] })]).first();
  const room = await stage.join([welcome(build({ Lobby: none })), first(0)]);
  stage.link.events.close();
  await stage.redial();
  await stage.deliver(welcome(build({ Over: over, Lobby: none })), first(1));
  assert.equal(room.all("Board")[0].phase, "Lobby");
  await stage.deliver(bytes(1, 0, records.patch({ key: 4 }, 1, [0, string("Ann")])));
  assert.equal(room.all("Board")[0].phase, "Over");
});

test("a variant that the server has merged into another is sent as that one", async () => {
  const none = types.variant({});
  const build = (variants) => schema({}, { command: types.enum(variants) });
  // The kind and the two variants are members 0 to 2.
  const merged = [build({ Busy: none, Idle: none }), 1, 2, string("Sleeping")];
  const stage = new Stage();
  const room = await join(stage, bytes(build({ Sleeping: none, Idle: none })), [
    welcome(merged),
    new Page([]).first(),
  ]);
  room.send("Sleeping");
  await stage.run(0);
  assert.deepEqual(
    stage.items("command").map((numbers) => numbers.slice(2)),
    [[1]],
  );
});

test("a write keeps the fields that the page leaves out, at any depth", async () => {
  const fields = { shine: types.byte, size: types.byte };
  const [gem, ownerWrites] = [types.struct(fields), 4];
  const miner = {
    lamp: [ownerWrites, types.byte],
    best: [ownerWrites, gem],
    worn: [ownerWrites, types.option(gem)],
    hand: [ownerWrites, types.enum({ Holding: types.variant(fields) })],
    bag: [ownerWrites, types.list(gem)],
    shelf: [ownerWrites, types.map(types.byte, gem)],
  };
  const leaves = [header({ owner: 1 }), 7, [1, 1], [1, 2, 1], [0, 3, 1], [2, 4, 1, 5, 2], [1, 8, 6, 1]];
  const stage = new Stage();
  const page = new Page([new Part({ index: 1, leaves })]);
  const room = await stage.join([welcome(schema({ Miner: [miner] })), page.first()]);
  const [mine] = room.all("Miner");
  const size = 9;
  room.write(mine, {
    best: { size },
    worn: { size },
    hand: { type: "Holding", size },
    bag: [{ size }, { size }, mine.bag[1]],
    shelf: new Map([[8, { size }]]),
  });
  await stage.run(100);
  const expected = [7, [1, 9], [1, 2, 9], [0, 3, 9], [3, 4, 9, 0, 9, 5, 2], [1, 8, 6, 9]];
  assert.deepEqual(stage.items("write")[0].slice(3), expected.flat());
});
