// The browser's side of WebGLTransport. C# polls it, so nothing here calls back into the engine.
// Unity's build parses this file as ES5.
mergeInto(LibraryManager.library, {
  $tickwire: { connections: {}, last: 0 },

  TickwireOpen__deps: ["$tickwire", "$tickwireLoadDatagrams"],
  TickwireOpen: function (text, datagrams) {
    // The link is the socket, until the server offers datagrams.
    var connection = (tickwire.connections[++tickwire.last] = { socket: null, link: null, inbox: [] });
    var url = UTF8ToString(text);
    if (datagrams && typeof WebTransport !== "undefined") url += (url.indexOf("?") < 0 ? "?" : "&") + "datagrams=1";
    var events = {
      message: function (message) {
        connection.inbox.push(message);
      },
      close: function () {
        connection.link.close();
      },
    };
    try {
      connection.link = connection.socket = new WebSocket(url);
      connection.socket.binaryType = "arraybuffer";
      connection.socket.onmessage = function (event) {
        var message = new Uint8Array(event.data);
        if (message[0] !== 0 || message[1] !== 8) return events.message(message);
        try {
          connection.link = tickwireLoadDatagrams().addDatagrams(connection.socket, message, events);
        } catch (error) {
          // A page's policy may forbid compiling that code. The WebSocket carries on.
          console.warn(error);
        }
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
    connection.link.send(HEAPU8.slice(bytes >>> 0, (bytes >>> 0) + length));
  },

  // The share of datagrams that are lost, or -1 while they are not in use.
  TickwireLoss__deps: ["$tickwire"],
  TickwireLoss: function (id) {
    var link = (tickwire.connections[id] || {}).link;
    return link && link.loss !== undefined ? link.loss : -1;
  },

  TickwireClose__deps: ["$tickwire"],
  TickwireClose: function (id) {
    var connection = tickwire.connections[id];
    if (connection && connection.link) connection.link.close();
    delete tickwire.connections[id];
  },
});
