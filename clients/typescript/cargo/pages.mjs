// Bundles the pages in the current folder: node pages.mjs <minified|readable> <client's index.ts> <out> <main.ts>...
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { bundleClient, compress } from "./minify.mjs";

const [style, client, outdir, ...entryPoints] = process.argv.slice(2);
const minify = style === "minified";

// The client is minified apart, because renaming its members among a page's code would rename the page's too.
const smallClient = {
  name: "tickwire",
  setup(bundler) {
    bundler.onResolve({ filter: /^tickwire$/ }, () => ({ path: "client", namespace: "tickwire" }));
    bundler.onLoad({ filter: /^/, namespace: "tickwire" }, () => ({ contents: bundleClient(client) }));
  },
};

const { metafile } = await build({
  entryPoints,
  outdir,
  outbase: ".",
  chunkNames: "chunks/[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2022",
  tsconfigRaw: {},
  nodePaths: [fileURLToPath(new URL("node_modules", import.meta.url))],
  metafile: true,
  ...(minify ? { minify, plugins: [smallClient] } : { sourcemap: true, alias: { tickwire: client } }),
  // esbuild has already described an error in the pages, and a stack trace would only bury that.
}).catch((error) => (error.errors ? process.exit(1) : Promise.reject(error)));

// Terser is slow, so it gets only the file that holds the client.
for (const [file, { inputs }] of Object.entries(metafile.outputs)) {
  if (inputs["tickwire:client"]) writeFileSync(file, (await compress(readFileSync(file, "utf8"))).code);
}
