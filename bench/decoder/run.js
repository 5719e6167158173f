// Times the TypeScript client on 100 and 10,000 moving entities, beside Colyseus's decoder on the same motion.
//
//   npm ci && npm --prefix bench/decoder start [-- --json]
//
// Entities move as in the `crowd` workload. Tickwire is driven through its public API: "decode" is all that a
// message causes, and "draw" is one `update`, which interpolates into the entities' fields. Colyseus's decoder
// writes the fields itself and does not interpolate, so its like for like is decode plus one draw.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { GCProfiler, getHeapStatistics } from "node:v8";
import { schema as colyseusSchema, Decoder, Encoder, t } from "@colyseus/schema";
import { connect } from "../../clients/typescript/dist/index.js";
import { random, TICK } from "../../clients/typescript/test/stage.js";
import { header, Page, Part, schema, types, welcome } from "../../clients/typescript/test/wire.js";

const SIZES = [100, 10_000];
const SIDE = 600;

/** Walkers at 5 units a second, each turning a little ten times a second. Positions are in hundredths. */
function crowd(count) {
  const next = random(1);
  const walkers = Array.from({ length: count }, () => ({
    x: next() * SIDE,
    y: next() * SIDE,
    turn: (next() * 256) | 0,
  }));
  const bounce = (at) => Math.abs(SIDE - Math.abs(SIDE - at));
  return (tick) =>
    walkers.map((walker, i) => {
      if ((tick + i) % 3 === 0) walker.turn = (walker.turn + Math.round(next() * 16 - 8)) & 255;
      walker.x = bounce(walker.x + Math.cos((walker.turn * Math.PI) / 128) / 6);
      walker.y = bounce(walker.y + Math.sin((walker.turn * Math.PI) / 128) / 6);
      return [Math.round(walker.x * 100), Math.round(walker.y * 100), (walker.turn << 24) >> 24];
    });
}

/** Each prepares its messages and a client. `lastX()` must end up as `expected`. */
const systems = {
  async tickwire(count, ticks) {
    const step = crowd(count);
    const at = types.struct({ x: types.fixed(0.01), y: types.fixed(0.01) });
    const kinds = schema({ Walker: [{ at: [1, at], heading: [0, types.angle(8)] }] });
    const parts = step(0).map(
      (values, i) => new Part({ index: i + 1, values, angles: [0, 0, 8], leaves: [header()] }),
    );
    const page = new Page(parts);
    const opening = [welcome(kinds), page.first()];
    const messages = Array.from({ length: ticks }, (_, tick) => {
      for (const [i, values] of step(tick + 1).entries()) parts[i].values = values;
      return page.next();
    });
    const time = new Float64Array(1);
    const host = { now: () => time[0], after: () => () => {} };
    let link;
    const transport = (_, events) => {
      link = events;
      setImmediate(() => opening.forEach(events.message));
      return { send() {}, close() {} };
    };
    const room = await connect("http://bench", { host, transport }).join({ name: "bench" });
    const draw = () => {
      room.update();
      time[0] += TICK;
    };
    draw();
    const lastX = () => Math.round(room.all("Walker").at(-1).net.latest.at.x * 100);
    return { messages, decode: link.message, draw, lastX, expected: parts.at(-1).values[0] };
  },

  colyseus(count, ticks) {
    const step = crowd(count);
    const Walker = colyseusSchema({ x: t.uint16(), y: t.uint16(), heading: t.int8() }, "Walker");
    const State = colyseusSchema({ walkers: t.map(Walker) }, "State");
    Encoder.BUFFER_SIZE = 1 << 20;
    const state = new State();
    const encoder = new Encoder(state);
    const walkers = Array.from({ length: count }, () => new Walker());
    for (const [i, walker] of walkers.entries()) state.walkers.set(`${i}`, walker);
    const encode = (tick) => {
      for (const [i, [x, y, heading]] of step(tick).entries()) Object.assign(walkers[i], { x, y, heading });
      const message = Uint8Array.from(encoder.encode());
      encoder.discardChanges();
      return message;
    };
    const decoder = new Decoder(new State());
    decoder.decode(encode(0));
    const messages = Array.from({ length: ticks }, (_, tick) => encode(tick + 1));
    const lastX = () => decoder.state.walkers.get(`${count - 1}`).x;
    return { messages, decode: (message) => decoder.decode(message), lastX, expected: walkers.at(-1).x };
  },
};

/** The first half of the ticks warms the engine up. Times are medians, so a busy machine disturbs them little. */
async function measure(system, count) {
  const ticks = Math.max(2_000_000 / count, 400);
  const { messages, decode, draw, lastX, expected } = await systems[system](count, ticks);
  const [decodes, draws] = [new Float64Array(ticks), new Float64Array(ticks)];
  const run = (from, to) => {
    for (let tick = from; tick < to; tick++) {
      const start = performance.now();
      decode(messages[tick]);
      const decoded = performance.now();
      draw?.();
      draws[tick] = performance.now() - decoded;
      decodes[tick] = decoded - start;
    }
  };
  run(0, ticks / 2);
  const profiler = new GCProfiler();
  profiler.start();
  const before = getHeapStatistics().used_heap_size;
  run(ticks / 2, ticks);
  let allocated = getHeapStatistics().used_heap_size - before;
  for (const { beforeGC, afterGC } of profiler.stop().statistics) {
    allocated += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  }
  assert.equal(lastX(), expected);
  const micros = (times) => +(times.slice(ticks / 2).sort()[ticks / 4] * 1000).toFixed(1);
  return {
    system,
    entities: count,
    decode_us: micros(decodes),
    draw_us: draw ? micros(draws) : 0,
    allocated_bytes_per_tick: Math.round(allocated / (ticks / 2)),
    message_bytes: messages.at(-1).length,
  };
}

const [system, count] = process.argv.slice(2);
if (system in systems) {
  console.log(JSON.stringify(await measure(system, Number(count))));
} else {
  // A process each, so that no run inherits another's compiled code or garbage.
  const alone = (...words) =>
    JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), ...words]));
  const rows = SIZES.flatMap((size) => Object.keys(systems).map((name) => alone(name, size)));
  if (system === "--json") console.log(JSON.stringify(rows));
  else console.table(rows);
}
