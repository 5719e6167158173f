import classic from "../levels/classic.json" with { type: "json" };
import frost from "../levels/frost.json" with { type: "json" };
import ruins from "../levels/ruins.json" with { type: "json" };
import type { Level } from "../stage/level.ts";

const maps: Record<string, Level> = { classic, frost, ruins };

export function map(scene: string): Level {
  const level = maps[scene];
  if (!level) throw new Error(`This page has no map named "${scene}". Reload it.`);
  return level;
}
