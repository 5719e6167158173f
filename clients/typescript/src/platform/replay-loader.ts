/** The code that shows a recording, if the page's address names one. */
export function loadReplayIfAsked(): Promise<typeof import("./replay.ts")> | undefined {
  return /[#&]replay=/.test(globalThis.location?.hash) ? import("./replay.js") : undefined;
}
