// What PixiJS draws: one map at a time, with a camera.

import { Application, Container, Sprite, Text, Texture } from "pixi.js";
import { INK, TILE } from "../art/pen.ts";
import { FLAME, GLOW } from "../art/props.ts";
import { type Light, lightMap } from "../art/terrain.ts";
import { clamp, type Point, type TileMap } from "../tile-map.ts";

export const app = new Application();

/** Runs on each frame with its own age in seconds, until it returns false. */
type Animation = (age: number) => boolean | undefined;

const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;

export function texture(picture: HTMLCanvasElement, scaleMode: "nearest" | "linear" = "nearest"): Texture {
  const made = Texture.from(picture);
  if (made.source.scaleMode !== scaleMode) made.source.scaleMode = scaleMode;
  return made;
}

/** Puts a thing at a place on the map. What is lower on the screen is drawn in front. */
export function place<T extends Container>(thing: T, at: Point): T {
  thing.position.set(at.x * TILE, at.y * TILE);
  thing.zIndex = at.y;
  return thing;
}

export class Scene {
  static #shown: Scene | undefined;

  /** These are lit by the map's lights, and sorted by depth. */
  readonly things = new Container({ sortableChildren: true });
  /** These shine by themselves. */
  readonly glows = new Container();
  readonly labels = new Container();
  /** The camera's target. */
  focus: Point;
  shake = 0;
  readonly #world = new Container();
  readonly #map: TileMap;
  readonly #baked: Texture[];
  #animations: { run: Animation; age: number }[] = [];
  #beforeFrame = (): void => {};

  static async start(): Promise<void> {
    const resolution = Math.min(devicePixelRatio, 2);
    // Without a graphics card, PixiJS's 2D canvas is much faster than WebGL.
    const picture = { background: INK, resolution, autoDensity: true, roundPixels: true };
    await app.init({
      resizeTo: window,
      preference: ["webgl", "canvas"],
      failIfMajorPerformanceCaveat: true,
      ...picture,
    });
    document.body.prepend(app.canvas);
    app.ticker.add(({ deltaMS }) => Scene.#shown?.draw(deltaMS / 1000));
  }

  /** It takes the place of the scene before it. */
  constructor(map: TileMap, ground: HTMLCanvasElement, ambient: number, lights: Light[]) {
    this.#map = map;
    this.focus = map.places("@")[0];
    this.#baked = [texture(ground), texture(lightMap(map, ambient, lights), "linear")];
    const [width, height] = [ground.width, ground.height];
    const light = new Sprite({ texture: this.#baked[1], blendMode: "multiply", width, height });
    this.#world.addChild(new Sprite(this.#baked[0]), this.things, light, this.glows, this.labels);
    Scene.#shown?.destroy();
    Scene.#shown = this;
    app.stage.addChild(this.#world);
    app.canvas.animate({ opacity: [0, 1] }, 500);
  }

  /** Has the room move its entities just before each picture, so that the two never differ by a frame. */
  follow(room: { update(): void; status: string }): void {
    this.#beforeFrame = () => room.status === "closed" || room.update();
  }

  animate(run: Animation): void {
    this.#animations.push({ run, age: 0 });
  }

  /** Stands a picture on the map, by the middle of its bottom edge. */
  stand(picture: HTMLCanvasElement, at: Point): Sprite {
    return this.things.addChild(
      place(new Sprite({ texture: texture(picture), anchor: { x: 0.5, y: 1 } }), at),
    );
  }

  glow(at: Point, radius: number, tint: number, alpha: number): Sprite {
    const scale = (radius * TILE * 2) / GLOW.width;
    const glow = new Sprite({
      texture: texture(GLOW, "linear"),
      anchor: 0.5,
      blendMode: "add",
      tint,
      alpha,
      scale,
    });
    return this.glows.addChild(place(glow, at));
  }

  flame(at: Point, size = 1): void {
    const glow = this.glow(at, 1.6 * size, 0xff9a36, 0.5);
    const flame = this.glows.addChild(
      place(new Sprite({ texture: texture(FLAME), anchor: { x: 0.5, y: 1 } }), at),
    );
    this.animate((age) => {
      const flicker = Math.sin(age * 13 + at.x) * Math.sin(age * 7.3 + at.y);
      flame.scale.set(Math.sin(age * 17 + at.x) > 0 ? size : -size, size * (1.15 + flicker * 0.2));
      glow.alpha = 0.5 + flicker * 0.1;
      return true;
    });
  }

  label(text: string, at: Point, fill = "#f6ecd6"): Text {
    const stroke = { color: INK, width: 6, join: "round" } as const;
    const style = { fontFamily: "Georgia, serif", fontWeight: "bold", fontSize: 24, fill, stroke } as const;
    return this.labels.addChild(place(new Text({ text, style, anchor: { x: 0.5, y: 1 }, scale: 0.23 }), at));
  }

  /** The place on the map that is at this point of the page. */
  unproject(point: Point): Point {
    const { x, y } = this.#world.toLocal(point);
    return { x: x / TILE, y: y / TILE };
  }

  private draw(seconds: number): void {
    this.#beforeFrame();
    for (const animation of this.#animations.splice(0)) {
      animation.age += seconds;
      if (animation.run(animation.age) !== false) this.#animations.push(animation);
    }
    const { width, height } = app.screen;
    const zoom = Math.max(2, Math.round(Math.sqrt(width * height) / 330));
    this.shake = isCalm ? 0 : Math.max(0, this.shake - seconds * 30);
    const offset = (screen: number, focus: number, tiles: number) => {
      const [wanted, spare] = [screen / 2 - focus * TILE * zoom, screen - tiles * TILE * zoom];
      // A dungeon ends in darkness, so only the town's edge has to be kept out of sight.
      const held = this.#map.tile(0, 0) === "#" ? wanted : spare > 0 ? spare / 2 : clamp(wanted, spare, 0);
      return held + (Math.random() - 0.5) * this.shake;
    };
    this.#world.scale.set(zoom);
    this.#world.position.set(
      offset(width, this.focus.x, this.#map.width),
      offset(height, this.focus.y, this.#map.height),
    );
  }

  private destroy(): void {
    this.#world.destroy({ children: true });
    for (const baked of this.#baked) baked.destroy(true);
  }
}
