import { Clock } from "./clock.ts";
import { type Command, Commands, type CommandType } from "./commands.ts";
import { TickwireError } from "./error.ts";
import { Listeners, type Status } from "./events.ts";
import { Frame, type Message } from "./frame.ts";
import { Inputs } from "./inputs.ts";
import { interpolate } from "./interpolation.ts";
import { adopt, readDescribed } from "./matching.ts";
import { Item, Packets } from "./packet.ts";
import { Prediction } from "./prediction.ts";
import type { Reader } from "./protocol/bytes.ts";
import { decode, encode } from "./protocol/codec.ts";
import type { Schema } from "./protocol/schema.ts";
import { Scenes } from "./scenes.ts";
import { Session, type SessionEvents, type SessionPlan, type Welcome } from "./session.ts";
import type { Host } from "./transport.ts";
import { equal, type Value } from "./value.ts";
import { World } from "./world.ts";
import { Writes } from "./writes.ts";

/** With no update for this long nothing is drawing, and entities show the latest values. */
const IDLE_MS = 250;
/** A page that drew this recently is slow and not hidden, so its inputs go on between its frames. */
const DRAWING_MS = 2000;
const EXTRAPOLATION_MS = 100;
const ACKNOWLEDGE_MS = 250;
const PING_MS = 1000;
/** As many as a server keeps for a seat by default, all of which may come before a join resolves. */
const MAX_UNHEARD_CALLS = 16_384;

/** Settles a request, with an error or a reply. */
type Settle = (error: TickwireError | undefined, reply?: Value) => void;

/** All of a `Room` but its API: it passes messages to the parts that they concern, and sends what those have. */
export class RoomCore implements SessionEvents {
  readonly listeners = new Listeners();
  readonly world = new World(this.listeners);
  readonly clock = new Clock();
  readonly commands = new Commands();
  readonly packets = new Packets(this.commands);
  readonly requests = new Map<Command, Settle>();
  readonly inputs = new Inputs((number, input) =>
    this.packets.addItem(Item.Input, [...this.#stamp(), number], input),
  );
  readonly prediction = new Prediction(this.world, this.inputs);
  readonly scenes: Scenes;
  readonly writes: Writes;
  readonly session: Session;
  readonly host: Host;
  status: Status = "loading";
  room = "";
  user = "";
  profile: Value;

  /** Why it closed, or is closing. */
  error: TickwireError | undefined;
  /** Calls that came before the page listened to any. */
  unheard: [call: Value, entity: Value][] | undefined = [];
  /** How many of those there was no room for. */
  missed = 0;

  readonly #plan: SessionPlan;
  #schema!: Schema;
  /** The schema that the page was written for. */
  #own: Schema | undefined;
  #updatedAt = -Infinity;
  #sampledAt = -Infinity;
  #acknowledged = 0;
  #pingId = 0;
  #pingedAt = -Infinity;
  #pinging = false;
  #flushing = false;

  constructor(plan: SessionPlan, described?: string) {
    if (described) this.#own = readDescribed(described);
    this.#plan = plan;
    this.host = plan.host;
    this.scenes = new Scenes(
      plan.how,
      () => this.error,
      () => {
        this.inputs.clear();
        if (this.session.seated) this.packets.addItem(Item.Ready, [this.scenes.wanted.number]);
        this.flush(false);
      },
      (error) => this.leave(error),
    );
    this.writes = new Writes(plan.host, ({ id, epoch }, values) => {
      if (!this.session.seated) return;
      this.packets.addItem(Item.Write, [this.#stamp()[0], id, epoch], values);
      this.flushSoon();
    });
    this.session = new Session(plan, this);
  }

  welcome(welcome: Welcome, fresh: boolean): void {
    const { world, commands, scenes } = this;
    const { pages } = world;
    const { schema, scene, tick, tickSeconds, sendEvery } = welcome;
    this.#own ??= schema;
    this.profile ??= decode(this.#own.profile, encode(this.#own.profile, undefined, "profile", true));
    adopt(schema, this.#own);
    const old = this.#schema;
    const changed = !equal(old, schema);
    const dropped = (fresh ? commands.forget() : []).map((command): [Command, string] => [
      command,
      `the seat or the room started afresh, and ${command.wasSent ? "its outcome is unknown" : "it was not sent"}.`,
    ]);
    commands.resume(welcome.applied);
    this.packets.clear();
    this.#schema = schema;
    if (fresh) {
      this.#failRequests("The room went back to an earlier state.");
      if (this.error) commands.addCommand(Item.Leave, []);
    } else if (changed) {
      commands.translate(old, schema, (command, error) => {
        const settle = this.requests.get(command);
        if (settle) settle(error);
        else dropped.push([command, error.message]);
      });
    }
    // Ticks are numbered lower once a deploy has made them longer, and then the history is of no use.
    if (fresh || changed || tick < pages.tick || sendEvery !== this.clock.sendEvery) {
      world.clear();
      pages.setSchema(schema);
      this.clock.renderTick = pages.shown = tick;
    }
    pages.reset();
    pages.motion = false;
    world.player = welcome.player;
    pages.tick = this.#acknowledged = tick;
    this.room = welcome.room;
    this.user = welcome.user;
    this.clock.sync(tick, tickSeconds, sendEvery, this.host.now());
    this.inputs.resume(schema.input, welcome.input);
    this.prediction.tickSeconds = tickSeconds;
    this.writes.tickMs = tickSeconds * 1000;
    this.#pinging = false;
    if (fresh || !equal(scene, scenes.wanted)) scenes.wanted = scene;
    scenes.load();
    // This goes last, as a listener may send them again.
    for (const [command, why] of dropped) this.#reportDropped(command, old, why);
  }

  queued(players: number): void {
    this.listeners.run(() => this.#plan.how.onWaiting?.(players));
  }

  frame(reader: Reader): void {
    const { world, session, listeners, clock } = this;
    const { pages } = world;
    const frame = new Frame();
    const now = this.host.now();
    frame.read(reader, pages, this.#schema);
    pages.touchWatched(listeners.watched);
    session.stats.frames++;
    if (session.seat) session.seat.calls += frame.messages.length;
    clock.observe(pages.tick, now);
    if (frame.applied >= 0) this.commands.acknowledge(frame.applied);
    if (this.#pinging && frame.pong === this.#pingId) {
      this.#pinging = false;
      clock.observePing(now - this.#pingedAt - frame.held);
    }

    const idle = now - this.#updatedAt > IDLE_MS;
    if (idle) {
      clock.renderTick = pages.tick;
      interpolate(pages, pages.tick, 0);
    }
    world.spawns?.hear(frame.spawned);
    world.commit(!idle, frame.messages.length > 0);
    if (frame.changed) world.attachment?.note();
    if (idle) {
      interpolate(pages, pages.tick, 0);
      world.delayed.releaseUntil(pages.tick);
    }
    for (const message of frame.messages) this.#deliver(message);
    world.sweep();
    if (frame.input >= 0) this.inputs.acknowledge(frame.input);
    this.reconcile();
    if (world.changedHands) {
      // The jump is measured at the moment that was last drawn, so that the motion does not pause.
      this.prediction.show(1, 1);
      this.#draw(0);
    }
    if (now - this.#updatedAt < DRAWING_MS && now - this.#sampledAt > 2 * this.writes.tickMs)
      listeners.run(this.#predict, now);
    if (idle) {
      this.prediction.show(0, 0);
      world.attachment?.draw(Infinity);
    }
    if (frame.scene) {
      this.scenes.wanted = frame.scene;
      this.#setStatus("loading");
      this.scenes.load();
    } else if (frame.complete) {
      pages.steady = true;
      session.complete();
      this.writes.resend();
      this.#setStatus("playing");
      listeners.emit("complete", "");
    }
    if (pages.steady) this.commands.forgetApplied();
    if (frame.changed || pages.motion) listeners.emit("any", "");
    this.flush(frame.prompt || (pages.tick - this.#acknowledged) * clock.frameMs >= ACKNOWLEDGE_MS);
  }

  lost(damage?: TickwireError): void {
    if (damage) {
      this.world.clear();
      this.listeners.report(damage);
    }
    this.#setStatus("reconnecting");
  }

  ended(cause: TickwireError): void {
    this.error ??= cause;
    this.#failRequests(`The room closed first: ${this.error.message}`);
    this.world.clear();
    this.#setStatus("closed");
    this.listeners.emit("close", "", this.error);
  }

  /** Moves everything to the present, and returns the seconds since the last time. */
  update(): number {
    const now = this.host.now();
    const seconds = secondsIn(now - this.#updatedAt);
    this.#updatedAt = now;
    // Inputs go first: they answer the picture that the player has seen, and are stamped with its time.
    this.listeners.run(this.#predict, now);
    this.clock.advance(now);
    this.#draw(seconds);
    this.flush(false);
    this.listeners.emit("update", "", seconds);
    return seconds;
  }

  #draw(seconds: number): void {
    const { world, clock, listeners } = this;
    const { pages } = world;
    interpolate(pages, clock.renderTick, EXTRAPOLATION_MS / clock.frameMs);
    world.fade(seconds);
    world.attachment?.draw(seconds);
    if (world.delayed.releaseUntil(pages.shown)) listeners.emit("any", "");
  }

  readonly #predict = (now: number): void => {
    const seconds = secondsIn(now - this.#sampledAt);
    this.#sampledAt = now;
    this.prediction.advance(seconds, this.status === "playing" && !this.error && !this.#plan.how.spectate);
  };

  reconcile(): void {
    this.listeners.run(() => {
      this.session.stats.corrections += this.prediction.reconcile();
    });
  }

  /** Queues a command. `target` is an entity's id and authority epoch. */
  command(item: Item, type: CommandType, value: Value, ...target: number[]): Command {
    const bytes = encode(this.#schema[type], value, type);
    // Writes made before a command must reach the server before it, such as the aim before a release.
    this.writes.flush();
    // What the page sends once it has been told to load a scene is meant for that scene.
    const command = this.commands.addCommand(
      item,
      [...this.#stamp(this.scenes.announced), ...target],
      bytes,
      type,
    );
    this.flushSoon();
    return command;
  }

  /** Sends once the running code is done, so that a burst shares packets. */
  flushSoon(): void {
    if (this.#flushing) return;
    this.#flushing = true;
    queueMicrotask(() => {
      this.#flushing = false;
      this.flush(false);
    });
  }

  flush(evenIfEmpty: boolean): void {
    const {
      session,
      packets,
      world: { pages },
    } = this;
    if (!session.seated || !(evenIfEmpty || packets.waiting)) return;
    const now = this.host.now();
    if (now - this.#pingedAt > (this.#pinging ? 5 * PING_MS : PING_MS)) {
      this.#pinging = true;
      this.#pingedAt = now;
      packets.addItem(Item.Ping, [++this.#pingId]);
    }
    this.#acknowledged = pages.tick;
    do session.send(packets.nextPacket(pages.tick, session.seat?.calls ?? 0));
    while (packets.waiting);
  }

  /** A scene's number, and render time in 32nds of a tick. */
  #stamp(scene = this.scenes.loaded): number[] {
    return [scene?.number ?? 0, Math.round(this.clock.renderTick * 32)];
  }

  #deliver(message: Message): void {
    if ("profile" in message) {
      const [profile, old] = [message.profile, this.profile];
      // Each connection is sent the profile, whether or not it has changed.
      if (profile === undefined || equal(profile, old)) return;
      this.profile = profile;
      this.listeners.emit("profile", "", profile, old);
      return;
    }
    if ("call" in message) {
      if (message.call === undefined) return;
      const entity = message.entity ? this.world.byId.get(message.entity)?.entity : undefined;
      if (!this.unheard) this.listeners.emit("call", "", message.call, entity);
      else if (this.unheard.push([message.call, entity]) > MAX_UNHEARD_CALLS) {
        this.unheard.shift();
        this.missed++;
      }
      return;
    }
    for (const [command, settle] of this.requests) {
      if (command.number !== message.command) continue;
      if (message.reply !== undefined) settle(undefined, message.reply);
      else settle(message.error ?? new TickwireError("bad_value", "The server's reply is of another type."));
      return;
    }
    const command = this.commands.find(message.command);
    if (command) this.#reportDropped(command, this.#schema, `${message.error?.message}.`);
  }

  #reportDropped({ type, value }: Command, schema: Schema, why: string): void {
    if (!type || type === "request") return;
    this.listeners.report(
      new TickwireError("dropped", `A command was dropped: ${why}`, decode(schema[type], value)),
    );
  }

  /** Gives up the seat. If the server cannot be told soon, the seat is left to expire. */
  leave(error: TickwireError): void {
    if (this.error) return;
    this.error = error;
    this.session.leaving = true;
    this.commands.addCommand(Item.Leave, []);
    this.flushSoon();
    const cancel = this.host.after(this.session.seat ? 3000 : 0, () => this.session.end(error));
    this.listeners.on("close", "", cancel);
  }

  #failRequests(why: string): void {
    for (const settle of this.requests.values()) settle(new TickwireError("outcome_unknown", why));
  }

  #setStatus(status: Status): void {
    if (this.status === status || this.status === "closed") return;
    this.status = status;
    this.listeners.emit("status", "", status);
  }
}

function secondsIn(elapsed: number): number {
  return elapsed < Infinity ? Math.min(elapsed, IDLE_MS) / 1000 : 0;
}
