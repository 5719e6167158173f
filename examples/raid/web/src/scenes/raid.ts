import { Graphics, Sprite } from "pixi.js";
import type { Entity, Room, View } from "tickwire";
import { heroPictures, MONSTERS } from "../art/creatures.ts";
import { ITEMS } from "../art/items.ts";
import { BOLT, CHEST, CRATE, KEG, PILLAR } from "../art/props.ts";
import { dungeonGround, type Stonework } from "../art/terrain.ts";
import type { Dungeon, RaidGame } from "../bindings/raid.ts";
import { controls } from "../controls.ts";
import { MAPS } from "../maps.ts";
import { distance, type Point } from "../tile-map.ts";
import { Figure } from "./figure.ts";
import { place, Scene, texture } from "./scene.ts";
import { blast, burst, embers, floatText } from "./sparks.ts";

type Of<K extends keyof RaidGame["kinds"]> = Entity<RaidGame, K>;

const WAYSTONE = 0x57e6e0;
const BLOOD = { Slime: 0x5fe08a, Skeleton: 0xece6d4, Golem: 0xff8a3d };
const LOOKS: Record<Dungeon, Stonework & { ambient: number }> = {
  Crypt: {
    floor: ["#6f7189", "#686a82", "#75778f", "#62647c"],
    joint: "#4b4c63",
    wall: ["#575273", "#645e82", "#4e4968"],
    mortar: "#2c283f",
    growth: "#5c8a62",
    ambient: 0x7a7fab,
  },
  Forge: {
    floor: ["#7d6660", "#745e5a", "#856d65", "#6c5754"],
    joint: "#4c3a3b",
    wall: ["#77413c", "#884c42", "#6a3937"],
    mortar: "#35202a",
    growth: "#ff8a3d",
    ambient: 0x9c8088,
  },
};

function dungeonScene(dungeon: Dungeon): Scene {
  const [map, look] = [MAPS[dungeon], LOOKS[dungeon]];
  const scene = new Scene(map, dungeonGround(map, look), look.ambient, [
    ...map.places("t").map(({ x, y }) => ({ at: { x, y: y + 0.8 }, reach: 7, colour: 0xffb04a })),
    ...map.places("X").map((at) => ({ at, reach: 4.5, colour: WAYSTONE })),
  ]);
  for (const at of map.places("t")) scene.flame(at);
  for (const { x, y } of map.places("I")) scene.stand(PILLAR, { x, y: y + 0.5 });
  for (const at of map.places("X")) {
    scene.glow(at, 2.2, WAYSTONE, 0.35);
    embers(scene, at, 0xb8fffa, 2);
  }
  return scene;
}

function raiderView(scene: Scene, raider: Of<"Raider">): View {
  const figure = new Figure(scene, heroPictures(raider.name), raider.name);
  const weapon = figure.root.addChild(new Sprite({ anchor: { x: -0.1, y: 0.5 }, scale: 0.75 }));
  const lantern = scene.glow(raider.at, 4.5, 0xffc070, 0.13);
  const ring = scene.labels.addChild(new Graphics());
  return {
    update(seconds) {
      figure.update(raider.at, seconds, raider.health / 100, Math.cos(raider.aim));
      weapon.visible = raider.wields !== null;
      if (raider.wields) weapon.texture = texture(ITEMS[raider.wields].picture);
      weapon.rotation = raider.aim;
      place(lantern, raider.at);
      place(ring, raider.at).visible = raider.escape > 0;
      if (ring.visible) {
        const end = (raider.escape * 2 - 0.5) * Math.PI;
        ring
          .clear()
          .arc(0, -2, 13, -Math.PI / 2, end)
          .stroke({ color: 0xb8fffa, width: 2 });
      }
      if (raider.net.mine) scene.focus = raider.at;
    },
    remove() {
      burst(scene, raider.at, WAYSTONE, 24, 1, 1);
      figure.remove();
      lantern.destroy();
      ring.destroy();
    },
  };
}

function monsterView(scene: Scene, monster: Of<"Monster">): View {
  const figure = new Figure(scene, MONSTERS[monster.breed]);
  return {
    update: (seconds) => figure.update(monster.body.at, seconds, monster.health),
    remove(reason) {
      if (reason === "destroyed") burst(scene, monster.body.at, BLOOD[monster.breed], 18, 1.2);
      figure.remove();
    },
  };
}

function propView(scene: Scene, prop: Of<"Prop">): View {
  const sprite = scene.stand(prop.explosive ? KEG : CRATE, prop.body.at);
  sprite.anchor.set(0.5);
  return {
    update() {
      place(sprite, prop.body.at).rotation = prop.body.angle;
      if (prop.lit) burst(scene, prop.body.at, 0xffe066, 1, 0.8);
    },
    remove: () => sprite.destroy(),
  };
}

function chestView(scene: Scene, chest: Of<"Chest">): View {
  const sprite = scene.stand(CHEST.shut, { x: chest.at.x, y: chest.at.y + 0.3 });
  const glow = scene.glow(chest.at, 1.5, 0xf5c451, 0.3);
  sprite.zIndex -= 0.6;
  return {
    update() {
      sprite.texture = texture(chest.open ? CHEST.open : CHEST.shut);
      glow.visible = !chest.open;
    },
    remove() {
      sprite.destroy();
      glow.destroy();
    },
  };
}

function lootView(scene: Scene, loot: Of<"Loot">, room: Room<RaidGame>): View {
  const glow = scene.glow(loot.body.at, 0.9, 0xfff0a8, 0.5);
  const sprite = scene.glows.addChild(
    new Sprite({ texture: texture(ITEMS[loot.item.kind].picture), anchor: 0.5 }),
  );
  return {
    update() {
      const isForMe = loot.share_of === null || loot.share_of === room.avatar("Raider")?.net.id;
      sprite.alpha = isForMe ? 1 : 0.4;
      place(glow, loot.body.at).visible = isForMe;
      place(sprite, loot.body.at).y += Math.sin(performance.now() / 250 + loot.net.id) * 1.5;
    },
    remove() {
      sprite.destroy();
      glow.destroy();
    },
  };
}

function boltView(scene: Scene, bolt: Of<"Bolt">): View {
  const sprite = scene.glows.addChild(
    new Sprite({ texture: texture(BOLT), anchor: 0.5, rotation: bolt.angle }),
  );
  return {
    update: () => place(sprite, bolt.at),
    remove() {
      burst(scene, bolt.at, 0xffe066, 4, 0.5);
      sprite.destroy();
    },
  };
}

/** `isFiring` says whether the button on the screen is held. */
export function playRaid(room: Room<RaidGame>, isFiring: () => boolean): void {
  const map = MAPS[room.state.dungeon];
  const scene = dungeonScene(room.state.dungeon);
  scene.follow(room);

  /** The mouse aims itself. A key or a thumb aims at the nearest monster in sight, or else straight ahead. */
  const targetFrom = (at: Point, heading: Point): Point | undefined => {
    if (controls.mouse) return scene.unproject(controls.mouse);
    const monsters = room.all("Monster").map((monster) => monster.body.at);
    const seen = monsters.filter((there) => distance(at, there) < 8 && map.isClear(at, there));
    const ahead = heading.x || heading.y ? { x: at.x + heading.x, y: at.y + heading.y } : undefined;
    return seen.sort((a, b) => distance(at, a) - distance(at, b))[0] ?? ahead;
  };
  let aim = 0;
  room.sampleInput(() => {
    const [heading, me] = [controls.heading(), room.avatar("Raider")];
    const target = me && targetFrom(me.at, heading);
    if (target) aim = Math.atan2(target.y - me.at.y, target.x - me.at.x);
    return { heading, aim, shoot: controls.mouse !== undefined || controls.isHeld("Space") || isFiring() };
  });
  room.predict("Raider", (raider, input, seconds) => {
    if (raider.health === 0) return;
    map.walk(raider.at, input.heading, seconds);
    raider.aim = input.aim;
  });

  room.bind({
    Raider: (raider) => raiderView(scene, raider),
    Monster: (monster) => monsterView(scene, monster),
    Prop: (prop) => propView(scene, prop),
    Chest: (chest) => chestView(scene, chest),
    Loot: (loot) => lootView(scene, loot, room),
    Bolt: (bolt) => boltView(scene, bolt),
  });
  room.onChange("Chest", "open", (_open, _old, chest) => burst(scene, chest.at, 0xf5c451, 24, 1.4));
  room.onChange("Raider", "health", (health, old, raider) => {
    if (raider.net.mine && health < old) scene.shake = 8;
  });
  room.onCall("Blast", ({ at }) => {
    blast(scene, at);
    scene.shake = Math.max(0, 20 - distance(at, scene.focus));
  });
  room.onCall("Found", ({ kind }, finder) => {
    const raider = finder && room.get(finder.net.id, "Raider");
    if (raider) floatText(scene, kind, raider.at, "#f5c451");
  });
}
