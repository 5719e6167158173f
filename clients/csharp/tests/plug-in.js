// Drives the WebGL plug-in as WebGLTransport does, with stand-ins for the three things that Emscripten gives it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { runInNewContext } from "node:vm";

const library = {};
const HEAPU8 = new Uint8Array(1 << 16);
const scope = {
  LibraryManager: { library },
  mergeInto: Object.assign,
  HEAPU8,
  UTF8ToString: String,
  WebSocket,
};
runInNewContext(
  readFileSync(new URL("../package/Runtime/Plugins/Tickwire.jslib", import.meta.url), "utf8"),
  scope,
);
scope.tickwire = library.$tickwire;

const id = library.TickwireOpen(`${process.argv[2].replace("http", "ws")}/ws`);
while (library.TickwireState(id) === 0) await sleep(5);
const hello = new TextEncoder().encode(JSON.stringify({ protocol: 2, game: "fixture", private: true }));
HEAPU8.set(hello, 100);
library.TickwireSend(id, 100, hello.length);

// A guest's token comes first, and then the welcome.
for (const control of [5, 1]) {
  while (library.TickwireReceive(id, 0, 0) < 0) await sleep(5);
  const length = library.TickwireReceive(id, 0, 0);
  assert.equal(library.TickwireReceive(id, 8, length), length);
  assert.deepEqual([...HEAPU8.subarray(8, 10)], [0, control]);
}
library.TickwireClose(id);
assert.equal(library.TickwireState(id), 2);
console.log("welcomed");
