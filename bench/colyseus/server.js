// The crowd, jitter and matches workloads on Colyseus, with each setting that helps it: Bun, 16-bit positions, an
// 8-bit angle, views fed by a grid every third tick, a large encoder buffer, and a patch straight after each fixed step.
//
//   bun server.js WORKLOAD PLAYERS PORT
import { BunWebSockets } from "@colyseus/bun-websockets";
import { Room, Server } from "@colyseus/core";
import { Encoder, StateView, schema, t } from "@colyseus/schema";

const [workload, playerCount, port] = [process.argv[2], Number(process.argv[3]), Number(process.argv[4])];
const isMatches = workload === "matches";
const SIDE = 10 * Math.sqrt(isMatches ? 40 : playerCount);
const HALF_VIEW = 50;
// Views are three ticks old at worst, in which two walkers close by this much.
const REACH = HALF_VIEW + (workload === "jitter" ? 4 : 1);
const CELL = 20;
const COLUMNS = Math.ceil(SIDE / CELL) + 1;
const TURN = (2 * Math.PI) / 256;
const MARKED = 100;

Encoder.BUFFER_SIZE = 1024 * 1024;

const position = () => t.quantized({ min: 0, max: SIDE, bits: 16 });
const Walker = schema(
  { x: position(), y: position(), heading: t.angle({ bits: 8 }), hp: t.uint8(), name: t.string() },
  "Walker",
);
const State = schema({ walkers: isMatches ? t.map(Walker) : t.map(Walker).view() }, "State");

const random = (limit) => Math.floor(Math.random() * limit);

class Field extends Room {
  maxClients = isMatches ? 8 : playerCount;
  state = new State();
  /** Full-precision state, since a quantized field rounds what it is given. */
  bodies = [];
  viewers = [];
  cells = Array.from({ length: COLUMNS * COLUMNS }, () => []);
  audits = [];

  onCreate() {
    for (let index = 0; isMatches && index < 32; index++) this.add(`drone${index}`).isDrone = true;
    this.onMessageBytes(0, (client, bytes) => this.turn(client.userData.body, (bytes[0] << 24) >> 24));
    this.onMessageBytes(1, (client, bytes) => {
      client.userData.body.walker.hp = bytes[0];
    });
    this.onMessage("audit", (client) => {
      this.audits.push(client);
    });
    this.setFixedTimestep(({ dt, tick }) => this.step(dt, tick), 30);
    this.patchRate = null;
  }

  add(key) {
    const name = String.fromCharCode(...Array.from({ length: 8 }, () => 97 + random(26)));
    const [x, y] = [Math.random() * SIDE, Math.random() * SIDE];
    const walker = new Walker({ x, y, hp: MARKED, name });
    const body = { key, walker, x, y, heading: 0, dx: 0, dy: 0, isDrone: false };
    this.turn(body, random(256));
    this.state.walkers.set(key, walker);
    this.bodies.push(body);
    return body;
  }

  onJoin(client) {
    client.userData = { body: this.add(client.sessionId), seen: new Set() };
    if (isMatches) return;
    client.view = new StateView();
    this.viewers.push(client);
  }

  turn(body, amount, speed = 5) {
    body.heading = (body.heading + amount) & 255;
    body.dx = Math.cos(body.heading * TURN) * speed;
    body.dy = Math.sin(body.heading * TURN) * speed;
    body.walker.heading = body.heading * TURN;
  }

  step(dt, tick) {
    for (let index = 0; index < this.bodies.length; index++) {
      const body = this.bodies[index];
      if (workload === "jitter") this.turn(body, random(256), Math.random() * 20);
      if (body.isDrone && (tick + index) % 3 === 0) this.turn(body, random(17) - 8);
      body.x += body.dx * dt;
      body.y += body.dy * dt;
      if (body.x < 0 || body.x > SIDE) this.turn(body, 128 - 2 * body.heading);
      if (body.y < 0 || body.y > SIDE) this.turn(body, -2 * body.heading);
      body.walker.x = body.x = Math.min(Math.max(body.x, 0), SIDE);
      body.walker.y = body.y = Math.min(Math.max(body.y, 0), SIDE);
      if ((tick + index) % 300 === 0 && body.walker.hp <= MARKED)
        body.walker.hp = (body.walker.hp + 1) % MARKED;
    }
    if (!isMatches && tick % 3 === 0) this.updateViews();
    this.broadcastPatch();
    for (const client of this.audits.splice(0)) {
      const centre = client.userData.body;
      const due = this.bodies.filter((body) => isMatches || isWithin(body, centre, HALF_VIEW));
      client.send("audit", Object.fromEntries(due.map((body) => [body.key, body.walker.toJSON()])));
    }
  }

  updateViews() {
    const column = (value) => Math.min(Math.max(Math.floor(value / CELL), 0), COLUMNS - 1);
    for (const cell of this.cells) cell.length = 0;
    for (const body of this.bodies) this.cells[column(body.y) * COLUMNS + column(body.x)].push(body);
    for (const { view, userData } of this.viewers) {
      const { body: centre, seen } = userData;
      for (const body of seen) {
        if (isWithin(body, centre, REACH)) continue;
        seen.delete(body);
        view.remove(body.walker);
      }
      for (let y = column(centre.y - REACH); y <= column(centre.y + REACH); y++) {
        for (let x = column(centre.x - REACH); x <= column(centre.x + REACH); x++) {
          for (const body of this.cells[y * COLUMNS + x]) {
            if (!isWithin(body, centre, REACH) || seen.has(body)) continue;
            seen.add(body);
            view.add(body.walker);
          }
        }
      }
    }
  }
}

function isWithin(body, centre, reach) {
  return Math.abs(body.x - centre.x) <= reach && Math.abs(body.y - centre.y) <= reach;
}

const transport = new BunWebSockets({ perMessageDeflate: false });
const server = new Server({ transport, greet: false, gracefullyShutdown: false });
server.define("field", Field);
await server.listen(port, "127.0.0.1", 4096);
console.log(`Colyseus is serving http://127.0.0.1:${port}`);
