// Each arcade game's frame time in Chromium, among bots: node bench/frames.js ARCADE_BINARY [--json]
//
// Script is the processor time of the page's own code, decoding included. Drawing is the rest of what the browser
// spends, in all its processes; with no GPU, that is mostly rasterizing.

import { spawn } from "node:child_process";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { startBrowser, startServer, until } from "../arcade/tests/browser/harness.js";

const BOTS = { balls: 15, cells: 15, brawl: 7, patrol: 3 };
const VIEWPORT = { width: 1280, height: 720 };
/** The 3D stage takes a few seconds to settle on a quality. */
const WARM_UP_MS = { balls: 1000, cells: 1000, brawl: 7000, patrol: 7000 };
const MEASURE_MS = 3000;

const { values, positionals } = parseArgs({ options: { json: { type: "boolean" } }, allowPositionals: true });
if (positionals.length !== 1) {
  console.error("Usage: node bench/frames.js ARCADE_BINARY [--json]");
  process.exit(2);
}
const arcade = resolve(positionals[0]);

/** Runs in the page: the milliseconds between its frames. */
function frameTimes(duration) {
  const times = [];
  return new Promise((done) => {
    const frame = (now) => {
      times.push(now);
      if (now - times[0] < duration) requestAnimationFrame(frame);
      else done(times.slice(1).map((time, index) => time - times[index]));
    };
    requestAnimationFrame(frame);
  });
}

/** Gives a function that reads the processor seconds spent so far. */
async function meter(browser, page) {
  const [whole, tab] = [await browser.newBrowserCDPSession(), await page.context().newCDPSession(page)];
  await tab.send("Performance.enable", { timeDomain: "threadTicks" });
  return async () => {
    const { metrics } = await tab.send("Performance.getMetrics");
    const { processInfo } = await whole.send("SystemInfo.getProcessInfo");
    return {
      script: metrics.find(({ name }) => name === "ScriptDuration").value,
      all: processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0),
    };
  };
}

async function measure(server, browser, game) {
  const crowd = ["--game", game, "--room", "bench", "--count", `${BOTS[game]}`, "--seconds", "60"];
  const bots = spawn(arcade, ["bots", "--url", `${server.url.replace("http", "ws")}/ws`, ...crowd], {
    stdio: "ignore",
  });
  const page = await browser.newPage({ viewport: VIEWPORT });
  try {
    await page.goto(`${server.url}/${game}?room=bench`);
    await page.getByLabel("Name").fill("Bench");
    await page.getByRole("button", { name: "Play" }).click();
    await until(page, (bots) => room.all("Chat")[0]?.posted > bots, BOTS[game]);
    await page.waitForTimeout(WARM_UP_MS[game]);

    const spent = await meter(browser, page);
    const before = await spent();
    const frames = (await page.evaluate(frameTimes, MEASURE_MS)).sort((a, b) => a - b);
    const after = await spent();
    const rounded = (ms) => Number(ms.toFixed(2));
    const script = after.script - before.script;
    return {
      game,
      bots: BOTS[game],
      canvas: await page
        .locator("canvas")
        .first()
        .evaluate(({ width, height }) => `${width}x${height}`),
      median_frame_ms: rounded(frames[frames.length >> 1]),
      p95_frame_ms: rounded(frames[Math.floor(frames.length * 0.95)]),
      script_ms: rounded((script * 1000) / frames.length),
      drawing_ms: rounded(((after.all - before.all - script) * 1000) / frames.length),
    };
  } finally {
    bots.kill();
    await page.close();
  }
}

const server = await startServer([], arcade);
const rows = [];
let browser;
try {
  browser = await startBrowser();
  for (const game of Object.keys(BOTS)) rows.push(await measure(server, browser, game));
} finally {
  await Promise.all([browser?.close(), server.close()]);
}
if (values.json) console.log(JSON.stringify(rows));
else console.table(rows);
