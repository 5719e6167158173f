import { TickwireError } from "../error.ts";
import type { Link, Transport } from "../transport.ts";

/** The browser's `WebSocket`, or one like it. */
export type WebSocketClass = new (url: string) => object;

/** The control message in which a server offers datagrams. */
const OFFER = 8;

export function webSocketTransport(
  Socket: WebSocketClass | undefined = globalThis.WebSocket,
  datagrams = true,
): Transport {
  return (url, events) => {
    if (!Socket) {
      throw new TickwireError(
        "unreachable",
        'There is no WebSocket here: pass the one from "ws" to connect.',
      );
    }
    const asks = datagrams && globalThis.WebTransport;
    const socket = new Socket(asks ? `${url}${url.includes("?") ? "&" : "?"}datagrams=1` : url) as WebSocket;
    let link: Link = socket;
    socket.binaryType = "arraybuffer";
    socket.onopen = events.open;
    socket.onmessage = ({ data }) => {
      const message = new Uint8Array(data);
      if (message[0] !== 0 || message[1] !== OFFER) return events.message(message);
      // If the code cannot be fetched, the WebSocket carries on.
      import("./datagrams.js").then(
        (loaded) => {
          if (socket.readyState === socket.OPEN) link = loaded.addDatagrams(socket, message, events);
        },
        () => {},
      );
    };
    socket.onclose = socket.onerror = events.close;
    return {
      send: (message) => link.send(message),
      close: () => link.close(),
      get loss() {
        return link.loss;
      },
    };
  };
}
