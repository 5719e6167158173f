// Builds the package's JavaScript in dist/.
import { mkdirSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";
import { minify } from "terser";

/**
 * Members that only the client's own code uses, which a minifier cannot know. None may be in the public API, a
 * platform object or the hello; the tests run on this bundle.
 */
const INTERNAL = `
  absorb acknowledge addCommand added addItem advance allocate applied authority axis bare bigUint bit
  bits bool byte bytes capacity changed changedHands clock commit complete copy count destroyed emit end
  ended enter entity epoch f32 f64 failures field fields fieldValue finish first firstJump firstLane firstLeaf
  flags floatHistory flush flushSoon forgetInputs frame generation head header held history hold holders
  how index inner input int int32 item kept key kinds lag lanes lastJump layout leaves leaving list
  listeners load local lost magnitude messages mirror mirrors motion moveBits moved moves moving
  nextPacket number observe observePing observer opening outbox owned pages part parts path peek pong
  position predicted prediction prompt queued raw read readLanes readMove readPatch readState reconcile
  release released removed reply report requests resend reset residual rewind rotation row run sampler
  schema seat seated session setMoving setSchema settle show showChanges shown shows sized skip slots
  snaps sources start step store string sweep sync tag teleports tickMs touchWatched translate turns uint
  unheard urls view waiting watch watched welcome world wrap written zeros`;

mkdirSync("dist", { recursive: true });
for (const name of ["index", "testing"]) {
  const [bundle] = buildSync({
    entryPoints: [`src/${name}.ts`],
    outdir: "dist",
    bundle: true,
    minify: true,
    mangleProps: name === "index" ? new RegExp(`^(${INTERNAL.trim().split(/\s+/).join("|")})$`) : undefined,
    sourcemap: "inline",
    format: "esm",
    target: "es2022",
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
    write: false,
  }).outputFiles;
  const { code, map } = await minify(bundle.text, {
    module: true,
    ecma: 2020,
    // Functions stay apart, so that the engine optimizes the hot ones by themselves.
    compress: {
      passes: 3,
      reduce_funcs: false,
      hoist_funs: true,
      lhs_constants: false,
      comparisons: false,
      conditionals: false,
    },
    sourceMap: { content: "inline", url: `${name}.js.map` },
  });
  writeFileSync(`dist/${name}.js`, code);
  writeFileSync(`dist/${name}.js.map`, map);
}
