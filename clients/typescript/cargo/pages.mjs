// Bundles the pages in the current folder: node pages.mjs <minified|readable> <client's index.ts> <out> <main.ts>...
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { assets } from "./assets.mjs";
import { bundleClient, compress } from "./minify.mjs";

const [style, client, outdir, ...entryPoints] = process.argv.slice(2);
const minify = style === "minified";

/** The source of `tickwire`, or of another entry point such as `tickwire/spawns`. */
const sourceOf = (name) =>
  name === "tickwire" ? client : resolve(client, `../${name.slice("tickwire/".length)}.ts`);
const ENTRY_POINT = /^tickwire(\/[a-z-]+)?$/;

const readableClient = {
  name: "tickwire",
  setup(bundler) {
    bundler.onResolve({ filter: ENTRY_POINT }, ({ path }) => ({ path: resolve(sourceOf(path)) }));
  },
};

// The client is minified apart, because renaming its members among a page's code would rename the page's too.
const smallClient = {
  name: "tickwire",
  setup(bundler) {
    const main = bundleClient(client);
    bundler.onResolve({ filter: ENTRY_POINT }, ({ path }) => ({ path, namespace: "tickwire" }));
    bundler.onResolve({ filter: /index/, namespace: "tickwire" }, () => ({
      path: "tickwire",
      namespace: "tickwire",
    }));
    bundler.onResolve({ filter: /(datagrams|replay)\.js$/, namespace: "tickwire" }, ({ path }) => ({
      path: resolve(client, "../platform", `${/(\w+)\.js$/.exec(path)[1]}.ts`),
    }));
    bundler.onLoad({ filter: /^/, namespace: "tickwire" }, ({ path }) => ({
      contents: path === "tickwire" ? main : bundleClient(sourceOf(path)),
    }));
  },
};

const { metafile, outputFiles } = await build({
  entryPoints,
  outdir,
  outbase: ".",
  chunkNames: "chunks/[hash]",
  assetNames: "[dir]/[name]",
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2022",
  tsconfigRaw: {},
  nodePaths: [fileURLToPath(new URL("node_modules", import.meta.url))],
  metafile: true,
  write: false,
  plugins: [minify ? smallClient : readableClient, assets],
  ...(minify ? { minify } : { sourcemap: true }),
  // esbuild has already described an error in the pages, and a stack trace would only bury that.
}).catch((error) => (error.errors ? process.exit(1) : Promise.reject(error)));

const between = (from, to) => relative(from, to).replaceAll(sep, "/");
const read = new Set(Object.keys(metafile.inputs).map((input) => input.replace(/[?#].*/, "")));

for (const output of outputFiles) {
  const { path, contents } = output;
  const name = between(outdir, path);
  if (existsSync(name) && !read.has(name)) {
    console.error(
      `${name} would be hidden by the bundle of that name. Import it from main.ts, or rename it.`,
    );
    process.exit(1);
  }
  // Terser is slow, so it gets only the file that holds the client.
  const holdsClient = metafile.outputs[between(".", path)].inputs["tickwire:tickwire"];
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, holdsClient ? (await compress(output.text)).code : contents);
}
