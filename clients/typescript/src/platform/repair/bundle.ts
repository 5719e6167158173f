// What one datagram holds, or one WebSocket message once messages are numbered. docs/protocol.md has the layout.
import { malformed } from "../../error.ts";
import { Reader, writer } from "../../protocol/bytes.ts";

export const MAX_PIECE = 976;
/** How many pieces past the last acknowledged one may travel in datagrams. */
export const WINDOW = 128;
export const MAX_COPIES = 4;
/** The most that goes before a piece's bytes. */
const MAX_PIECE_HEAD = 10;

enum Flag {
  Hears = 8,
  HasLoss = 16,
  HasHeld = 32,
}

/** What an end says about what it receives. */
export interface Receipt {
  copies: number;
  /** Whether a datagram has reached it lately. */
  hears: boolean;
  loss: number;
  received: number;
  /** The numbers of the pieces that it has beyond a gap, rising. */
  held: number[];
}

export interface Piece {
  number: number;
  /** Whether the message goes on in the next piece. */
  isContinued: boolean;
  bytes: Uint8Array;
}

export interface Bundle extends Receipt {
  serial: number;
  pieces: Piece[];
}

/** Adds a piece to a bundle, and returns whether it fitted. Numbers must rise. */
export type AddPiece = (piece: Piece) => boolean;

const reader = new Reader();

/** Throws unless it is well formed to its end. */
export function readBundle(bytes: Uint8Array): Bundle {
  const serial = reader.load(bytes).byte();
  const flags = reader.byte();
  const loss = flags & Flag.HasLoss ? reader.byte() : 0;
  const received = reader.uint();
  const heldBits = flags & Flag.HasHeld ? reader.uint() * 8 : 0;
  if ((flags & 7) > MAX_COPIES || flags >= 2 * Flag.HasHeld || heldBits > WINDOW) malformed("a bad bundle");
  const held: number[] = [];
  for (let bit = 0, start = reader.skip(heldBits / 8); bit < heldBits; bit++) {
    if (bytes[start + (bit >> 3)] & (1 << (bit & 7))) held.push(received + 1 + bit);
  }
  const pieces: Piece[] = [];
  for (let number = 0; reader.at < reader.end; number++) {
    number += reader.uint();
    const head = reader.uint();
    if (head < 2 || head > 2 * MAX_PIECE + 1) malformed("a bad piece");
    pieces.push({
      number,
      isContinued: head % 2 === 1,
      bytes: bytes.subarray(reader.skip(head >> 1), reader.at),
    });
  }
  return { serial, copies: flags & 7, hears: !!(flags & Flag.Hears), loss, received, held, pieces };
}

export function writeBundle(
  limit: number,
  serial: number,
  { copies, hears, loss, received, held }: Receipt,
  fill: (add: AddPiece) => void,
): Uint8Array<ArrayBuffer> {
  return writer.collect(() => {
    writer.byte(serial);
    writer.byte(copies | (hears ? Flag.Hears : 0) | (loss && Flag.HasLoss) | (held.length && Flag.HasHeld));
    if (loss) writer.byte(loss);
    writer.uint(received);
    if (held.length) {
      const bits = held.map((number) => number - received - 1);
      const mask = new Uint8Array((bits[bits.length - 1] >> 3) + 1);
      for (const bit of bits) mask[bit >> 3] |= 1 << (bit & 7);
      writer.uint(mask.length);
      writer.raw(mask);
    }
    let next = 0;
    fill(({ number, isContinued, bytes }) => {
      if (writer.length + MAX_PIECE_HEAD + bytes.length > limit) return false;
      writer.uint(number - next);
      writer.uint(bytes.length * 2 + Number(isContinued));
      writer.raw(bytes);
      next = number + 1;
      return true;
    });
  });
}
