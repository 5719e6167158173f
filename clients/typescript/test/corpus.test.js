// The corpus that every client must agree on. It speaks of things that the API keeps to itself, so this file
// bundles the client's inner parts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fromHex, lives, readCorpus, toJson } from "./corpus.js";
import { importInternals } from "./internals.js";
import { Stage } from "./stage.js";

const { Commands, encode, Frame, Item, Packets, Reader, RoomCore, readType, Tag } = await importInternals([
  "commands",
  "frame",
  "packet",
  "protocol/bytes",
  "protocol/codec",
  "protocol/schema",
  "room-core",
]);

const ORDER = ["added", "changed", "call", "removed", "scene", "complete"];
const rank = ({ type }) => ORDER.indexOf(type === "reply" || type === "profile" ? "call" : type);
const freeOrder = (a, b) =>
  rank(a) - rank(b) || (rank(a) === 2 ? 0 : a.entity - b.entity || (a.field < b.field ? -1 : 1));

/** A client that listens to everything, and lists what it hears in the corpus's terms. */
class Witness extends RoomCore {
  events = [];

  welcome(welcome, fresh) {
    const { room, player, epoch, timeline, tickSeconds, applied, calls, input, scene, user } = welcome;
    this.welcomed = {
      ...{ room, user, player, epoch, timeline, scene: scene.number, continues: !fresh },
      ...{ secondsPerTick: tickSeconds, commandsApplied: applied, callsDelivered: calls, lastInput: input },
    };
    if (!this.unheard) return super.welcome(welcome, fresh);
    super.welcome(welcome, fresh);
    this.unheard = undefined;
    const on = (topic, kind, describe) =>
      this.listeners.on(topic, kind, (...all) => this.events.push(describe(...all)));
    on("call", "", (call, entity) => ({ type: "call", entity: entity?.net.id ?? 0, call }));
    on("profile", "", (profile) => ({ type: "profile", profile }));
    on("complete", "", () => ({ type: "complete" }));
    for (const [i, { name, parts }] of welcome.schema.kinds.entries()) {
      const kind = i ? name : "";
      on("add", kind, ({ net }) => ({ type: "added", entity: net.id }));
      on("remove", kind, ({ net }, reason) => ({
        type: "removed",
        entity: net.id,
        reason: reason.replace("_of_v", "OfV"),
      }));
      for (const field of new Set(parts.flat().map(({ name }) => name))) {
        this.listeners.watch(kind, field, [], (value, old, { net }) => {
          this.events.push({ type: "changed", entity: net.id, field, old, new: structuredClone(value) });
        });
      }
    }
    this.stateKind = welcome.schema.kinds[0].name;
  }

  expectReply(number) {
    const command = { number };
    this.requests.set(command, (error, reply) => {
      this.requests.delete(command);
      this.events.push({ type: "reply", number, reply, error: error?.message });
    });
  }

  get entities() {
    const describe = ({ id, kind, owner, epoch, avatar, placed, latest }) => ({
      ...{ id, kind: kind || this.stateKind, owner, epoch, avatar, placed },
      fields: latest,
    });
    return [...this.world.byId.values()].map(describe).sort((a, b) => a.id - b.id);
  }
}

function notesOf({ applied, input, pong, held, prompt, scene }) {
  const given = (number) => (number < 0 ? undefined : number);
  const all = { applied: given(applied), input: given(input), pong: pong < 0 ? undefined : [pong, held] };
  return toJson({ ...all, prompt: prompt || undefined, scene: scene?.number });
}

for (const { name, description, steps } of lives) {
  test(`${name}: ${description}`, async (t) => {
    const [stage, waiting, guests, errors] = [new Stage(), [], [], []];
    const read = t.mock.method(Frame.prototype, "read");
    const client = new Witness({
      ...{ urls: ["ws://one"], game: "game", auth() {}, retryFor: 1e9, store: { peek() {}, remove() {} } },
      guests: { get() {}, set: (token) => guests.push(token) },
      ...{ how: { onWaiting: (players) => waiting.push(players) }, ...stage.settings },
    });
    client.listeners.on("error", "", ({ code }) => errors.push(code));
    await stage.run(0);

    for (const [index, step] of steps.entries()) {
      const { control, welcome, events = [] } = step;
      const check = (actual, expected) =>
        assert.deepEqual({ [index]: toJson(actual, expected) }, { [index]: expected });
      if (welcome && client.session.seated) {
        stage.link.events.close();
        await stage.redial();
      }
      for (const { type, number } of events) if (type === "reply") client.expectReply(number);
      const [links, hadState] = [stage.links.length, client.entities.length > 0];
      client.events = [];
      await stage.deliver(fromHex(step.message));

      check(errors, step.error ? ["bad_frame"] : []);
      if (step.error) return;
      if (control?.type === "waiting") check(waiting, [control.players]);
      if (control?.type === "redirect")
        check([stage.link.url, stage.link.hello.room], [control.url, control.room]);
      if (control?.code >= 4100) check(stage.links.length, links + 1);
      if (control?.type === "guest") check(guests, [control.token]);
      if (control?.code === 4016) check(client.error.transfer, JSON.parse(control.reason));
      else if (control?.code < 4100) check(client.error.message, control.reason);
      if (control) continue;

      if (welcome) check(client.welcomed, welcome);
      else check(notesOf(read.mock.calls.at(-1).this), step.notes ?? {});
      check([client.world.pages.tick, client.scenes.wanted.name], [step.tick, step.scene]);
      check(client.entities, step.entities);
      if (welcome && !welcome.continues) continue;

      // The room's state has no "added": its first values are changes.
      const heard = client.events.filter(({ type }) => hadState || type !== "changed");
      // In-step changes wait for the drawing, which follows at once here.
      const expected = events.filter(({ type }) => type !== "scene").map(({ inStep, ...event }) => event);
      check(heard.map(rank), expected.map(rank));
      check(heard.sort(freeOrder), expected.sort(freeOrder));
    }
  });
}

for (const { description, type: typeBytes, value, bytes, error } of readCorpus("values.json")) {
  test(`values.json: ${description}`, () => {
    const type = readType(new Reader().load(fromHex(typeBytes)), 0);
    const run = () =>
      encode(type, type.tag === Tag.U64 || type.tag === Tag.I64 ? BigInt(value) : value, "value");
    if (error) assert.throws(run, { code: "bad_value" });
    else assert.equal(Buffer.from(run()).toString("hex"), bytes);
  });
}

for (const { description, tick, calls, items, bytes } of readCorpus("packets.json")) {
  test(`packets.json: ${description}`, () => {
    const commands = new Commands();
    for (const { type, scene, seen, number, entity, epoch, id, value = "" } of items) {
      const numbers = [scene, seen, number, entity, epoch, id].filter((given) => given !== undefined);
      commands.addCommand(Item[type[0].toUpperCase() + type.slice(1)], numbers, fromHex(value));
    }
    assert.equal(Buffer.from(new Packets(commands).nextPacket(tick, calls)).toString("hex"), bytes);
  });
}
