// The three clients have the same files under the same names. docs/architecture.md gives the job of each.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";

const FOLDERS = {
  Rust: "crates/client/src",
  TypeScript: "clients/typescript/src",
  "C#": "clients/csharp/package/Runtime/Client",
};

/** The files and folders that only some clients have, with those clients. */
const EXCEPTIONS = {
  // The list of exports, under the name that each language expects.
  lib: ["Rust"],
  index: ["TypeScript"],
  // Rust has the codec in the crate that it shares with the server.
  protocol: ["TypeScript", "C#"],
  // Step vectors are recorded from Rust, so it has none to replay.
  testing: ["TypeScript", "C#"],
  // What a page gives to WebAssembly: a game's Rust steps, and the Rust client's sockets.
  steps: ["TypeScript"],
  sockets: ["TypeScript"],
  // A Rust program reads events in its own loop, and so binds no objects to entities.
  views: ["TypeScript", "C#"],
};

/** `room_core.rs`, `room-core.ts` and `RoomCore.cs` are all "roomcore". `platform/` holds what one language alone needs. */
function listing(folder) {
  return readdirSync(new URL(`../../../${folder}`, import.meta.url), { recursive: true })
    .map((path) => path.toLowerCase().replaceAll("\\", "/"))
    .filter((path) => /\.(rs|ts|cs)$/.test(path) && !path.startsWith("platform/"))
    .map((path) => path.replace(/\.\w+$|[-_]/g, ""))
    .sort();
}

test("the three clients have the same files under the same names", () => {
  const all = new Set(Object.values(FOLDERS).flatMap(listing));
  const exception = (path) => EXCEPTIONS[path.split("/")[0]];
  for (const [language, folder] of Object.entries(FOLDERS)) {
    const expected = [...all].filter((path) => exception(path)?.includes(language) ?? true).sort();
    assert.deepEqual({ [language]: listing(folder) }, { [language]: expected });
  }
  const unused = Object.keys(EXCEPTIONS).filter(
    (name) => ![...all].some((path) => path.split("/")[0] === name),
  );
  assert.deepEqual(unused, []);
});
