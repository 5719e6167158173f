// Runs the real arcade and real browsers for the tests in a file.
//
//   const arcade = useArcade();
//   test("...", async () => {
//     const page = await arcade.play("balls", { name: "Ann" });
//     await until(page, () => room.all("Ball").length === 1);
//   });
//
// `open` and `play` give Playwright's pages in Chromium. `openInFirefox` gives Puppeteer's, since Playwright drives
// only a Firefox of its own making. `until` takes either.
//
// Each test gets rooms of its own, and fails if one of its pages throws or asks another site for anything.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, afterEach, before } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";

/** Milliseconds to wait for anything. Long, because the machine may be busy. */
export const PATIENCE = 90_000;
export const ADMIN_TOKEN = "a-token-for-the-browser-tests";
export const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };

const root = fileURLToPath(new URL("../../..", import.meta.url));
export const built = resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug");

/** Starts the arcade, or another `program`, on a free port and with a data folder of its own. */
export async function startServer(args = [], program = "tickwire-arcade") {
  const data = mkdtempSync(join(tmpdir(), "tickwire-"));
  let child;
  const server = {
    url: "http://127.0.0.1:0",
    /** Starts it again after `stop`, on the same port and data. */
    async start() {
      const own = ["--listen", new URL(server.url).host, "--data", data, "--admin-token", ADMIN_TOKEN];
      child = spawn(resolve(built, program), ["serve", ...own, ...args]);
      let log = "";
      child.stderr.on("data", (chunk) => {
        log += chunk;
      });
      server.url = await new Promise((found, fail) => {
        createInterface(child.stdout).once("line", (line) => found(/http:\S+/.exec(line)?.[0]));
        child.once("error", fail).once("close", () => fail(new Error(`The server did not start:\n${log}`)));
      });
    },
    async stop(signal = "SIGTERM") {
      if (child.kill(signal)) await once(child, "exit");
    },
    /** Starts it again with none of its rooms. */
    async startAfresh() {
      await server.close();
      await server.start();
    },
    async close() {
      await server.stop("SIGKILL");
      rmSync(data, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}

/** The browser that the environment's `variable` names, or else `program` on PATH. */
function findBrowser(program, variable) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, program));
  const path = process.env[variable] ?? onPath.find(existsSync);
  assert(path, `Put ${program} on PATH, or set ${variable} to a browser.`);
  return path;
}

export function startBrowser() {
  const executablePath = findBrowser("chromium", "CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-quic", "--enable-unsafe-swiftshader"] });
}

/** WebGL is off, so that Firefox is the same with a graphics card as without. */
function startFirefox() {
  return puppeteer.launch({
    browser: "firefox",
    executablePath: findBrowser("firefox-esr", "FIREFOX"),
    extraPrefsFirefox: { "webgl.disabled": true },
    timeout: PATIENCE,
  });
}

/** Waits until `condition(argument)` holds in the page, where `room` is the joined room. Gives its value. */
export async function until(page, condition, argument) {
  const source = `globalThis.room && (${condition})(${JSON.stringify(argument)})`;
  // Puppeteer takes its options second, and Playwright third.
  const options = { polling: 50 };
  return (await page.waitForFunction(source, options, options)).jsonValue();
}

export async function say(page, text) {
  await page.getByLabel("Chat").fill(text);
  await page.getByLabel("Chat").press("Enter");
}

/** Waits for a chat line with this text. */
export function hears(page, text) {
  return page.getByRole("log").getByText(text).first().waitFor({ state: "attached" });
}

/** Sets up a server, as `startServer` does, and a browser around the tests of this file. */
export function useArcade(args, program) {
  const faults = [];
  const checkRequest = (request) => {
    const { protocol, hostname } = new URL(request.url());
    if (protocol.startsWith("http") && hostname !== "127.0.0.1") faults.push(`It loaded ${request.url()}`);
  };
  const firefoxContexts = [];
  let firefox;
  let tests = 0;
  const arcade = {
    /** Opens a path or a URL as a new visitor. `device` holds Playwright's context options. */
    async open(path, device = {}) {
      const context = await arcade.browser.newContext({ viewport: { width: 800, height: 600 }, ...device });
      context.setDefaultTimeout(PATIENCE);
      context.on("weberror", (error) => faults.push(error.error().stack));
      context.on("request", checkRequest);
      const page = await context.newPage();
      await page.goto(new URL(path, arcade.server.url).href);
      return page;
    },

    /** As `open`, in a Firefox that starts when it is first needed. */
    async openInFirefox(path, viewport = { width: 800, height: 600 }) {
      firefox ??= await startFirefox();
      const context = await firefox.createBrowserContext();
      firefoxContexts.push(context);
      const page = await context.newPage();
      page.setDefaultTimeout(PATIENCE);
      // Firefox reports a socket that it could not open as if the page had thrown, as it must while a server restarts.
      page.on(
        "pageerror",
        ({ message, stack }) =>
          /establish a connection to the server at ws:/.test(message) || faults.push(stack),
      );
      page.on("request", checkRequest);
      await page.setViewport(viewport);
      await page.goto(new URL(path, arcade.server.url).href);
      return page;
    },

    /** Fills in the name prompt and waits for the room. */
    async enter(page, name, button = "Play") {
      await page.getByLabel("Name").fill(name);
      await page.getByRole("button", { name: button }).click();
      await page.getByLabel("Chat").waitFor();
      return page;
    },

    /** A new visitor who plays `game`, by default in this test's own room. `more` is added to the URL. */
    async play(game, { name, room = `test-${tests}`, more = "", device, button, server = arcade.server }) {
      const page = await arcade.open(`${server.url}/${game}?room=${encodeURIComponent(room)}${more}`, device);
      return arcade.enter(page, name, button);
    },
  };
  before(async () => {
    arcade.server = await startServer(args, program);
    arcade.browser = await startBrowser();
  });
  afterEach(async () => {
    tests++;
    const contexts = [...arcade.browser.contexts(), ...firefoxContexts.splice(0)];
    await Promise.all(contexts.map((context) => context.close()));
    assert.deepEqual(faults.splice(0), []);
  });
  after(() => Promise.all([arcade.browser?.close(), firefox?.close(), arcade.server?.close()]));
  return arcade;
}
