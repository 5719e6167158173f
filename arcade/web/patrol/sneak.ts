import type { Rules, Sneak, Thief } from "../bindings/patrol.ts";
import keep from "../levels/keep.json" with { type: "json" };
import { BODY, gapTo, settle, turn } from "../stage/level.ts";

const FOOTHOLD = BODY * 0.75;

/** The page's copy of `sneak` in src/patrol/sneaking.rs. */
export function sneak(thief: Thief, { heading, jump }: Sneak, rules: Rules, delta: number): void {
  const { at, out } = thief;
  const effort = out ? 0 : Math.hypot(heading.x, heading.y);
  if (effort > 0)
    thief.facing = turn(thief.facing, Math.atan2(heading.x, heading.y), rules.turn_rate * delta);
  const step = out ? 0 : (rules.speed * delta) / Math.max(effort, 1);
  const feet = Math.min(at.y, keep.eyeHeight);
  const ground = settle(keep, { x: at.x + heading.x * step, y: at.z + heading.y * step }, feet);
  const underfoot = keep.blocks.filter((block) => block.height <= feet && gapTo(block, ground) < FOOTHOLD);
  const floor = Math.max(0, ...underfoot.map((block) => block.height));

  let rise = jump && !out && at.y <= floor ? rules.jump_speed : (thief.rise ?? 0);
  rise -= rules.gravity * delta;
  const height = at.y + rise * delta;
  thief.rise = height <= floor ? 0 : rise;
  Object.assign(at, { x: ground.x, y: Math.max(height, floor), z: ground.y });
}
