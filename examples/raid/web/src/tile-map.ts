export type Point = { x: number; y: number };

const WALKING_SPEED = 5;
const WALKER_RADIUS = 0.35;
// biome-ignore format: a table
const AROUND = [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1]];

export const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);
export const clamp = (value: number, min: number, max: number): number => Math.min(max, Math.max(min, value));

/** The page's copy of `TileMap` in `src/maps.rs`. */
export class TileMap {
  readonly width: number;
  readonly height: number;
  readonly #rows: string[];
  readonly #solid: string;

  constructor(text: string) {
    const [legend, ...rows] = text.trim().split(/\r?\n/);
    this.#solid = legend.replace("solid: ", "");
    this.#rows = rows;
    this.width = rows[0].length;
    this.height = rows.length;
  }

  /** Outside the map, it is the tile in the map's corner. */
  tile(x: number, y: number): string {
    return this.#rows[Math.floor(y)]?.[Math.floor(x)] ?? this.#rows[0][0];
  }

  isSolid(x: number, y: number): boolean {
    return this.#solid.includes(this.tile(x, y));
  }

  /** The centre of each tile with one of these characters. */
  places(tiles: string): Point[] {
    return this.#rows.flatMap((row, y) =>
      [...row].flatMap((tile, x) => (tiles.includes(tile) ? [{ x: x + 0.5, y: y + 0.5 }] : [])),
    );
  }

  /** Moves `at` by one step of a player, exactly as the server does. */
  walk(at: Point, heading: Point, seconds: number): void {
    const stride = (WALKING_SPEED * seconds) / Math.max(1, Math.hypot(heading.x, heading.y));
    at.x += heading.x * stride;
    at.y += heading.y * stride;
    const [column, row] = [Math.floor(at.x), Math.floor(at.y)];
    for (const [right, down] of AROUND) {
      const [x, y] = [column + right, row + down];
      const [awayX, awayY] = [at.x - clamp(at.x, x, x + 1), at.y - clamp(at.y, y, y + 1)];
      const gap = Math.hypot(awayX, awayY);
      if (this.isSolid(x, y) && gap > 0 && gap < WALKER_RADIUS) {
        at.x += (awayX / gap) * (WALKER_RADIUS - gap);
        at.y += (awayY / gap) * (WALKER_RADIUS - gap);
      }
    }
  }

  isClear(from: Point, to: Point): boolean {
    const steps = Math.ceil(distance(from, to) * 3);
    for (let step = 1; step < steps; step++) {
      const share = step / steps;
      if (this.isSolid(from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share)) return false;
    }
    return true;
  }
}
