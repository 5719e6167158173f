import assert from "node:assert/strict";
import { test } from "node:test";
import { ADMIN_TOKEN, hears, PHONE, say, until, useArcade } from "./harness.js";

// In a small world, players meet at once and no bot interferes.
const arcade = useArcade([], "examples/pocket_cells");

/** Keeps a page steering for the nearest pellet, or for `prey` once it is heavy enough, until `done`. */
async function forage(page, done, prey) {
  const steering = await page.evaluate((prey) => {
    return setInterval(() => {
      const [me] = room.mine("Cell");
      if (!me) return room.send({ type: "Respawn" });
      const way = ({ at }) => ({ x: at.x - me.at.x, y: at.y - me.at.y });
      const length = ({ x, y }) => Math.hypot(x, y);
      const victim = room.all("Cell").find((cell) => cell.name === prey && cell.radius * 1.25 < me.radius);
      const [offset] = (victim ? [victim] : room.all("Pellet"))
        .map(way)
        .sort((a, b) => length(a) - length(b));
      if (offset) room.send({ type: "Aim", offset });
    }, 50);
  }, prey);
  await done();
  await page.evaluate((steering) => {
    clearInterval(steering);
    room.send({ type: "Aim", offset: { x: 0, y: 0 } });
  }, steering);
}

test("two players see each other follow the pointer", async () => {
  const ann = await arcade.play("cells", { name: "Ann" });
  const bob = await arcade.play("cells", { name: "Bob" });
  for (const [mover, watcher, name] of [
    [ann, bob, "Ann"],
    [bob, ann, "Bob"],
  ]) {
    await mover.evaluate(() => room.send({ type: "Respawn" }));
    const start = await until(mover, () => room.mine("Cell")[0]?.at.x);
    const way = start < 500 ? 1 : -1;
    await mover.mouse.move(400 + way * 300, 300);
    const moved = ([name, start, way]) =>
      room.all("Cell").some((cell) => cell.name === name && (cell.at.x - start) * way > 100);
    await until(watcher, moved, [name, start, way]);
    await mover.mouse.move(400, 300);
  }
});

test("an eaten player is told by whom, also after a reload, and one key respawns", async () => {
  const ann = await arcade.play("cells", { name: "<b>Ann</b>" });
  const bob = await arcade.play("cells", { name: "Bob" });
  await forage(bob, () => until(bob, () => !room.mine("Cell")[0]?.protected));
  const obituary = bob.getByRole("dialog").getByText(/<b>Ann<\/b>. ate you/);
  await forage(ann, () => obituary.waitFor(), "Bob");

  await bob.reload();
  await obituary.waitFor();
  await bob.keyboard.press("r");
  await until(bob, () => room.mine("Cell").length === 1);
  assert.equal(await bob.getByRole("dialog").count(), 0);
});

test("on a phone the view stands upright, a drag steers, and the buttons split and eject", async () => {
  const ann = await arcade.play("cells", { name: "Ann", device: PHONE });
  await until(ann, () => room.avatar("Viewer").height > room.avatar("Viewer").width);
  const screen = await ann.context().newCDPSession(ann);
  for (const [type, x] of [
    ["touchStart", 300],
    ["touchMove", 200],
    ["touchMove", 100],
  ]) {
    await screen.send("Input.dispatchTouchEvent", { type, touchPoints: [{ x, y: 500 }] });
  }
  await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await until(ann, () => room.mine("Cell")[0].at.x < 80);
  await forage(ann, () => until(ann, () => room.mine("Cell")[0].radius > 62));

  await ann.getByRole("button", { name: "Split" }).tap();
  await until(ann, () => room.mine("Cell").length === 2);
  // A blob can be eaten again in the tick that it is thrown, so it is the command that is looked for.
  await ann.evaluate(() => {
    room.send = (action) =>
      Object.assign(globalThis, { ejected: globalThis.ejected || action.type === "Eject" });
  });
  await ann.getByRole("button", { name: "Eject" }).tap();
  await until(ann, () => globalThis.ejected);
});

test("chat commands answer, and their settings are remembered", async () => {
  const ann = await arcade.play("cells", { name: "Ann" });
  await say(ann, "-ping");
  await hears(ann, /Ping: \d+ ms/);
  await say(ann, "-help");
  await hears(ann, "-kick");
  await say(ann, "-dark");
  await say(ann, "-mass");

  await ann.reload();
  await ann.getByRole("button", { name: "Help" }).click();
  for (const setting of ["Dark mode", "Mass labels"])
    assert.equal(await ann.getByLabel(setting).isChecked(), false);
  await until(ann, () => {
    const { data } = document.querySelector("canvas").getContext("2d").getImageData(0, 0, 800, 600);
    return data.filter((channel) => channel > 200).length > data.length * 0.8;
  });
});

test("only an admin can kick, and the kicked player is told why", async () => {
  const ann = await arcade.play("cells", { name: "Ann", more: `#token=${ADMIN_TOKEN}` });
  const bob = await arcade.play("cells", { name: "Bob" });
  assert(!ann.url().includes(ADMIN_TOKEN));
  await say(bob, "-kick Ann");
  await hears(bob, "Only an admin");
  await say(ann, "-kick Bob");
  await bob.getByRole("dialog").getByText("An admin removed you").waitFor();
});

test("-all reaches the other rooms", async () => {
  const ann = await arcade.play("cells", { name: "Ann", room: "here" });
  const bob = await arcade.play("cells", { name: "Bob", room: "there" });
  await say(ann, "-all anyone there?");
  for (const page of [ann, bob]) await hears(page, "[all rooms] Ann: anyone there?");
});

test("the prompt picks a room of teams, and a spectator follows its leader, also after a reload", async () => {
  const ann = await arcade.open("/cells");
  await ann.getByLabel("Three teams").check();
  await arcade.enter(ann, "Ann");
  const id = await until(ann, () => room.state.teams.length === 3 && room.id);

  const bob = await arcade.play("cells", { name: "Bob", room: id, button: "Spectate" });
  await bob.reload();
  await bob.getByText(/Watching .Ann/).waitFor();
  await bob.getByLabel("Leaderboard").getByText("Ann").waitFor();
  assert.equal(await bob.evaluate(() => room.mine("Cell").length), 0);
});
