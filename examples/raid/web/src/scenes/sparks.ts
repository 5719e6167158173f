// Brief things that only the page knows of.

import { Sprite, Texture } from "pixi.js";
import type { Point } from "../tile-map.ts";
import { place, type Scene } from "./scene.ts";

export function burst(
  scene: Scene,
  { x, y }: Point,
  tint: number,
  count: number,
  reach: number,
  rise = 0,
): void {
  for (let made = 0; made < count; made++) {
    const spark = scene.glows.addChild(new Sprite({ texture: Texture.WHITE, tint, width: 1.5, height: 1.5 }));
    const [angle, far] = [Math.random() * Math.PI * 2, (0.3 + Math.random() * 0.7) * reach];
    const life = 0.3 + Math.random() * 0.3 + rise / 2;
    scene.animate((age) => {
      const out = (1 - (1 - age / life) ** 2) * far;
      place(spark, { x: x + Math.cos(angle) * out, y: y + Math.sin(angle) * out - (rise * age) / life });
      spark.alpha = 2 - (2 * age) / life;
      if (age >= life) spark.destroy();
      return age < life;
    });
  }
}

/** Sends up a few sparks a second, for as long as the scene lasts. */
export function embers(scene: Scene, at: Point, tint: number, spread: number): void {
  let next = 0;
  scene.animate((age) => {
    if (age < next) return true;
    next = age + 0.2;
    burst(scene, { x: at.x + (Math.random() - 0.5) * spread, y: at.y }, tint, 1, 0.4, 1.6);
    return true;
  });
}

export function blast(scene: Scene, at: Point): void {
  const flash = scene.glow(at, 5, 0xffb45c, 1);
  scene.animate((age) => {
    flash.alpha = 1 - age / 0.5;
    if (age >= 0.5) flash.destroy();
    return age < 0.5;
  });
  burst(scene, at, 0xffe066, 30, 2.2);
  burst(scene, at, 0xf0522b, 30, 3.2);
}

export function floatText(scene: Scene, text: string, { x, y }: Point, colour: string): void {
  const label = scene.label(text, { x, y }, colour);
  const side = (Math.random() - 0.5) * 2;
  scene.animate((age) => {
    place(label, { x: x + side * (0.4 + age), y: y - 1.3 - age }).alpha = 3 - age * 2.5;
    if (age >= 1.2) label.destroy();
    return age < 1.2;
  });
}
