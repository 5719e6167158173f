// The dashboard's pages for users and effects, on a game that has profiles.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { takeSeats } from "./crowd.js";
import { ADMIN_TOKEN, PHONE, useArcade } from "./harness.js";

const shop = useArcade([], "examples/shop");
const dashboard = (device = {}) => shop.open(`/admin#token=${ADMIN_TOKEN}`, device);
const row = (page, name, hasText) => page.getByRole("table", { name }).getByRole("row").filter({ hasText });
const fits = (page) => page.evaluate(() => document.documentElement.scrollWidth <= 390);

async function act(page, button, verb = button) {
  await page.getByRole("button", { name: button, exact: true }).click();
  await page.getByRole("dialog").getByRole("button", { name: verb }).click();
}

test("a user is found, exported, banned, found again when offline, unbanned and deleted, on a phone", async (context) => {
  await takeSeats(context, shop.server, "shop", "floor", ["<b>Ann</b>"]);
  const page = await dashboard(PHONE);
  await page.getByLabel("Find a player").fill("ann");
  await row(page, "Players found", "Ann").getByRole("link", { name: "guest" }).click();
  await page.getByLabel("Customer").getByText("18446744073709551615").waitFor();
  await row(page, "Scores", /spent.*<b>Ann<\/b>.*1,200/).waitFor();
  await row(page, "Seats", /floor.*shop/).waitFor();
  const user = await page.getByRole("heading", { level: 1 }).textContent();
  assert((await fits(page)) && (await page.locator("b").count()) === 0);

  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export").click()]);
  const exported = readFileSync(await download.path(), "utf8");
  assert.equal(JSON.parse(exported).profiles.Customer.items[0].name, "sword");
  assert.match(exported, /18446744073709551615/);

  await page.getByRole("button", { name: "Ban" }).click();
  await page.getByLabel("Length").selectOption("For good");
  await page.getByLabel("Reason").fill("theft");
  await page.keyboard.press("Enter");
  await page.getByText("Banned for good. theft").waitFor();
  await page.getByText("They are in no running room.").waitFor();

  await page.getByRole("link", { name: "Overview" }).click();
  await row(page, "Bans", user).waitFor();
  await page.getByLabel("Find a player").fill(user.slice(0, 12));
  await page.getByLabel("Users found").getByRole("link", { name: user }).waitFor();
  assert(await fits(page));
  await page.getByLabel("Users found").getByRole("link", { name: user }).click();
  await page.getByText("Banned for good. theft").waitFor();
  await act(page, "Unban");
  await page.getByRole("button", { name: "Ban", exact: true }).waitFor();
  await act(page, "Delete data", "Delete");
  await page.getByText("No profile is stored for this user.").waitFor();
  await page.getByText("No scores.").waitFor();
});

test("a failing effect shows its error and its attempts, can be retried, and goes once it succeeds", async (context) => {
  await takeSeats(context, shop.server, "shop", "floor", ["<i>Bo</i>"]);
  const page = await dashboard();
  const failure = page
    .getByLabel("Failing effects")
    .getByRole("listitem")
    .filter({ hasText: "refused <i>Bo</i>" });
  await failure.getByText(/\d attempts? since/).waitFor();
  await row(page, "Effects", /Receipt.*failing/).waitFor();
  const retry = failure.getByRole("button", { name: "Retry now" });
  const [answer] = await Promise.all([page.waitForResponse(/api\/retry/), retry.click()]);
  // It is 409 if its own turn has just come.
  assert([200, 409].includes(answer.status()));
  await fetch(`${shop.server.url}/mend`, { method: "POST" });
  await failure.waitFor({ state: "detached" });
});
