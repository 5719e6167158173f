import { malformed } from "../../error.ts";
import { type Bundle, type Receipt, readBundle, writeBundle } from "./bundle.ts";
import { LossMeter } from "./loss.ts";
import { Receiver } from "./receiver.ts";
import { ACKNOWLEDGE_WITHIN, Sender } from "./sender.ts";

// The numbers' reasons are in crates/protocol/src/repair/mod.rs.
const MAX_DATAGRAM = 1024;
const MAX_STREAM_BUNDLE = 32 << 10;
const ACKNOWLEDGE_EVERY = 32;
const GIVE_UP_AFTER = 500;
const GIVE_UP_BY = 1500;
const PROBE_EVERY = 200;
const HEARS_FOR = 450;
const REST_STEP = 1000;
const LONGEST_REST = 10_000;
const FORGIVE_AFTER = 30_000;
const KEEP_STREAM_ALIVE = 15_000;

type Bytes = Uint8Array<ArrayBuffer>;

/**
 * One reliable, ordered stream of messages over two paths: datagrams while they work, and a WebSocket otherwise. It does no I/O.
 * After any call, and at its `deadline`, the owner calls `flush`. Times are in milliseconds.
 */
export class Repair {
  /** Whether messages now leave in datagrams. */
  usesDatagrams = false;
  readonly #sender = new Sender();
  readonly #receiver = new Receiver();
  readonly #meter = new LossMeter();
  /** For the stream as they are: messages from before numbering, and the empty one that starts it. */
  readonly #plain: Bytes[] = [];
  #isNumbering = false;
  #peerIsNumbering = false;
  #hasSession = false;
  #serial = 0;
  #reportedLoss = 0;
  #heard = -Infinity;
  #acknowledgeAt = Infinity;
  #unacknowledged = 0;
  #probeAt = 0;
  #keepAliveAt = Infinity;
  #failedAt = -Infinity;
  #rest = 0;

  /** The recent share of datagrams that were lost, in the worse direction. */
  get loss(): number {
    return Math.max(this.#meter.loss, this.#reportedLoss) / 256;
  }

  get deadline(): number {
    return Math.min(this.#streamDeadline, this.#datagramDeadline);
  }

  /** Says whether there is a session that takes datagrams. */
  setSession(isOpen: boolean, now: number): void {
    this.#hasSession = isOpen;
    this.#probeAt = now;
    if (isOpen) this.#startNumbering(now);
    else this.usesDatagrams = false;
  }

  #startNumbering(now: number): void {
    if (this.#isNumbering) return;
    this.#isNumbering = true;
    this.#plain.push(new Uint8Array());
    this.#keepAliveAt = now + KEEP_STREAM_ALIVE;
  }

  send(message: Bytes, now: number): void {
    if (this.#isNumbering) this.#sender.push(message, now);
    else this.#plain.push(message);
  }

  /** Returns the messages that these bytes complete, or throws if the connection must end. */
  receiveStream(bytes: Uint8Array, now: number): Uint8Array[] {
    if (this.#peerIsNumbering) return this.#take(this.#read(bytes), true, now);
    if (bytes.length) return [bytes];
    this.#peerIsNumbering = true;
    this.#startNumbering(now);
    return [];
  }

  /** A datagram that is malformed is ignored, and so is one that overtakes the last plain message. */
  receiveDatagram(bytes: Uint8Array, now: number): Uint8Array[] {
    let bundle: Bundle;
    try {
      bundle = bytes.length > MAX_DATAGRAM ? malformed("too long a datagram") : this.#read(bytes);
    } catch {
      return [];
    }
    this.#meter.count(bundle.serial);
    if (!this.#peerIsNumbering) return [];
    if (!this.#hears(now)) this.#acknowledgeAt = now;
    this.#heard = now;
    return this.#take(bundle, false, now);
  }

  #read(bytes: Uint8Array): Bundle {
    const bundle = readBundle(bytes);
    return bundle.received > this.#sender.end ? malformed("a receipt for what was not sent") : bundle;
  }

  #take(bundle: Bundle, isFromStream: boolean, now: number): Uint8Array[] {
    const messages: Uint8Array[] = [];
    for (const piece of bundle.pieces) {
      if (isFromStream && piece.number > this.#receiver.received) malformed("a gap in the stream");
      this.#receiver.insert(piece, messages);
      const wait = ++this.#unacknowledged < ACKNOWLEDGE_EVERY ? ACKNOWLEDGE_WITHIN : 0;
      this.#acknowledgeAt = Math.min(this.#acknowledgeAt, now + wait);
    }
    this.#sender.acknowledge(bundle, now);
    this.#reportedLoss = bundle.loss;
    if (bundle.hears && this.#hasSession && !this.usesDatagrams && now >= this.#failedAt + this.#rest) {
      this.usesDatagrams = true;
      this.#sender.restartWait(now);
    }
    return messages;
  }

  #hears(now: number): boolean {
    return now < this.#heard + HEARS_FOR;
  }

  get #giveUpAt(): number {
    return (
      this.#sender.waitingSince + Math.min(GIVE_UP_BY, Math.max(GIVE_UP_AFTER, 3 * this.#sender.patience))
    );
  }

  get #streamDeadline(): number {
    if (this.usesDatagrams) return Math.min(this.#keepAliveAt, this.#giveUpAt);
    return this.#sender.hasUnstreamed ? 0 : Math.min(this.#keepAliveAt, this.#acknowledgeAt);
  }

  get #datagramDeadline(): number {
    if (this.usesDatagrams) return Math.min(this.#sender.due, this.#acknowledgeAt);
    return this.#hasSession ? this.#probeAt : Infinity;
  }

  #receipt(now: number): Receipt {
    const { copies, loss } = this.#meter;
    const { received, held } = this.#receiver;
    return { copies, hears: this.#hears(now), loss, received, held };
  }

  #acknowledged(): void {
    this.#acknowledgeAt = Infinity;
    this.#unacknowledged = 0;
  }

  /** Sends all that is due. */
  flush(now: number, toStream: (bytes: Bytes) => void, toDatagrams: (bytes: Bytes) => void): void {
    if (this.usesDatagrams && now >= this.#giveUpAt) {
      this.#rest = now < this.#failedAt + FORGIVE_AFTER ? Math.min(LONGEST_REST, this.#rest + REST_STEP) : 0;
      this.#failedAt = now;
      this.usesDatagrams = false;
    }
    if (this.#sender.isOverfull) this.usesDatagrams = false;
    for (const message of this.#plain.splice(0)) toStream(message);
    while (now >= this.#streamDeadline) {
      this.#keepAliveAt = now + KEEP_STREAM_ALIVE;
      toStream(
        writeBundle(MAX_STREAM_BUNDLE, 0, this.#receipt(now), (add) => {
          if (this.usesDatagrams) return;
          this.#sender.fillStream(add, now);
          this.#acknowledged();
        }),
      );
    }
    while (now >= this.#datagramDeadline) {
      toDatagrams(
        writeBundle(MAX_DATAGRAM, this.#serial++ & 255, this.#receipt(now), (add) => {
          if (this.usesDatagrams) {
            this.#sender.fillDatagram(add, now);
            this.#acknowledged();
          } else this.#probeAt = now + PROBE_EVERY;
        }),
      );
    }
  }
}
