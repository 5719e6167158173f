// With SCREENSHOTS=FOLDER, these tests also keep a picture of each screen.

import assert from "node:assert/strict";
import { createHmac, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { transformSync } from "esbuild";
import { PHONE, startServer, until, useArcade } from "../../arcade/tests/browser/harness.js";

const DESKTOP = { viewport: { width: 900, height: 620 } };
const SECRET = randomBytes(32).toString("hex");
process.env.RAID_WEBHOOK_SECRET = SECRET;
const site = useArcade([], "raid");

const button = (page, name) => page.getByRole("button", { name });
const press = (page, name) => button(page, name).first().click();
const stash = (page) => until(page, () => room.profile?.stash?.map((item) => item.id));

async function photograph(name, ...pages) {
  for (const page of process.env.SCREENSHOTS ? pages : []) {
    await page.screenshot({
      path: join(process.env.SCREENSHOTS, `${name}-${page.viewportSize().width}.png`),
    });
  }
}

/** WebGL with no graphics card is slow, so unless `webGl` is set the page is left to draw on a 2D canvas. */
async function visit(name, { webGl, ...device } = {}) {
  const page = await site.open("/icon.svg", device);
  if (!webGl) await page.context().addInitScript(() => delete globalThis.WebGLRenderingContext);
  await page.goto(site.server.url);
  await page.getByLabel("Your name").fill(name);
  await photograph("title", page);
  await press(page, "Enter the town");
  await button(page, "Shop").waitFor();
  return page;
}

/** Walks up or down until `condition` holds: by a key, or on a phone by the stick. */
async function walk(page, way, condition) {
  if (page.viewportSize().width !== PHONE.viewport.width) {
    await page.keyboard.down(`Arrow${way}`);
    await until(page, condition);
    return page.keyboard.up(`Arrow${way}`);
  }
  const session = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) => session.send("Input.dispatchTouchEvent", { type, touchPoints });
  await touch("touchStart", { x: 100, y: 500 });
  await touch("touchMove", { x: 100, y: way === "Up" ? 420 : 580 });
  await until(page, condition);
  await touch("touchEnd");
}

const sign = (body, secret = SECRET) => createHmac("sha256", secret).update(body).digest("hex");

function post(body, signature = sign(body), server = site.server) {
  const headers = signature ? { "x-signature": signature } : {};
  return fetch(`${server.url}/webhooks/gift`, { method: "POST", body, headers });
}

test("two players form a party, raid and extract, and have their loot in town after a kill -9", async () => {
  const both = [await visit("Ann", DESKTOP), await visit("<i>Bob</i>", PHONE)];
  const [ann, bob] = both;
  const each = (act) => Promise.all(both.map(act));
  await photograph("town", ...both);

  await each((page) => press(page, "Shop"));
  await press(ann, "Buy Bow");
  await until(ann, () => room.profile.gold === 40);
  await photograph("shop", ...both);
  await each((page) => press(page, "Party"));
  await press(ann, "Invite <i>Bob</i>");
  await bob.getByText("Ann invites you").waitFor();
  await photograph("invitation", bob);
  await press(bob, "Join");
  await ann.getByLabel("Members").getByText("<i>Bob</i>").waitFor();
  await photograph("party", ...both);
  await press(ann, "The Crypt");

  const raidOf = (page) => until(page, () => room.state.dungeon === "Crypt" && room.id);
  const [raid, bobsRaid] = await each(raidOf);
  assert.equal(bobsRaid, raid);
  await bob.reload();
  assert.equal(await raidOf(bob), raid);
  assert.equal(await until(ann, () => room.avatar("Raider")?.wields), "Bow");

  // Both start a short walk below a chest, and above a waystone.
  await each((page) => walk(page, "Up", () => room.avatar("Raider").bag.length === 2));
  await photograph("raid", ...both);
  const bags = await each((page) => until(page, () => room.avatar("Raider").bag.map((item) => item.id)));
  await each((page) => walk(page, "Down", () => !room.state.dungeon || room.avatar("Raider")?.escape > 0));
  await each((page) => page.getByText("You escaped!").waitFor());
  await photograph("report", ...both);

  await site.server.stop("SIGKILL");
  await ann.locator(".reconnecting").waitFor();
  await site.server.start();
  // Ann's page finds the server again by itself. Bob comes back in a new tab, with only what his browser keeps.
  await until(ann, () => room.status === "playing");
  both[1] = await bob.context().newPage();
  await bob.close();
  await both[1].goto(site.server.url);
  await each((page) => press(page, "Back to town"));
  await each((page) => press(page, "Stash"));
  for (const [index, page] of both.entries()) {
    await page.getByRole("dialog", { name: "Stash" }).waitFor();
    const shown = page.getByRole("group", { name: "Stash" }).getByRole("button");
    assert.deepEqual(await shown.evaluateAll((slots) => slots.map((slot) => slot.dataset.item)), bags[index]);
  }
  await button(ann, "Unpack Bow").waitFor();
  await photograph("stash", ...both);

  const [giver, taker] = both;
  const [gift] = await stash(giver);
  await press(giver, "Party");
  await press(giver, "Trade with");
  await press(taker, "Accept");
  await press(giver, /^Offer/);
  await press(taker, "More gold");
  await each((page) => until(page, () => room.all("Trade")[0].revision === 2));
  await press(giver, "Agree");
  await taker.getByText("Agreed").waitFor();
  await photograph("trade", ...both);
  await press(taker, "Agree");
  await until(taker, (id) => room.profile.stash.some((item) => item.id === id), gift);
  await until(giver, (id) => room.profile.stash.every((item) => item.id !== id), gift);

  await press(giver, "Ranks");
  await giver.locator("li[aria-current]").waitFor();
  await taker.goto(`${site.server.url}/ranks`);
  await taker.getByRole("listitem").first().waitFor();
  assert.equal(await taker.getByRole("listitem").count(), 2);
  await photograph("ranks", ...both);
});

test("a signed gift arrives once however often it is sent, and no other arrives at all", async () => {
  const page = await visit("Cy", { webGl: true, viewport: { width: 400, height: 400 } });
  const user = await until(page, () => room.user);
  const order = (order, more) => JSON.stringify({ order, user, item: "Crown", ...more });

  const refusals = [
    post(order("unsigned"), ""),
    post(order("another secret"), sign(order("another secret"), "x".repeat(32))),
    post(order("altered"), sign(order("altered", { item: "Potion" }))),
    post(order("garbled"), "not hexadecimal"),
    post(order("no such item", { item: "Dragon" })),
    post(order("no such user", { user: "nobody" })),
  ];
  const statuses = (await Promise.all(refusals)).map(({ status }) => status);
  assert.deepEqual(statuses, [401, 401, 401, 401, 400, 404]);

  const granted = async (name) => {
    const answer = await post(order(name));
    assert.equal(answer.status, 200);
    return answer.text();
  };
  const [first, ...repeats] = await Promise.all(["one", "one", "one"].map(granted));
  assert.deepEqual(repeats, [first, first]);
  await until(page, () => room.profile.stash.length > 0);

  await page.evaluate(() => room.leave());
  await site.server.stop("SIGKILL");
  await site.server.start();
  await granted("one");
  const second = await granted("two");
  await press(page, "Back to town");
  await until(page, () => room.status === "playing");
  assert.deepEqual(await stash(page), [first, second]);
});

test("a server has no webhook until it is given a secret, and will not start with a short one", async (t) => {
  t.after(() => Object.assign(process.env, { RAID_WEBHOOK_SECRET: SECRET }));
  process.env.RAID_WEBHOOK_SECRET = "secret";
  await assert.rejects(startServer([], "raid"), /RAID_WEBHOOK_SECRET needs 32 characters/);
  delete process.env.RAID_WEBHOOK_SECRET;
  const server = await startServer([], "raid");
  t.after(() => server.close());
  assert([404, 405].includes((await post("{}", sign("{}", ""), server)).status));
});

test("the page walks exactly as the server does", async () => {
  const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
  const { code } = transformSync(read("web/src/tile-map.ts"), { loader: "ts" });
  const { TileMap } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
  const map = new TileMap(read("web/maps/town.txt"));
  const vectors = JSON.parse(read("tests/steps/walk.json"));
  assert(vectors.length > 0);
  for (const { before, input, after } of vectors) {
    map.walk(before.at, input.heading, 1 / 30);
    assert(Math.hypot(before.at.x - after.at.x, before.at.y - after.at.y) < 1e-3, JSON.stringify(after));
  }
});
