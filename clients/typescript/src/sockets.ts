// `tickwire/sockets`: what the Rust client imports when it is compiled to WebAssembly. Only numbers cross. Bytes go a word at
// a time, with `put` before the call that uses them and `take` after the call that gives their length.

import { webSocketTransport } from "./platform/websocket.ts";
import type { Link } from "./transport.ts";

/** A connection or a request. */
interface Entry {
  link?: Link;
  /** What was sent while the connection was opening. It is undefined from then on. */
  unsent: Uint8Array<ArrayBuffer>[] | undefined;
  received: Uint8Array[];
  /** Why it ended. */
  end?: string;
}

const entries = new Map<number, Entry>();
let lastId = 0;
let words: number[] = [];
let reading: Uint8Array = new Uint8Array();
let readAt = 0;

/** The bytes that were put since the last call. */
function given(length: number): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(Uint32Array.from(words).buffer, 0, length);
  words = [];
  return bytes;
}

const text = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);
const resolve = (url: string, from: RegExp, to: string): string =>
  new URL(url, globalThis.location?.href).href.replace(from, to);

/** Nothing may throw into the module, so a failure to start is the entry's end. */
function add(start: (entry: Entry) => Promise<void>): number {
  const entry: Entry = { unsent: [], received: [] };
  entries.set(++lastId, entry);
  start(entry).catch((error) => (entry.end = error.message));
  return lastId;
}

export const now = (): number => performance.now();

export function put(word: number): void {
  words.push(word);
}

export function take(): number {
  return reading[readAt++] | (reading[readAt++] << 8) | (reading[readAt++] << 16) | (reading[readAt++] << 24);
}

export function connect(urlLength: number, datagrams: number): number {
  const url = text(given(urlLength));
  return add(async (entry) => {
    entry.link = webSocketTransport(undefined, !!datagrams)(resolve(url, /^http/, "ws"), {
      open() {
        for (const message of entry.unsent ?? []) entry.link?.send(message);
        entry.unsent = undefined;
      },
      message: (message) => entry.received.push(message.slice()),
      close: () => (entry.end ??= "the connection was closed"),
    });
  });
}

/** Requests a path beside a WebSocket. The one message is a status of two bytes, and then the body. */
export function get(urlLength: number, pathLength: number): number {
  const both = given(urlLength + pathLength);
  const [url, path] = [both.subarray(0, urlLength), both.subarray(urlLength)].map(text);
  return add(async (entry) => {
    const response = await fetch(new URL(path, resolve(url, /^ws/, "http")));
    const answer = new Blob([new Uint16Array([response.status]), await response.blob()]);
    entry.received.push(new Uint8Array(await answer.arrayBuffer()));
  });
}

export function send(id: number, length: number): void {
  const [entry, message] = [entries.get(id), given(length)];
  if (entry?.unsent) entry.unsent.push(message);
  else if (!entry?.end) entry?.link?.send(message);
}

/** The next message's length; -1 if there is none yet; or else -2 less the length of why there will be none. */
export function receive(id: number): number {
  const entry = entries.get(id);
  const message = entry?.received.shift();
  if (!message && entry?.end === undefined) return -1;
  reading = message ?? new TextEncoder().encode(entry?.end);
  readAt = 0;
  return message ? reading.length : -2 - reading.length;
}

export const isOpen = (id: number): boolean => !entries.get(id)?.unsent;

/** NaN unless messages travel in datagrams. */
export const loss = (id: number): number => entries.get(id)?.link?.loss ?? Number.NaN;

export function close(id: number): void {
  entries.get(id)?.link?.close();
  entries.delete(id);
}
