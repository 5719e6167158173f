import { Container, Sprite, type Text, Texture } from "pixi.js";
import { SHADOW } from "../art/props.ts";
import { distance, type Point } from "../tile-map.ts";
import { place, type Scene, texture } from "./scene.ts";

const BAR_WIDTH = 14;

/** A hero or a monster. It finds its stride and which way it faces from how it is moved. */
export class Figure {
  readonly root = new Container();
  readonly #body = new Sprite({ anchor: { x: 0.5, y: 1 }, y: 5 });
  readonly #steps: Texture[];
  /** The name and the health bar, which the dark does not dim. */
  readonly #tag = new Container();
  readonly #bar = new Sprite({ texture: Texture.WHITE, tint: 0xe5484d, x: -BAR_WIDTH / 2, height: 1.5 });
  readonly #name: Text | undefined;
  #last: Point | undefined;
  #walked = 0;
  #health = 0;
  #hurtFor = 0;

  constructor(scene: Scene, pictures: HTMLCanvasElement[], name?: string) {
    this.#steps = pictures.map((picture) => texture(picture));
    const shadow = new Sprite({ texture: texture(SHADOW), anchor: 0.5, y: 4, scale: pictures[0].width / 12 });
    scene.things.addChild(this.root).addChild(shadow, this.#body);
    scene.labels.addChild(this.#tag).addChild(this.#bar);
    this.#tag.pivot.y = pictures[0].height - 3;
    this.#name = name ? this.#tag.addChild(scene.label(name, { x: 0, y: 0 })) : undefined;
  }

  /** `health` is a share of the whole. `facing` is positive for right, and by default the way that it moves. */
  update(at: Point, seconds: number, health = 1, facing = at.x - (this.#last ?? at).x): void {
    const moved = distance(at, this.#last ?? at);
    this.#walked = moved > seconds * 0.3 ? this.#walked + moved : 0;
    this.#last = { x: at.x, y: at.y };
    this.#hurtFor = health < this.#health ? 0.15 : this.#hurtFor - seconds;
    this.#health = health;
    if (Math.abs(facing) > 0.005) this.#body.scale.x = Math.sign(facing);
    this.#body.texture = this.#steps[Math.ceil(this.#walked * 2.2) % this.#steps.length];
    this.#body.tint = this.#hurtFor > 0 ? 0xff5050 : 0xffffff;
    this.#body.angle = health > 0 ? 0 : 90;
    this.#bar.visible = health < 1;
    this.#bar.width = BAR_WIDTH * Math.max(0, health);
    place(this.root, at);
    place(this.#tag, at);
  }

  colourName(tint: number): void {
    if (this.#name) this.#name.tint = tint;
  }

  remove(): void {
    this.root.destroy({ children: true });
    this.#tag.destroy({ children: true });
  }
}
