// The fixture server as a real process, and clients on real sockets.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, afterEach, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { WebSocket } from "ws";
import { connect } from "../dist/index.js";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const BUILT = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug");
const FIXTURE = join(BUILT, "examples/fixture");
export const fixture = { name: "fixture" };

export const runBuilt = (program, ...words) =>
  execFileSync(join(BUILT, program), words, { encoding: "utf8" });

export async function until(condition) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(5)) {
    const result = condition();
    if (result) return result;
  }
  throw new Error(`Never true: ${condition}`);
}

export async function startServer({ listen = "127.0.0.1:0", data = ":memory:" } = {}) {
  const child = spawn(FIXTURE, ["serve", "--listen", listen, "--data", data], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(child, "exit");
  const failed = exited.then(([code]) => Promise.reject(new Error(`The server exited with ${code}.`)));
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), failed]);
  const url = line.match(/http:\S+/)[0];
  const stop = (signal = "SIGTERM") => child.kill(signal) && exited;
  return { url, listen: new URL(url).host, stop };
}

/** A player's network. It records what arrives, and can lose messages or the connection. */
class Network {
  received = [];
  deaf = false;
  mute = false;

  constructor() {
    const network = this;
    this.WebSocket = class extends WebSocket {
      constructor(url) {
        super(url);
        network.socket = this;
      }
      emit(event, ...details) {
        if (event === "message" && network.deaf) return false;
        if (event === "message") network.received.push(Buffer.from(details[0]));
        return super.emit(event, ...details);
      }
      send(message) {
        if (!network.mute) super.send(message);
      }
    };
  }

  cut() {
    this.deaf = this.mute = false;
    this.socket.terminate();
  }
}

/** Starts a server for a test file. Each test gets a room of its own, which its players leave afterwards. */
export function useServer() {
  const rooms = [];
  let tests = 0;
  const tools = {
    /** The room that this test's players join. */
    roomId: () => `room-${tests}`,

    /** Returns the room, with its `network`, the `calls` that it has heard, and its `hero`. */
    async join(name, { team = 0, url = tools.server.url, auth, ...how } = {}) {
      const network = new Network();
      const client = connect(url, { WebSocket: network.WebSocket, auth });
      const room = await client.join(fixture, { name, team }, { room: tools.roomId(), ...how });
      rooms.push(room);
      const calls = [];
      room.onCall((call, entity) => calls.push(entity ? { ...call, on: entity.net.id } : call));
      const heard = (type) => calls.filter((call) => call.type === type);
      /** Resolves once everything sent so far has been applied, and its results have arrived. */
      const settle = () => room.request({ type: "Identity" }, { timeout: 30_000 });
      return Object.assign(room, { network, calls, heard, settle, hero: room.avatar("Hero") });
    },
  };
  before(async () => {
    tools.server = await startServer();
  });
  afterEach(async () => {
    tests++;
    await Promise.all(rooms.splice(0).map((room) => room.leave()));
  });
  after(() => tools.server.stop());
  return tools;
}
