import type { Room } from "tickwire";
import { BONFIRE, BUILDINGS, LAMP, TREES } from "../art/buildings.ts";
import { heroPictures } from "../art/creatures.ts";
import { noise, pick } from "../art/pen.ts";
import { townGround } from "../art/terrain.ts";
import type { TownGame } from "../bindings/town.ts";
import { controls } from "../controls.ts";
import { MAPS } from "../maps.ts";
import type { Tab } from "../screens/town.ts";
import { distance, type Point } from "../tile-map.ts";
import { Figure } from "./figure.ts";
import { Scene } from "./scene.ts";
import { embers } from "./sparks.ts";

const map = MAPS.Town;
const DUSK = 0x7c78b2;

/** Each building, the middle of its front wall, and the screen that walking up to it opens. */
const DOORS = (
  [
    ["S", "Shop", "Shop"],
    ["V", "Stash", "Stash"],
    ["G", "Party", "To the dungeons"],
    ["R", "Ranks", "Ranks"],
  ] as const
).map(([tile, tab, sign]) => {
  const tiles = map.places(tile);
  const [first, last] = [tiles[0], tiles[tiles.length - 1]];
  return { picture: BUILDINGS[tile], tab, sign, at: { x: (first.x + last.x) / 2, y: last.y + 0.5 } };
});

const shifted = (at: Point, x: number, y: number): Point => ({ x: at.x + x, y: at.y + y });

/** Shows the town with nobody in it. */
export function townScene(): Scene {
  const [fire] = map.places("F");
  const gate = DOORS[2].at;
  const scene = new Scene(map, townGround(map), DUSK, [
    { at: fire, reach: 7, colour: 0xffa23c },
    ...map.places("L").map((at) => ({ at, reach: 4.5, colour: 0xffc45c })),
    ...DOORS.map(({ at }) => ({
      at: shifted(at, 0, -0.6),
      reach: 5,
      colour: at === gate ? 0xb07cff : 0xffc060,
    })),
  ]);
  for (const at of map.places("T")) {
    scene.stand(
      pick(TREES, noise(at.x, at.y)),
      shifted(at, (noise(at.y, at.x) - 0.5) / 2, 0.2 + noise(at.x, at.y, 1) / 3),
    );
  }
  for (const at of map.places("L")) {
    scene.stand(LAMP, shifted(at, 0, 0.3));
    scene.glow(shifted(at, 0, -1.15), 1.3, 0xffd27a, 0.7);
  }
  for (const { picture, sign, at } of DOORS) {
    scene.stand(picture, at);
    scene.label(sign, shifted(at, 0, at === gate ? -3 : -2.15), "#f5c451");
  }
  scene.stand(BONFIRE, shifted(fire, 0, 0.5));
  scene.flame(shifted(fire, 0, 0.15), 2);
  embers(scene, shifted(fire, 0, -0.4), 0xffb45c, 0.5);
  scene.glow(shifted(gate, 0, -1), 2.6, 0x8a5cff, 0.6);
  embers(scene, gate, 0xd0b8ff, 2);
  scene.focus = shifted(fire, 0, -1.5);
  return scene;
}

export function playTown(room: Room<TownGame>, open: (tab: Tab) => void): void {
  const scene = townScene();
  scene.follow(room);
  room.sampleInput(() => ({ heading: controls.heading() }));
  room.predict("Visitor", (visitor, stroll, seconds) => map.walk(visitor.at, stroll.heading, seconds));

  let door: Tab | undefined;
  const walkTo = (at: Point) => {
    scene.focus = shifted(at, 0, -2.5);
    const reached = DOORS.find((door) => distance(door.at, at) < 1.1)?.tab;
    if (reached && reached !== door) open(reached);
    door = reached;
  };
  room.bind({
    Visitor(visitor) {
      const figure = new Figure(scene, heroPictures(visitor.name), visitor.name);
      const update = (seconds: number) => {
        figure.update(visitor.at, seconds);
        const party = room.all("Party").find((party) => party.members.includes(room.player));
        figure.colourName(party?.members.includes(visitor.net.owner) ? 0x8dffb0 : 0xffffff);
        if (visitor.net.mine) walkTo(visitor.at);
      };
      return { update, remove: () => figure.remove() };
    },
    Party: null,
    Trade: null,
  });
}
