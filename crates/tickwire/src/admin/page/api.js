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
 *
 * @typedef {{ id: string, address: string, here: boolean, report: NodeReport | null }} ClusterNode
 *
 * @typedef {object} Player
 * @property {number} id
 * @property {string} user
 * @property {boolean} guest
 * @property {boolean} spectator
 * @property {boolean} connected
 * @property {boolean} live
 * @property {number | null} team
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
 * @property {number} period
 * @property {string} scene
 * @property {Record<string, number>} stats
 * @property {[name: string, count: number][]} kinds the room's state first
 * @property {{ kind: string, field: string, bytes: number }[]} traffic
 * @property {Player[]} players
 * @property {Entity[]} entities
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
async function call(path, body) {
  const response = await fetch(new URL(`api/${path}`, import.meta.url), {
    method: body ? "POST" : "GET",
    headers: {
      authorization: `Bearer ${encodeURIComponent(token.get() ?? "")}`,
      "content-type": "application/json",
    },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new ApiError(response.status, error);
}

/** @typedef {{ game: string, id: string }} RoomKey */

export const api = {
  /** @type {(search: string) => Promise<ClusterNode[]>} */
  nodes: (search) => call(`nodes?${new URLSearchParams({ search })}`),
  /** @type {(room: RoomKey) => Promise<RoomReport>} */
  room: (room) => call(`room?${new URLSearchParams(room)}`),
  /** @type {(room: RoomKey, player: number, reason: string) => Promise<unknown>} */
  kick: (room, player, reason) => call("kick", { ...room, player, reason }),
  /** @type {(room: RoomKey, reason: string) => Promise<unknown>} */
  close: (room, reason) => call("close", { ...room, reason }),
  /** @type {(node: string) => Promise<unknown>} */
  drain: (node) => call("drain", { node }),
};
