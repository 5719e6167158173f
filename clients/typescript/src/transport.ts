/** One connection: a reliable, ordered stream of binary messages. */
export interface Link {
  send(message: Uint8Array<ArrayBuffer>): void;
  close(): void;
  /** The recent share of datagrams that were lost, while messages travel in datagrams. */
  readonly loss?: number | undefined;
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
