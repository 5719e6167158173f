// All that lies over a raid: health, the clock, a map, the bag, and buttons for thumbs.

import type { Room } from "tickwire";
import { Pen } from "../art/pen.ts";
import type { RaidGame } from "../bindings/raid.ts";
import { button, h, redrawer } from "../dom.ts";
import { MAPS } from "../maps.ts";
import type { Point } from "../tile-map.ts";
import { icon, slots } from "./parts.ts";

const BAG_SIZE = 8;
/** Pixels along a tile's side in the small map. */
const SCALE = 3;

function smallMap(room: Room<RaidGame>): { canvas: HTMLCanvasElement; draw(): void } {
  const map = MAPS[room.state.dungeon];
  const [pen, floor] = [0, 1].map(() => new Pen(map.width * SCALE, map.height * SCALE));
  const mark = (on: Pen, colour: string, { x, y }: Point, size: number) =>
    on.rect(colour, x * SCALE - size / 2, y * SCALE - size / 2, size, size);
  for (const at of map.places(".@XCskBo!")) mark(floor, "#5d5878", at, SCALE);
  for (const at of map.places("X")) mark(floor, "#57e6e0", at, 7);
  Object.assign(pen.canvas, { className: "chart", role: "img", ariaLabel: "Map" });
  function draw(): void {
    pen.context.reset();
    pen.context.drawImage(floor.canvas, 0, 0);
    for (const chest of room.all("Chest")) if (!chest.open) mark(pen, "#f5c451", chest.at, 4);
    for (const raider of room.all("Raider")) mark(pen, raider.net.mine ? "#ffffff" : "#8dffb0", raider.at, 4);
  }
  return { canvas: pen.canvas, draw };
}

export function raidScreen(room: Room<RaidGame>): { screen: HTMLElement; isFiring(): boolean } {
  let isFiring = false;
  const me = () => room.avatar("Raider");
  const drink = () => room.send({ type: "Drink" });

  function status(): Node[] {
    const left = Math.max(0, Math.ceil(-room.secondsSince(room.state.collapses_at)));
    const clock = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
    const raiders = room.all("Raider").toSorted((a, b) => Number(b.net.mine) - Number(a.net.mine));
    return [
      h("p", {}, h("b", {}, `The ${room.state.dungeon}`), h("time", { class: left < 30 && "urgent" }, clock)),
      ...raiders.map(({ name, health }) => h("div.health", { style: `--health: ${health}%` }, name)),
    ];
  }
  function advice(): string {
    const raider = me();
    if (raider?.health === 0) return "You have fallen.";
    if (raider?.escape) return "Stand still. The waystone is taking you home…";
    if (raider?.bag?.length === BAG_SIZE) return "Your bag is full. Choose an item to drop it.";
    return raider?.bag?.length
      ? "Reach a blue waystone to keep your loot."
      : "Walk up to a chest to open it.";
  }
  function belt(): Node[] {
    const [kit, bag] = [me()?.kit ?? [], me()?.bag ?? []];
    const potions = [...kit, ...bag].filter(({ kind }) => kind === "Potion").length;
    const drinking = { class: "slot drink", "aria-label": "Drink a potion", disabled: potions === 0 };
    return [
      slots("Bag", bag, BAG_SIZE, { verb: "Drop", run: ({ id }) => room.send({ type: "Drop", item: id }) }),
      button([icon("Potion"), h("small", {}, potions)], drink, drinking),
    ];
  }

  const chart = smallMap(room);
  const parts = [h("div.status"), h("p.advice"), h("div.belt")];
  const redrawers = [
    redrawer(parts[0], status),
    redrawer(parts[1], advice),
    redrawer(parts[2], belt),
    chart.draw,
  ];
  room.onAnyChange(() => {
    for (const redraw of redrawers) redraw();
  });

  const hold = (held: boolean) => () => {
    isFiring = held;
  };
  const holding = { pointerdown: hold(true), pointerup: hold(false), pointercancel: hold(false) };
  const fire = h("button.fire", { "aria-label": "Shoot", ...holding }, icon("Bow"));
  const help = h("p.keys", {}, "WASD walks · the mouse or Space shoots · Q drinks");
  const onKey = (event: KeyboardEvent) => {
    if (event.code === "KeyQ" && !event.repeat) drink();
    // Space shoots, and must not also press the button that has the focus.
    if (event.code === "Space") event.preventDefault();
  };
  addEventListener("keydown", onKey);
  room.onClose(() => removeEventListener("keydown", onKey));
  return { screen: h("div.screen.raid", {}, parts, chart.canvas, fire, help), isFiring: () => isFiring };
}
