/** What it takes to get a seat back. */
export interface Seat {
  room: string;
  token: string;
  epoch: number;
  timeline: number;
  /** The calls and replies handled so far. */
  calls: number;
}

/**
 * Keeps a seat across a reload. Duplicating a tab copies its `sessionStorage`, so the seat is there only from
 * the moment that its page goes away until the next page takes it.
 */
export class SeatStore {
  constructor(
    readonly key: string,
    readonly room: string | undefined,
  ) {}

  /** The stored seat, unless it is in another room than the one asked for. */
  peek(): Seat | undefined {
    try {
      const seat: Seat | null = JSON.parse(sessionStorage.getItem(this.key) ?? "null");
      return seat && (this.room ?? seat.room) === seat.room ? seat : undefined;
    } catch {
      return undefined; // Node, or a browser that denies storage.
    }
  }

  /** Stores a seat, or with none forgets it. */
  set(seat?: Seat): void {
    try {
      if (seat) sessionStorage.setItem(this.key, JSON.stringify(seat));
      else sessionStorage.removeItem(this.key);
    } catch {
      // Without storage, a reload takes a new seat.
    }
  }
}
