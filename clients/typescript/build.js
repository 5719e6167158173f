// Builds the package's JavaScript in dist/.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { bundleClient, compress } from "./cargo/minify.mjs";

// What an earlier build left would otherwise be published.
rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
// The test helper reads recorded vectors and the code that loads later uses the browser's objects, whose members must
// keep their names.
const keepNames = { mangleProps: undefined };
for (const [path, options] of Object.entries({
  index: {},
  spawns: {},
  attachment: {},
  sockets: {},
  steps: {},
  testing: keepNames,
  "platform/datagrams": keepNames,
  "platform/replay": keepNames,
})) {
  const name = path.split("/").at(-1);
  const bundle = bundleClient(`src/${path}.ts`, { outdir: "dist", sourcemap: "inline", ...options });
  // A page's bundler makes this second pass too, which names parameters more evenly than the first.
  const again = transformSync(bundle, { minify: true, format: "esm", sourcemap: "inline" }).code;
  const { code, map } = await compress(again, { sourceMap: { content: "inline", url: `${name}.js.map` } });
  writeFileSync(`dist/${name}.js`, code);
  writeFileSync(`dist/${name}.js.map`, map);
}
