import { TickwireError } from "./error.ts";

/** One connection: a reliable, ordered stream of binary messages. */
export interface Link {
  send(message: Uint8Array<ArrayBuffer>): void;
  close(): void;
}

export interface LinkEvents {
  open(): void;
  message(message: Uint8Array): void;
  /** The connection ended, or never opened. */
  close(): void;
}

/** Starts a connection. It must return before it raises any event. */
export type Transport = (url: string, events: LinkEvents) => Link;

/** Time, in milliseconds. Each timer returns a function that cancels it. */
export interface Host {
  now(): number;
  after(ms: number, run: () => void): () => void;
  nextFrame(run: () => void): () => void;
}

/** The browser's `WebSocket`, or one like it. */
export type WebSocketClass = new (url: string) => object;

export function webSocketTransport(Socket: WebSocketClass | undefined = globalThis.WebSocket): Transport {
  return (url, events) => {
    if (!Socket) {
      throw new TickwireError(
        "unreachable",
        'There is no WebSocket here: pass the one from "ws" to connect.',
      );
    }
    const socket = new Socket(url) as WebSocket;
    socket.binaryType = "arraybuffer";
    socket.onopen = events.open;
    socket.onmessage = ({ data }) => events.message(new Uint8Array(data));
    socket.onclose = socket.onerror = events.close;
    return socket;
  };
}

export const realTime: Host = {
  now: () => performance.now(),
  after(ms, run) {
    // A longer wait would overflow, and fire at once.
    const timer = setTimeout(run, Math.min(ms, 2 ** 31 - 1));
    return () => clearTimeout(timer);
  },
  nextFrame(run) {
    if (!globalThis.requestAnimationFrame) return realTime.after(16, run);
    const request = requestAnimationFrame(run);
    return () => cancelAnimationFrame(request);
  },
};
