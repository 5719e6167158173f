// Players without a browser, for tests that need many.

import { execFile } from "node:child_process";
import { on, once } from "node:events";
import { promisify } from "node:util";
import WebSocket from "ws";
import { built } from "./harness.js";

const EMPTY_PACKET = Uint8Array.of(0, 0);

/** Seats players until the test ends. They never say that they are ready, so they are sent no state and cost little. */
export async function takeSeats(context, server, game, room, names, hello = {}) {
  const sockets = [];
  const heartbeat = setInterval(() => {
    for (const socket of sockets) socket.send(EMPTY_PACKET);
  }, 2000);
  context.after(() => {
    clearInterval(heartbeat);
    for (const socket of sockets) socket.terminate();
  });
  const join = async (name) => {
    const socket = new WebSocket(`${server.url.replace("http", "ws")}/ws`);
    await once(socket, "open");
    socket.send(Buffer.from(JSON.stringify({ protocol: 2, game, room, options: { name }, ...hello })));
    for await (const [message] of on(socket, "message")) {
      if (message[1] === 1) return sockets.push(socket);
      if (![4, 5].includes(message[1])) throw new Error(`${name} got no welcome, but ${message}`);
    }
  };
  for (let i = 0; i < names.length; i += 50) await Promise.all(names.slice(i, i + 50).map(join));
}

/** Has the game's own bots play in a room for a few seconds, and leave. */
export function runBots(server, game, room, count) {
  const options = [
    "--url",
    server.url,
    "--game",
    game,
    "--room",
    room,
    "--count",
    `${count}`,
    "--seconds",
    "3",
  ];
  return promisify(execFile)(`${built}/tickwire-arcade`, ["bots", ...options]);
}
