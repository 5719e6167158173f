// Joining, leaving and resuming, against a real server.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { describe, test } from "node:test";
import { WebSocket } from "ws";
import { connect, watchRooms } from "../dist/index.js";
import { fixture, startServer, until, useServer } from "./server.js";
import { Stage } from "./stage.js";
import { openTab } from "./tab.js";
import { Page, schema, welcome } from "./wire.js";

describe("with a real server", () => {
  const tools = useServer();
  const { join } = tools;
  const closing = (room) => new Promise((resolve) => room.onClose(resolve));
  const resumed = (room, times = 1) => until(() => room.stats.resumes >= times && room.status === "playing");

  /** A server that can be stopped, and started again on the same port and data. */
  async function restartable(t) {
    const data = mkdtempSync(`${tmpdir()}/tickwire-`);
    let server = await startServer({ data });
    t.after(async () => {
      await server.stop();
      rmSync(data, { recursive: true });
    });
    const restart = async (signal) => {
      await server.stop(signal);
      server = await startServer({ data, listen: server.listen });
    };
    return { url: server.url, restart };
  }

  test("a refused join fails with the server's own reason", async () => {
    await assert.rejects(join("refused"), { code: "kicked", message: "not you" });
    await assert.rejects(join("Ann", { auth: "forged" }), { code: "unauthorized", message: /forged/ });
    await assert.rejects(join("Ann", { team: "red" }), { code: "bad_options", message: /team/ });
    await assert.rejects(connect(tools.server.url, { WebSocket }).join({ name: "chess" }), {
      code: "not_found",
    });
    for (const name of "abcd") await join(name);
    await assert.rejects(join("e"), { code: "room_full" });
    assert.equal((await join("f", { spectate: true })).all("Hero").length, 4);
  });

  test("after a reload the seat goes back to its own account, and to no other", async (t) => {
    const seats = [];
    openTab(t);
    for (const auth of ["ann", "ann", "bob"]) {
      const page = new EventTarget();
      globalThis.addEventListener = page.addEventListener.bind(page);
      const { user, player } = await join("Ann", { auth });
      seats.push([user, player]);
      page.dispatchEvent(new Event("pagehide"));
    }
    const first = seats[0][1];
    assert.deepEqual(seats, [
      ["ann", first],
      ["ann", first],
      ["bob", first + 1],
    ]);
  });

  test("a token may come from an async function", async () => {
    const ann = await join("Ann", { auth: async () => "ann@example" });
    assert.equal((await ann.settle()).user, "ann@example");
  });

  test("the room list has public rooms and not private ones", async () => {
    const ann = await join("Ann", { filter: { mode: "duel" } });
    const bob = await join("Bob", { room: undefined, private: true });
    const rooms = await connect(tools.server.url).rooms(fixture);
    assert.deepEqual(rooms.find(({ id }) => id === ann.id).metadata, { mode: "duel" });
    assert.ok(!rooms.some(({ id }) => id === bob.id));
  });

  test("a watched list follows the rooms that match its filter, and a bad one says why", async (t) => {
    const client = connect(tools.server.url, { WebSocket });
    const filter = { mode: "watched" };
    let [list, failure] = [];
    t.after(
      watchRooms(
        client,
        fixture,
        (rooms) => {
          list = rooms;
        },
        { filter },
      ),
    );
    await until(() => list?.length === 0);
    const ann = await join("Ann", { filter });
    await until(() => list[0]?.id === ann.id && list[0].players === 1);
    await join("Bob");
    await until(() => list[0].players === 2);
    watchRooms(client, { name: "chess" }, assert.fail, {
      onError: (error) => {
        failure = error;
      },
    });
    assert.equal((await until(() => failure)).code, "not_found");
    await assert.rejects(client.rooms({ name: "chess" }), { code: "not_found", message: /fixture/ });
  });

  test("a queue puts its group in one room", async () => {
    const how = { room: undefined, queue: { size: 2, rating: 1500 } };
    const [ann, bob] = await Promise.all([join("Ann", how), join("Bob", how)]);
    assert.equal(ann.id, bob.id);
  });

  test("leaving sends what came before it, and afterwards the API says that the room is closed", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const closed = closing(ann);
    ann.send({ type: "Count", value: 1 });
    await ann.leave();
    assert.deepEqual([(await closed).code, ann.status, ann.all("Hero")], ["left", "closed", []]);
    assert.throws(() => ann.send({ type: "Hurt" }), { code: "closed", message: /left/ });
    assert.throws(() => ann.onFrame(() => {}), { code: "closed" });
    await assert.rejects(ann.settle(), { code: "closed" });
    await until(() => bob.all("Hero").length === 1 && bob.state.counted.length === 1);
  });

  test("a kick or a closed room ends with the reason, and fails pending requests", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const closed = [closing(ann), closing(bob)];
    const pending = assert.rejects(ann.request({ type: "Ignore" }), { code: "outcome_unknown" });
    ann.send({ type: "Kick", reason: "idle" });
    await pending;
    bob.send({ type: "Close" });
    const reasons = (await Promise.all(closed)).map(({ code, message }) => [code, message]);
    assert.deepEqual(reasons, [
      ["kicked", "idle"],
      ["room_closed", "closing time"],
    ]);
  });

  test("a cut connection resumes with the same objects, and catches up on what it missed", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const log = [];
    await until(() => ann.all("Hero").length === 2);
    ann.onStatus((status) => log.push(status));
    ann.onRemove("Hero", () => log.push("removed"));
    ann.onChange("Hero", "health", (health) => log.push(health));
    ann.network.deaf = true;
    bob.send({ type: "Hurt" });
    await bob.settle();
    ann.network.cut();
    await resumed(ann);
    assert.equal(ann.avatar("Hero"), ann.hero);
    assert.deepEqual(log, ["reconnecting", 75, "playing"]);
  });

  test("commands and calls arrive exactly once, whichever direction a cut loses", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const numbers = [];
    const count = () => ann.send({ type: "Count", value: numbers.push(numbers.length) - 1 });
    for (const [round, fault] of ["deaf", "mute", "deaf"].entries()) {
      ann.network[fault] = true;
      for (let i = 0; i < 20; i++) count();
      const reply = ann.settle();
      await (fault === "deaf" ? until(() => bob.state.counted.length === numbers.length) : bob.settle());
      ann.network.cut();
      count();
      await reply;
      await resumed(ann, round + 1);
    }
    await ann.settle();
    assert.deepEqual(ann.state.counted, numbers);
    assert.deepEqual(
      ann.heard("Counted").map(({ value }) => value),
      numbers,
    );
  });

  test("an owner's write that a cut lost is sent again", async () => {
    const ann = await join("Ann");
    ann.send({ type: "SpawnKite", stays: false });
    const kite = await until(() => ann.all("Kite")[0]);
    ann.network.mute = true;
    ann.write(kite, { transform: { ...kite.transform, at: { x: 5, y: 0, z: 0 } } });
    await new Promise(setImmediate);
    ann.network.cut();
    await until(() => kite.net.latest.transform.at.x === 5);
  });

  test("a restart of the server keeps the seat, the objects and the commands", async (t) => {
    const { url, restart } = await restartable(t);
    const ann = await join("Ann", { url });
    ann.send({ type: "Count", value: 1 });
    const restarted = restart("SIGTERM");
    ann.send({ type: "Count", value: 2 });
    await restarted;
    await resumed(ann);
    await ann.settle();
    assert.deepEqual([ann.state.counted, ann.hero.net.alive], [[1, 2], true]);
    await ann.leave();
  });

  test("after a crash the client starts afresh, and pending requests have an unknown outcome", async (t) => {
    const { url, restart } = await restartable(t);
    const ann = await join("Ann", { url });
    const log = [];
    ann.onRemove("Hero", (_, reason) => log.push(reason));
    const pending = assert.rejects(ann.request({ type: "Ignore" }, { timeout: 60_000 }), {
      code: "outcome_unknown",
    });
    await restart("SIGKILL");
    await pending;
    await resumed(ann);
    await ann.settle();
    assert.deepEqual([log, ann.avatar("Hero").name], [["reset"], "Ann"]);
    await ann.leave();
  });

  test("a matched player whose seat is gone and whose room is full is matched again", async (t) => {
    let server = await startServer();
    t.after(() => server.stop());
    let signIn;
    const ann = await join("Ann", { url: server.url, room: undefined, auth: () => signIn });
    const { id } = ann;
    const crashAndFill = async () => {
      await server.stop("SIGKILL");
      server = await startServer({ listen: server.listen });
      return Promise.all([..."abcd"].map((name) => join(name, { url: server.url, room: id })));
    };
    // Ann cannot say hello again until the room is full.
    const filled = crashAndFill();
    signIn = filled.then(() => undefined);
    const others = await filled;
    await resumed(ann);
    assert.notEqual(ann.id, id);
    await Promise.all([ann, ...others].map((room) => room.leave()));
  });

  test("a URL that does not answer gives way to the next", async () => {
    const gone = await startServer();
    await gone.stop();
    assert.equal((await join("Ann", { url: [gone.url, tools.server.url] })).status, "playing");
    assert.ok((await connect([gone.url, tools.server.url]).rooms(fixture)).length);
  });

  test("a page in several rooms of one game gets each seat back, in any order", async (t) => {
    const { page, stored } = openTab(t);
    const hows = [{}, { room: "second" }, { room: undefined, private: true }];
    const before = [];
    for (const how of hows) before.push(await join("Ann", how));
    page.dispatchEvent(new Event("pagehide"));
    for (const how of hows.toReversed()) {
      const [old, room] = [before.pop(), await join("ignored", how)];
      assert.deepEqual([room.id, room.player], [old.id, old.player]);
    }
    assert.equal(stored.size, 0);
  });

  async function reloadFrom(t, how) {
    const { page } = openTab(t);
    await new Stage().join([welcome(schema({})), new Page([]).first()], how);
    page.dispatchEvent(new Event("pagehide"));
    return new Stage();
  }

  test("a player who has signed in or out since a reload joins afresh, and a newer token keeps the seat", async (t) => {
    const resumes = [];
    openTab(t);
    for (const auth of [undefined, "a token", "a newer token", undefined]) {
      // Each load of the page has listeners of its own.
      const page = new EventTarget();
      globalThis.addEventListener = page.addEventListener.bind(page);
      const stage = new Stage(undefined, { auth });
      await stage.join([welcome(schema({})), new Page([]).first()]);
      resumes.push(!!stage.link.hello.resume);
      page.dispatchEvent(new Event("pagehide"));
    }
    assert.deepEqual(resumes, [false, false, true, false]);
  });

  test("a seat outlasts a reload during an outage", async (t) => {
    const stage = await reloadFrom(t, {});
    const { room } = await stage.knock();
    while (stage.timers) {
      stage.link.events.close();
      await stage.run(100);
    }
    await assert.rejects(room, { code: "unreachable" });
    await stage.knock();
    assert.equal(stage.link.hello.resume.token, "t");
  });

  test("a join that queues leaves the seat of another join alone", async (t) => {
    const stage = await reloadFrom(t, { room: "r" });
    await stage.knock({ queue: { size: 2 } });
    assert.deepEqual([stage.link.hello.resume, stage.link.hello.queue], [undefined, { size: 2 }]);
    await stage.knock({ room: "r" });
    assert.equal(stage.link.hello.resume.token, "t");
  });

  test("a reload takes the seat back, and a duplicated tab gets its own", async (t) => {
    const { page, stored } = openTab(t);
    const savedSeat = (room) => connect(tools.server.url).savedSeat(fixture, room);

    const ann = await join("Ann");
    assert.equal(savedSeat(ann.id), undefined);
    const duplicate = await join("Ann");
    assert.notEqual(duplicate.player, ann.player);
    await duplicate.leave();

    page.dispatchEvent(new Event("pagehide"));
    page.dispatchEvent(Object.assign(new Event("pageshow"), { persisted: true }));
    await resumed(ann);

    page.dispatchEvent(new Event("pagehide"));
    const seat = { room: ann.id, spectate: false };
    assert.deepEqual([savedSeat(ann.id), savedSeat(), savedSeat("another")], [seat, seat, undefined]);
    const reloaded = await join("ignored", { room: undefined });
    await reloaded.settle();
    assert.deepEqual([reloaded.id, reloaded.hero.net.id, reloaded.calls], [ann.id, ann.hero.net.id, []]);
    assert.equal(stored.size, 0);

    await Promise.all([ann.leave(), reloaded.leave()]);
    const spectator = await join("Sam", { spectate: true });
    page.dispatchEvent(new Event("pagehide"));
    assert.deepEqual(savedSeat(), { room: ann.id, spectate: true });
    assert.equal((await join("Sam", savedSeat())).player, spectator.player);
  });
});
