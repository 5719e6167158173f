// Makes the client small, in the same way for the npm package and for bundled pages.
import { buildSync } from "esbuild";
import { minify } from "terser";

/**
 * Members that only the client's own code uses, which a minifier cannot know. None may be in the public API, a
 * platform object or the hello; the tests run on the renamed client.
 */
const INTERNAL = `
  absorb acknowledge addCommand added addItem advance allocate applied authority axis bare bigUint bit bits
  bool byte bytes capacity changed clock collect commit complete count destroyed emit end ended enter entity
  epoch f32 f64 failures field fields fieldValue finish first firstJump firstLane firstLeaf flags
  floatHistory flush flushSoon forgetInputs frame generation head held history hold holders how index inner
  input int int32 item kept key kinds lag lanes lastJump layout leaves leaving list listeners load local
  lost magnitude messages mirror mirrors motion moveBits moved moves moving nextPacket number observe
  observePing of on opening outbox owned pages part parts path peek pong position predicted prediction
  prompt queued raw read readLanes readMove readPatch readState reconcile release released removed reply
  report requests resend reset residual rewind rotation row run sampler schema seat seated session setMoving
  setSchema settle show showChanges shown shows skip slots snaps sources start step store string sweep sync
  tag teleports tickMs touchWatched translate turns uint unheard urls vacate view waiting watch watched welcome
  world wrap written zeros`;

/** One module of the client and all that it imports, with short names for internal members. */
export function bundleClient(entry, options) {
  const [bundle] = buildSync({
    entryPoints: [entry],
    bundle: true,
    minify: true,
    mangleProps: new RegExp(`^(${INTERNAL.trim().split(/\s+/).join("|")})$`),
    format: "esm",
    target: "es2022",
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
    write: false,
    ...options,
  }).outputFiles;
  return bundle.text;
}

/** Minifies esbuild's output again. Terser's choice of names and of syntax repeats more, and so gzips better. */
export function compress(code, options) {
  return minify(code, {
    module: true,
    ecma: 2020,
    // Functions stay apart, so that the engine optimizes the hot ones by themselves.
    compress: {
      passes: 2,
      reduce_funcs: false,
      hoist_funs: true,
      lhs_constants: false,
      comparisons: false,
      conditionals: false,
      sequences: false,
    },
    ...options,
  });
}
