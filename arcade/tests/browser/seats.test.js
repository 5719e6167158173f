// Coming and going: nobody is stuck in a tab, or misled by a player who is not there.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ADMIN_TOKEN, hears, say, until, useArcade } from "./harness.js";

const arcade = useArcade();

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const ownCell = (page, name) => until(page, (name) => room.mine("Cell")[0]?.name === name, name);

test("a spectator who comes back to the game can play, and a player can leave to change name and mode", async () => {
  const page = await arcade.enter(await arcade.open("/cells/"), "Anm", "Spectate");
  const watched = await until(page, () => room.id);
  await page.goto(arcade.server.url);
  await page.getByRole("link", { name: "Cells" }).click();
  await press(page, "Play");
  await ownCell(page, "Anm");
  assert.equal(await until(page, () => room.id), watched);

  await press(page, "Leave");
  await page.getByRole("link", { name: "Play in another room or mode" }).click();
  await page.getByLabel("Three teams").check();
  await arcade.enter(page, "Ann");
  await ownCell(page, "Ann");
  assert.equal(await until(page, () => room.state.teams.length), 3);
  assert.equal(await page.getByText("started afresh").count(), 0);
});

test("the link home gives the seat up at once, and Back leads to the prompt", async () => {
  const [ann, bob] = [
    await arcade.play("balls", { name: "Ann" }),
    await arcade.play("balls", { name: "Bob" }),
  ];
  await bob.evaluate(() => room.onChange("Chat", "away", () => Object.assign(globalThis, { marked: true })));
  await ann.getByRole("link", { name: "‹ Balls" }).click();
  await hears(bob, "Ann left");
  assert.equal(await bob.evaluate(() => globalThis.marked), undefined);
  await ann.getByText("Pick a game").waitFor();
  await ann.goBack();
  await ann.getByLabel("Name").waitFor();
});

test("a player who closes their tab is marked away, and has their name back in a new one", async () => {
  const [ann, bob] = [
    await arcade.play("balls", { name: "Ann" }),
    await arcade.play("balls", { name: "Bob" }),
  ];
  await bob.evaluate(() => {
    document.querySelector("canvas").getContext("2d").fillText = (text) => {
      globalThis.marked ||= text === "(away) Ann";
    };
  });
  const [link, again] = [ann.url(), await ann.context().newPage()];
  await ann.close();
  await until(bob, () => globalThis.marked);

  await again.goto(link);
  await arcade.enter(again, "Ann");
  assert.deepEqual(
    await until(again, () =>
      room
        .all("Ball")
        .map(({ name }) => name)
        .sort(),
    ),
    ["Ann", "Bob"],
  );
});

test("an invitation to a room of teams makes one, even when that room has ended", async () => {
  const ann = await arcade.open("/cells/");
  await ann.getByLabel("Three teams").check();
  await arcade.enter(ann, "Ann");
  const link = await ann.getByRole("link", { name: "Invite" }).getAttribute("href");
  await ann.close();
  await arcade.server.startAfresh();
  const bob = await arcade.enter(await arcade.open(link), "Bob");
  assert.equal(await bob.evaluate(() => room.state.teams.length), 3);
});

test("a line said in a long outage waits, and is delivered once", async () => {
  const ann = await arcade.open("/balls/?room=outage");
  await ann.clock.install();
  await arcade.enter(ann, "Ann");
  await arcade.server.stop();
  await say(ann, "anyone?");
  await ann.clock.fastForward(60_000);
  await hears(ann, "Waiting to send: anyone?");
  await arcade.server.start();
  await ann.getByText("Waiting to send").waitFor({ state: "detached" });
  await hears(ann, "Ann: anyone?");
  assert.deepEqual(await ann.locator(".log p").allTextContents(), ["Ann joined", "Ann: anyone?"]);
  assert.equal(await ann.getByLabel("Chat").inputValue(), "");
});

test("a page whose room was made anew says so, and shows every line of the new room", async () => {
  const ann = await arcade.play("balls", { name: "Ann" });
  for (const line of ["one", "two", "three"]) await say(ann, line);
  await hears(ann, "three");
  await ann.goto(arcade.server.url);
  await ann.goBack();
  await hears(ann, "three");
  assert.equal(await ann.getByText("started afresh").count(), 0);

  await arcade.server.startAfresh();
  await say(await arcade.play("balls", { name: "Bob" }), "hello again");
  for (const line of ["started afresh", "Bob joined", "Bob: hello again"]) await hears(ann, line);
});

test("the admin's link gives its rights in a tab that has a seat, and a wrong token gives a reason", async () => {
  const [ann, bob] = [
    await arcade.play("balls", { name: "Ann" }),
    await arcade.play("balls", { name: "Bob" }),
  ];
  const link = ann.url();
  await ann.goto(`${link}#token=not-the-token`);
  await hears(ann, "does not know this link's token");
  await ann.goto(`${link}#token=${ADMIN_TOKEN}`);
  await hears(ann, "You are signed in");
  await say(ann, "-Kick bob");
  await bob.getByRole("dialog").getByText("An admin removed you").waitFor();
  await until(ann, () => `${room.all("Ball").map(({ name }) => name)}` === "Ann");
});

test("a full room and a broken link say so in plain words, and lead to another room", async () => {
  const seats = await arcade.open("/balls/?room=lobby");
  await seats.evaluate(async () => {
    const hello = JSON.stringify({ protocol: 2, game: "balls", room: "full", options: { name: "" } });
    for (let seat = 0; seat < 64; seat++) {
      const socket = new WebSocket(`ws://${location.host}/ws`);
      socket.onopen = () => socket.send(new TextEncoder().encode(hello));
      await new Promise((answered) => socket.addEventListener("message", answered));
    }
  });
  for (const [id, reason] of [
    ["full", "This room is full."],
    ["x".repeat(100), "This link does not lead to a room."],
  ]) {
    const page = await arcade.open(`/balls/?room=${id}`);
    await press(page, "Play");
    await page.getByRole("alert").getByText(reason).waitFor();
    await page.getByRole("link", { name: "Play in another room" }).click();
    await page.waitForURL((url) => !url.search);
    await arcade.enter(page, "Ann");
  }
});

test("an unknown address leads to the games", async () => {
  const page = await arcade.open("/no/such/game");
  await page.getByRole("link", { name: "See all the games" }).click();
  await page.getByText("Pick a game").waitFor();
});

test("a spectator is not counted as playing", async () => {
  await arcade.server.startAfresh();
  await arcade.play("cells", { name: "Ann", button: "Spectate" });
  await arcade.play("cells", { name: "Bob" });
  await (await arcade.open("/")).getByRole("link", { name: "Cells" }).getByText("1 playing").waitFor();
});

test("each window of a browser is a guest of its own, even a duplicated one, and stays that guest when it comes back", async () => {
  const ann = await arcade.play("balls", { name: "Ann" });
  const second = await ann.context().newPage();
  await second.goto(ann.url());
  // Like a duplicated tab, a window that a page opens starts with a copy of its sessionStorage.
  const [copy] = await Promise.all([ann.waitForEvent("popup"), ann.evaluate(() => void open(location.href))]);
  const pages = [ann, await arcade.enter(second, "Bob"), await arcade.enter(copy, "Cy")];
  const users = await Promise.all(
    pages.map((page) => until(page, () => room.all("Ball").length === 3 && room.user)),
  );
  assert.equal(new Set(users).size, 3);

  await ann.reload();
  await press(ann, "Leave");
  await ann.getByRole("link", { name: "Play in another room" }).click();
  await arcade.enter(ann, "Ann");
  assert.equal(await until(ann, () => room.user), users[0]);
});
