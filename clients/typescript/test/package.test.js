// The package's size, and the types that codegen writes for it.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { runFixture } from "./server.js";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

test("the client is under 15 kB, minified and gzipped, and imports nothing", (t) => {
  const code = read("../dist/index.js");
  const { length } = gzipSync(code, { level: 9 });
  t.diagnostic(`${length} bytes`);
  assert.ok(length < 15_000, `${length} bytes`);
  assert.doesNotMatch(code, /\bimport\b/);
});

// The tsc stage checks these bindings, and typed.ts against them.
test("the committed bindings are what codegen writes", (t) => {
  const out = mkdtempSync(`${tmpdir()}/tickwire-`);
  t.after(() => rmSync(out, { recursive: true }));
  runFixture("codegen", "--lang", "typescript", "--out", `${out}/new`);
  assert.equal(readFileSync(`${out}/new/fixture.ts`, "utf8"), read("bindings/fixture.ts"));
});
