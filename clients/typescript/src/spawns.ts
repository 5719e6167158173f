// `tickwire/spawns`: entities that a step spawns, from the moment that it does until the server confirms or rejects them.
// A step runs many times for one input. The last run decides what is spawned. The run in which the input was sent decides its
// values, since a later one may read a world that has moved on.
import { INDEXES, NetState } from "./entity.ts";
import type { SpawnRecord } from "./frame.ts";
import type { GameTypes, KindName } from "./game.ts";
import type { FieldLayout, KindLayout } from "./layout.ts";
import type { Type } from "./protocol/schema.ts";
import type { Room } from "./room.ts";
import type { RoomCore } from "./room-core.ts";
import { clone, hasFields, isSmoothed, type Value } from "./value.ts";
import type { SpawnHooks } from "./world.ts";

/** A replay takes no more steps than this. */
const MAX_STEPS = 128;

/**
 * From a step, shows an entity that the game's `input` hook will spawn with `predicted_by`. It is added at once, and then
 * either becomes the server's entity or is removed as `"rejected"`. Nothing is sent. It does nothing outside a step, or in
 * the step of an entity that was itself spawned so.
 */
export type Spawn<G extends GameTypes> = <K extends KindName<G>>(
  kind: K,
  fields: Required<G["kinds"][K]>,
) => void;

/** Lets the room's steps spawn entities, by calling the function that this returns. */
export function predictSpawns<G extends GameTypes>(room: Room<G>): Spawn<G> {
  const { core } = room;
  core.world.spawns ??= new Spawns(core);
  return (core.world.spawns as Spawns).spawn;
}

interface Cause {
  source: NetState;
  input: number;
}

interface Unconfirmed extends Cause {
  layout: KindLayout;
  fields: Value;
  /** Its cause has run again, and has not yet spawned it. */
  doubtful?: boolean;
  net?: NetState;
  record?: SpawnRecord;
}

class Spawns implements SpawnHooks {
  readonly #core: RoomCore;
  /** In the order spawned. */
  #unconfirmed: Unconfirmed[] = [];
  #running: Cause | undefined;
  /** For each spawned entity, what to add to the newest input's number, less the tick if it is confirmed, to get its steps. */
  readonly #offsets = new WeakMap<NetState, number>();

  constructor(core: RoomCore) {
    this.#core = core;
  }

  /** The room's tick, as of the last frame. */
  get #tick(): number {
    return this.#core.world.pages.tick * this.#core.clock.sendEvery;
  }

  readonly spawn = (kind: string, fields: Value): void => {
    const layout = this.#core.world.pages.kinds.find(({ name }) => name === kind);
    if (!this.#running || !layout) return;
    const earlier = this.#ofRun().find((it) => it.doubtful && it.layout === layout);
    if (earlier) earlier.doubtful = false;
    else this.#unconfirmed.push({ ...this.#running, layout, fields: clone(fields) });
  };

  begin(source: NetState, input: number): void {
    this.#running = this.#offsets.has(source) ? undefined : { source, input };
    for (const it of this.#ofRun()) it.doubtful = true;
  }

  #ofRun(): Unconfirmed[] {
    const running = this.#running;
    return this.#unconfirmed.filter((it) => it.source === running?.source && it.input === running.input);
  }

  settle(): void {
    const { world, inputs, listeners } = this.#core;
    const all = this.#unconfirmed;
    const stays = ({ doubtful, input, net }: Unconfirmed): boolean =>
      !doubtful &&
      net?.alive !== false &&
      input > inputs.number - inputs.unapplied.length &&
      input <= inputs.number;
    this.#running = undefined;
    this.#unconfirmed = all.filter(stays);
    for (const it of all) if (it.net && !stays(it)) world.remove(it.net, "rejected");
    for (const it of this.#unconfirmed) {
      if (it.net) continue;
      it.net = standIn(it, world.player);
      this.#offsets.set(it.net, 1 - it.input);
      world.bind(it.net);
      world.list(it.net);
      listeners.added(it.net);
    }
  }

  hear(records: SpawnRecord[]): void {
    for (const record of records) {
      const [input, ordinal, id] = record;
      const layout = this.#core.world.pages.parts.get((id % INDEXES) * 4)?.layout.kind;
      const match = this.#unconfirmed.filter((it) => it.input === input && it.layout === layout)[ordinal];
      if (match) match.record = record;
    }
  }

  takeOver(net: NetState): boolean {
    const at = this.#unconfirmed.findIndex((it) => it.record?.[2] === net.id);
    const { net: predicted, record } = this.#unconfirmed[at] ?? {};
    if (!predicted?.alive || !record) return false;
    const [input, , , age] = record;
    this.#unconfirmed.splice(at, 1);
    this.#core.world.owned.delete(predicted);
    this.#offsets.set(net, this.#tick - age - input);
    net.entity = Object.defineProperty(predicted.entity, "net", { value: net });
    net.position = predicted.position;
    return true;
  }

  /** A spawned entity moves with the room's ticks and not with inputs, so it is stepped by how much older it is here. */
  inputsFor(net: NetState): Value[] | undefined {
    const offset = this.#offsets.get(net);
    if (offset === undefined) return undefined;
    const { number, newest } = this.#core.inputs;
    const exact = number + offset - (net.id && this.#tick);
    const steps = Math.min(Math.max(exact, 0), MAX_STEPS);
    this.#offsets.set(net, offset + steps - exact);
    return Array(steps).fill(newest);
  }
}

/** An entity whose parts give the step's values where others give the server's. */
function standIn(spawned: Unconfirmed, owner: number): NetState {
  const parts: Value = spawned.layout.parts.map((layout) => ({
    key: 0,
    generation: 0,
    last: 0,
    layout,
    leaves: [{ owner, epoch: 0, flags: 0, placed: "" }],
    // This keeps it out of interpolation.
    moving: true,
    fieldValue: ({ name, type }: FieldLayout) => filled(type, spawned.fields[name]),
  }));
  return Object.assign(new NetState(parts[0], {}), { parts });
}

/** A copy of a value, with zeros for the numbers that only a newer server has. */
function filled(type: Type, value: Value): Value {
  if (!hasFields(type)) return isSmoothed(type) ? (value ?? 0) : clone(value);
  return Object.fromEntries(
    type.fields.map((field) => [field.name, filled(field.type, value?.[field.name])]),
  );
}
