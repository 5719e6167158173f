// Makes the client small, in the same way for the npm package and for bundled pages.
import { buildSync } from "esbuild";
import { minify } from "terser";

/**
 * Members that only the client's own code uses, which a minifier cannot know. None may be in the public API, a
 * platform object or the hello; the tests run on the renamed client.
 */
const INTERNAL = `
  absorb acknowledge addCommand added addItem advance allocate announced answered applied arrived authority
  axis bare bigUint bit bits bool born byId byte bytes capacity changed changedHands clock collect commands
  commit complete count delayed destroyed double emit end ended entity epoch f32 f64 fade failed
  failures field fields fieldValue finish first firstJump firstLane firstLeaf flags flush flushSoon
  forgetApplied frame generation gone handshakeLimit head held history hold holders how immediate index inner
  input inputs int int32 isOver item kept key kinds lag lane lanes last lastJump layout leaves leaving list
  listeners load loaded local loose lose lost magnitude markSent messages motion moveBits moved moves moving
  newest nextPacket number observe observePing of on opened owned packets pages part parts path patience peek
  pong position predicted prediction prompt queued raw read readLanes readMove readPatch readState ready
  reconcile release released releaseUntil removed reply report requests resend reset residual reveal rewind
  rotation row rows run sample sampler scenes schema seat seated sent session setDouble setMoving setSchema
  settle show shown shows skip slots slotsById snaps sources start steady step store string sweep sync tag
  teleports tickMs touched touchWatched translate turns uint unapplied unbound unheard urls vacate view
  waiting wanted was wasSent forget watch watched welcome withdraw withdrawn world wrap writes written zeros
  fetchJson guests listed planFor begin core hear inputsFor spawned spawns takeOver resize`;

/** The short names so far. The entry points reach into each other's objects, so all must use the same. */
let shortNames = {};

/**
 * One module of the client and all that it imports but `index.js` and the code that loads on demand, with short names for internal members.
 * The shortest go to the first that is bundled, which should be `index.ts`.
 */
export function bundleClient(entry, options) {
  const { outputFiles, mangleCache } = buildSync({
    mangleCache: shortNames,
    entryPoints: [entry],
    bundle: true,
    external: ["*/datagrams.js", "*/replay.js", "./index.js"],
    minify: true,
    mangleProps: new RegExp(`^(${INTERNAL.trim().split(/\s+/).join("|")})$`),
    format: "esm",
    target: "es2022",
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
    write: false,
    ...options,
  });
  shortNames = { ...shortNames, ...mangleCache };
  return outputFiles[0].text;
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
