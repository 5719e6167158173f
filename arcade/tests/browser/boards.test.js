import assert from "node:assert/strict";
import { test } from "node:test";
import { PATIENCE, PHONE, useArcade } from "./harness.js";

const arcade = useArcade();

test("the front page shows this week's best, with names as text, and says where nobody has scored", async () => {
  const name = "<b>WWWWWWWWW</b>";
  const player = await arcade.play("cells", { name });

  const front = await arcade.open("/", PHONE);
  const rows = (game) => front.getByRole("table", { name: game }).getByRole("row");
  // It steers in ever new directions, until it has eaten a pellet and the board has heard.
  const entry = rows("Cells").getByRole("rowheader", { name });
  for (let turn = 0; (await entry.count()) === 0; turn++) {
    assert(turn * 1000 < PATIENCE, "The player never came onto the board.");
    await player.mouse.move(400 + 200 * Math.cos(turn), 300 + 200 * Math.sin(turn));
    await player.waitForTimeout(1000);
    await front.reload();
    await rows("Cells").first().waitFor();
  }
  assert.match((await rows("Cells").allInnerTexts()).join(), /^1\s+<b>W+<\/b>\s+\d+$/);
  for (const game of ["Brawl", "Patrol"]) await rows(game).getByText("Nobody yet").waitFor();
  assert.equal(await front.locator("b").count(), 0);
  assert.equal(await front.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
});
