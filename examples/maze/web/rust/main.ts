// Runs `examples/client.rs`. The example's README says how to build it.
import * as sockets from "tickwire/sockets";
import { direction, drawLevel, drawRunner, drawSpark, fires, status } from "../screen.ts";

function showStats(datagrams: number, corrections: number, resumes: number): void {
  status.textContent = `Rust, over ${datagrams ? "datagrams" : "a WebSocket"}. Corrections: ${corrections}. Resumes: ${resumes}.`;
}

const imports = { "tickwire/sockets": sockets, page: { drawRunner, drawSpark, showStats } };
const { instance } = await WebAssembly.instantiateStreaming(fetch("client.wasm"), imports).catch((error) => {
  status.textContent = "Build client.wasm first, as the example's README says.";
  throw error;
});
const frame = instance.exports.frame as (x: number, y: number, fire: boolean) => void;

requestAnimationFrame(function draw() {
  const { x, y } = direction();
  drawLevel();
  frame(x, y, fires());
  requestAnimationFrame(draw);
});

// To look around from the browser's console.
Object.assign(globalThis, { sockets });
