import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ADMIN_TOKEN, say, until, useArcade } from "./harness.js";

const arcade = useArcade();
// Small, because without a GPU every pixel is drawn on the processor.
const device = { viewport: { width: 600, height: 400 }, deviceScaleFactor: 0.5 };

const bar = (page) => page.getByRole("group", { name: "Replay" });

/** Walks a page's fighter to a spot, and gives the tick by which it was there. */
async function march(page, goal) {
  await page.evaluate((goal) => room.sampleInput(() => ({ goal, look: null })), goal);
  await standsAt(page, goal);
  await sleep(1000);
  return page.evaluate(() => Math.floor(room.renderTick));
}

function standsAt(page, spot) {
  return until(
    page,
    ({ x, y }) => {
      const at = room.avatar("Fighter")?.net.latest.at;
      return at && Math.hypot(at.x - x, at.y - y) < 0.05;
    },
    spot,
  );
}

test("a round of Brawl is watched again, paused, sought through and seen through another's eyes", async () => {
  // The round starts before Ann comes, so her link leads first to Bob's eyes.
  const bob = await arcade.play("brawl", { name: "Bob", device });
  const ann = await arcade.play("brawl", { name: "Ann", device });
  const [first, second] = [
    { x: -2, y: 1 },
    { x: 2, y: -1 },
  ];
  await until(ann, () => room.state.scores.size === 2);
  await ann.evaluate(() => room.send({ type: "Respawn" }));
  await until(ann, () => room.avatar("Fighter").health === 100);
  const ticks = [await march(ann, first), await march(ann, second)];
  assert.equal(await ann.getByRole("link", { name: "Watch again" }).count(), 0);
  for (const page of [ann, bob]) await page.getByRole("button", { name: "Vote for next map" }).click();
  const link = await ann.getByRole("link", { name: "Watch again" }).evaluate((link) => link.href);
  const [annsSeat, bobsSeat] = await Promise.all([ann, bob].map((page) => page.evaluate(() => room.player)));
  await until(ann, () => room.state.round === 2);
  await Promise.all([ann, bob].map((page) => page.close()));

  const viewer = await arcade.open(link, device);
  await bar(viewer).getByRole("button", { name: "Pause" }).click();
  await bar(viewer).getByRole("button", { name: "Play" }).waitFor();
  const position = bar(viewer).getByLabel("Position");
  for (const [tick, spot] of [
    [ticks[1], second],
    [ticks[0], first],
  ]) {
    await position.fill(`${tick}`);
    await viewer.locator(`[title="Tick ${tick}"]`).waitFor();
    await until(viewer, (seat) => room.player === seat, annsSeat);
    await standsAt(viewer, spot);
  }
  await sleep(500);
  assert.equal(await position.inputValue(), `${ticks[0]}`);

  await bar(viewer).getByLabel("Player").selectOption({ label: "Bob" });
  await until(viewer, (seat) => room.player === seat && room.avatar("Fighter"), bobsSeat);
  await bar(viewer).getByLabel("Speed").selectOption("8");
  await bar(viewer).getByRole("button", { name: "Again" }).waitFor();
  // What followed the round has not been shared.
  await until(viewer, () => room.state.intermission && room.state.round === 1);
});

test("the dashboard links to a recording that is not shared, which opens only with that link's pass", async () => {
  const ann = await arcade.play("brawl", { name: "Ann", room: "unshared", device });
  await say(ann, "for the record");
  await ann.getByRole("log").getByText("for the record").waitFor({ state: "attached" });
  await arcade.server.stop();
  await ann.close();
  await arcade.server.start();

  const dashboard = await arcade.open(`/admin#token=${ADMIN_TOKEN}`);
  const row = dashboard.getByRole("table", { name: "Recordings" }).getByRole("row", { name: "unshared" });
  const link = await row.getByRole("link", { name: "Watch" }).evaluate((link) => link.href);
  assert(!link.includes(ADMIN_TOKEN));
  const stranger = await arcade.open(link.replace(/&pass=\w+/, ""), device);
  await stranger.getByText("no such recording").waitFor();
  const viewer = await arcade.open(link, device);
  await viewer.getByRole("log").getByText("for the record").waitFor({ state: "attached" });
});
