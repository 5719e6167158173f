// The browser's side of WebGLTransport. C# polls it, so nothing here calls back into the engine.
// Unity's build parses this file as ES5.
mergeInto(LibraryManager.library, {
  $tickwire: { connections: {}, last: 0 },

  TickwireOpen__deps: ["$tickwire"],
  TickwireOpen: function (url) {
    var connection = (tickwire.connections[++tickwire.last] = { socket: null, inbox: [] });
    try {
      connection.socket = new WebSocket(UTF8ToString(url));
      connection.socket.binaryType = "arraybuffer";
      connection.socket.onmessage = function (event) {
        connection.inbox.push(new Uint8Array(event.data));
      };
    } catch (error) {
      // An HTTPS page may not open ws://. C# sees a closed connection.
      console.error(error);
    }
    return tickwire.last;
  },

  // 0 is connecting, 1 open and 2 closed, as in TransportState.
  TickwireState__deps: ["$tickwire"],
  TickwireState: function (id) {
    var connection = tickwire.connections[id];
    if (!connection || !connection.socket) return 2;
    // A socket that is closing may still deliver the server's reason.
    return [0, 1, 1, 2][connection.socket.readyState];
  },

  // Gives the next message's length, or -1. It takes the message only if it fits.
  TickwireReceive__deps: ["$tickwire"],
  TickwireReceive: function (id, buffer, capacity) {
    var connection = tickwire.connections[id];
    if (!connection || connection.inbox.length === 0) return -1;
    var length = connection.inbox[0].length;
    if (length <= capacity) HEAPU8.set(connection.inbox.shift(), buffer >>> 0);
    return length;
  },

  TickwireSend__deps: ["$tickwire"],
  TickwireSend: function (id, bytes, length) {
    var connection = tickwire.connections[id];
    if (!connection || !connection.socket || connection.socket.readyState !== 1) return;
    // A copy, since a socket refuses a view of shared memory.
    connection.socket.send(HEAPU8.slice(bytes >>> 0, (bytes >>> 0) + length));
  },

  TickwireClose__deps: ["$tickwire"],
  TickwireClose: function (id) {
    var connection = tickwire.connections[id];
    if (connection && connection.socket) connection.socket.close();
    delete tickwire.connections[id];
  },
});
