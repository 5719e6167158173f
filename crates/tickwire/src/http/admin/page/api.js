/**
 * @typedef {{ ticks: number, late_ticks: number, tick_seconds: number, bytes_in: number, bytes_out: number }} Totals
 *
 * @typedef {object} RoomSummary
 * @property {string} id
 * @property {string} game
 * @property {number} players
 * @property {number} capacity
 * @property {number} spectators
 * @property {number} connected
 * @property {boolean} locked
 * @property {boolean} private
 * @property {Record<string, string>} metadata
 * @property {Totals} totals
 *
 * @typedef {object} NodeReport
 * @property {number} uptime
 * @property {boolean} draining
 * @property {boolean} store_is_up
 * @property {number} workers
 * @property {number} connected
 * @property {number} room_count
 * @property {number} matching how many rooms match the search, of which `rooms` has the fullest
 * @property {RoomSummary[]} rooms
 * @property {Totals} totals
 * @property {Departure[]} [departed]
 *
 * @typedef {object} Departure
 * @property {string} id
 * @property {string} address
 * @property {"drained" | "failed" | "lost" | "unseen"} how `unseen` is the page's own, for a node that no other reports on
 * @property {string} [error]
 * @property {boolean} [draining]
 * @property {number} seconds_ago
 *
 * @typedef {{ id: string, address: string, public_url: string | null, here: boolean, draining: boolean }} Member
 * @typedef {Member & { report: NodeReport | null }} ClusterNode
 * @typedef {Player & { game: string, room: string }} FoundPlayer
 *
 * @typedef {object} Player
 * @property {number} id
 * @property {number} seat tells them from others who have had their id
 * @property {string} label
 * @property {string} user
 * @property {boolean} guest
 * @property {boolean} spectator
 * @property {boolean} connected
 * @property {boolean} live
 * @property {"websocket" | "datagram" | "relayed" | "local"} [transport] in a room's report, while they are connected
 * @property {number | null} [loss] the share of their datagrams that are lost
 * @property {number | null} team
 * @property {[centre: [number, number], size: [number, number]] | null} view
 *
 * @typedef {object} Entity
 * @property {number} id
 * @property {string} kind
 * @property {number | null} owner
 * @property {boolean} avatar
 * @property {string} placed
 * @property {[number, number] | null} position
 * @property {number} extent
 * @property {Record<string, unknown>} fields
 *
 * @typedef {object} RoomReport
 * @property {{ id: string, address: string, uptime: number }} node
 * @property {RoomSummary} summary
 * @property {number} tick
 * @property {number} timeline tells it from other rooms that have had its id
 * @property {number} period
 * @property {string} scene
 * @property {Record<string, number>} stats
 * @property {[name: string, count: number][]} kinds the room's state first
 * @property {{ kind: string, field: string, bytes: number }[]} traffic
 * @property {Player[]} players
 * @property {Entity[]} entities
 *
 * @typedef {{ reason: string, since: number, until: number | null }} Ban its times are Unix milliseconds
 *
 * @typedef {object} Location
 * @property {string} game
 * @property {string} room
 * @property {number} player
 * @property {string} label
 * @property {boolean} connected
 * @property {boolean} spectator
 * @property {string} node
 *
 * @typedef {object} UserReport
 * @property {Record<string, unknown>} profiles by their types' names
 * @property {{ board: string, name: string, value: number | bigint }[]} scores
 * @property {Ban | null} ban
 * @property {string | null} linked_to the account that a guest's data has gone to
 * @property {Location[] | null} seats null if a node did not answer
 *
 * @typedef {object} FailingEffect
 * @property {string} key
 * @property {string} game
 * @property {string} room
 * @property {unknown} effect
 * @property {string} error
 * @property {number} attempts
 * @property {number} first_failed
 * @property {number} next_attempt
 * @property {boolean} running
 *
 * @typedef {{ name: string, handled: boolean, pending: number, failing: number, failures: FailingEffect[] }} EffectType
 */

const KEY = "tickwire-admin-token";
const TIMEOUT_MS = 10_000;

/** The token lasts as long as the tab. */
export const token = {
  get: () => sessionStorage.getItem(KEY),
  /** @param {string | null} value */
  set: (value) => (value === null ? sessionStorage.removeItem(KEY) : sessionStorage.setItem(KEY, value)),
};

export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {object} [body] makes it a POST
 */
async function request(path, body) {
  const response = await fetch(new URL(`api/${path}`, import.meta.url), {
    method: body ? "POST" : "GET",
    headers: {
      authorization: `Bearer ${encodeURIComponent(token.get() ?? "")}`,
      "content-type": "application/json",
    },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new ApiError(response.status, error);
}

/**
 * @param {string} path
 * @param {object} [body]
 */
const call = async (path, body) => (await request(path, body)).json();

/**
 * For a game's own data, where a whole number that a double would round becomes a `bigint`.
 * @param {string} path
 */
async function readExactly(path) {
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const exact = (_, value, { source = "" } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value;
  return JSON.parse(await (await request(path)).text(), exact);
}

/** @typedef {{ game: string, id: string }} RoomKey */

/**
 * @typedef {object} Recording
 * @property {string} name
 * @property {string} path
 * @property {string | null} game null, as is `room`, if the file cannot be read
 * @property {string | null} room
 * @property {number} bytes
 * @property {number} modified
 * @property {string} pass lets whoever has it watch all of this recording
 */

export const api = {
  /** @type {(search: string) => Promise<ClusterNode[]>} */
  nodes: (search) => call(`nodes?${new URLSearchParams({ search })}`),
  /** @type {(search: string) => Promise<(Member & { report: { matching: number, players: FoundPlayer[] } | null })[]>} */
  players: (search) => call(`players?${new URLSearchParams({ search })}`),
  /** @type {(room: RoomKey, player: number | undefined) => Promise<RoomReport>} */
  room: (room, player) =>
    call(`room?${new URLSearchParams(player ? { ...room, player: `${player}` } : room)}`),
  /** @type {(room: RoomKey, player: Player, reason: string) => Promise<unknown>} */
  kick: (room, { id, seat }, reason) => call("kick", { ...room, player: id, seat, reason }),
  /** @type {(room: RoomKey, timeline: number, reason: string) => Promise<unknown>} */
  close: (room, timeline, reason) => call("close", { ...room, timeline, reason }),
  /** @type {(node: string) => Promise<unknown>} */
  drain: (node) => call("drain", { node }),
  /** @type {(search: string) => Promise<string[]>} */
  users: (search) => call(`users?${new URLSearchParams({ search })}`),
  /** @type {(user: string) => Promise<UserReport>} */
  user: (user) => readExactly(`user?${new URLSearchParams({ user })}`),
  /** @type {(user: string) => Promise<Blob>} */
  exportUser: async (user) => (await request(`user?${new URLSearchParams({ user })}`)).blob(),
  /** @type {(user: string) => Promise<unknown>} */
  deleteUser: (user) => call("delete-user", { user }),
  /** @type {() => Promise<{ count: number, bans: { user: string, ban: Ban }[] }>} */
  bans: () => call("bans"),
  /** @type {(user: string, reason: string, seconds: number | null) => Promise<unknown>} */
  ban: (user, reason, seconds) => call("ban", { user, reason, seconds }),
  /** @type {(user: string) => Promise<unknown>} */
  unban: (user) => call("unban", { user }),
  /** @type {() => Promise<{ count: number, recordings: Recording[] }>} */
  recordings: () => call("recordings"),
  /** @type {() => Promise<EffectType[]>} */
  effects: () => readExactly("effects"),
  /** @type {(name: string, key: string) => Promise<unknown>} */
  retry: (name, key) => call("retry", { name, key }),
};
