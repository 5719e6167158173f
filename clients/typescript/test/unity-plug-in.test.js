// Unity's web builds use this client's datagram code. TICKWIRE_BLESS=1 writes their copy of it.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { bundleClient } from "../cargo/minify.mjs";

const source = fileURLToPath(new URL("../src/platform/datagrams.ts", import.meta.url));
const copy = new URL("../../csharp/package/Runtime/Plugins/TickwireDatagrams.jslib", import.meta.url);

test("the Unity plug-in holds the datagram code as it is now", () => {
  const code = bundleClient(source, { format: "iife", globalName: "loaded", mangleProps: undefined });
  const plugIn = `// Generated from clients/typescript/src/platform/datagrams.ts; do not edit.
// The code is text because Unity's build parses this file as ES5, and so that it is compiled only when a server offers datagrams.
mergeInto(LibraryManager.library, {
  $tickwireLoadDatagrams: function () {
    return new Function(${JSON.stringify(`"use strict";${code}return loaded`)})();
  },
});
`;
  if (process.env.TICKWIRE_BLESS) writeFileSync(copy, plugIn);
  assert.ok(readFileSync(copy, "utf8") === plugIn, "run this test with TICKWIRE_BLESS=1");
});
