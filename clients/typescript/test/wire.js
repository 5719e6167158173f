// Just enough of the server's encoder to script a room, written from docs/protocol.md.

export function uint(n) {
  return n > 127 ? [(n % 128) | 128, ...uint(Math.floor(n / 128))] : [n];
}
const zigzag = (n) => (n < 0 ? -2 * n - 1 : 2 * n);
export const int = (n) => uint(zigzag(n));
export const string = (text) => [uint(Buffer.byteLength(text)), ...Buffer.from(text)];
export const bytes = (...pieces) => Uint8Array.from(pieces.flat(Infinity));
export const floatBits = (n) => new Int32Array(Float32Array.of(n).buffer)[0];
const f64 = (n) => [...new Uint8Array(Float64Array.of(n).buffer)];
const named = (members) => [
  Object.keys(members).length,
  Object.entries(members).map(([name, member]) => [string(name), member]),
];

export const types = {
  unit: 0,
  bool: 1,
  byte: [2, f64(0), f64(255)],
  f32: [6, f64(-1e9), f64(1e9)],
  fixed: (step, bound = 1e9) => [8, f64(step), f64(-bound), f64(bound)],
  angle: (bits) => [9, bits],
  rotation: 10,
  string: [11, uint(1024)],
  option: (item) => [14, item],
  list: (item) => [15, 99, item],
  map: (key, value) => [17, 99, key, value],
  struct: (fields) => [18, string(""), named(fields)],
  enum: (variants) => [19, string(""), named(variants)],
  variant: named,
};

/** Each kind is a list of parts, and each part maps names to `[flags, type]`. The room's state is empty. */
export function schema(kinds, { input = types.unit, command = types.unit } = {}) {
  const all = Object.entries({ State: [], ...kinds });
  const parts = all.map(([name, parts]) => [string(name), [0, 1, 2].map((n) => named(parts[n] ?? {}))]);
  return [all.length, parts, types.unit, input, command, types.unit, types.unit, types.unit, types.byte];
}

export function welcome(schema, facts = {}) {
  const { token = "t", player = 1, epoch = 1, timeline = 1, tick = 0, applied = 0, calls = 0 } = facts;
  const numbers = (...list) => list.map(uint);
  const seat = [string("r"), string(token), numbers(player, epoch, timeline, tick)];
  return bytes(
    0,
    1,
    seat,
    f64(1 / 30),
    numbers(1, applied, calls, facts.input ?? 0, 0),
    string(""),
    string("ann"),
    schema,
  );
}

export const close = (code, reason = "") => bytes(0, 2, uint(code), string(reason));
export const redirect = (url, room) => bytes(0, 3, string(url), string(room));
export const waiting = (players) => bytes(0, 4, uint(players));
export const guest = (token) => bytes(0, 5, string(token));
export const rooms = (list) => bytes(0, 6, string(JSON.stringify(list)));

const record = (tag, argument, ...body) => [uint(argument * 16 + tag), body];
const sized = (...body) => [uint(bytes(body).length), body];
export const header = ({ owner = 0, teleports = 0 } = {}) => [owner, 0, teleports * 2 + (owner ? 1 : 0), 0];

export const records = {
  patch: (part, leaf, value) => record(0, part.key, sized(leaf, value)),
  watch: (parts) =>
    record(
      5,
      0,
      uint(parts.length),
      parts.map((part, i) => [int(part.key - (parts[i - 1]?.key ?? 0)), part.state()]),
    ),
  complete: record(8, 0),
  call: (value) => record(10, 2, 0, value),
  refusal: (number, why) =>
    record(11, bytes(uint(number), 0, string(why)).length, uint(number), 0, string(why)),
  scene: (number, name) => record(9, number, string(name)),
  applied: (count) => record(12, count),
  input: (number) => record(13, number),
  pong: (id, held) => record(14, id, uint(held)),
};

/** One part of one entity. `angles` gives the bits of each lane that is an angle. */
export class Part {
  constructor({ index, part = 0, kind = 1, values = [], angles = [], leaves = [header()] }) {
    Object.assign(this, { key: index * 4 + part, kind, values, angles, leaves });
    this.lanes = values.map((value) => ({ value, step: 0, scale: 0, fell: 0 }));
  }

  state() {
    const lanes = this.lanes.map(({ value, step, scale, fell }) => [
      int(value),
      uint(zigzag(step) * 128 + scale * 2 + fell),
    ]);
    const [hasGeneration, hasSteps, hasHeader] = [1, 2, this.key % 4 ? 0 : 4];
    return [this.kind * 8 + hasGeneration + hasSteps + hasHeader, 0, lanes, this.leaves];
  }

  /** Writes the move to `values`. A part that did not move in the last tick starts from rest. */
  move(bits, rested) {
    this.lanes.forEach((lane, i) => {
      const spare = this.angles[i] ? 32 - this.angles[i] : 0;
      const difference = ((this.values[i] - lane.value) << spare) >> spare;
      const residual = spare || rested ? difference : (difference - lane.step) | 0;
      const order = lane.scale >> 1;
      const code = spare ? Math.abs(residual) : zigzag((lane.fell ? -residual : residual) | 0);
      const high = Math.floor(code / 2 ** order);
      const zeros = 32 - Math.clz32(high);
      const put = (value, count) => {
        for (let bit = 0; bit < count; bit++) bits.push((value >>> bit) & 1);
      };
      put(0, zeros);
      put(1, 1);
      put(high, zeros - 1);
      put(code, order);
      if (residual && spare) put(residual < 0, 1);
      else if (residual) lane.fell = Number(residual < 0);
      if (zeros > 1) lane.scale++;
      else if (!zeros && lane.scale) lane.scale--;
      lane.value = this.values[i];
      if (!spare) lane.step = difference;
    });
  }
}

/** Makes the frames of a room with one page, in which everything moves whenever anything does. */
export class Page {
  #rested = false;

  constructor(parts) {
    this.parts = parts;
  }

  first() {
    this.#rested = false;
    return bytes(1, records.watch(this.parts), records.complete);
  }

  /** The next tick's frame, with each part's `values` as they are now. */
  next(...news) {
    const moves = this.parts.some(({ lanes, values }) => lanes.some(({ value }, i) => value !== values[i]));
    const bits = moves ? [1, 1] : [0];
    if (moves) for (const part of this.parts) part.move(bits, this.#rested);
    this.#rested = !moves;
    const motion = new Array(Math.ceil(bits.length / 8)).fill(0);
    bits.forEach((bit, at) => {
      motion[at >> 3] |= bit << (at & 7);
    });
    return bytes(1, motion, news);
  }
}

/** Splits a client's packet into its tick, its count of calls, and its items. */
export function readPacket(packet) {
  let at = 0;
  const next = () => (packet[at] > 127 ? (packet[at++] & 127) + 128 * next() : packet[at++]);
  const [tick, calls, items] = [next(), next(), []];
  while (at < packet.length) {
    const tag = ["", "input", "command", "entity", "request", "leave", "write", "ready", "ping"][next()];
    const end = next() + at;
    const numbers = [];
    while (at < end) numbers.push(next());
    items.push({ tag, numbers });
  }
  return { tick, calls, items };
}
