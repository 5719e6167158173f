// A page of two games, in which a guest has a profile and is sent from room to room.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { built, until, useArcade } from "./harness.js";
import { useFolder, write } from "./project.js";

const client = fileURLToPath(new URL("../../../clients/typescript", import.meta.url));
const pages = useFolder({
  "main.ts": `
    import { connect, leaderboard } from "tickwire";
    import { cave } from "./cave.ts";
    import { town } from "./town.ts";

    const client = connect(undefined, { datagrams: globalThis.datagrams });
    for (const game of [town, cave]) {
      client.onRoom(game, (room) => {
        Object.assign(globalThis, { room, game: game.name });
        room.onProfile((purse) => Object.assign(globalThis, { purse }));
        room.onClose(({ code }) => Object.assign(globalThis, { ending: code }));
      });
    }
    Object.assign(globalThis, { client, cave, leaderboard });
    await client.enter(town, { name: location.search.slice(1) || "Ann" });
    Object.assign(globalThis, { entered: game });`,
});
const run = (program, ...words) => execFileSync(program, words, { cwd: pages, stdio: "pipe" });
run(join(built, "journey-server"), "codegen", "--lang", "typescript", "--out", ".");
run(process.execPath, `${client}/cargo/pages.mjs`, "minified", `${client}/src/index.ts`, "site", "main.ts");
write(pages, { "site/index.html": '<!doctype html><script type="module" src="main.js"></script>' });
const arcade = useArcade(["--site", join(pages, "site")], "journey-server");

const inGame = (page, name) =>
  until(page, (name) => game === name && room.status === "playing" && room.id, name);
const descend = (page) => page.evaluate(() => void room.request({ type: "Descend" }).catch(() => {}));

async function visit() {
  const page = await arcade.open("/");
  await inGame(page, "town");
  await page.evaluate(() => room.request({ type: "Earn", gold: 5 }, { timeout: Infinity }));
  return page;
}

test("a guest goes to another game and back through a reload and a crash, and a later window has their profile", async () => {
  const page = await visit();
  assert.deepEqual(await page.evaluate(() => purse), { gold: 5, finds: [] });
  await descend(page);
  const cave = await inGame(page, "cave");
  assert.deepEqual(await page.evaluate(() => [ending, room.state.depth, room.profile.gold]), [
    "transferred",
    3,
    5,
  ]);
  await page.reload();
  assert.equal(await inGame(page, "cave"), cave);
  assert.equal(await page.evaluate(() => room.profile.gold), 5);

  await arcade.server.stop("SIGKILL");
  await arcade.server.start();
  await until(page, () => room.stats.resumes > 0 && room.status === "playing");
  await page.evaluate(() => room.send({ find: "gem" }));
  assert.equal(await inGame(page, "town"), "square");

  const later = await page.context().newPage();
  await later.goto(arcade.server.url);
  assert.deepEqual(await until(later, () => room.profile), { gold: 5, finds: ["gem"] });
  await until(page, () => ending === "replaced");
});

test("a reload lands in the next room at any point on the way", async () => {
  // The page reloads in place of hearing the transfer, of sending its next hello, or of hearing its next welcome.
  for (const point of ["close", "hello", "welcome"]) {
    const page = await visit();
    await page.addInitScript((point) => {
      if (sessionStorage.cut) return;
      // Every message must pass through the socket below.
      globalThis.datagrams = false;
      const cut = () => {
        sessionStorage.cut = point;
        location.reload();
      };
      globalThis.WebSocket = class extends WebSocket {
        send(message) {
          this.isForCave ??= new TextDecoder().decode(message).includes('"cave"');
          if (this.isForCave && point === "hello") cut();
          else super.send(message);
        }
        set onmessage(hear) {
          super.onmessage = (event) => {
            const [kind, control] = new Uint8Array(event.data);
            const isNow = kind === 0 && (point === "close" ? control === 2 : this.isForCave && control === 1);
            if (isNow) cut();
            else if (!sessionStorage.cut) hear(event);
          };
        }
      };
    }, point);
    await page.reload();
    await inGame(page, "town");
    await descend(page);
    await inGame(page, "cave");
    assert.deepEqual(await page.evaluate(() => [sessionStorage.cut, room.profile.gold]), [point, 5]);
  }
});

test("a new guest who is sent on as they join enters the other game", async () => {
  assert.equal(await until(await arcade.open("/?Hasty"), () => globalThis.entered), "cave");
});

test("a reservation from one of the game's routes leads to its room, and a made-up one nowhere", async () => {
  const page = await visit();
  const outcome = await page.evaluate(async () => {
    const headers = { Authorization: `Bearer ${client.guest}` };
    const reserved = await (await fetch("/invite", { method: "POST", headers })).json();
    const refusal = await client
      .join(cave, null, { reserved: { ...reserved, reservation: "x" } })
      .catch((error) => error);
    const room = await client.join(cave, null, { reserved });
    return [refusal.code, room.id === reserved.room, room.state.depth, room.profile.gold];
  });
  assert.deepEqual(outcome, ["bad_reservation", true, 9, 5]);
});

test("a page reads the ranks around its own user, and hears what is wrong with a bad question", async () => {
  const page = await visit();
  const [{ entries }, ...codes] = await page.evaluate(() => {
    const questions = [
      ["earned", { around: room.user, count: 1, ago: undefined }],
      ["other"],
      ["earned", { count: -1 }],
    ];
    return Promise.all(
      questions.map((question) => leaderboard(client, ...question).catch(({ code }) => code)),
    );
  });
  assert.deepEqual(
    entries.map(({ name, score, you }) => [name, score, you]),
    [["Ann", 5, true]],
  );
  assert.deepEqual(codes, ["not_found", "bad_value"]);
});
