import { FINAL_CODES, malformed, TickwireError } from "./error.ts";
import type { JoinSettings, Place, Seat } from "./join.ts";
import type { GuestStore } from "./platform/guest-store.ts";
import type { SeatStore } from "./platform/seat-store.ts";
import { encoder, Reader } from "./protocol/bytes.ts";
import { readSchema, type Schema } from "./protocol/schema.ts";
import { Loss, Retry } from "./retry.ts";
import type { Scene } from "./scenes.ts";
import type { Host, Link, Transport } from "./transport.ts";
import type { Value } from "./value.ts";

enum Control {
  Welcome = 1,
  Close,
  Redirect,
  Waiting,
  Guest,
  Rooms,
}

enum Close {
  RoomFull = 4003,
  RoomLocked,
  SeatGone = 4011,
  Transferred = 4016,
  BadReservation,
  Moving = 4100,
  Timeout,
  Unavailable,
}

export interface Welcome {
  room: string;
  token: string;
  player: number;
  epoch: number;
  timeline: number;
  tick: number;
  tickSeconds: number;
  sendEvery: number;
  applied: number;
  calls: number;
  input: number;
  scene: Scene;
  user: string;
  schema: Schema;
}

/** Reads a welcome's body. */
function readWelcome(reader: Reader): Welcome {
  const welcome = {
    room: reader.string(),
    token: reader.string(),
    player: reader.uint(),
    epoch: reader.uint(),
    timeline: reader.uint(),
    tick: reader.uint(),
    tickSeconds: reader.f64(),
    sendEvery: reader.uint() || malformed("no send rate"),
    applied: reader.uint(),
    calls: reader.uint(),
    input: reader.uint(),
    scene: { number: reader.uint(), name: reader.string() },
    user: reader.string(),
    schema: readSchema(reader),
  };
  return welcome.tickSeconds >= 1e-4 && welcome.tickSeconds < 1e6 ? welcome : malformed("a bad tick length");
}

export interface SessionPlan {
  urls: string[];
  game: string;
  options: Value;
  how: JoinSettings;
  /** It rejects and never throws, so that no event is raised before the constructor returns. */
  auth: () => Promise<string | undefined>;
  retryFor: number;
  transport: Transport;
  host: Host;
  store: Pick<SeatStore, "peek" | "add" | "remove">;
  guests: GuestStore;
  /** The session whose transfer this one follows. */
  after?: Session;
  /** Makes it a session with no seat, which hears the room list as JSON. */
  listed?: (json: string) => void;
}

export interface SessionEvents {
  /** `fresh` means that nothing from before carries on. */
  welcome(welcome: Welcome, fresh: boolean): void;
  queued(players: number): void;
  /** Throws if the frame cannot be decoded. */
  frame(reader: Reader): void;
  /** The connection is gone and another will be tried. `damage` says why a message could not be decoded. */
  lost(damage?: TickwireError): void;
  ended(error: TickwireError): void;
}

/** Frames come twice a second, so a connection this quiet is dead. */
const SILENCE_MS = 5000;
/** For a token or a welcome. A server that has the client wait says so at least every 10 s. */
const WAIT_MS = 15_000;
/** A timer this late shows that the page was not running, so what the server sent may still be unread. */
const LATE_MS = 500;
const MAX_DECODE_FAILURES = 3;

/** Options go as JSON, which has none of these. */
const toJson = (_key: string, value: Value): Value =>
  typeof value === "bigint" ? `${value}` : value instanceof Map || value instanceof Set ? [...value] : value;

/** Gets a seat and keeps it: hello, redirects, liveness, resuming and backing off. */
export class Session {
  readonly stats = { bytesIn: 0, bytesOut: 0, frames: 0, resumes: 0, decodeErrors: 0, corrections: 0 };
  seat: Seat | undefined;
  /** The guest that this session is, whatever other tabs and joins keep in the meantime. */
  guest: string | undefined;
  /** Whether the current connection has been welcomed. */
  seated = false;
  /** Once set, a seat that is gone is not replaced. */
  leaving = false;
  /** Messages that could not be decoded since the last complete. */
  failures = 0;

  readonly #plan: SessionPlan;
  readonly #events: SessionEvents;
  readonly #retries: Retry;
  readonly #reader = new Reader();
  #link: Link | undefined;
  /** Rises whenever a connection is dropped, so that its late events are ignored. */
  #connection = 0;
  #cancelTimer: (() => void) | undefined;
  #heardAt = 0;
  #redirected = false;
  #room: string | undefined;
  #reservation: string | undefined;
  #signedIn: boolean | undefined;
  #everSeated = false;
  #ended = false;

  constructor(plan: SessionPlan, events: SessionEvents) {
    this.#plan = plan;
    this.#events = events;
    this.#retries = new Retry(plan.urls, plan.retryFor);
    // A player on their way between rooms waits out an outage as one in a room does.
    if (plan.after) this.#retries.answered(true);
    const place = plan.store.peek();
    plan.store.remove(place);
    if (place?.token) this.seat = place as Seat;
    this.#room = place?.room;
    this.#signedIn = place?.signedIn;
    this.#reservation = (place ?? plan.how.reserved)?.reservation;
    this.guest = (place ?? plan.after)?.guest ?? plan.guests.get() ?? undefined;
    globalThis.addEventListener?.("pagehide", this.#hide);
    globalThis.addEventListener?.("pageshow", this.#show);
    this.#connect();
  }

  /** What a reload must not lose: a seat, or the way to one. */
  get #place(): Place | undefined {
    const [room, reservation] = [this.#room ?? this.#plan.how.room, this.#reservation];
    return room && (this.seat || reservation)
      ? { ...this.seat, room, reservation, guest: this.guest, signedIn: this.#signedIn }
      : undefined;
  }

  get loss(): number | undefined {
    return this.#link?.loss;
  }

  send(packet: Uint8Array<ArrayBuffer>): void {
    this.stats.bytesOut += packet.length;
    this.#link?.send(packet);
  }

  end(error: TickwireError): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#drop();
    // A seat from before a reload that no server was there to judge is kept for the next join.
    if (this.#place && !this.#everSeated && /^un(reach|avail)able/.test(error.code))
      this.#plan.store.add(this.#place);
    globalThis.removeEventListener?.("pagehide", this.#hide);
    globalThis.removeEventListener?.("pageshow", this.#show);
    this.#events.ended(error);
  }

  // An open socket would keep the page out of the back/forward cache.
  readonly #hide = (): void => {
    if (this.#place && !this.leaving) this.#plan.store.add(this.#place);
    this.#drop();
    this.#events.lost();
  };

  readonly #show = ({ persisted }: PageTransitionEvent): void => {
    if (!persisted) return;
    this.#plan.store.remove(this.#place);
    this.#retries.answered(false);
    this.#connect();
  };

  #drop(): void {
    this.#connection++;
    this.#cancelTimer?.();
    this.#link?.close();
    this.#link = undefined;
    this.seated = false;
  }

  async #connect(redirect?: { url: string; room: string }): Promise<void> {
    this.#drop();
    const { auth, transport, host } = this.#plan;
    const connection = this.#connection;
    const current = (): boolean => connection === this.#connection;
    const url = redirect?.url ?? this.#retries.url;
    this.#redirected = !!redirect;
    this.#watch(WAIT_MS);
    let token: string | undefined;
    try {
      token = await auth();
    } catch (cause) {
      // Fetching a token is likely to fail during the very outage that is being ridden out.
      const error = new TickwireError("unauthorized", `Cannot get a token: ${cause}`, cause);
      if (current()) this.#everSeated ? this.#retry(Loss.Failed, error) : this.end(error);
    }
    if (!current()) return;
    if (!this.#everSeated) {
      // A resume would make a player who has signed in or out since the reload who they were before.
      if (this.seat && this.#signedIn === !token) this.seat = this.#reservation = undefined;
      this.#signedIn = !!token;
    }
    try {
      const hello = this.#hello(token, redirect?.room);
      this.#watch(this.#retries.handshakeLimit, Loss.Unanswered);
      this.#link = transport(url, {
        open: () => {
          if (!current()) return;
          this.#retries.opened(host.now() - this.#heardAt);
          this.#watch(WAIT_MS);
          this.send(hello);
        },
        message: (message) => current() && this.#receive(message),
        close: () => current() && this.#retry(this.#ifSeated(Loss.Dropped)),
      });
    } catch (cause) {
      const error = new TickwireError("unreachable", `Cannot connect to ${url}: ${cause}`, cause);
      redirect ? this.#retry(Loss.Failed, error) : this.end(error);
    }
  }

  #hello(auth: string | undefined, redirectedTo: string | undefined): Uint8Array<ArrayBuffer> {
    const { game, options, how } = this.#plan;
    const room = redirectedTo ?? this.#room;
    const hello = {
      protocol: 2,
      game,
      room: room ?? how.room,
      private: how.private,
      filter: how.filter,
      queue: room ? undefined : how.queue,
      spectate: how.spectate,
      auth,
      guest: this.guest,
      reservation: this.seat ? undefined : this.#reservation,
      options: options ?? undefined,
      resume: this.seat && { token: this.seat.token, timeline: this.seat.timeline, calls: this.seat.calls },
      // Only the server can tell whether the token that the page has since a reload is of the same account.
      user: auth && !this.#everSeated ? this.seat?.user : undefined,
      redirected: redirectedTo && true,
      watch_rooms: this.#plan.listed && true,
    };
    return encoder.encode(JSON.stringify(hello, toJson));
  }

  /** Gives up on the connection once nothing has been heard for `limit`. */
  #watch(limit: number, loss = Loss.Failed): void {
    const { host } = this.#plan;
    const wait = (ms: number, forgives: boolean): void => {
      const due = host.now() + ms;
      this.#cancelTimer = host.after(ms, () => {
        const left = this.#heardAt + limit - host.now();
        if (left >= 1) wait(left, true);
        else if (forgives && host.now() - due > LATE_MS) wait(LATE_MS, false);
        else this.#retry(loss);
      });
    };
    this.#cancelTimer?.();
    this.#heardAt = host.now();
    wait(limit, true);
  }

  /** `loss` if the connection has been welcomed. Any other is an attempt that failed. */
  #ifSeated(loss: Loss): Loss {
    return this.seated ? loss : Loss.Failed;
  }

  #receive(message: Uint8Array): void {
    const reader = this.#reader.load(message);
    this.stats.bytesIn += message.length;
    this.#heardAt = this.#plan.host.now();
    try {
      if (message[0] === 0) this.#control(reader);
      else if (this.seated) this.#events.frame(reader);
      else malformed("a frame before its welcome");
    } catch (cause) {
      const error = new TickwireError("bad_frame", `Cannot decode a message: ${cause}`, cause);
      this.stats.decodeErrors++;
      if (++this.failures >= MAX_DECODE_FAILURES) this.end(error);
      else this.#retry(this.#ifSeated(Loss.Dismissed), error, true);
    }
  }

  #control(reader: Reader): void {
    reader.skip(1);
    switch (reader.byte()) {
      case Control.Welcome:
        this.#welcome(readWelcome(reader));
        break;
      case Control.Close:
        this.#close(reader.uint(), reader.string());
        break;
      case Control.Redirect:
        this.#connect({ url: reader.string(), room: reader.string() });
        break;
      case Control.Waiting:
        this.#retries.answered(false);
        this.#events.queued(reader.uint());
        break;
      case Control.Guest:
        this.guest = reader.string() || undefined;
        this.#plan.guests.set(this.guest);
        break;
      case Control.Rooms:
        (this.#plan.listed ?? malformed("a room list"))(reader.string());
        this.#retries.answered(true);
        this.complete();
        break;
      default:
        malformed("an unknown control message");
    }
  }

  #welcome(welcome: Welcome): void {
    const { seat } = this;
    const { room, token, user, epoch, timeline, calls } = welcome;
    if (seat && epoch < seat.epoch) {
      this.#retry(Loss.Failed, new TickwireError("unavailable", "The room has moved."));
      return;
    }
    const fresh = !this.#everSeated || seat?.timeline !== timeline;
    if (this.#everSeated) this.stats.resumes++;
    this.seat = { room, token, user, epoch, timeline, calls };
    this.#room = room;
    this.seated = this.#everSeated = true;
    this.#watch(SILENCE_MS);
    this.#retries.answered(true);
    this.#events.welcome(welcome, fresh);
  }

  /** The connection has shown that it works, so the next loss starts with short pauses again. */
  complete(): void {
    this.failures = 0;
    this.#retries.complete();
  }

  #close(code: number, reason: string): void {
    const passing = code >= Close.Moving && code <= Close.Unavailable;
    const name = passing ? "unavailable" : (FINAL_CODES[code - 4000] ?? "closed");
    const { how } = this.#plan;
    if (code === Close.Transferred) {
      const transfer = JSON.parse(reason);
      this.end(Object.assign(new TickwireError(name, "You were sent to another room."), { transfer }));
      return;
    }
    const error = new TickwireError(name, reason || name);
    const unasked = this.#reservation && this.#reservation !== how.reserved?.reservation;
    // The reservation was spent on a seat that is gone, so the client asks for one as anybody would.
    const spent = code === Close.BadReservation && this.#reservation && this.#everSeated;
    // What is left over from before a reload must not stand in the way of the join that was asked for,
    // nor must a remembered room that has no other seat.
    const again = this.seat
      ? code === Close.SeatGone || !this.#everSeated
      : spent ||
        unasked ||
        (this.#room && code >= Close.RoomFull && code <= Close.RoomLocked && !how.private);
    if (passing) {
      this.#retry(this.#ifSeated(code === Close.Moving ? Loss.Dismissed : Loss.Dropped), error);
    } else if (again && !this.leaving) {
      if (code !== Close.SeatGone) {
        if (!spent) this.#room = undefined;
        if (spent || unasked) this.#reservation = undefined;
      }
      this.seat = undefined;
      this.#retry(Loss.Dismissed, error);
    } else {
      this.end(error);
    }
  }

  #retry(loss: Loss, error?: TickwireError, damaged = false): void {
    const { host, urls } = this.#plan;
    const longest = this.#retries.lose(loss, this.#redirected, host.now());
    this.#drop();
    if (longest === undefined) {
      this.end(error ?? new TickwireError("unreachable", `No server answered at ${urls.join(", ")}.`));
      return;
    }
    // The pause's random part keeps a crowd from returning in step.
    if (longest) this.#cancelTimer = host.after((longest * (1 + Math.random())) / 2, () => this.#connect());
    else this.#connect();
    this.#events.lost(damaged ? error : undefined);
  }
}
