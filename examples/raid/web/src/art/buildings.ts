// What stands in town.

import { noise, Pen } from "./pen.ts";

const STONE = ["#8f8aa0", "#827d94", "#9b96ab"];
const TIMBER = "#4d3020";

function house(roof: string[], wall: (pen: Pen) => void): Pen {
  const pen = new Pen(84, 74);
  wall(pen);
  pen.bricks(STONE, "#55506a", [62, 0, 9, 14], 6, 3);
  pen
    .bricks(roof.slice(1), roof[0], [0, 8, 84, 34], 6, 5)
    .rect(roof[0], 0, 7, 84, 2)
    .rect("#00000055", 2, 42, 80, 3);
  for (const x of [12, 60]) {
    pen.rect(TIMBER, x - 1, 50, 14, 13).rect("#ffd982", x, 51, 12, 11);
    pen.rect(TIMBER, x + 5, 51, 2, 11).rect(TIMBER, x, 56, 12);
  }
  return pen.rect(TIMBER, 33, 51, 18, 23);
}

function shop(): HTMLCanvasElement {
  const pen = house(["#5e2330", "#b5483f", "#a63f3b", "#c25646"], (wall) => {
    wall.rect("#e6d3ae", 2, 42, 80, 32).bricks(STONE, "#55506a", [2, 68, 80, 6], 8, 3);
    for (const x of [2, 28, 54, 80]) wall.rect(TIMBER, x, 42, 2, 26);
  });
  pen.rect("#ffbf66", 35, 53, 14, 21).rect("#a9713f", 33, 66, 18, 8);
  for (let stripe = 0; stripe < 7; stripe++)
    pen.rect(stripe % 2 ? "#f6ecd6" : "#2f9d7a", 28 + stripe * 4, 44, 4, 9 + (stripe % 2));
  return pen
    .rect("#e5484d", 36, 62, 3, 4)
    .rect("#6fd3ff", 41, 61, 2, 5)
    .rect("#3fd68c", 45, 63, 3, 3)
    .outlined();
}

function vault(): HTMLCanvasElement {
  const pen = house(["#222c52", "#44609e", "#3d568f", "#4f6cad"], (wall) =>
    wall.bricks(STONE, "#55506a", [2, 42, 80, 32]),
  );
  pen.rect("#5b6378", 35, 53, 14, 21).oval("#f5c451", 42, 63, 4).oval("#5b6378", 42, 63, 2);
  return pen.outlined();
}

function gate(): HTMLCanvasElement {
  const pen = new Pen(80, 70).bricks(STONE, "#55506a", [12, 16, 56, 54]);
  for (const x of [0, 62]) {
    pen.bricks(STONE, "#55506a", [x, 5, 18, 65]).rect("#00000030", x + 15, 5, 3, 65);
    for (const left of [0, 7, 14]) pen.rect(STONE[2], x + left, 0, 4, 5);
    pen
      .rect("#8e2f5c", x + 4, 16, 10, 24)
      .rect("#f5c451", x + 4, 38, 10, 2)
      .oval("#f5c451", x + 9, 26, 2, 4);
  }
  for (const [inset, colour] of ["#45415a", "#3b1f7a", "#6a3fd0", "#a07bff", "#e0d2ff"].entries()) {
    const half = [19, 16, 12, 8, 4][inset];
    pen.oval(colour, 40, 44, half).rect(colour, 40 - half, 44, half * 2, 26);
  }
  return pen.outlined();
}

function noticeBoard(): HTMLCanvasElement {
  const pen = new Pen(46, 34).rect(TIMBER, 3, 4, 3, 30).rect(TIMBER, 40, 4, 3, 30);
  pen
    .bricks(["#a9713f", "#9a6436"], "#5e3a20", [3, 5, 40, 21], 80, 5)
    .bricks(["#b5483f"], "#5e2330", [0, 0, 46, 6], 6, 3);
  for (const [place, x] of [8, 19, 30].entries()) {
    const top = [11, 8, 13][place];
    pen.rect("#f6ecd6", x, top, 9, 11).rect(["#b9c4d8", "#f5c451", "#c4822e"][place], x + 3, top + 1, 3, 3);
    pen.rect("#8a7a66", x + 2, top + 6, 5).rect("#8a7a66", x + 2, top + 8, 4);
  }
  return pen.outlined();
}

function tree(seed: number): HTMLCanvasElement {
  const greens = seed === 2 ? ["#8a4a26", "#c0702c", "#e3a143"] : ["#1f5a43", "#2f7d4c", "#52a45a"];
  const pen = new Pen(30, 38).rect("#5e3a20", 12, 24, 6, 14).rect("#3f2716", 16, 24, 2, 14);
  for (const [layer, green] of greens.entries()) {
    for (let clump = 0; clump < 9; clump++) {
      const [angle, reach] = [clump * 0.7 + seed, 7 - layer * 1.5 + noise(clump, layer, seed)];
      const [x, y] = [15 - layer + Math.cos(angle) * reach, 15 - layer * 2 + Math.sin(angle) * reach];
      pen.oval(green, Math.round(x), Math.round(y), 7 - layer * 2);
    }
  }
  return pen.outlined();
}

/** By their tiles in the town's map. */
export const BUILDINGS = { S: shop(), V: vault(), G: gate(), R: noticeBoard() };
export const TREES = [0, 1, 3, 4, 5, 2].map(tree);

export const LAMP = new Pen(7, 28)
  .rect("#3a3548", 3, 8, 1, 18)
  .rect("#3a3548", 1, 26, 5, 2)
  .rect("#3a3548", 0, 1, 7, 8)
  .rect("#3a3548", 2, 0, 3)
  .rect("#ffe9a8", 1, 3, 5, 5)
  .outlined();

export const BONFIRE = new Pen(20, 11)
  .oval("#827d94", 10, 6, 10, 5)
  .oval("#2a1a1c", 10, 5, 7, 3)
  .rect("#a9713f", 4, 4, 12, 2)
  .rect("#ff6a2b", 7, 6, 6)
  .outlined();
