import type { Fighter, Rules, Stride } from "../bindings/brawl.ts";
import { ahead, bearing, distance, type Level, settle, turn } from "../stage/level.ts";

const ARRIVED = 0.02;

/** The page's copy of `walk` in src/brawl/walking.rs. */
export function walk(fighter: Fighter, stride: Stride, rules: Rules, level: Level, delta: number): void {
  if (fighter.health === 0) return;
  let { goal, look } = stride;
  if (goal && distance(fighter.at, goal) > ARRIVED) {
    const step = Math.min(
      (look === null ? rules.speed : rules.wary_speed) * delta,
      distance(fighter.at, goal),
    );
    const way = bearing(fighter.at, goal);
    look ??= way;
    Object.assign(fighter.at, settle(level, ahead(fighter.at, way, step)));
  }
  if (look !== null) fighter.facing = turn(fighter.facing, look, rules.turn_rate * delta);
}
