// Guests, transfers and reservations when things go wrong, on a virtual clock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { watchRooms } from "../dist/index.js";
import { Stage } from "./stage.js";
import { openTab } from "./tab.js";
import { close, guest, Page, rooms, schema, welcome } from "./wire.js";

const [town, raid] = [{ name: "town" }, { name: "raid" }];
const ENTRY = [welcome(schema({})), new Page([]).first()];
const RESERVED = { game: "raid", room: "r", reservation: "kept" };
const SEND_ON = close(4016, JSON.stringify(RESERVED));
const [SEAT_GONE, BAD_RESERVATION] = [close(4011), close(4017, "no seat is kept")];

/** A page that starts in town. `heard` lists the games of the rooms that it gets, and its errors. */
async function openPage(settings) {
  const stage = Object.assign(new Stage(undefined, settings), { heard: [] });
  for (const game of [town, raid]) stage.client.onRoom(game, () => stage.heard.push(game.name));
  stage.client.onTransferError(({ code }) => stage.heard.push(code));
  stage.entered = stage.client.enter(town, { name: "Ann" });
  await stage.run(0);
  return stage;
}

/** What the last hello asked for. */
function asked({ link: { hello } }) {
  return [hello.game, hello.room, hello.resume ? "resume" : hello.reservation, hello.guest];
}

test("a transfer is followed as the same guest, whatever has been stored since, and the way back has the old options", async () => {
  const stage = await openPage();
  await stage.deliver(guest("ann"), ...ENTRY);
  const closed = new Promise((resolve) => stage.client.room.onClose(resolve));
  stage.client.guest = "another";
  await stage.deliver(SEND_ON);
  assert.deepEqual((await closed).transfer, RESERVED);
  assert.deepEqual([...asked(stage), stage.link.hello.options], ["raid", "r", "kept", "ann", undefined]);
  await stage.deliver(...ENTRY, close(4016, JSON.stringify({ ...RESERVED, game: "town" })));
  assert.deepEqual(stage.link.hello.options, { name: "Ann" });
  assert.deepEqual(stage.heard, ["town", "raid"]);
});

test("a player on the way waits out a long outage, and hears if the room then refuses them", async () => {
  const stage = await openPage();
  await stage.deliver(...ENTRY, SEND_ON);
  while (stage.time < 60_000) {
    stage.link.events.close();
    await stage.redial();
  }
  await stage.deliver(BAD_RESERVATION);
  assert.deepEqual(stage.heard, ["town", "bad_reservation"]);
});

test("a seat that is gone is asked for by its reservation, and then as anybody would", async () => {
  const stage = await openPage();
  await stage.deliver(...ENTRY, SEND_ON, ...ENTRY, close(4100));
  assert.deepEqual([asked(stage)[2], stage.link.hello.reservation], ["resume", undefined]);
  await stage.deliver(SEAT_GONE);
  assert.deepEqual(asked(stage), ["raid", "r", "kept", undefined]);
  await stage.deliver(BAD_RESERVATION);
  assert.deepEqual(asked(stage), ["raid", "r", undefined, undefined]);
  await stage.deliver(...ENTRY);
  assert.equal(stage.client.room.status, "playing");
});

for (const [when, before, first, missed] of [
  ["before the transfer was heard", [], ["town", "r", "resume", "ann"], [SEND_ON]],
  ["on the way", [SEND_ON], ["raid", "r", "kept", "ann"], []],
  ["in the other game", [SEND_ON, ...ENTRY], ["raid", "r", "resume", "ann"], []],
]) {
  test(`a reload ${when} lands in the room that the player was sent to`, async (t) => {
    const { page, stored } = openTab(t);
    await (await openPage()).deliver(guest("ann"), ...ENTRY, ...before);
    page.dispatchEvent(new Event("pagehide"));
    const stage = await openPage();
    assert.deepEqual(asked(stage), first);
    await stage.deliver(...missed, ...ENTRY);
    await stage.entered;
    assert.deepEqual([stage.heard, stored.size], [["raid"], 0]);
  });
}

test("a page whose other room has ended while it was away joins the game that it starts in", async (t) => {
  const { page } = openTab(t);
  await (await openPage()).deliver(...ENTRY, SEND_ON, ...ENTRY);
  page.dispatchEvent(new Event("pagehide"));
  const stage = await openPage();
  await stage.deliver(SEAT_GONE, BAD_RESERVATION);
  assert.deepEqual(asked(stage), ["town", undefined, undefined, undefined]);
  await stage.deliver(...ENTRY);
  assert.deepEqual(stage.heard, ["town"]);
});

test("a transfer that the page does not follow waits for the next join of that game, and never bars it", async (t) => {
  openTab(t);
  const stage = new Stage();
  await stage.join([...ENTRY, SEND_ON]);
  assert.equal(stage.links.length, 1);
  stage.client.join(raid);
  await stage.run(0);
  assert.deepEqual(asked(stage), ["raid", "r", "kept", undefined]);
  await stage.deliver(BAD_RESERVATION);
  assert.deepEqual(asked(stage), ["raid", undefined, undefined, undefined]);
});

test("a guest is kept for the browser, goes with a token for signing in, and is forgotten once linked", async (t) => {
  const { lasting } = openTab(t);
  await new Stage().join([guest("ann"), ...ENTRY]);
  const stage = new Stage(undefined, { auth: "account" });
  await stage.join([guest(""), ...ENTRY]);
  assert.deepEqual([stage.link.hello.guest, stage.link.hello.auth], ["ann", "account"]);
  assert.deepEqual([stage.client.guest, lasting.size], [undefined, 0]);
});

test("where storage is full or absent a guest lasts as long as the client, and a store of the page's own is used", async (t) => {
  const check = async (stage) => {
    await stage.join([guest("ann"), ...ENTRY]);
    await stage.knock();
    assert.equal(stage.link.hello.guest, "ann");
  };
  await check(new Stage());
  openTab(t);
  t.mock.method(localStorage, "setItem", () => assert.fail("full"));
  await check(new Stage());
  const own = [];
  await check(new Stage(undefined, { guest: { get: () => own.at(-1), set: (token) => own.push(token) } }));
  assert.deepEqual(own, ["ann"]);
});

test("a room list outlasts its connections, is heard only when it changes, and sends no token", async () => {
  const [stage, heard] = [new Stage(undefined, { auth: "secret" }), []];
  const stop = watchRooms(stage.client, town, (list) => heard.push(list), { filter: { mode: "duel" } });
  await stage.run(0);
  assert.deepEqual(stage.link.hello, {
    protocol: 2,
    game: "town",
    filter: { mode: "duel" },
    watch_rooms: true,
  });
  await stage.deliver(rooms([]));
  while (stage.time < 60_000) {
    stage.link.events.close();
    await stage.redial();
  }
  await stage.deliver(rooms([]), rooms([{ id: "a" }]));
  stop();
  assert.deepEqual([heard, stage.link.closed, stage.timers], [[[], [{ id: "a" }]], true, 0]);
});
