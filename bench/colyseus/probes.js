// Real Colyseus clients among the load. It prints its room's id, and then takes orders, one a line:
// "start" begins timing commands, and "stop" prints the times and whether the state matched the server's.
//
//   node probes.js ADDRESS COUNT
import { createInterface } from "node:readline";
import { isDeepStrictEqual } from "node:util";
import { Client } from "@colyseus/sdk";

const client = new Client(`http://${process.argv[2]}`);
const rooms = [await client.create("field")];
while (rooms.length < Number(process.argv[3])) rooms.push(await client.joinById(rooms[0].roomId));
console.log(rooms[0].roomId);

let delays = [];
const probes = rooms.map((room) => {
  const probe = { mark: 101, sentAt: null };
  room.onStateChange((state) => {
    if (probe.sentAt === null || state.walkers?.get(room.sessionId)?.hp !== probe.mark) return;
    delays.push(performance.now() - probe.sentAt);
    probe.sentAt = null;
  });
  // Not a whole number of ticks, so that commands fall all through the tick.
  setInterval(() => {
    if (probe.sentAt !== null) return;
    probe.mark = probe.mark === 101 ? 102 : 101;
    probe.sentAt = performance.now();
    room.sendBytes(1, Uint8Array.of(probe.mark));
  }, 103);
  return probe;
});

function audit(room) {
  return new Promise((resolve) => {
    room.onMessage("audit", (due) => {
      const held = room.state.walkers.toJSON();
      const wrong = Object.keys(due).filter((key) => !isDeepStrictEqual(due[key], held[key]));
      resolve(wrong.length ? `${wrong.length} of ${Object.keys(due).length} walkers differ` : null);
    });
    room.send("audit");
    setTimeout(resolve, 5000, "the server did not answer");
  });
}

for await (const order of createInterface({ input: process.stdin })) {
  if (order === "start") {
    delays = [];
    continue;
  }
  const waiting = probes
    .filter(({ sentAt }) => sentAt !== null)
    .map(({ sentAt }) => performance.now() - sentAt);
  console.log(JSON.stringify({ delays_ms: [...delays, ...waiting], mismatch: await audit(rooms[0]) }));
}
process.exit();
