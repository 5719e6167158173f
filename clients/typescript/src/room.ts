import type { NetState } from "./entity.ts";
import { TickwireError } from "./error.ts";
import type { RemoveReason, Status } from "./events.ts";
import type { AnyGame, Entity, GameTypes, KindName, Step, Variant, VariantName } from "./game.ts";
import { Item } from "./packet.ts";
import type { RoomCore } from "./room-core.ts";
import type { Session } from "./session.ts";
import type { Value } from "./value.ts";
import { bindViews, type ViewMakers, type Views } from "./views.ts";

/** Removes a listener. */
export type Stop = () => void;

type Animator<State = unknown> = { state: State; since: number | bigint };
type StateOf<T> = T extends Animator<infer State> ? State : never;

/** A seat in a room, and this client's view of it. `join` makes one. */
export class Room<G extends GameTypes = AnyGame> {
  readonly #core: RoomCore;
  #looping = false;
  /** When this client started each animation that it plays itself. */
  readonly #started = new WeakMap<Animator, { since: unknown; at: number }>();

  /** @internal */
  constructor(core: RoomCore) {
    this.#core = core;
  }

  /** @internal For the package's other entry points. */
  get core(): RoomCore {
    return this.#open();
  }

  get id(): string {
    return this.#core.room;
  }

  /** This client's player. It changes if the seat is lost and a new one is taken. */
  get player(): number {
    return this.#core.world.player;
  }

  /** The id of the user that the server takes this player for. */
  get user(): string {
    return this.#core.user;
  }

  get status(): Status {
    return this.#core.status;
  }

  get scene(): string {
    return this.#core.scenes.wanted.name;
  }

  /** The room-wide state. */
  get state(): Readonly<G["state"]> {
    return this.#core.world.state;
  }

  /** This player's own profile, in a game that sends it. A spectator's is blank. */
  get profile(): Readonly<G["profile"]> {
    return this.#core.profile;
  }

  /** The last tick received. */
  get tick(): number {
    return this.#core.world.pages.tick * this.#core.clock.sendEvery;
  }

  get tickSeconds(): number {
    return this.#core.prediction.tickSeconds;
  }

  /** The fractional tick being shown. */
  get renderTick(): number {
    return this.#core.clock.renderTick * this.#core.clock.sendEvery;
  }

  /** An estimate of the server's tick at this moment. */
  get serverTick(): number {
    return this.#core.clock.serverTick(this.#core.host.now()) * this.#core.clock.sendEvery;
  }

  /** The round trip, in milliseconds. */
  get ping(): number {
    return this.#core.clock.ping;
  }

  /** How messages travel now. It may change at any time, and nothing is lost when it does. */
  get transport(): "websocket" | "datagram" {
    return this.loss === undefined ? "websocket" : "datagram";
  }

  /** The recent share of datagrams that were lost in the worse direction, from 0 to 1, while they are in use. */
  get loss(): number | undefined {
    return this.#core.session.loss;
  }

  /** The interpolation delay, in milliseconds. */
  get delay(): number {
    return this.#core.clock.delay;
  }

  get stats(): Readonly<Session["stats"]> {
    return this.#core.session.stats;
  }

  /** Every visible entity of a kind: a live array, in no set order. */
  all<K extends KindName<G>>(kind: K): readonly Entity<G, K>[] {
    return this.#core.world.all(kind);
  }

  /** The entity with this id, if it is in view and of this kind. */
  get<K extends KindName<G>>(id: number | null | undefined, kind?: K): Entity<G, K> | undefined {
    return entityOf(id ? this.#core.world.byId.get(id) : undefined, kind);
  }

  /** The entity with this scene-object id. */
  placed<K extends KindName<G>>(name: string, kind?: K): Entity<G, K> | undefined {
    return entityOf(this.#core.world.placed.get(name), kind);
  }

  /** This client's avatar of a kind. */
  avatar<K extends KindName<G>>(kind: K): Entity<G, K> | undefined {
    for (const net of this.#core.world.owned) {
      if (net.avatar && net.kind === kind) return net.entity;
    }
    return undefined;
  }

  /** The entities of a kind that this client has authority over. */
  mine<K extends KindName<G>>(kind: K): Entity<G, K>[] {
    return [...this.#core.world.owned].flatMap((net) =>
      net.position < 0 ? [] : (entityOf(net, kind) ?? []),
    );
  }

  /** Hears of each entity that comes into view, starting with those already there. */
  onAdd<K extends KindName<G>>(kind: K, listener: (entity: Entity<G, K>) => void): Stop {
    const stop = this.#on("add", kind, listener);
    for (const entity of [...this.all(kind)]) this.#core.listeners.run(listener, entity);
    return stop;
  }

  /** Hears of changes to a field, with unsmoothed values. An in-step field reports when it is shown. */
  onChange<K extends KindName<G>, F extends keyof G["kinds"][K] & string>(
    kind: K,
    field: F,
    listener: (value: G["kinds"][K][F], old: G["kinds"][K][F], entity: Entity<G, K>) => void,
  ): Stop {
    const { world, listeners } = this.#open();
    const present = [...world.byId.values()].flatMap((net) => entityOf(net, kind) ?? []);
    return listeners.watch(kind, field, present, listener);
  }

  /** Hears a field of the room's state now, and whenever it changes. */
  onState<F extends keyof G["state"] & string>(
    field: F,
    listener: (value: G["state"][F], old: G["state"][F] | undefined) => void,
  ): Stop {
    const stop = this.onChange("" as Value, field as Value, listener as Value);
    this.#core.listeners.run(listener, this.state[field]);
    return stop;
  }

  /** Hears the profile now, and whenever it changes. */
  onProfile(
    listener: (profile: Readonly<G["profile"]>, old: Readonly<G["profile"]> | undefined) => void,
  ): Stop {
    const stop = this.#on("profile", "", listener);
    this.#core.listeners.run(listener, this.profile);
    return stop;
  }

  /** Runs now, and once after each message that changes any entity or the room's state. */
  onAnyChange(listener: () => void): Stop {
    const stop = this.#on("any", "", listener);
    this.#core.listeners.run(listener);
    return stop;
  }

  onRemove<K extends KindName<G>>(
    kind: K,
    listener: (entity: Entity<G, K>, reason: RemoveReason) => void,
  ): Stop {
    return this.#on("remove", kind, listener);
  }

  /** Hears when an entity changes hands. */
  onOwner<K extends KindName<G>>(kind: K, listener: (entity: Entity<G, K>, oldOwner: number) => void): Stop {
    return this.#on("owner", kind, listener);
  }

  /** Maps kinds to the page's own objects. A kind that turns up with no entry is reported once. */
  bind<Makers extends ViewMakers<G>>(makers: Makers & ViewMakers<G>): Views<Makers> {
    const { world, listeners } = this.#loop();
    return bindViews(world, listeners, makers) as Value;
  }

  /** Sends a command. It is applied once and in order, even across a reconnection, or `onError` hears `dropped`. */
  send(command: G["command"]): void {
    this.#open().command(Item.Command, "command", command);
  }

  /** Sends a command on an entity. Returns false, and sends nothing, without authority. */
  sendTo(entity: Entity<G>, command: G["entityCommand"]): boolean {
    const net = this.#owned(entity);
    if (net) this.#core.command(Item.EntityCommand, "entityCommand", command, net.id, net.epoch);
    return !!net;
  }

  /** Sends a request, and resolves with the game's reply. `timeout` is in milliseconds. */
  request(request: G["request"], { timeout = 10_000 }: { timeout?: number } = {}): Promise<G["reply"]> {
    return new Promise((resolve, reject) => {
      const { requests, host, commands } = this.#open();
      const command = this.#core.command(Item.Request, "request", request);
      const settle = (error: TickwireError | undefined, reply?: Value): void => {
        cancel();
        requests.delete(command);
        commands.withdraw(command);
        if (error) reject(error);
        else resolve(reply);
      };
      const cancel = host.after(timeout, () =>
        settle(new TickwireError("timeout", `No reply in ${timeout} ms.`)),
      );
      requests.set(command, settle);
    });
  }

  /** Hears every call, or one variant. `entity` is set for a call on an entity. */
  onCall(listener: (call: G["call"], entity: Entity<G> | undefined) => void): Stop;
  onCall<Name extends VariantName<G["call"]>>(
    variant: Name,
    listener: (call: Variant<G["call"], Name>, entity: Entity<G> | undefined) => void,
  ): Stop;
  onCall(first: Value, second?: Value): Stop {
    const core = this.#core;
    // Waiting lets the listeners that are added together all hear the early calls.
    queueMicrotask(() => {
      const early = core.unheard;
      if (!early) return;
      core.unheard = undefined;
      if (core.missed)
        core.listeners.report(new TickwireError("backlog", `${core.missed} calls were dropped.`));
      for (const [call, entity] of early) core.listeners.emit("call", "", call, entity);
    });
    return this.#on("call", "", (call: Value, entity: Value) => {
      if (!second) first(call, entity);
      else if ((call?.type ?? call) === first) second(call, entity);
    });
  }

  /** Runs on each animation frame, once the entities have moved. */
  onFrame(listener: (seconds: number) => void): Stop {
    return this.#loop().listeners.on("frame", "", listener);
  }

  /** Samples input and moves entities to the present. Only a page with a loop of its own needs to call it. */
  update(): void {
    if (this.status !== "closed") this.#core.update();
  }

  /** Seconds from a tick to render time; negative for a tick still to come. */
  secondsSince(tick: number | bigint): number {
    return (this.renderTick - Number(tick)) * this.tickSeconds;
  }

  /** Sets where inputs come from. One is sent each tick. */
  sampleInput(sampler: () => G["input"]): Stop {
    const { inputs } = this.#loop();
    inputs.sampler = sampler;
    return () => {
      if (inputs.sampler === sampler) inputs.sampler = undefined;
    };
  }

  /**
   * Runs this client's entities of a kind ahead of the server, with what the game's `input` hook does to them. If the step
   * throws, `onError` hears `step_failed`, and they are interpolated until this is called again.
   */
  predict<K extends KindName<G>>(kind: K, step: Step<Required<G["kinds"][K]>, G["input"]>): void {
    const core = this.#loop();
    const { world } = core;
    const rebind = (): void => {
      for (const net of world.owned) world.bind(net);
      core.reconcile();
    };
    let failed = false;
    const guarded: typeof step = (entity, input, seconds) => {
      try {
        if (!failed) step(entity, input, seconds);
      } catch (error) {
        failed = true;
        // Prediction is in the middle of its entities.
        queueMicrotask(() => {
          if (world.predicted.get(kind) === guarded) world.predicted.delete(kind);
          rebind();
          core.listeners.report(
            new TickwireError("step_failed", `The step of ${kind} failed: ${error}`, error),
          );
        });
      }
    };
    world.predicted.set(kind, guarded);
    rebind();
  }

  /** Sets owner-writes fields. Returns false, and does nothing, without authority. */
  write<E extends Entity<G>>(entity: E, values: Partial<Omit<E, "net">>): boolean {
    const net = this.#owned(entity);
    if (net) this.#core.writes.write(net, values);
    return !!net;
  }

  /** Plays a state on an owner-writes animator. The state already playing carries on, unless `restart` is set. */
  play<E extends Entity<G>, F extends keyof E>(
    entity: E,
    field: F,
    state: StateOf<E[F]>,
    restart = false,
  ): boolean {
    const { clock, host } = this.#core;
    const animator = entity[field] as Animator;
    if (!restart && animator.state === state) return !!this.#owned(entity);
    // Others see it start in the tick in which it reaches the server.
    const since = Math.max(
      Math.ceil(this.serverTick + clock.ping / 2000 / this.tickSeconds),
      Number(animator.since) + 1,
    );
    const written = this.write(entity, { [field]: { state, since } } as Value);
    if (written) this.#started.set(animator, { since: animator.since, at: host.now() });
    return written;
  }

  /** Fires an owner-writes trigger. */
  fire<E extends Entity<G>>(entity: E, field: keyof E): boolean {
    const { layout } = entity.net as unknown as NetState;
    const [counter] = layout.fields.find(({ name }) => name === field)?.type.fields ?? [];
    const count = counter && ((entity[field] as Value)[counter.name] + 1) % (counter.type.max + 1);
    return this.write(entity, { [field]: { [counter?.name]: count } } as Value);
  }

  /** Seconds into an animator's state, in step with the entity's motion. */
  animationTime(animator: Animator): number {
    const own = this.#started.get(animator);
    if (own?.since === animator.since) return (this.#core.host.now() - own.at) / 1000;
    return Math.max(this.secondsSince(animator.since), 0);
  }

  /** Hears each time that everything in view has arrived: after a change of scene, or a resume. */
  onComplete(listener: () => void): Stop {
    return this.#on("complete", "", listener);
  }

  onStatus(listener: (status: Status) => void): Stop {
    return this.#on("status", "", listener);
  }

  /** Hears once why the room ended. */
  onClose(listener: (error: TickwireError) => void): Stop {
    return this.#on("close", "", listener);
  }

  /** Hears the errors that have no caller. Without a listener they go to the console. */
  onError(listener: (error: Error) => void): Stop {
    return this.#on("error", "", listener);
  }

  /** Gives up the seat, after any commands already sent. */
  leave(): Promise<void> {
    return new Promise((resolve) => {
      if (this.status === "closed") return resolve();
      this.#core.listeners.on("close", "", () => resolve());
      this.#core.leave(new TickwireError("left", "You left the room."));
    });
  }

  #open(): RoomCore {
    const { error } = this.#core;
    if (error)
      throw new TickwireError("closed", `This room is closed (${error.code}): ${error.message}`, error);
    return this.#core;
  }

  #on(topic: string, kind: string, listener: Value): Stop {
    return this.#open().listeners.on(topic, kind, listener);
  }

  #owned(entity: Entity<G>): NetState | undefined {
    const net = entity.net as unknown as NetState;
    return this.#open().world.owned.has(net) && net.id ? net : undefined;
  }

  /** Starts the frame loop, which runs until the room closes. */
  #loop(): RoomCore {
    const core = this.#open();
    if (this.#looping) return core;
    this.#looping = true;
    const frame = (): void => {
      cancel = core.host.nextFrame(frame);
      core.listeners.emit("frame", "", core.update());
    };
    let cancel = core.host.nextFrame(frame);
    core.listeners.on("close", "", () => cancel());
    return core;
  }
}

function entityOf(net: NetState | undefined, kind: string | undefined): Value {
  return net && (kind ?? net.kind) === net.kind ? net.entity : undefined;
}
