// Finds the way round walls. The server knows nothing of it: it only ever hears of the next point to walk straight to.

import { BODY, distance, freeShare, gapTo, type Level, type Point, settle } from "../stage/level.ts";

/** A way may pass this near a block, as a body slides round what it brushes. */
const BRUSH = BODY * 0.6;
/** Ways turn this far out from a block's corner. */
const BERTH = BODY * 1.3;
const NEAR = 0.05;

interface Corner {
  readonly at: Point;
  neighbours?: Corner[];
  /** The length of the shortest way from here to the destination. */
  remaining: number;
}

export class Route {
  readonly level: Level;
  readonly #corners: Corner[];
  #destination: Point | undefined;
  #measured = false;

  constructor(level: Level) {
    this.level = level;
    this.#corners = level.blocks
      .flatMap(({ at, size }) =>
        [-1, 1].flatMap((east) =>
          [-1, 1].map((south) => ({
            x: at.x + east * (size.x / 2 + BERTH),
            y: at.y + south * (size.y / 2 + BERTH),
          })),
        ),
      )
      .filter((at) => this.#isFree(at))
      .map((at) => ({ at, remaining: Infinity }));
  }

  get destination(): Point | undefined {
    return this.#destination;
  }

  set destination(point: Point | undefined) {
    this.#destination = point && settle(this.level, point);
    this.#measured = false;
  }

  /** The point to walk straight to from `from`, or null once there is nowhere left to go. */
  next(from: Point): Point | null {
    const destination = this.#destination;
    if (!destination || distance(from, destination) < NEAR) {
      this.#destination = undefined;
      return null;
    }
    if (this.#isClear(from, destination)) return destination;
    if (!this.#measured) this.#measure(destination);

    let [best, shortest]: [Point | undefined, number] = [undefined, Infinity];
    for (const { at, remaining } of this.#corners) {
      const leg = distance(from, at);
      if (leg > NEAR && leg + remaining < shortest && this.#isClear(from, at))
        [best, shortest] = [at, leg + remaining];
    }
    if (best) return best;
    this.destination = this.#beside(destination, from);
    return null;
  }

  /** For a point that is on a block, the free spot beside it that is nearest to `from`. */
  #beside(point: Point, from: Point): Point | undefined {
    const block = this.level.blocks.find((block) => gapTo(block, point) === 0);
    if (!block) return undefined;
    const { at, size } = block;
    return [-1, 1]
      .flatMap((side) => [
        { x: at.x + side * (size.x / 2 + BERTH), y: point.y },
        { x: point.x, y: at.y + side * (size.y / 2 + BERTH) },
      ])
      .filter((spot) => distance(spot, point) < 2 && this.#isFree(spot))
      .sort((a, b) => distance(a, from) - distance(b, from))[0];
  }

  #isFree(point: Point): boolean {
    return this.level.blocks.every((block) => gapTo(block, point) > BODY);
  }

  #measure(destination: Point): void {
    this.#measured = true;
    for (const corner of this.#corners) {
      corner.remaining = this.#isClear(corner.at, destination) ? distance(corner.at, destination) : Infinity;
    }
    // A set visits what is added while it is walked, so this runs until no way gets shorter.
    const improved = new Set(this.#corners.filter(({ remaining }) => remaining < Infinity));
    for (const corner of improved) {
      improved.delete(corner);
      corner.neighbours ??= this.#corners.filter(
        ({ at }) => at !== corner.at && this.#isClear(corner.at, at),
      );
      for (const neighbour of corner.neighbours) {
        const remaining = corner.remaining + distance(corner.at, neighbour.at);
        if (remaining >= neighbour.remaining) continue;
        neighbour.remaining = remaining;
        improved.add(neighbour);
      }
    }
  }

  #isClear(from: Point, to: Point): boolean {
    return freeShare(this.level.blocks, from, to, BRUSH) === 1;
  }
}
