// A whole map's ground as one picture, and its light as another.

import { distance, type Point, type TileMap } from "../tile-map.ts";
import { INK, noise, Pen, pick, TILE } from "./pen.ts";

export type Light = { at: Point; reach: number; colour: number };
export type Stonework = { floor: string[]; joint: string; wall: string[]; mortar: string; growth: string };

/** Samples of light along a tile's side. */
const LIGHT_DETAIL = 3;

function eachTile(
  map: TileMap,
  draw: (pen: Pen, x: number, y: number, left: number, top: number) => void,
): Pen {
  const pen = new Pen(map.width * TILE, map.height * TILE);
  for (let y = 0; y < map.height; y++)
    for (let x = 0; x < map.width; x++) draw(pen, x, y, x * TILE, y * TILE);
  return pen;
}

export function townGround(map: TileMap): HTMLCanvasElement {
  const pen = eachTile(map, (pen, x, y, left, top) => {
    pen.rect(pick(["#4c8a4a", "#4a8748", "#4f8e4b"], noise(x, y)), left, top, TILE, TILE);
    for (let tuft = 0; tuft < 4; tuft++) {
      const [atX, atY] = [left + noise(x, y, tuft + 1) * 13, top + 1 + noise(x, y, tuft + 5) * 13];
      pen.rect(tuft % 2 ? "#67a857" : "#3c7342", atX, atY, 1, 2).rect("#3c7342", atX + 2, atY + 1);
      if (noise(x, y, tuft + 9) < 0.04)
        pen.rect(pick(["#ffe9a8", "#ff9db8", "#c9d8ff"], noise(y, x)), atX, atY - 1, 2, 2);
    }
  });
  const blot = (tiles: string, colour: string, radius: number) => {
    for (const { x, y } of map.places(tiles)) pen.oval(colour, x * TILE, y * TILE, radius);
  };
  blot(":@FL", "#6f6252", 13);
  for (const { x, y } of map.places(":@FL")) {
    pen.bricks(
      ["#a39a90", "#968e88", "#ada398", "#8c8581"],
      "#6f6252",
      [x * TILE - 8, y * TILE - 8, TILE, TILE],
      8,
      4,
    );
  }
  blot("~", "#8c7b58", 16);
  blot("~", "#35709c", 14);
  blot("~", "#4690bd", 12);
  for (const { x, y } of map.places("~")) {
    pen.rect("#8fc7ee", x * TILE - noise(x, y) * 6, y * TILE - 5 + noise(y, x) * 10, 4);
    if (noise(x, y, 3) < 0.2) pen.oval("#52a45a", x * TILE, y * TILE + 2, 3, 2);
  }
  for (const { x, y } of map.places("T")) pen.oval("#00000030", x * TILE, y * TILE + 4, 12, 6);
  return pen.canvas;
}

export function dungeonGround(map: TileMap, stone: Stonework): HTMLCanvasElement {
  const isWall = (x: number, y: number) => "#t".includes(map.tile(x, y));
  const isFace = (x: number, y: number) => isWall(x, y) && !isWall(x, y + 1);
  const isTop = (x: number, y: number) => isWall(x, y) && !isFace(x, y);
  const pen = eachTile(map, (pen, x, y, left, top) => {
    if (isFace(x, y)) {
      pen.bricks(stone.wall, stone.mortar, [left, top, TILE, TILE]);
      if (map.tile(x, y) === "t")
        pen.rect("#3f2716", left + 7, top + 7, 2, 6).rect(INK, left + 6, top + 7, 4, 2);
    } else if (isTop(x, y)) {
      pen.rect(INK, left, top, TILE, TILE);
      // A rim runs along each side and corner that borders on something else.
      for (const down of [-1, 0, 1]) {
        for (const right of [-1, 0, 1].filter((right) => !isTop(x + right, y + down))) {
          pen.rect(
            stone.wall[0],
            left + (right > 0 ? 12 : 0),
            top + (down > 0 ? 12 : 0),
            right ? 4 : TILE,
            down ? 4 : TILE,
          );
        }
      }
    } else {
      const size = noise(x, y, 1) < 0.25 ? 8 : TILE;
      pen.bricks(stone.floor, stone.joint, [left, top, TILE, TILE], size, size);
      for (let speck = 0; speck < 10; speck++) {
        const isGrowth = noise(x >> 1, y >> 1, 2) < 0.2;
        const [atX, atY] = [left + noise(x, y, speck + 3) * 14, top + noise(x, y, speck + 20) * 15];
        if (isGrowth || speck < 3) pen.rect(isGrowth ? stone.growth : stone.joint, atX, atY, 1 + (speck % 2));
      }
      if (isWall(x, y - 1)) pen.rect("#00000038", left, top, TILE, 5).rect("#00000038", left, top, TILE, 2);
    }
  });
  for (const { x, y } of map.places("X")) {
    for (const [ring, colour] of [stone.joint, "#57e6e0", "#1d4a5c", "#2f8f9c", "#1d4a5c"].entries()) {
      pen.oval(colour, x * TILE, y * TILE, [20, 19, 17, 11, 10][ring]);
    }
    for (let rune = 0; rune < 12; rune++) {
      const angle = (rune * Math.PI) / 6;
      pen.rect("#b8fffa", x * TILE - 0.5 + Math.cos(angle) * 14, y * TILE - 0.5 + Math.sin(angle) * 14, 2, 2);
    }
    pen.oval("#b8fffa", x * TILE, y * TILE, 1, 6).oval("#b8fffa", x * TILE, y * TILE, 6, 1);
  }
  return pen.canvas;
}

/** The colour by which the scene is multiplied at each place. */
export function lightMap(map: TileMap, ambient: number, lights: Light[]): HTMLCanvasElement {
  const { canvas, context } = new Pen(map.width * LIGHT_DETAIL, map.height * LIGHT_DETAIL);
  const image = context.createImageData(canvas.width, canvas.height);
  for (let pixel = 0; pixel < canvas.width * canvas.height; pixel++) {
    const at = {
      x: ((pixel % canvas.width) + 0.5) / LIGHT_DETAIL,
      y: (Math.floor(pixel / canvas.width) + 0.5) / LIGHT_DETAIL,
    };
    const add = (colour: number, strength: number) => {
      for (let channel = 0; channel < 3; channel++) {
        image.data[pixel * 4 + channel] += ((colour >> (16 - channel * 8)) & 255) * strength;
      }
    };
    add(ambient, 1);
    for (const light of lights) {
      const nearness = 1 - distance(at, light.at) / light.reach;
      if (nearness > 0) add(light.colour, nearness ** 1.6 * 0.85);
    }
    image.data[pixel * 4 + 3] = 255;
  }
  context.putImageData(image, 0, 0);
  return canvas;
}
