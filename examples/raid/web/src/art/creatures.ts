// Each creature faces right, and has a picture for each step of its walk.

import type { Breed } from "../bindings/raid.ts";
import { Pen } from "./pen.ts";

const walking = (top: string, legs: string[], colours: Record<string, string>): HTMLCanvasElement[] =>
  legs.map((step) => Pen.rows(`${top} ${step}`, colours).outlined());

/** A name always wears the same colour. */
export function heroPictures(name: string): HTMLCanvasElement[] {
  const hue = [...name].reduce((sum, letter) => (sum * 7 + (letter.codePointAt(0) ?? 0) * 137) % 360, 0);
  const cloak = (light: number) => `hsl(${hue} 62% ${light}%)`;
  const colours = { L: cloak(68), c: cloak(52), C: cloak(34), f: "#ffd9b0", F: "#d9a07a", e: "#241a2e" };
  return walking(
    `...LLLc... ..LLcccc.. .LLcccccc. .LcCCCCCc. CLcFfefef. .ccFfefef. .CccFfff.. ..CCcccC.. .LccccccC. .LcwwywwC. .fcccccCf.
     .CCCCCCCC.`,
    ["..ww..ww.. ..ww..ww..", ".ww....ww. .ww.......", "..ww..ww.. ..ww..ww..", "...wwww... .....ww..."],
    { ...colours, w: "#5a3a26", y: "#f5c451" },
  );
}

const slime = (wide: number, high: number): HTMLCanvasElement =>
  new Pen(16, 13)
    .oval("#2c9a58", 8, 13 - high, wide, high)
    .oval("#5fe08a", 8, 12 - high, wide - 1, high - 1)
    .rect("#e2ffe0", 4, 15 - high * 2, 3)
    .rect("#14301f", 8, 11 - high, 1, 2)
    .rect("#14301f", 11, 11 - high, 1, 2)
    .outlined();

const golem = (step: number): HTMLCanvasElement => {
  const stone = ["#8b8798", "#7a768a", "#9a96a6"];
  return new Pen(26, 28)
    .rect("#57536a", 6, 20, 6, 8 - step)
    .rect("#57536a", 14, 20, 6, 6 + step)
    .bricks(stone, "#4a4659", [5, 7, 16, 15], 6, 5)
    .bricks(stone, "#4a4659", [0, 6 + step, 5, 15], 6, 5)
    .bricks(stone, "#4a4659", [21, 8 - step, 5, 15], 6, 5)
    .rect("#a5a1b2", 9, 0, 10, 8)
    .rect("#4a4659", 9, 8, 10, 1)
    .rect("#ff8a3d", 12, 3, 2, 2)
    .rect("#ff8a3d", 16, 3, 2, 2)
    .oval("#ff6a2b", 13, 14, 3)
    .oval("#ffe08a", 13, 14, 1)
    .outlined();
};

export const MONSTERS: Record<Breed, HTMLCanvasElement[]> = {
  Slime: [slime(7, 5), slime(6, 6), slime(7, 5), slime(8, 4)],
  Skeleton: walking(
    `...bbbbb...s ..bbbbbbb..s ..bbeebee..s ..Bbrebre..s ..Bbbbebb..s ...Bbebe...s .....B....ww ..bbbbbbbbbw .b.eeBee.... .b.bbbbb....
     .....B...... ...bbbbb....`,
    [
      "...b...b.... ...bb..bb...",
      "..b.....b... ..bb........",
      "...b...b.... ...bb..bb...",
      "....b.b..... ......bb....",
    ],
    { b: "#ece6d4", B: "#b3a994", e: "#2a2133", r: "#ff4a4a", s: "#b9c4d8", w: "#8a5a32" },
  ),
  Golem: [golem(1), golem(0), golem(1), golem(2)],
};
