import { HISTORY } from "./lanes.ts";
import { clamp } from "./value.ts";

/** A frame this many milliseconds off its expected time is a stall or a jump, and not jitter. */
const OUTLIER = 250;
/** Frames that stay late for this long mean that the link or the server has changed for good. */
const LATE_FOR = 1000;
const MAX_DELAY = 400;
/** Render time runs at most this much fast or slow while it catches up, which the eye does not notice. */
const SLEW = 0.1;

/** Maps local time, in milliseconds, to the room's ticks, and picks the tick to draw. */
export class Clock {
  tickMs = 1;
  ping = 0;
  renderTick = 0;
  /** The local time at which tick 0 would have arrived, on average. */
  #origin = 0;
  /** How far arrivals stray from that, on average. */
  #jitter = 0;
  #samples = 0;
  #lateSince = Infinity;
  #drawnAt = -Infinity;

  /** Starts again from a welcome. */
  sync(tick: number, tickSeconds: number, now: number): void {
    this.tickMs = tickSeconds * 1000;
    this.#origin = now - tick * this.tickMs;
    this.#samples = 0;
    this.#lateSince = Infinity;
  }

  /** Takes in the arrival of a frame. */
  observe(tick: number, now: number): void {
    const error = now - tick * this.tickMs - this.#origin;
    if (error > OUTLIER) {
      this.#lateSince = Math.min(this.#lateSince, now);
      if (now - this.#lateSince < LATE_FOR) return;
    }
    this.#lateSince = Infinity;
    if (Math.abs(error) > OUTLIER) this.#samples = 0;
    // The first few samples count for more, so that the estimate settles quickly.
    this.#samples = Math.min(this.#samples + 1, 24);
    this.#origin += error / this.#samples;
    if (this.#samples > 1) this.#jitter += (Math.abs(error) - this.#jitter) / this.#samples;
  }

  observePing(ms: number): void {
    this.ping += (Math.max(ms, 0) - this.ping) / (this.ping ? 4 : 1);
  }

  /** One tick, so that there are two frames to blend, and a margin for nearly all of the jitter. */
  get delay(): number {
    return this.tickMs + Math.min(2 + 3 * this.#jitter, MAX_DELAY, (HISTORY - 8) * this.tickMs);
  }

  serverTick(now: number): number {
    return (now + this.ping / 2 - this.#origin) / this.tickMs;
  }

  /** Moves render time on. It slews toward its target, and jumps only when far from it. */
  advance(now: number, latestTick: number): number {
    const target = (now - this.#origin - this.delay) / this.tickMs;
    const elapsed = (now - this.#drawnAt) / this.tickMs;
    const error = target - this.renderTick - elapsed;
    const limit = elapsed * SLEW;
    const near = Math.abs(error) * this.tickMs < OUTLIER + this.tickMs;
    const next = near ? this.renderTick + elapsed + clamp(error, -limit, limit) : target;
    this.#drawnAt = now;
    this.renderTick = Math.max(next, latestTick - HISTORY + 2, 0);
    return this.renderTick;
  }

  /** Shows this tick, for want of anything drawing. The next `advance` starts afresh. */
  hold(tick: number): void {
    this.renderTick = tick;
    this.#drawnAt = -Infinity;
  }
}
