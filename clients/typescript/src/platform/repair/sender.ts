import { type AddPiece, MAX_PIECE, type Piece, type Receipt, WINDOW } from "./bundle.ts";

// The numbers' reasons are in crates/protocol/src/repair/sender.rs.
export const ACKNOWLEDGE_WITHIN = 40;
const COPY_WAIT = 45;
const COPY_SPACING = 8;
const CATCH_UP_BYTES = 2048;
const FULL_WAIT = 25;
const FULL_DELAY = 150;
const FULL_FOR = 1000;
const LEAST_DRIFT = 0.25;
const FIRST_ROUND_TRIP = 200;
const LONGEST_ROUND_TRIP = 2000;
const MAX_KEPT_BYTES = 256 << 10;
const PIECE_COST = 64;

interface Kept extends Piece {
  sends: number;
  /** When it was first sent; until then, when it was queued. */
  since: number;
  lastSent: number;
  /** The peer has it, beyond a gap. */
  isHeld: boolean;
}

function write(piece: Kept, add: AddPiece, now: number): boolean {
  if (!add(piece)) return false;
  if (!piece.sends++) piece.since = now;
  piece.lastSent = now;
  return true;
}

/** Keeps pieces until they are acknowledged, and chooses those that each bundle carries. */
export class Sender {
  /** The number that the next piece will have. */
  end = 0;
  readonly #kept: Kept[] = [];
  #keptBytes = 0;
  #acknowledged = 0;
  /** The stream has had no piece from this one on. */
  #unstreamed = 0;
  #waitingSince = 0;
  #copies = 0;
  #fullUntil = 0;
  #roundTrip = FIRST_ROUND_TRIP;
  #deviation = 0;
  #leastRoundTrip = Infinity;

  get #first(): number {
    return this.end - this.#kept.length;
  }

  /** Those that may travel in datagrams, and that the peer lacks. */
  get #missing(): Kept[] {
    return this.#kept.filter((piece) => piece.number < this.#acknowledged + WINDOW && !piece.isHeld);
  }

  get isOverfull(): boolean {
    return this.#keptBytes > MAX_KEPT_BYTES;
  }

  get hasUnstreamed(): boolean {
    return Math.max(this.#unstreamed, this.#first) < this.end;
  }

  /** Since when the peer has owed an acknowledgement of the oldest piece. */
  get waitingSince(): number {
    return this.#kept.length ? this.#waitingSince : Infinity;
  }

  /** How long an acknowledgement may take. */
  get patience(): number {
    return this.#roundTrip + 2 * this.#deviation + ACKNOWLEDGE_WITHIN + 10;
  }

  /** When a piece next needs a datagram, if no later message gives it a ride. */
  get due(): number {
    const due = ({ sends, since, lastSent }: Kept): number =>
      sends
        ? lastSent + (sends <= this.#copies && lastSent >= this.#fullUntil ? COPY_WAIT : this.patience)
        : since;
    return Math.min(...this.#missing.map(due));
  }

  restartWait(now: number): void {
    this.#waitingSince = now;
  }

  push(message: Uint8Array, now: number): void {
    if (!this.#kept.length) this.#waitingSince = now;
    for (let at = 0; at < message.length; at += MAX_PIECE) {
      const bytes = message.subarray(at, at + MAX_PIECE);
      const isContinued = at + MAX_PIECE < message.length;
      this.#keptBytes += bytes.length + PIECE_COST;
      this.#kept.push({
        number: this.end++,
        bytes,
        isContinued,
        sends: 0,
        since: now,
        lastSent: now,
        isHeld: false,
      });
    }
  }

  #pop(): Kept {
    const [piece] = this.#kept.splice(0, 1);
    this.#keptBytes -= piece.bytes.length + PIECE_COST;
    return piece;
  }

  /** The receipt counts no more pieces than `end`. */
  acknowledge({ copies, received, held }: Receipt, now: number): void {
    this.#copies = copies;
    this.#acknowledged = Math.max(this.#acknowledged, received);
    // The newest piece that is news has most likely come at its first try.
    let newest: Kept | undefined;
    while (this.#first < this.#acknowledged) {
      const piece = this.#pop();
      newest = piece.isHeld ? undefined : piece;
      const owed = this.#kept[0]?.sends ? Math.min(now, this.#kept[0].since + this.#leastRoundTrip) : now;
      this.#waitingSince = Math.max(this.#waitingSince, owed);
    }
    for (const number of held) {
      const piece = this.#kept[number - this.#first];
      if (!piece || piece.isHeld) continue;
      piece.isHeld = true;
      newest = piece;
    }
    if (newest) this.#measure(Math.min(now - newest.since, LONGEST_ROUND_TRIP), now);
  }

  #measure(sample: number, now: number): void {
    if (this.#leastRoundTrip === Infinity) this.#roundTrip = sample;
    this.#deviation += (Math.abs(sample - this.#roundTrip) - this.#deviation) / 4;
    this.#roundTrip += (sample - this.#roundTrip) / 8;
    this.#leastRoundTrip = Math.min(sample, this.#leastRoundTrip + LEAST_DRIFT);
    if (Math.min(sample, this.#roundTrip) > this.#leastRoundTrip + FULL_DELAY)
      this.#fullUntil = now + FULL_FOR;
  }

  /** Adds what is due and what may ride with it, oldest first, until the datagram is full. */
  fillDatagram(add: AddPiece, now: number): void {
    const { patience } = this;
    const missing = this.#missing;
    if (missing.some(({ sends, since }) => !sends && now > since + FULL_WAIT))
      this.#fullUntil = now + FULL_FOR;
    const isOverdue = now >= this.#kept[0]?.since + patience;
    let olderBytes = 0;
    for (const piece of missing) {
      const wantsCopy = piece.sends <= this.#copies || (isOverdue && olderBytes < CATCH_UP_BYTES);
      const rides = wantsCopy && now >= this.#fullUntil && now >= piece.lastSent + COPY_SPACING;
      olderBytes += piece.bytes.length;
      if ((!piece.sends || now >= piece.lastSent + patience || rides) && !write(piece, add, now)) break;
    }
  }

  /** Adds the pieces that the stream has not had, until the bundle is full. */
  fillStream(add: AddPiece, now: number): void {
    this.#unstreamed = Math.max(this.#unstreamed, this.#first);
    while (this.hasUnstreamed && write(this.#kept[this.#unstreamed - this.#first], add, now))
      this.#unstreamed++;
    while (this.isOverfull && this.#first < this.#unstreamed) this.#pop();
  }
}
