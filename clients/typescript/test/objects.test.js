// The networked-object model, against a real server.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { until, useServer } from "./server.js";

const ORIGIN = { x: 0, y: 0 };
const SAMPLER = {
  flag: true,
  digit: 9,
  signed: -70_000,
  big: 2n ** 64n - 1n,
  big_signed: -(2n ** 63n),
  float: 1.5,
  double: 0.1,
  quarters: -2.25,
  angle: -Math.PI / 2,
  rotation: { x: 0, y: 1, z: 0, w: 0 },
  text: "\uFEFFżółw🐢",
  maybe: { x: 1, y: 2, z: 3 },
  pair: { 0: 7, 1: "seven" },
  list: [1, null, 3],
  set: new Set(["a", "b"]),
  map: new Map([[4, ["Wave", "Idle"]]]),
};

describe("with a real server", () => {
  const { join } = useServer();
  const first = (room, kind) => until(() => room.all(kind)[0]);
  const spawnKite = (room, stays = false) => {
    room.send({ type: "SpawnKite", stays });
    return first(room, "Kite");
  };

  test("a join resolves with the first state, the avatar and the calls made during it", async () => {
    const ann = await join("Ann");
    assert.equal(ann.status, "playing");
    assert.deepEqual(ann.state.counted, []);
    assert.deepEqual(
      { ...ann.hero },
      {
        at: ORIGIN,
        name: "Ann",
        health: 100,
        secret: 42,
        plan: "flank",
        pose: { state: "Idle", since: 0 },
        swing: { count: 0 },
      },
    );
    await until(() => ann.calls.length);
    assert.deepEqual(ann.calls, [{ type: "Greeted", name: "Ann" }]);
  });

  test("onAnyChange runs at once and for each change, but not for a message that changes nothing", async () => {
    const ann = await join("Ann");
    await ann.settle();
    const seen = [];
    ann.onAnyChange(() => seen.push(ann.all("Hero").length));
    await ann.settle();
    assert.deepEqual(seen, [1]);

    const bob = await join("Bob");
    await until(() => seen.at(-1) === 2);
    await bob.leave();
    await until(() => seen.at(-1) === 1);
  });

  test("an entity has one id everywhere, and only its owner calls it mine", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const { net, name } = bob.get(ann.hero.net.id, "Hero");
    assert.deepEqual([name, net.owner, net.avatar, net.mine], ["Ann", ann.player, true, false]);
    assert.equal(ann.hero.net.mine, true);
    assert.equal(bob.get(net.id, "Door"), undefined);
  });

  test("kinds map to the page's objects, and one with no entry is reported once", async () => {
    const ann = await join("Ann");
    const [errors, log] = [[], []];
    ann.onError((error) => errors.push(error));
    const views = ann.bind({
      Door: null,
      Hero: ({ name }) => ({ name }),
      Kite: () => ({ update: () => log.push("update"), remove: (reason) => log.push(reason) }),
    });
    ann.send({ type: "SpawnDrones", count: 3, at: ORIGIN, velocity: ORIGIN });
    const kite = await spawnKite(ann);
    await until(() => log.includes("update"));
    ann.send({ type: "Explode", entity: kite.net.id });
    await until(() => log.at(-1) === "destroyed");
    assert.deepEqual([views.get(ann.hero), views.get(kite)], [{ name: "Ann" }, undefined]);
    assert.deepEqual(
      errors.map(({ code }) => code),
      ["unbound_kind"],
    );
    assert.match(errors[0].message, /"Drone"/);
  });

  test("a change is reported with its old and new values, and a local assignment never travels", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const changes = [];
    bob.onChange("Hero", "health", (value, old, hero) => changes.push([hero.name, old, value]));
    bob.onChange("Hero", "at", (value, old) => changes.push([old, value]));
    bob.onState("counted", (value, old) => changes.push([old, [...value]]));
    ann.hero.name = "Mallory";
    for (const order of [
      { type: "Hurt" },
      { type: "Shove", to: { x: 1, y: 2 } },
      { type: "Count", value: 5 },
    ]) {
      const before = changes.length;
      ann.send(order);
      await until(() => changes.length > before);
    }
    assert.deepEqual(changes, [
      [undefined, []],
      ["Ann", 100, 75],
      [ORIGIN, { x: 1, y: 2 }],
      [[], [5]],
    ]);
  });

  test("private fields reach only the owner and the team, and follow a change of team", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob", { team: 1 })];
    const seen = bob.get(ann.hero.net.id);
    assert.deepEqual([seen.secret, seen.plan], [undefined, undefined]);
    bob.send({ type: "JoinTeam", value: 0 });
    await until(() => seen.plan === "flank");
    assert.equal(seen.secret, undefined);
    bob.send({ type: "JoinTeam", value: 1 });
    await until(() => seen.plan === undefined);
  });

  test("every type survives a request, and the room's state", async () => {
    const ann = await join("Ann");
    assert.deepEqual(await ann.request({ type: "Echo", value: SAMPLER }), { type: "Echo", value: SAMPLER });
    const edited = {
      ...SAMPLER,
      list: [0, 1, 3, 4],
      set: new Set(["b", "c"]),
      map: new Map([[5, []]]),
      maybe: null,
    };
    for (const value of [SAMPLER, edited]) {
      ann.send({ type: "Store", value });
      await ann.settle();
      assert.deepEqual(ann.state.sampler, value);
    }
  });

  test("a value that the server would refuse throws with its field's name, and costs nothing", async () => {
    const ann = await join("Ann");
    const wrong = {
      digit: 10,
      signed: 0.5,
      float: Number.NaN,
      text: "ż".repeat(9),
      big: -1n,
      map: new Map([[1, ["Jump"]]]),
    };
    for (const [name, value] of Object.entries(wrong)) {
      const message = new RegExp(`^command\\.value\\.${name}\\b.* must be`);
      assert.throws(() => ann.send({ type: "Store", value: { [name]: value } }), {
        code: "bad_value",
        message,
      });
    }
    const huge = { set: new Set(Array.from({ length: 100 }, (_, i) => `${i}`.repeat(500))) };
    assert.throws(() => ann.send({ type: "Store", value: huge }), { code: "bad_value", message: /64 KiB/ });
    await ann.settle();
  });

  test("a request fails with the game's error, or times out", async () => {
    const ann = await join("Ann");
    await assert.rejects(ann.request({ type: "Refuse" }), { code: "refused", message: "no" });
    await assert.rejects(ann.request({ type: "Ignore" }, { timeout: 50 }), { code: "timeout" });
  });

  test("a burst of commands far beyond the window arrives whole and in order", async () => {
    const ann = await join("Ann");
    const numbers = Array.from({ length: 3000 }, (_, i) => i);
    for (const value of numbers) ann.send({ type: "Count", value });
    await ann.settle();
    assert.deepEqual(ann.state.counted, numbers);
  });

  test("an entity command needs authority, which can be moved and taken back", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const [annsKite, bobsKite] = [await spawnKite(ann), await first(bob, "Kite")];
    const owners = [];
    bob.onOwner("Kite", (kite, old) => owners.push([old, kite.net.owner]));
    assert.equal(bob.sendTo(bobsKite, { strength: 1 }), false);
    ann.send({ type: "Give", kite: annsKite.net.id, to: bob.player });
    await until(() => bobsKite.net.mine && !annsKite.net.mine);
    assert.deepEqual(
      [ann.sendTo(annsKite, { strength: 2 }), bob.sendTo(bobsKite, { strength: 3 })],
      [false, true],
    );
    bob.send({ type: "Give", kite: annsKite.net.id, to: null });
    await until(() => !bob.mine("Kite").length && ann.heard("Tugged").length);
    assert.deepEqual(ann.heard("Tugged"), [{ type: "Tugged", strength: 3, on: annsKite.net.id }]);
    assert.deepEqual(owners, [
      [ann.player, bob.player],
      [bob.player, 0],
    ]);
  });

  test("a call on an entity goes to its observers, its owner, or the others", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const counts = [];
    for (const whom of ["Observers", "Owner", "Others"]) {
      ann.send({ type: "Poke", entity: ann.hero.net.id, whom });
      await ann.settle();
      await bob.settle();
      counts.push([ann, bob].map((room) => room.heard("Poked").length));
    }
    assert.deepEqual(counts, [
      [1, 1],
      [2, 1],
      [2, 2],
    ]);
  });

  test("a call made as an entity is destroyed runs first, and still finds it", async () => {
    const ann = await join("Ann");
    const kite = await spawnKite(ann);
    const log = [];
    ann.onCall("Boom", (_, entity) => log.push(entity === kite && ann.get(kite.net.id) === kite));
    ann.onRemove("Kite", ({ net }, reason) => log.push(reason, net.alive));
    ann.send({ type: "Explode", entity: kite.net.id });
    await until(() => log.length === 3);
    assert.deepEqual(log, [true, "destroyed", false]);
  });

  test("a zone's events reach the page as calls", async () => {
    const ann = await join("Ann");
    for (const [i, x] of [25, 0].entries()) {
      ann.send({ type: "Shove", to: { x, y: 0 } });
      await until(() => ann.heard("Zone").length > i);
    }
    assert.deepEqual(
      ann.heard("Zone").map(({ inside }) => inside),
      [true, false],
    );
  });

  test("a player may have several avatars, and what it owns goes with it unless it stays", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    ann.send({ type: "SpawnHero" });
    await spawnKite(ann, true);
    assert.deepEqual(
      ann.mine("Hero").map(({ name }) => name),
      ["Ann", "twin"],
    );
    await ann.leave();
    await until(() => bob.all("Hero").length === 1);
    assert.equal(bob.all("Kite")[0].net.owner, 0);
  });

  test("an owner's transform reaches the others, and the server can correct it", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const [kite, seen] = [await spawnKite(ann), await first(bob, "Kite")];
    const rotation = { x: 0, y: 0.6, z: 0, w: 0.8 };
    assert.equal(bob.write(seen, { transform: { at: { x: 9, y: 9, z: 9 }, rotation } }), false);
    ann.write(kite, { transform: { at: { x: 1, y: 2, z: 3 }, rotation } });
    assert.deepEqual(kite.transform.at, { x: 1, y: 2, z: 3 });
    await until(() => seen.transform.at.z === 3);
    assert.ok(Math.abs(seen.transform.rotation.y - 0.6) < 1e-3);
    ann.write(kite, { transform: { at: { x: 50, y: 2, z: 3 }, rotation } });
    await until(() => kite.transform.at.x === 10 && seen.transform.at.x === 10);
    ann.write(kite, { transform: { at: { x: 4, y: 2, z: 3 }, rotation } });
    await until(() => seen.transform.at.x === 4);
    assert.throws(() => ann.write(ann.hero, { health: 1 }), {
      message: /Hero.health is not an owner_writes/,
    });
  });

  test("the server's animation reaches everyone, and a late joiner sees the pose but no old trigger", async () => {
    const ann = await join("Ann");
    let swings = 0;
    ann.onFrame(() => {});
    ann.onChange("Hero", "swing", () => swings++);
    ann.send({ type: "Hurt" });
    await until(() => ann.hero.pose.state === "Wave" && ann.animationTime(ann.hero.pose) > 0.3);
    const bob = await join("Bob");
    bob.onChange("Hero", "swing", () => swings++);
    await bob.settle();
    const { pose } = bob.get(ann.hero.net.id);
    assert.deepEqual([pose.state, bob.animationTime(pose) > 0.3, swings], ["Wave", true, 1]);
  });

  test("an owner's animation and trigger reach the others", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const [kite, seen] = [await spawnKite(ann), await first(bob, "Kite")];
    let flaps = 0;
    bob.onChange("Kite", "flap", () => flaps++);
    ann.play(kite, "flight", "Dive");
    ann.fire(kite, "flap");
    assert.equal(kite.flight.state, "Dive");
    await until(() => seen.flight.state === "Dive" && flaps === 1);
    assert.equal(seen.flight.since, kite.flight.since);
  });

  test("each client loads a scene at its own pace, and is sent none of it before it is ready", async () => {
    const loads = [];
    const loadScene = (name) => name && new Promise((finish) => loads.push({ name, finish }));
    const [ann, bob] = [await join("Ann"), await join("Bob", { loadScene })];
    const oldDoor = bob.placed("door-1");
    let completes = 0;
    bob.onComplete(() => completes++);
    ann.send({ type: "ChangeScene", name: "cave" });
    await until(() => loads.length && ann.scene === "cave" && ann.status === "playing");
    const { id } = (await spawnKite(ann)).net;
    await ann.settle();
    assert.deepEqual([loads[0].name, bob.status, bob.get(id), completes], ["cave", "loading", undefined, 0]);
    loads[0].finish();
    await until(() => completes === 1);
    assert.deepEqual(
      [bob.get(id).net.kind, bob.placed("door-1").net.id],
      ["Kite", ann.placed("door-1").net.id],
    );
    assert.deepEqual([oldDoor.net.alive, bob.avatar("Hero") === bob.hero], [false, true]);
  });

  test("a scene that fails to load gives up the seat, with the cause", async () => {
    const ann = await join("Ann");
    const loadScene = () => Promise.reject(new Error("no such file"));
    await assert.rejects(join("Bob", { loadScene }), { code: "scene_failed", message: /no such file/ });
    await until(() => ann.all("Hero").length === 1);
  });

  test("what leaves the view is removed as out of view, and comes back as new", async () => {
    const [ann, bob] = [await join("Ann"), await join("Bob")];
    const log = [];
    bob.onRemove("Hero", ({ name }, reason) => log.push([name, reason]));
    bob.send({ type: "Look", at: { x: 1000, y: 0 } });
    await until(() => log.length);
    ann.send({ type: "Hurt" });
    await ann.settle();
    bob.send({ type: "Look", at: ORIGIN });
    assert.equal((await until(() => bob.get(ann.hero.net.id))).health, 75);
    assert.deepEqual(log, [["Ann", "out_of_view"]]);
  });

  test("a hidden entity never reaches the wire", async () => {
    const ann = await join("Annabelle");
    ann.send({ type: "Hide", value: true });
    await ann.settle();
    const [bob, cat] = [await join("Bob", { team: 1 }), await join("Cat")];
    const leaked = (room) => Buffer.concat(room.network.received).includes("Annabelle");
    assert.deepEqual([leaked(bob), leaked(cat)], [false, true]);
  });

  test("a ruled entity comes and goes for each viewer, and returns with its present values", async () => {
    const ann = await join("Annabelle");
    ann.send("Sneak");
    ann.send({ type: "Shove", to: { x: 50, y: 0 }, teleport: true });
    await ann.settle();
    const [bob, cat, log] = [await join("Bob"), await join("Cat"), []];
    const { id } = ann.hero.net;
    bob.onAdd("Hero", (hero) => hero.net.id === id && log.push(`${hero.health} ${hero.secret}`));
    bob.onRemove("Hero", (hero, reason) => hero.net.id === id && log.push(reason));
    const walk = (x) => bob.send({ type: "Shove", to: { x, y: 0 }, teleport: true });

    walk(45);
    await until(() => bob.get(id));
    walk(0);
    await until(() => !bob.get(id));
    ann.send("Hurt");
    await ann.settle();
    walk(45);
    await until(() => bob.get(id));
    await cat.settle();
    assert.deepEqual(log, ["100 undefined", "out_of_view", "75 undefined"]);
    assert.equal(Buffer.concat(cat.network.received).includes("Annabelle"), false);
    assert.equal(ann.avatar("Hero"), ann.hero);
  });

  test("crossing between cells fires no callback", async () => {
    const ann = await join("Ann");
    const log = [];
    ann.onAdd("Drone", () => log.push("add"));
    ann.onRemove("Drone", () => log.push("remove"));
    ann.onFrame(() => {});
    ann.send({ type: "SpawnDrones", count: 1, at: { x: -45, y: 1 }, velocity: { x: 120, y: 0 } });
    await until(() => log.includes("remove"));
    assert.deepEqual(log, ["add", "remove"]);
  });

  test("a large first state arrives in pieces, and the join waits for all of it", async () => {
    const ann = await join("Ann");
    ann.send({ type: "SpawnDrones", count: 15_000, at: { x: 5, y: 5 }, velocity: ORIGIN });
    await ann.settle();
    assert.equal((await join("Bob")).all("Drone").length, 15_000);
  });

  test("prediction runs ahead of the server and ends where it does", async () => {
    const ann = await join("Ann");
    let direction = { x: 0.333, y: -7 };
    ann.sampleInput(() => ({ direction }));
    ann.predict("Hero", (hero, input, seconds) => {
      hero.at.x += input.direction.x * 5 * seconds;
      hero.at.y += input.direction.y * 5 * seconds;
    });
    await until(() => ann.hero.net.latest.at.y < -2);
    direction = ORIGIN;
    await until(() => Math.abs(ann.hero.at.y - ann.hero.net.latest.at.y) < 1e-5);
    assert.ok(Math.abs(ann.hero.at.x / ann.hero.at.y + 0.33) < 1e-3);
  });

  test("the server finds a target where this client drew it", async () => {
    const ann = await join("Ann");
    ann.send({ type: "SpawnDrones", count: 1, at: ORIGIN, velocity: { x: 3, y: 0 } });
    const drone = await first(ann, "Drone");
    // A machine under load may answer later than the server will rewind, so any one exact answer will do.
    let exact = false;
    ann.onFrame(() => {
      const drawn = drone.at.x;
      if (drawn < 0.5 || ann.renderTick > ann.tick) return;
      const check = ({ value }) => {
        exact ||= Math.abs(value.x - drawn) < 0.012;
      };
      ann.request({ type: "Seen", value: drone.net.id }).then(check, () => {});
    });
    await until(() => exact);
  });

  test("names that are keywords work as kinds and fields", async () => {
    const ann = await join("Ann");
    ann.send({ type: "SpawnKeywords" });
    assert.deepEqual(
      { ...(await first(ann, "class")) },
      { event: 7, default: true, in: ann.placed("door-1").net.id },
    );
  });

  test("a listener that throws is reported, and the others still run", async () => {
    const ann = await join("Ann");
    const log = [];
    ann.onError(({ message }) => log.push(message));
    ann.onAdd("Kite", () => assert.fail("oops"));
    ann.onAdd("Kite", () => log.push("added"));
    await spawnKite(ann);
    assert.deepEqual([log, ann.stats.decodeErrors], [["oops", "added"], 0]);
  });
});
