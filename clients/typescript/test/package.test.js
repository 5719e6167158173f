// The package's size, and the types that codegen writes for it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { runBuilt } from "./server.js";

const at = (path) => fileURLToPath(new URL(path, import.meta.url));
const read = (path) => readFileSync(at(path), "utf8");

function scratchFolder(t) {
  const folder = mkdtempSync(`${tmpdir()}/tickwire-`);
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** What `tickwire-pages` makes of a page with this script. */
function bundlePage(t, script) {
  const cwd = scratchFolder(t);
  writeFileSync(`${cwd}/main.ts`, script);
  const words = [at("../cargo/pages.mjs"), "minified", at("../src/index.ts"), "out", "main.ts"];
  execFileSync(process.execPath, words, { cwd, stdio: "pipe" });
  return readFileSync(`${cwd}/out/main.js`, "utf8");
}

function assertSmall(t, code) {
  const { length } = gzipSync(code);
  t.diagnostic(`${length} bytes`);
  assert.ok(length < 20_000, `${length} bytes`);
  assert.equal(code.match(/\bimport\b/g).length, 2);
  assert.equal(code.match(/\bimport\("\.\/(datagrams|replay|chunks\/\w+)\.js"\)/g).length, 2);
  assert.doesNotMatch(code, /serverCertificateHashes|attachShadow/);
}

test("the package is under 20 kB, minified and gzipped, and imports only its datagram and replay code, when those are used", (t) => {
  assertSmall(t, read("../dist/index.js"));
});

test("so is the whole client in a bundled page", (t) => {
  assertSmall(t, bundlePage(t, 'export * from "tickwire";'));
});

test("a bundled page keeps its own member names, though the client's are renamed", async (t) => {
  const code = bundlePage(
    t,
    'export { connect } from "tickwire"; export const own = { lanes: 1, packets: 2 };',
  );
  const { own, connect } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
  assert.deepEqual(own, { lanes: 1, packets: 2 });
  assert.throws(() => connect("http://one").room, { code: "not_joined" });
});

test("a fault in a page fails the bundling with its place, and no stack trace", (t) => {
  const describes = ({ stderr }) => /main\.ts:1:7/.test(stderr) && !/\n +at /.test(stderr);
  assert.throws(() => bundlePage(t, 'import "./missing.ts";'), describes);
});

// The tsc stage checks these bindings, and typed.ts against them.
test("the committed bindings are what codegen writes", (t) => {
  const out = scratchFolder(t);
  for (const program of ["examples/fixture", "journey-server"])
    runBuilt(program, "codegen", "--lang", "typescript", "--out", `${out}/new`);
  for (const file of ["fixture.ts", "town.ts", "cave.ts"])
    assert.equal(readFileSync(`${out}/new/${file}`, "utf8"), read(`bindings/${file}`));
});
