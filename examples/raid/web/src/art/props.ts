// What stands in a dungeon.

import { Pen } from "./pen.ts";

const WOOD = ["#a9713f", "#9a6436", "#b57d48"];
const GOLD = "#f5c451";

export const CRATE = new Pen(12, 12)
  .rect("#c99558", 0, 0, 12, 12)
  .bricks(WOOD, "#5e3a20", [2, 2, 8, 8], 24, 3)
  .rect("#7c4f2a", 0, 11, 12)
  .rect("#7c4f2a", 11, 0, 1, 12)
  .outlined();

export const KEG = new Pen(12, 12)
  .oval("#4b4558", 6, 6, 6)
  .oval("#d2403a", 6, 6, 5)
  .rect("#ffe9b0", 5, 3, 2, 4)
  .rect("#ffe9b0", 5, 8, 2, 1)
  .outlined();

const chest = (open: boolean): HTMLCanvasElement => {
  const pen = new Pen(16, 15).bricks(WOOD, "#5e3a20", [0, 8, 16, 7], 32, 3);
  if (open) pen.rect("#6b4226", 0, 0, 16, 5).rect("#241519", 1, 5, 14, 3).rect("#c4822e", 0, 8, 16);
  else pen.bricks(["#c2884e"], "#5e3a20", [0, 3, 16, 6], 32, 3).rect("#fff0a8", 7, 7, 2, 4);
  for (const x of [2, 12]) pen.rect(open ? "#c4822e" : GOLD, x, open ? 8 : 3, 2, 12);
  return pen.outlined();
};
export const CHEST = { shut: chest(false), open: chest(true) };

export const PILLAR = new Pen(14, 28)
  .bricks(["#77738c", "#6c6880"], "#45415a", [1, 4, 12, 21], 24, 7)
  .rect("#ffffff22", 2, 4, 2, 21)
  .rect("#00000033", 10, 4, 3, 21)
  .rect("#918da6", 0, 0, 14, 4)
  .rect("#5b5770", 0, 24, 14, 4)
  .outlined();

export const FLAME = Pen.rows("..r.. .ror. .oyo. royor oyxyo .oyo.", {
  r: "#f0522b",
  o: "#ff9a36",
  y: "#ffe066",
  x: "#ffffff",
}).canvas;

export const BOLT = Pen.rows("..ooyyyxx. ooyyxxxxxx ..ooyyyxx.", {
  o: "#ff9a3688",
  y: "#ffe066",
  x: "#fff",
}).canvas;

export const SHADOW = new Pen(12, 4).oval("#00000050", 6, 2, 6, 2).canvas;

/** A soft white disc, to be tinted and added to the picture. */
export const GLOW = (() => {
  const { canvas, context } = new Pen(64, 64);
  const fade = context.createRadialGradient(32, 32, 0, 32, 32, 32);
  for (const stop of [0, 0.25, 0.5, 0.75, 1])
    fade.addColorStop(stop, `rgb(255 255 255 / ${(1 - stop) ** 2})`);
  context.fillStyle = fade;
  context.fillRect(0, 0, 64, 64);
  return canvas;
})();
