// Builds the package's JavaScript in dist/.
import { mkdirSync, writeFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { bundleClient, compress } from "./cargo/minify.mjs";

mkdirSync("dist", { recursive: true });
// The test helper reads recorded vectors, whose members must keep their names.
for (const [name, options] of Object.entries({ index: {}, testing: { mangleProps: undefined } })) {
  const bundle = bundleClient(`src/${name}.ts`, { outdir: "dist", sourcemap: "inline", ...options });
  // A page's bundler makes this second pass too, which names parameters more evenly than the first.
  const again = transformSync(bundle, { minify: true, format: "esm", sourcemap: "inline" }).code;
  const { code, map } = await compress(again, { sourceMap: { content: "inline", url: `${name}.js.map` } });
  writeFileSync(`dist/${name}.js`, code);
  writeFileSync(`dist/${name}.js.map`, map);
}
