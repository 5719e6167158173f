// The parts of the 3D pages that need no browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

function load(path) {
  const entryPoints = [fileURLToPath(new URL(path, import.meta.url))];
  const [bundle] = buildSync({ entryPoints, bundle: true, write: false, format: "esm" }).outputFiles;
  return import(`data:text/javascript,${encodeURIComponent(bundle.text)}`);
}

const vectors = (game) => JSON.parse(readFileSync(new URL(`../steps/${game}.json`, import.meta.url), "utf8"));
const { checkStep } = await load("../../../clients/typescript/src/testing.ts");
const { map } = await load("../../web/brawl/maps.ts");
const { Route } = await load("../../web/brawl/route.ts");
const { walk } = await load("../../web/brawl/walk.ts");
const { sneak } = await load("../../web/patrol/sneak.ts");
const { distance, gapTo } = await load("../../web/stage/level.ts");
const { Governor } = await load("../../web/stage/quality.ts");

test("Brawl's page walks as the server does", () => {
  checkStep(vectors("brawl"), (fighter, stride, delta, rules) =>
    walk(fighter, stride, rules, map(rules.scene), delta),
  );
});

test("Patrol's page walks and jumps as the server does", () => {
  checkStep(vectors("patrol"), (thief, input, delta, rules) => sneak(thief, input, rules, delta));
});

test("a click anywhere on either map is walked to, round the walls, or up to the block that it is on", () => {
  const rules = vectors("brawl")[0].context;
  for (const level of [map("ruins"), map("frost")]) {
    const [route, fighter] = [new Route(level), { at: { x: 0, y: 0 }, facing: 0, health: 100 }];
    for (let click = 1; click <= 300; click++) {
      const spot = {
        x: Math.sin(click * 2.4) * (level.half - 1),
        y: Math.cos(click * 3.7) * (level.half - 1),
      };
      route.destination = spot;
      for (let tick = 0; tick < 600 && route.destination; tick++) {
        walk(fighter, { goal: route.next(fighter.at), look: null }, rules, level, 1 / 30);
      }
      const where = JSON.stringify([level.title, spot, fighter.at]);
      assert.equal(route.destination, undefined, `still walking: ${where}`);
      const isFree = level.blocks.every((block) => gapTo(block, spot) > 0.4);
      assert.ok(distance(fighter.at, spot) < (isFree ? 0.1 : 2), `stopped short: ${where}`);
    }
  }
});

test("the quality steps down while frames are slow, but not for one long pause or a 30 Hz display", () => {
  const after = (...frames) => {
    const governor = new Governor();
    for (const delta of frames) governor.observe(delta);
    return governor.quality.density;
  };
  const seconds = (count, hertz) => Array(count * hertz).fill(1 / hertz);
  assert.equal(after(...seconds(1, 60), 0.25, ...seconds(9, 30)), 2);
  assert.equal(after(...seconds(9, 20)), 1);
  assert.equal(after(...seconds(9, 5)), 0.7);
});
