import assert from "node:assert/strict";
import { test } from "node:test";
import { useArcade } from "../../arcade/tests/browser/harness.js";

const site = useArcade([], "cards");
const button = (page, name) => page.getByRole("button", { name });
const hand = (page) => page.getByLabel("Your hand").getByRole("button");

/** Opens a new browser, or a tab beside another page. */
async function visit(name, choice, beside) {
  const page = await (beside?.context().newPage() ?? site.open("/"));
  if (beside) await page.goto(site.server.url);
  await page.getByLabel("Your name").fill(name);
  await button(page, choice).click();
  await button(page, "Leave").waitFor();
  return page;
}

/** Clicks the first card that can be played, a suit for an eight, or else the stock. */
function playByItself() {
  setInterval(() => {
    const choices = ["#middle .Hearts:enabled", "#hand :enabled", ".back:enabled"];
    choices
      .map((choice) => document.querySelector(choice))
      .find(Boolean)
      ?.click();
  }, 150);
}

test("two players meet in the lobby and play a card, while a spectator sees no hand", async () => {
  const ann = await visit("<i>Ann</i>", "New table");
  // Two tabs are one guest, and in a game with no profile they are still two players.
  const players = [ann, await visit("Bob", "Sit", ann)];
  for (const page of players) await button(page, "ready").click();
  const spectator = await visit("Sam", "Watch");

  await Promise.all([players[0].reload(), spectator.reload()]);
  await hand(players[0]).nth(4).waitFor();
  await spectator.getByText("<i>Ann</i>").waitFor();
  await spectator.getByText("1 watching").waitFor();
  await spectator
    .getByLabel(/\d cards/)
    .nth(1)
    .waitFor();
  assert.equal(await hand(spectator).count(), 0);

  const top = spectator.locator("#middle [aria-label]");
  const first = await top.getAttribute("aria-label");
  for (const page of players) await page.evaluate(playByItself);
  await spectator.getByLabel(first, { exact: true }).waitFor({ state: "detached" });

  await button(players[1], "Leave").click();
  await spectator.getByText("wins the round").waitFor();
  await button(spectator, "Leave").click();
  await spectator.getByText("1 of 4").waitFor();
});
