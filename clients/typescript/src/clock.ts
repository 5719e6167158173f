import { HISTORY } from "./history.ts";
import { clamp } from "./value.ts";

/** An error beyond this is jumped over. Slewing it away would take seconds. */
const SNAP = 250;
/** Frames must be that late for this long before the clock believes them, since the end of a stall looks the same. */
const SNAP_PATIENCE = 1000;
/** Render time runs this much fast or slow to reach its target, which is too little to see. */
const SLEW = 0.1;
const MARGIN = 5;
const MAX_JITTER_DELAY = 400;

/** Maps local time, in milliseconds, to the room's ticks, and picks the tick to draw, by `docs/protocol.md`. */
export class Clock {
  /** Inside the client, as on the wire, time is counted in frames: one for every `sendEvery` of the room's ticks. */
  frameMs = 1;
  sendEvery = 1;
  ping = 0;
  renderTick = 0;
  /** Room time is counted from this tick, so that an old room loses no precision. */
  #origin = 0;
  /** The mean of a frame's room time less its time of arrival, and the mean distance from that. */
  #offset = 0;
  #deviation = 0;
  #samples = 0;
  #arrivedAt = 0;
  #lateSince = Infinity;
  #renderOffset = 0;
  #drawnAt = 0;

  /** Starts again from a welcome. */
  sync(tick: number, tickSeconds: number, sendEvery: number, now: number): void {
    this.frameMs = tickSeconds * sendEvery * 1000;
    this.sendEvery = sendEvery;
    this.#origin = tick;
    this.#offset = -now;
    this.#deviation = MARGIN;
    this.#samples = 0;
    this.#arrivedAt = this.#drawnAt = now;
    this.#lateSince = Infinity;
    this.#renderOffset = -now - this.delay;
  }

  /** Takes in the arrival of a frame. */
  observe(tick: number, now: number): void {
    const error = (tick - this.#origin) * this.frameMs - now - this.#offset;
    this.#lateSince = error < -SNAP ? Math.min(this.#lateSince, now) : Infinity;
    if (!this.#samples || error > SNAP || now - this.#lateSince > SNAP_PATIENCE) {
      this.#offset += error;
      this.#samples = 0;
      this.#lateSince = Infinity;
    } else if (error >= -SNAP) {
      // Weighing by time keeps a burst from counting as much as steady frames, and lets rare frames count more.
      const weight = Math.max(clamp((now - this.#arrivedAt) / 1000, 0.01, 0.25), 1 / (this.#samples + 1));
      this.#offset += error * weight;
      this.#deviation += (Math.abs(error) - this.#deviation) * weight;
    }
    this.#samples++;
    this.#arrivedAt = now;
  }

  observePing(ms: number): void {
    this.ping += (Math.max(ms, 0) - this.ping) / (this.ping ? 4 : 1);
  }

  /** One frame, so that there are two frames to blend, and a margin for nearly all of the jitter. */
  get delay(): number {
    return (
      this.frameMs + MARGIN + Math.min(3 * this.#deviation, MAX_JITTER_DELAY, (HISTORY - 8) * this.frameMs)
    );
  }

  serverTick(now: number): number {
    return this.#origin + (now + this.#offset + this.ping / 2) / this.frameMs;
  }

  /** Moves render time on. It slews toward its target, and jumps only when far from it. */
  advance(now: number): void {
    const error = this.#offset - this.delay - this.#renderOffset;
    const most = Math.abs(error) > SNAP ? Infinity : (now - this.#drawnAt) * SLEW;
    this.#renderOffset += clamp(error, -most, most);
    this.#drawnAt = now;
    this.renderTick = Math.max(this.#origin + (now + this.#renderOffset) / this.frameMs, 0);
  }
}
