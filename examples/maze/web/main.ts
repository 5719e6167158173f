import { connect } from "tickwire";
import { predictSpawns } from "tickwire/spawns";
import { loadStep } from "tickwire/steps";
import { maze } from "./bindings/maze.ts";
import { direction, drawLevel, drawRunner, drawSpark, fires, level, status } from "./screen.ts";

const room = await connect().join(maze);
room.sampleInput(() => ({ direction: direction(), fire: fires() }));
room.predict("Runner", await loadStep("run", { data: level, spawn: predictSpawns(room) }));
room.predict("Spark", await loadStep("fly", { data: level }));

room.onFrame(() => {
  drawLevel();
  for (const { at, net } of room.all("Runner")) drawRunner(at.x, at.y, net.mine);
  for (const { at } of room.all("Spark")) drawSpark(at.x, at.y);
  status.textContent = `Arrow keys or WASD to run, Space to fire. Corrections: ${room.stats.corrections}.`;
});

// To look around from the browser's console.
Object.assign(globalThis, { room, loadStep });
