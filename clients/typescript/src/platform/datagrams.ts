// Moves a WebSocket's messages to WebTransport datagrams while those work. It is loaded when a server offers them.
import { Reader } from "../protocol/bytes.ts";
import type { Link, LinkEvents } from "../transport.ts";
import { Repair } from "./repair/repair.ts";

/** The pause before another session is tried, which doubles up to the longest. */
const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 60_000;
/** Several seconds' worth. By default a browser passes one each way between two drawings, which a slow page soon outruns. */
const BUFFERED_DATAGRAMS = 512;
/** A datagram that a slow link has not taken in this many milliseconds is dropped, and not queued. */
const OUTGOING_AGE = 200;
const HASH_BYTES = 32;

/** Safari has only `createWritable`, and Chrome only `writable`. */
type Datagrams = WebTransportDatagramDuplexStream & { createWritable?(): WritableStream };

function readOffer(offer: Uint8Array, socketUrl: string): [string, WebTransportOptions] {
  const reader = new Reader().load(offer.subarray(2));
  const { hostname, port, protocol } = new URL(socketUrl);
  const host = reader.string() || hostname;
  const url = `https://${host}:${reader.uint() || port || (protocol === "wss:" ? 443 : 80)}${reader.string()}`;
  const serverCertificateHashes = [];
  while (reader.at < reader.end) {
    const value = reader.bytes.slice(reader.skip(HASH_BYTES), reader.at);
    serverCertificateHashes.push({ algorithm: "sha-256", value });
  }
  return [url, { serverCertificateHashes }];
}

/** Takes over the socket's messages, and returns the link to use in its place. */
export function addDatagrams(socket: WebSocket, offer: Uint8Array, events: LinkEvents): Link {
  const [url, options] = readOffer(offer, socket.url);
  const repair = new Repair();
  let session: WebTransport | undefined;
  let writer: WritableStreamDefaultWriter | undefined;
  let alarm: ReturnType<typeof setTimeout> | undefined;
  let retry: ReturnType<typeof setTimeout> | undefined;
  let isClosed = false;
  const ignore = (): void => {};

  function flush(): void {
    clearTimeout(alarm);
    if (isClosed || socket.readyState !== socket.OPEN) return;
    const now = performance.now();
    repair.flush(
      now,
      (bytes) => socket.send(bytes),
      (bytes) => writer?.write(bytes).catch(ignore),
    );
    if (repair.deadline < Infinity) alarm = setTimeout(flush, Math.ceil(repair.deadline - now));
  }

  /** The answers to these messages carry their acknowledgement. */
  function deliver(messages: Uint8Array[]): void {
    for (const message of messages) if (!isClosed) events.message(message);
    flush();
  }

  function endSession(): void {
    try {
      session?.close();
    } catch {
      // Some browsers will not close one that has failed or has yet to open.
    }
    session = writer = undefined;
    repair.setSession(false, performance.now());
    flush();
  }

  async function runSession(pause: number): Promise<void> {
    try {
      session = new WebTransport(url, options);
      session.closed.catch(ignore);
      const datagrams: Datagrams = session.datagrams;
      await session.ready;
      pause = FIRST_PAUSE;
      Object.assign(datagrams, {
        incomingHighWaterMark: BUFFERED_DATAGRAMS,
        incomingMaxBufferedDatagrams: BUFFERED_DATAGRAMS,
        outgoingHighWaterMark: BUFFERED_DATAGRAMS,
        outgoingMaxBufferedDatagrams: BUFFERED_DATAGRAMS,
        outgoingMaxAge: OUTGOING_AGE,
      });
      writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
      repair.setSession(true, performance.now());
      flush();
      const reader = datagrams.readable.getReader();
      for (let next = await reader.read(); !next.done; next = await reader.read()) {
        deliver(repair.receiveDatagram(next.value, performance.now()));
      }
    } catch {
      // UDP is blocked or the session has ended, and the WebSocket carries on.
    }
    endSession();
    if (!isClosed) retry = setTimeout(runSession, pause, Math.min(2 * pause, LONGEST_PAUSE));
  }

  socket.onmessage = ({ data }) => {
    let messages: Uint8Array[];
    try {
      messages = repair.receiveStream(new Uint8Array(data), performance.now());
    } catch {
      return events.close();
    }
    deliver(messages);
  };
  runSession(FIRST_PAUSE);

  return {
    get loss() {
      return repair.usesDatagrams ? repair.loss : undefined;
    },
    send(message) {
      repair.send(message, performance.now());
      flush();
    },
    close() {
      // The WebSocket first takes whatever has not been acknowledged, such as a leave.
      endSession();
      isClosed = true;
      clearTimeout(alarm);
      clearTimeout(retry);
      socket.close();
    },
  };
}
