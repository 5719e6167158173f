import { type Piece, WINDOW } from "./bundle.ts";

/** Puts pieces back in order, whichever path brought them, and joins them into messages. */
export class Receiver {
  /** The number of the first piece that is missing. */
  received = 0;
  readonly #held = new Map<number, Piece>();
  readonly #unfinished: Uint8Array[] = [];

  get held(): number[] {
    return [...this.#held.keys()].sort((a, b) => a - b);
  }

  /** Adds to `messages` those that the piece completes. */
  insert(piece: Piece, messages: Uint8Array[]): void {
    if (piece.number < this.received || piece.number >= this.received + WINDOW) return;
    this.#held.set(piece.number, piece);
    for (let next = this.#held.get(this.received); next; next = this.#held.get(this.received)) {
      this.#held.delete(this.received++);
      this.#unfinished.push(next.bytes);
      if (!next.isContinued) messages.push(join(this.#unfinished.splice(0)));
    }
  }
}

function join(parts: Uint8Array[]): Uint8Array {
  if (parts.length === 1) return parts[0];
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}
