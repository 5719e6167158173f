import assert from "node:assert/strict";
import { test } from "node:test";
import { ADMIN_TOKEN, PHONE, startServer, until, useArcade } from "./harness.js";

const arcade = useArcade();
const dashboard = (place = "", device = {}) => arcade.open(`/admin#token=${ADMIN_TOKEN}${place}`, device);
const table = (page, name) => page.getByRole("table", { name });
const row = (page, name, hasText) => table(page, name).getByRole("row").filter({ hasText });

async function confirm(page, verb, reason) {
  if (reason) await page.getByLabel("Reason").fill(reason);
  await page.getByRole("dialog").getByRole("button", { name: verb }).click();
}

test("without the right token it shows nothing but a sign-in form", async () => {
  await arcade.play("balls", { name: "Ann", room: "hidden" });
  const page = await arcade.open("/admin#game=balls&room=hidden");
  await page.getByLabel("Admin token").fill("admin");
  const [answer] = await Promise.all([page.waitForResponse(/api/), page.keyboard.press("Enter")]);
  await page.getByText("That token is wrong.").waitFor();
  assert.equal(answer.status(), 401);
  assert.doesNotMatch(await page.content(), /Ann/);

  await page.getByLabel("Admin token").fill(ADMIN_TOKEN);
  await page.keyboard.press("Enter");
  await row(page, "Players", "Ann").waitFor();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.reload();
  await page.getByLabel("Admin token").waitFor();
});

test("the link's token leaves the address bar, is in no URL, and survives a reload", async () => {
  const page = await dashboard();
  await row(page, "Nodes", "serving").waitFor();
  assert.equal(page.url(), `${arcade.server.url}/admin`);
  const urls = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  assert(urls.some((url) => url.includes("/api/")) && !urls.some((url) => url.includes(ADMIN_TOKEN)));
  await page.reload();
  await row(page, "Nodes", "serving").waitFor();
});

test("the overview plots the server live, and finds and opens a room", async () => {
  const page = await dashboard();
  await arcade.play("balls", { name: "Ann", room: "needle" });
  await arcade.play("balls", { name: "Bo", room: "haystack" });
  await row(page, "Rooms", /haystack.*1 \/ 64/).waitFor();
  await page.getByLabel("Players plot").locator("strong", { hasText: /^2$/ }).waitFor();
  await page
    .getByLabel("Tick time plot")
    .locator("strong", { hasText: /[1-9].* [µm]s/ })
    .waitFor();
  await page
    .getByLabel("Bandwidth plot")
    .locator("strong", { hasText: /[1-9].*B\/s/ })
    .waitFor();
  assert.match(await page.getByLabel("Players plot").locator(".line").getAttribute("d"), /L/);

  await page.getByLabel("Find a room").fill("NEED");
  await row(page, "Rooms", "haystack").waitFor({ state: "detached" });
  await page.getByRole("link", { name: "needle" }).click();
  await row(page, "Players", /Ann.*playing/).waitFor();
});

test("a room shows its entities live, on a map, with the bytes that each field costs", async () => {
  const player = await arcade.play("balls", { name: "Ann", room: "watched" });
  const page = await dashboard("&game=balls&room=watched");
  await row(page, "Entities", /Ball.*Ann/).waitFor();
  // A lone entity is in the middle of the map.
  await page.getByRole("img", { name: "Map" }).click();
  await page.getByText("avatar of player 1").waitFor();

  const x = await until(player, () => room.all("Ball")[0]?.at.x);
  await player.keyboard.press(x < 400 ? "ArrowRight" : "ArrowLeft");
  await page
    .getByLabel("Fields")
    .getByText(`{ x: ${x < 400 ? 5 : -5}, y: 0 }`)
    .waitFor();
  await row(page, "Bytes by kind and field", "Ball.at").waitFor();
  await page.getByLabel("Kind", { exact: true }).selectOption("Chat");
  await row(page, "Entities", "Ball").waitFor({ state: "detached" });
});

test("players' text stays text, and the page fits a phone", async () => {
  const room = "<i>den</i> & #1";
  await arcade.play("balls", { name: "<b>Ann</b>", room });
  const page = await dashboard("", PHONE);
  await page.getByRole("link", { name: room }).click();
  await page.getByRole("heading", { name: room }).waitFor();
  await table(page, "Players").getByRole("button", { name: "<b>Ann</b>" }).click();
  await page.getByLabel("Fields").getByText("<b>Ann</b>").waitFor();
  assert.equal(await page.locator("b, i").count(), 0);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
});

test("kicking a player and closing a room each give the reason", async () => {
  const ann = await arcade.play("balls", { name: "Ann", room: "doomed" });
  const bo = await arcade.play("balls", { name: "Bo", room: "doomed" });
  const page = await dashboard("&game=balls&room=doomed");
  await row(page, "Players", "Ann").getByRole("button", { name: "Kick" }).click();
  await confirm(page, "Kick", "Too fast");
  await ann.getByText("Too fast").waitFor();
  await row(page, "Players", "Ann").waitFor({ state: "detached" });

  await page.getByRole("button", { name: "Close room" }).click();
  await confirm(page, "Close room", "Bedtime");
  await bo.getByText("Bedtime").waitFor();
  await row(page, "Nodes", "serving").waitFor();
  await page.goBack();
  await page.getByText("That room is not running.").waitFor();
});

test("draining stops the node, and the dashboard carries on when it is back", async (t) => {
  const server = await startServer();
  t.after(() => server.close());
  const page = await arcade.open(`${server.url}/admin#token=${ADMIN_TOKEN}`);
  await page.getByRole("button", { name: "Drain" }).click();
  await confirm(page, "Drain");
  await page.getByText("Offline").waitFor();
  await server.stop();
  await server.start();
  await page.getByRole("status").getByText("Live").waitFor();
});
