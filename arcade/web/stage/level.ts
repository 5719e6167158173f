// The shape of the files in ../levels, which the server reads too, and the geometry that prediction needs.

/** A point on the ground. Its `y` is the world's z. */
export interface Point {
  x: number;
  y: number;
}

/** A rectangle on the ground: its centre and its sides. */
export interface Footprint {
  readonly at: Readonly<Point>;
  readonly size: Readonly<Point>;
}

export interface Block extends Footprint {
  readonly look: string;
  readonly height: number;
}

/** Something that the server brings to life, and names by `id`. */
export interface Placed extends Footprint {
  readonly id: string;
  readonly kind: string;
}

export interface Level {
  readonly title: string;
  readonly theme: string;
  /** The ground reaches this far from the centre on each axis. */
  readonly half: number;
  /** Blocks taller than this hide what is behind them. */
  readonly eyeHeight: number;
  readonly blocks: readonly Block[];
  readonly objects: readonly Placed[];
}

/** The radius of every figure. */
export const BODY = 0.4;

/** Where a body that wants to be at `point`, with its feet at height `feet`, ends up. */
export function settle(level: Level, point: Point, feet = 0): Point {
  let { x, y } = point;
  for (const block of level.blocks) {
    if (block.height <= feet) continue;
    const dx = overhang(x - block.at.x, block.size.x);
    const dy = overhang(y - block.at.y, block.size.y);
    const gap = Math.hypot(dx, dy);
    if (gap > 0 && gap < BODY) {
      x += dx * (BODY / gap - 1);
      y += dy * (BODY / gap - 1);
    }
  }
  const edge = level.half - BODY;
  return { x: clamp(x, -edge, edge), y: clamp(y, -edge, edge) };
}

/** The distance from a point to the nearest part of a footprint; 0 inside it. */
export function gapTo({ at, size }: Footprint, point: Point): number {
  return Math.hypot(overhang(point.x - at.x, size.x), overhang(point.y - at.y, size.y));
}

/** How much of the way from `from` to `to` is free of `obstacles`, each grown by `margin`: 1 if all of it. */
export function freeShare(obstacles: readonly Footprint[], from: Point, to: Point, margin = 0): number {
  const perX = 1 / (to.x - from.x);
  const perY = 1 / (to.y - from.y);
  let share = 1;
  for (const { at, size } of obstacles) {
    const west = (at.x - size.x / 2 - margin - from.x) * perX;
    const east = (at.x + size.x / 2 + margin - from.x) * perX;
    const north = (at.y - size.y / 2 - margin - from.y) * perY;
    const south = (at.y + size.y / 2 + margin - from.y) * perY;
    const enter = Math.max(Math.min(west, east), Math.min(north, south), 0);
    const leave = Math.min(Math.max(west, east), Math.max(north, south));
    if (enter < leave && enter < share) share = enter;
  }
  return share;
}

export function distance(from: Point, to: Point): number {
  return Math.hypot(to.x - from.x, to.y - from.y);
}

/** The facing that looks from one point at another: 0 is along z, and it turns towards x. */
export function bearing(from: Point, to: Point): number {
  return Math.atan2(to.x - from.x, to.y - from.y);
}

export function ahead(from: Point, facing: number, reach: number): Point {
  return { x: from.x + Math.sin(facing) * reach, y: from.y + Math.cos(facing) * reach };
}

/** Turns the short way round, by at most `most` radians. */
export function turn(facing: number, towards: number, most: number): number {
  return wrap(facing + clamp(wrap(towards - facing), -most, most));
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

function wrap(angle: number): number {
  return angle - 2 * Math.PI * Math.floor(angle / (2 * Math.PI) + 0.5);
}

function overhang(offset: number, side: number): number {
  return offset - clamp(offset, -side / 2, side / 2);
}
