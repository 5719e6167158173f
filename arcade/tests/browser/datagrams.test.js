// Cells over WebTransport, in each browser.
import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { ADMIN_TOKEN, until, useArcade } from "./harness.js";

/** Carries players' UDP to the server, and can be cut. */
const way = { near: createSocket("udp4").bind(0, "127.0.0.1").unref(), far: new Map(), isCut: false };
await once(way.near, "listening");
const arcade = useArcade(["--udp-public", `127.0.0.1:${way.near.address().port}`]);

way.near.on("message", (packet, { port }) => {
  if (!way.far.has(port)) {
    const far = createSocket("udp4").bind(0, "127.0.0.1");
    way.far.set(port, far);
    far.on("message", (answer) => way.isCut || way.near.send(answer, port, "127.0.0.1"));
  }
  if (!way.isCut) way.far.get(port).send(packet, Number(new URL(arcade.server.url).port), "127.0.0.1");
});
after(() => {
  for (const socket of [way.near, ...way.far.values()]) socket.close();
});

/** Waits until the player is on this transport, and has had a command applied and more frames. */
async function playsOn(page, transport) {
  await until(page, (transport) => room.status === "playing" && room.transport === transport, transport);
  const frames = await page.evaluate(() => room.stats.frames);
  await until(page, (frames) => room.stats.frames > frames + 10, frames);
  const text = `${transport} ${frames}`;
  await page.keyboard.type(`\n${text}\n`);
  await until(page, (text) => document.querySelector("[role=log]").textContent.includes(text), text);
}

for (const [browser, open] of Object.entries({ Chromium: arcade.open, Firefox: arcade.openInFirefox })) {
  test(`${browser} plays Cells over datagrams through a slow frame, a cut of UDP and a restart`, async () => {
    const page = await open(`/cells/?room=${browser}`);
    await (await page.waitForSelector(".prompt input")).type("Ann\n");
    await playsOn(page, "datagram");
    const player = await page.evaluate(() => room.player);

    const loss = await page.evaluate(async () => {
      for (const end = performance.now() + 400; performance.now() < end; );
      const { frames } = room.stats;
      while (room.stats.frames < frames + 20 || room.loss === undefined)
        await new Promise((go) => setTimeout(go, 20));
      return room.loss;
    });
    assert.ok(loss < 0.02, `a slow frame lost ${loss} of the datagrams`);
    await until(page, () => document.querySelector(".ping").textContent.includes("UDP"));

    way.isCut = true;
    await playsOn(page, "websocket");
    way.isCut = false;
    await playsOn(page, "datagram");
    assert.equal(await page.evaluate(() => room.stats.resumes), 0);

    await arcade.server.stop();
    await arcade.server.start();
    await until(page, () => room.stats.resumes > 0);
    await playsOn(page, "datagram");
    assert.deepEqual(await page.evaluate(() => [room.player, room.stats.decodeErrors]), [player, 0]);
  });
}

test("Unity's web plug-in moves to datagrams, and sends and receives on them", async () => {
  const plugIns = new URL("../../../clients/csharp/package/Runtime/Plugins/", import.meta.url);
  const code = ["Tickwire", "TickwireDatagrams"].map((name) =>
    readFileSync(new URL(`${name}.jslib`, plugIns), "utf8"),
  );
  const page = await arcade.open("/");
  // These stand in for what Emscripten gives a plug-in.
  const emscripten =
    "LibraryManager = { library: {} }; mergeInto = Object.assign; HEAPU8 = new Uint8Array(1 << 20); UTF8ToString = String;";
  await page.addScriptTag({ content: [emscripten, ...code].join("\n") });
  const close = await page.evaluate(async () => {
    const { library } = LibraryManager;
    Object.assign(globalThis, {
      tickwire: library.$tickwire,
      tickwireLoadDatagrams: library.$tickwireLoadDatagrams,
    });
    const id = library.TickwireOpen(`ws://${location.host}/ws`, 1);
    const wait = async (condition) => {
      while (!condition() && library.TickwireState(id) < 2) await new Promise((go) => setTimeout(go, 10));
    };
    const send = (bytes) => {
      HEAPU8.set(bytes, 0);
      library.TickwireSend(id, 0, bytes.length);
    };
    await wait(() => library.TickwireState(id) === 1);
    send(
      new TextEncoder().encode(
        JSON.stringify({ protocol: 2, game: "balls", private: true, options: { name: "Ann" } }),
      ),
    );
    await wait(() => library.TickwireLoss(id) >= 0);
    const usedDatagrams = library.TickwireLoss(id) >= 0;
    // A packet that leaves, which the server answers with close 4000.
    send([0, 0, 5, 0]);
    await wait(() => false);
    while (library.TickwireReceive(id, 0, HEAPU8.length) >= 0);
    library.TickwireClose(id);
    return [usedDatagrams, ...HEAPU8.subarray(0, 4)];
  });
  assert.deepEqual(close, [true, 0, 2, 0xa0, 0x1f]);
});

test("the dashboard shows a player's transport and loss", async () => {
  const ann = await arcade.play("cells", { name: "Ann", room: "shown" });
  await until(ann, () => room.transport === "datagram");
  const dashboard = await arcade.open(`/admin#token=${ADMIN_TOKEN}`, {
    viewport: { width: 1400, height: 900 },
  });
  await dashboard.getByRole("link", { name: "shown" }).first().click();
  await dashboard.getByRole("row", { name: /Ann.*datagram.*\d% loss/ }).waitFor();
});
