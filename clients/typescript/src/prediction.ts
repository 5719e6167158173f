import type { NetState } from "./entity.ts";
import type { Inputs } from "./inputs.ts";
import { type FieldLayout, holderOf, type Lane, shortWay } from "./layout.ts";
import { fade } from "./owner-fade.ts";
import { Flag } from "./protocol/schema.ts";
import { clone, entryOf, normalize, type Value } from "./value.ts";
import type { World } from "./world.ts";

/** A smaller difference is f32 rounding, and not a correction. */
const TOLERANCE = 1e-3;

/** One predicted entity. What the page sees is `state` plus `lag` plus `error`. */
class Forecast {
  state: Value;
  readonly fields: FieldLayout[];
  readonly lanes: Lane[];
  /** The lanes of `state`, when it was last measured. */
  readonly values: Float64Array;
  /** The part of the last steps that is not yet shown. It reaches zero as the next input falls due. */
  readonly lag: Float64Array;
  /** What is left of past corrections. */
  readonly error: Float64Array;
  teleports = -1;

  /** It holds the page's object, which stays the same when a predicted spawn is confirmed. */
  constructor(readonly entity: Value) {
    const { fields, lanes } = (entity.net as NetState).layout.parts[2];
    this.fields = fields.filter((field) => field.flags & Flag.Predicted);
    this.lanes = lanes.filter((lane) => this.fields.includes(lane.field));
    [this.values, this.lag, this.error] = [0, 1, 2].map(() => new Float64Array(this.lanes.length));
  }

  /** Starts again from the server's values. */
  rewind(): void {
    this.state = this.entity.net.latest;
    for (const { name } of this.fields) this.state[name] = clone(this.state[name]);
  }

  step(step: Value, input: Value, seconds: number): void {
    step(this.state, input, seconds);
    for (const lane of this.lanes) {
      const holder = holderOf(this.state, lane);
      if (!lane.step && !lane.double) holder[lane.name] = Math.fround(holder[lane.name]);
    }
  }

  /** Adds to `offsets` what hides the change in `state` since the last call. Returns whether there was one. */
  absorb(offsets: Float64Array): boolean {
    const { values, lag, error } = this;
    let changed = false;
    this.lanes.forEach((lane, i) => {
      const holder = holderOf(this.state, lane);
      const { x, y, z, w } = holder;
      if (lane.rotation && x * values[i] + y * values[i + 1] + z * values[i + 2] + w * values[i + 3] < 0) {
        for (const list of [values, lag, error]) for (let axis = i; axis < i + 4; axis++) list[axis] *= -1;
      }
      const value = holder[lane.name];
      const difference = lane.turns ? shortWay(values[i] - value) : values[i] - value;
      changed ||= Math.abs(difference) > TOLERANCE + Math.abs(value) * 1e-6;
      if (!lane.snaps && Number.isFinite(difference)) offsets[i] += difference;
      values[i] = value;
    });
    return changed;
  }

  show(lagLeft: number, errorLeft: number): void {
    const { entity, lanes, values, lag, error } = this;
    for (const field of this.fields) entity.net.show(field, this.state[field.name], false);
    lanes.forEach((lane, i) => {
      lag[i] *= lagLeft;
      error[i] *= errorLeft;
      const holder = holderOf(entity, lane);
      holder[lane.name] = values[i] + lag[i] + error[i];
      if (lanes[i - 3]?.rotation) normalize(holder);
    });
  }
}

/** Paces inputs at one a tick, and runs this client's entities ahead on those that the server has yet to apply. */
export class Prediction {
  tickSeconds = 1;
  #forecasts = new Map<Value, Forecast>();
  /** Ticks until the next input is due. */
  #due = 0;

  constructor(
    readonly world: World,
    readonly inputs: Inputs,
  ) {}

  /** Replays the unapplied inputs on the server's state. Returns how many entities turned out to be elsewhere. */
  reconcile(): number {
    const { owned, predicted, spawns } = this.world;
    spawns?.settle();
    if (!predicted.size && !this.#forecasts.size) return 0;
    for (const { net } of this.#forecasts.keys()) {
      if (!net.alive || !(net.local & Flag.Predicted)) this.#forecasts.delete(net.entity);
    }
    let corrections = 0;
    // What a step spawns joins `owned` after its source, so this loop and the one in `#sample` come to it too.
    for (const net of owned) {
      if (net.local & Flag.Predicted && this.#replay(net, spawns?.inputsFor(net) ?? this.inputs.unapplied))
        corrections++;
    }
    return corrections;
  }

  /** Starts an entity again from the server's values. Returns whether that was a correction. */
  #replay(net: NetState, inputs: Value[]): boolean {
    const forecast = entryOf(this.#forecasts, net.entity, () => new Forecast(net.entity));
    forecast.rewind();
    this.#step(net, forecast, inputs);
    const moved = forecast.absorb(forecast.error);
    if (forecast.teleports === net.teleports) return moved;
    forecast.teleports = net.teleports;
    forecast.lag.fill(0);
    forecast.error.fill(0);
    return false;
  }

  /** The last of `inputs` is the newest. */
  #step(net: NetState, forecast: Forecast, inputs: Value[]): void {
    const { predicted, spawns } = this.world;
    let number = this.inputs.number - inputs.length;
    for (const input of inputs) {
      spawns?.begin(net, ++number);
      forecast.step(predicted.get(net.kind), input, this.tickSeconds);
    }
    spawns?.settle();
  }

  /** Moves on by one drawn frame. Without `live` it sends nothing. */
  advance(seconds: number, live: boolean): void {
    let left = seconds / this.tickSeconds;
    if (live && this.inputs.sampler) {
      // A change goes at once, in place of the next input, so that it shows in this very frame.
      if (this.#due <= 1 && this.#sample(true)) this.#due++;
      while (left > this.#due) {
        left -= this.#due;
        for (const forecast of this.#forecasts.values()) forecast.lag.fill(0);
        this.#due = 1;
        this.#sample(false);
      }
    }
    const lagLeft = left < this.#due ? 1 - left / this.#due : 0;
    this.#due = Math.max(this.#due - left, 0);
    this.show(lagLeft, fade(seconds));
  }

  /** Writes the predicted fields, with this much of the lag and of the error left in them. */
  show(lagLeft: number, errorLeft: number): void {
    if (this.#forecasts.size)
      for (const forecast of this.#forecasts.values()) forecast.show(lagLeft, errorLeft);
  }

  /** Sends a sample and steps by it. Returns whether it did. */
  #sample(onlyIfChanged: boolean): boolean {
    if (!this.inputs.sample(onlyIfChanged)) return false;
    for (const net of this.world.owned) {
      if (!(net.local & Flag.Predicted)) continue;
      if (!this.#forecasts.has(net.entity)) this.#replay(net, []);
      const forecast = this.#forecasts.get(net.entity) as Forecast;
      this.#step(net, forecast, [this.inputs.newest]);
      forecast.absorb(forecast.lag);
    }
    return true;
  }
}
