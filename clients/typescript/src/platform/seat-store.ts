import type { JoinSettings, Place } from "../join.ts";
import { readStored, writeStored } from "./storage.ts";

interface Stored extends Place {
  /** What its join asked for. */
  asked: string;
  /** The page that left it. */
  page: number;
}

/**
 * Keeps a page's seats in one game across a reload. Duplicating a tab copies its `sessionStorage`, so a seat is
 * there only from the moment that its page goes away until the next page takes it.
 */
export class SeatStore {
  readonly #key: string;
  readonly #room: string | undefined;
  readonly #reservation: string | undefined;
  readonly #asked: string;
  /** Whether the join asks for more of a room than a seat from another join can show. */
  readonly #particular: unknown;

  constructor(key: string, how: JoinSettings) {
    this.#key = key;
    this.#room = how.room;
    this.#reservation = how.reserved?.reservation;
    this.#particular = !how.room && (how.private || how.filter || how.queue);
    this.#asked = JSON.stringify([how.room, !!how.private, how.filter, how.queue?.size]);
  }

  /** The seat that the same join had, or else any that is in the room asked for, or any at all for a plain join. */
  peek(): Place | undefined {
    const seats = this.#read().filter(
      ({ room, reservation }) =>
        (this.#room ?? room) === room && (this.#reservation ?? reservation) === reservation,
    );
    return seats.find(({ asked }) => asked === this.#asked) ?? (this.#particular ? undefined : seats[0]);
  }

  /** Stores a seat beside this page's others. Those of an earlier page, which nothing took, are forgotten. */
  add(seat: Place): void {
    const page = performance.timeOrigin;
    this.#write([
      ...this.#read().filter((other) => other.page === page),
      { ...seat, asked: this.#asked, page },
    ]);
  }

  remove(seat: Place | undefined): void {
    if (seat)
      this.#write(this.#read().filter(({ room, token }) => room !== seat.room || token !== seat.token));
  }

  #read(): Stored[] {
    try {
      return [JSON.parse(readStored("sessionStorage", this.#key) ?? "[]")].flat().filter(Boolean);
    } catch {
      return []; // Something else wrote there.
    }
  }

  #write(seats: Stored[]): void {
    writeStored("sessionStorage", this.#key, seats.length ? JSON.stringify(seats) : "");
  }
}
