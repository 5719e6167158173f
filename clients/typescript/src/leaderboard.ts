import type { Client } from "./connect.ts";

/** Which ranks to read. The default is the top ten of the current period. */
export interface BoardQuery {
  count?: number;
  offset?: number;
  /** Centres the page on this user, as `room.user` gives it, in place of `offset`. */
  around?: string;
  /** How many periods back: 1 is yesterday, or last week. */
  ago?: number;
}

export interface BoardEntry {
  /** From 1. Ties share a rank. */
  rank: number;
  /** A player's own text. */
  name: string;
  score: number;
  /** Whether it is the user of `around`. */
  you: boolean;
}

export interface Leaderboard {
  /** When the period starts and ends, in Unix seconds. An all-time board has neither. */
  starts: number | null;
  ends: number | null;
  entries: BoardEntry[];
}

/** Reads a page of a leaderboard that the server publishes. */
export function leaderboard(client: Client, board: string, query: BoardQuery = {}): Promise<Leaderboard> {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return client.fetchJson(`api/boards/${encodeURIComponent(board)}?${new URLSearchParams(given)}`);
}
