import { TickwireError } from "./error.ts";
import { Listeners } from "./events.ts";
import type { AnyGame, Game, GameTypes } from "./game.ts";
import type { JoinSettings, RoomListing, Transfer } from "./join.ts";
import { browserGuests, type GuestStore, tabGuests } from "./platform/guest-store.ts";
import type { Replay } from "./platform/replay.ts";
import { loadReplayIfAsked } from "./platform/replay-loader.ts";
import { SeatStore } from "./platform/seat-store.ts";
import { realTime } from "./platform/time.ts";
import { type WebSocketClass, webSocketTransport } from "./platform/websocket.ts";
import { Room, type Stop } from "./room.ts";
import { RoomCore } from "./room-core.ts";
import type { Session, SessionPlan } from "./session.ts";
import type { Host, Transport } from "./transport.ts";
import type { Value } from "./value.ts";

export interface ClientSettings {
  /** A token for the server's authentication hook, or a function that is asked before each connection. */
  auth?: string | (() => string | undefined | Promise<string | undefined>);
  /** Where a guest's token is kept: by default for the whole browser, in `localStorage`. With "tab", each tab is a guest. */
  guest?: "browser" | "tab" | GuestStore;
  /** For a runtime with no global `WebSocket`, such as Node 20. */
  WebSocket?: WebSocketClass;
  /** How many milliseconds to keep trying after a connection is lost. The default is five minutes. */
  retryFor?: number;
  /** `false` keeps to the WebSocket. By default play moves to datagrams when they work. */
  datagrams?: boolean;
  /** Replaces the network. */
  transport?: Transport;
  /** Replaces the clock and the timers. */
  host?: Host;
}

type NullableKeys<T> = { [Key in keyof T]: null extends T[Key] ? Key : never }[keyof T];

/** A field that may be null may be left out, so a game's options can gain an `Option` while its pages stay as they are. */
type Given<Options> =
  Options | (Options extends object ? Omit<Options, NullableKeys<Options>> & Partial<Options> : never);

/** A game whose options are `()` can be joined without any. */
type JoinArguments<Options> = null extends Options
  ? [options?: Options, how?: JoinSettings]
  : [options: Given<Options>, how?: JoinSettings];

/** How to join a game's rooms when a transfer leads there. Options default to those of the last join of that game. */
type Arriving<Options> = Pick<JoinSettings, "loadScene"> & { options?: Given<Options> };

const FETCH_TIMEOUT_MS = 5000;

/** Knows where the servers are, and joins their rooms. */
export class Client {
  readonly #urls: string[];
  readonly #settings: ClientSettings;
  readonly #guests: GuestStore;
  readonly #listeners = new Listeners();
  /** By name, the games that `onRoom` has been given. */
  readonly #games = new Map<string, [Game<Value>, Arriving<Value>]>();
  readonly #lastOptions = new Map<string, Value>();
  #room: Room<Value> | undefined;

  /** @internal */
  constructor(url: string | string[] | undefined, settings: ClientSettings) {
    this.#settings = settings;
    this.#urls = [url ?? "/"].flat().map(socketUrl);
    if (!this.#urls.length) throw new TickwireError("bad_value", "connect needs a URL.");
    const { guest = "browser" } = settings;
    const key = `tickwire guest ${this.#urls[0]}`;
    this.#guests = guest === "browser" ? browserGuests(key) : guest === "tab" ? tabGuests(key) : guest;
  }

  /** The room joined last. */
  get room(): Room {
    if (!this.#room) throw new TickwireError("not_joined", "Await join first.");
    return this.#room;
  }

  /** The guest's token, once a server has given one. It is a secret. Set it to be another guest from the next join on. */
  get guest(): string | undefined {
    return this.#guests.get() ?? undefined;
  }

  set guest(token: string | undefined) {
    this.#guests.set(token);
  }

  /** Joins a room, or takes back the seat that this tab had before a reload. Resolves once its state is here. */
  join<G extends GameTypes = AnyGame>(
    game: Game<G>,
    ...[options, how = {}]: JoinArguments<G["options"]>
  ): Promise<Room<G>> {
    this.#lastOptions.set(game.name, options);
    return this.#join(game, options, how);
  }

  /** Hears of each room of this game that the client gets into, and has the client follow transfers to that game. */
  onRoom<G extends GameTypes = AnyGame>(
    game: Game<G>,
    listener: (room: Room<G>) => void,
    how: Arriving<G["options"]> = {},
  ): Stop {
    const stop = this.#listeners.on("room", game.name, listener);
    this.#games.set(game.name, [game, how]);
    return () => {
      stop();
      if (!this.#listeners.of("room", game.name).length) this.#games.delete(game.name);
    };
  }

  /** Hears why a transfer could not be followed, which leaves the player in no room. By default it goes to the console. */
  onTransferError(listener: (error: TickwireError) => void): Stop {
    return this.#listeners.on("error", "", listener);
  }

  /**
   * Goes back to the room that a transfer had led this tab to before a reload, in any game given to `onRoom`, or else
   * joins as `join` does. Resolves once `onRoom` has heard of the room.
   */
  async enter<G extends GameTypes = AnyGame>(
    game: Game<G>,
    ...[options, how = {}]: JoinArguments<G["options"]>
  ): Promise<void> {
    this.#lastOptions.set(game.name, options);
    for (const name of this.#games.keys()) {
      const { room, reservation } = this.#store(name, {}).peek() ?? {};
      if (!room || !reservation || how.reserved) continue;
      try {
        await this.#follow({ game: name, room, reservation }, undefined, how.signal);
        return;
      } catch (error) {
        if (/^(un(reach|avail)able|aborted)/.test((error as TickwireError).code)) throw error;
      }
    }
    await this.#join(game, options, how, true);
  }

  /** Joins the room of a transfer, if the page has said what to do in its game. If not, a later join will find it. */
  #follow(reserved: Transfer, after?: Session, signal?: AbortSignal): Promise<Room<Value>> | undefined {
    const { game: name, room, reservation } = reserved;
    const [game, how] = this.#games.get(name) ?? [];
    if (game)
      return this.#join(game, how?.options ?? this.#lastOptions.get(name), { reserved, signal }, true, after);
    this.#store(name, { room }).add({ room, reservation, guest: after?.guest });
    return undefined;
  }

  /** With `anyGame`, a transfer that comes before the room's state does is part of the join. */
  #join(
    game: Game<Value>,
    options: Value,
    asked: JoinSettings,
    anyGame = false,
    after?: Session,
    replay?: Replay,
  ): Promise<Room<Value>> {
    const loading = !replay && loadReplayIfAsked();
    if (loading) {
      const { host = realTime, transport = webSocketTransport(this.#settings.WebSocket, false) } =
        this.#settings;
      return loading.then(({ openReplay }) =>
        this.#join(game, options, asked, anyGame, after, openReplay(host, transport)),
      );
    }
    const loadScene = asked.loadScene ?? this.#games.get(game.name)?.[1].loadScene;
    const how = { ...asked, loadScene, room: asked.reserved?.room ?? asked.room };

    const { signal } = how;
    return new Promise((resolve, reject) => {
      const aborted = new TickwireError("aborted", "The join was cancelled.");
      if (signal?.aborted) throw aborted;
      const plan = { ...this.planFor(game, options, how), after, ...(replay && viewersPlan(replay, how)) };
      const core = new RoomCore(plan, game.described);
      core.world.isReplay = !!replay;
      const abort = (): void => {
        core.leave(aborted);
        reject(aborted);
      };
      signal?.addEventListener("abort", abort);
      let room: Room<Value> | undefined;
      const stop = core.listeners.on("status", "", (status) => {
        if (status !== "playing" && status !== "closed") return;
        stop();
        signal?.removeEventListener("abort", abort);
        if (core.error) return;
        this.#room = room = new Room(core);
        resolve(room);
        for (const listener of this.#listeners.of("room", game.name)) core.listeners.run(listener, room);
      });
      core.listeners.on("close", "", (error: TickwireError) => {
        const next = error.transfer && this.#follow(error.transfer, core.session);
        if (next && anyGame && !room) return resolve(next);
        next?.catch((failure) => this.#listeners.report(failure));
        reject(error);
      });
    });
  }

  /** The settings with which `join` takes back this tab's seat from before a reload, if it had one. */
  savedSeat(game: Game<Value>, room?: string): { room: string; spectate: boolean } | undefined {
    for (const spectate of [false, true]) {
      const seat = this.#store(game.name, { room, spectate }).peek();
      if (seat) return { room: seat.room, spectate };
    }
    return undefined;
  }

  /** A game's public rooms. */
  rooms(game: Game<Value>): Promise<RoomListing[]> {
    return this.fetchJson(`api/rooms?game=${encodeURIComponent(game.name)}`);
  }

  /** @internal Asks each server in turn, until one answers or finds fault with the question. */
  async fetchJson(path: string): Promise<Value> {
    let cause: unknown;
    for (const socket of this.#urls) {
      const url = new URL(path, socket.replace("ws", "http"));
      let refusal: TickwireError | undefined;
      try {
        const response = await fetch(url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
        const { ok, status } = response;
        if (ok) return await response.json();
        cause = `status ${status}`;
        const { error } = await response.json().catch(() => ({}));
        if (error && status < 500)
          refusal = new TickwireError(status === 404 ? "not_found" : "bad_value", error);
      } catch (error) {
        cause = error;
      }
      if (refusal) throw refusal;
    }
    throw new TickwireError("unreachable", `No server answered: ${cause}`, cause);
  }

  /** @internal */
  planFor(game: Game<Value>, options: Value, how: JoinSettings): SessionPlan {
    const { auth, retryFor = 300_000, host = realTime, transport, WebSocket } = this.#settings;
    return {
      urls: this.#urls,
      game: game.name,
      options,
      how,
      auth: async () => (typeof auth === "function" ? auth() : auth),
      retryFor,
      transport: transport ?? webSocketTransport(WebSocket, this.#settings.datagrams),
      host,
      store: this.#store(game.name, how),
      guests: this.#guests,
    };
  }

  #store(game: string, how: JoinSettings): SeatStore {
    return new SeatStore(`tickwire ${this.#urls[0]} ${game} ${!!how.spectate}`, how);
  }
}

/** A viewer sends no inputs, and has no seat to keep across a reload. */
function viewersPlan(replay: Replay, { loadScene }: JoinSettings): Partial<SessionPlan> {
  const [{ room, options, host, transport }, nothing] = [replay, (): undefined => {}];
  const store = { peek: nothing, add: nothing, remove: nothing };
  return { options, host, transport, store, how: { room, reserved: replay, spectate: true, loadScene } };
}

function socketUrl(address: string): string {
  try {
    const url = new URL(address, globalThis.location?.href);
    if (url.pathname === "/") url.pathname = "/ws";
    url.hash = "";
    if (/^(http|ws)s?:$/.test(url.protocol)) return url.href.replace(/^http/, "ws");
  } catch {
    // Reported below, with the other bad addresses.
  }
  throw new TickwireError(
    "bad_value",
    `connect needs a URL such as "http://localhost:3000", not "${address}".`,
  );
}

/** Says where the server is; by default, where the page came from. Several URLs are tried in turn. */
export function connect(url?: string | string[], settings: ClientSettings = {}): Client {
  return new Client(url, settings);
}
