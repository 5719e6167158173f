import { type BufferGeometry, Color, Group, MathUtils, Mesh, MeshBasicMaterial, PlaneGeometry } from "three";
import { BACKWARDS } from "./camera.ts";
import { type Block, gapTo, type Level } from "./level.ts";
import { bakeFirelight, flat, prop, setLight } from "./light.ts";
import { Model, type Triple } from "./model.ts";
import { type Theme, themes } from "./themes.ts";

const WOOD = "#a9743f";
const DARK_WOOD = "#6d4526";
const IRON = "#3d4150";
/** How far the land goes on past the level's edge. */
const OUTSKIRTS = 16;
/** The map is built in squares of this side, so that those off screen cost nothing. */
const PATCH = 10;

const flame = new Model()
  .column("#ff7a21", [0.24, 0, 0.7], [0, 0.35, 0], 5)
  .column("#ffd95a", [0.2, 0, 0.42], [0.06, 0.22, 0.08], 4)
  .build();
const burning = new MeshBasicMaterial({ vertexColors: true });

/** Everything in a level that stays put. It is seeded, so every player sees the same flowers. */
export class Scenery extends Group {
  readonly theme: Theme;
  readonly #level: Level;
  readonly #patches = new Map<string, { casting: Model; shadowless: Model }>();
  readonly #flames: Mesh[] = [];

  constructor(level: Level) {
    super();
    const theme = themes[level.theme];
    if (!theme) throw new Error(`The level "${level.title}" has the unknown theme "${level.theme}".`);
    this.theme = theme;
    this.#level = level;
    MathUtils.seededRandom(level.half);
    this.#layGround();
    this.#plantOutskirts();
    for (const block of level.blocks) this.#raise(block);
    setLight(
      theme,
      this.#flames.map(({ position }) => position),
    );
    const finish = (model: Model): BufferGeometry => bakeFirelight(model.buildFacing(BACKWARDS));
    for (const { casting, shadowless } of this.#patches.values()) {
      if (!casting.empty) this.add(prop(finish(casting)));
      if (!shadowless.empty) this.add(flat(finish(shadowless)));
    }
    this.#patches.clear();
  }

  flicker(time: number): void {
    this.#flames.forEach((fire, index) => {
      fire.scale.y = 1 + 0.18 * Math.sin(time * 11 + index) + 0.1 * Math.sin(time * 23 + index * 2);
      fire.rotation.y = time * 2 + index;
    });
  }

  dispose(): void {
    this.removeFromParent();
    this.traverse((part) => part instanceof Mesh && part.geometry.dispose());
  }

  #model(layer: "casting" | "shadowless", x: number, z: number): Model {
    const key = `${Math.floor(x / PATCH)} ${Math.floor(z / PATCH)}`;
    const patch = this.#patches.get(key) ?? { casting: new Model(), shadowless: new Model() };
    this.#patches.set(key, patch);
    return patch[layer].from([x, 0, z]);
  }

  #layGround(): void {
    const { ground, paving, paved } = this.theme;
    const tile = (side: number): PlaneGeometry => new PlaneGeometry(side, side).rotateX(-Math.PI / 2);
    squares(this.#level.half + OUTSKIRTS, 2, (x, z) => {
      const underPaving =
        Math.max(Math.abs(x), Math.abs(z)) <= (paved < this.#level.half ? paved - 2 : paved);
      const patchy = 1 + 0.07 * Math.sin(x * 0.35 + Math.sin(z * 0.3) * 2);
      const color = underPaving ? shade(paving, 0.62, 0) : shade(ground, patchy, 0.03);
      this.#model("shadowless", x, z).add(tile(2), color, [0, 0, 0]);
      if (!underPaving && between(0, 1) < 0.55) this.#sprout(x + between(-1, 1), z + between(-1, 1));
    });
    squares(paved, 1.25, (x, z) => {
      const crumbled = paved < this.#level.half && Math.max(Math.abs(x), Math.abs(z)) > paved - 1.25;
      if (crumbled && between(0, 1) < 0.4) return;
      const skew: Triple = [0, between(-0.015, 0.015), 0];
      this.#model("shadowless", x, z).add(tile(1.16), shade(paving, 1, 0.09), [0, 0.015, 0], skew);
    });
  }

  #sprout(x: number, z: number): void {
    if (Math.max(Math.abs(x), Math.abs(z)) < this.theme.paved) return;
    if (this.#level.blocks.some((block) => gapTo(block, { x, y: z }) < 0.3)) return;
    const model = this.#model("shadowless", x, z);
    const roll = between(0, 1);
    if (roll < 0.15) {
      model.lump(shade(this.theme.stone), [0.2, 0.12, 0.16], [0, 0.04, 0], spin());
      return;
    }
    for (const lean of [-0.45, 0, 0.45]) {
      const blade = shade(this.theme.ground, 0.85);
      model.column(blade, [0.06, 0, 0.34], [lean * 0.25, 0.15, 0], 3, [0, 0, -lean]);
    }
    if (roll > 0.7) model.box(pick(this.theme.flowers), [0.13, 0.07, 0.13], [0, 0.34, 0], spin());
  }

  #plantOutskirts(): void {
    const { half } = this.#level;
    squares(half + OUTSKIRTS - 4, 3.2, (column, row) => {
      const [x, z] = [column + between(-1, 1), row + between(-1, 1)];
      // The camera looks from the south, where trees stand further back so as not to hide anyone.
      const beyond = Math.max(Math.abs(x), -z, z - 2.5) - half;
      if (beyond > 1.2 && between(0, 1) < 0.75) this.#tree(this.#model("casting", x, z), between(0.9, 1.4));
    });
    if (this.theme.paved >= half) return;
    for (let along = -half; along < half; along += 2) {
      for (const side of [-1, 1]) {
        this.#fence(along * side, half * side, [side, 0, 0]);
        this.#fence(half * side, -along * side, [0, 0, -side]);
      }
    }
  }

  #fence(x: number, z: number, [dx, , dz]: Triple): void {
    const model = this.#model("casting", x, z).box(shade(DARK_WOOD), [0.2, 1, 0.2], [0, 0.5, 0]);
    for (const y of [0.4, 0.78]) model.box(shade(WOOD), [dx ? 2 : 0.08, 0.13, dz ? 2 : 0.08], [dx, y, dz]);
  }

  #raise(block: Block): void {
    const { at, size, height, look } = block;
    const { stone, coping } = this.theme;
    const model = this.#model("casting", at.x, at.y);
    switch (look) {
      case "wall":
        this.#wall(block);
        break;
      case "tower":
      case "beacon":
        model.box(shade(stone, 0.9), [size.x, height, size.y], [0, height / 2, 0]);
        model.box(coping, [size.x + 0.2, 0.25, size.y + 0.2], [0, height, 0]);
        squares(1, 1, (x, z) => {
          model.box(
            shade(coping),
            [size.x / 3.5, 0.3, size.y / 3.5],
            [x * size.x * 0.8, height + 0.27, z * size.y * 0.8],
          );
        });
        if (look === "beacon") this.#kindle(at.x, height + 0.15, at.y);
        break;
      case "pillar":
        model.box(shade(stone), [size.x, 0.3, size.y], [0, 0.15, 0]);
        model.column(shade(stone, 1.1), [size.x * 0.42, size.x * 0.36, height], [0, height / 2, 0], 8);
        model.box(coping, [size.x * 0.95, 0.2, size.y * 0.95], [0, height, 0]);
        break;
      case "crate":
        model.box(shade(WOOD), [size.x - 0.08, height - 0.04, size.y - 0.08], [0, height / 2, 0]);
        model.box(DARK_WOOD, [size.x * 1.2, 0.04, 0.14], [0, height - 0.01, 0], [0, Math.PI / 4, 0]);
        squares(1, 1, (x, z) => {
          model.box(
            DARK_WOOD,
            [0.14, height + 0.02, 0.14],
            [x * (size.x - 0.14), height / 2, z * (size.y - 0.14)],
          );
        });
        break;
      case "brazier":
        model.box(shade(stone), [size.x, 0.25, size.y], [0, 0.12, 0]);
        model.column(IRON, [0.12, 0.08, height], [0, height / 2, 0]);
        model.column(IRON, [0.16, 0.38, 0.26], [0, height - 0.13, 0]);
        this.#kindle(at.x, height, at.y);
        break;
      case "rock":
        model.lump(shade(stone, 0.85), [size.x * 0.66, height * 0.85, size.y * 0.66], [0, height * 0.3, 0]);
        model.lump(shade(stone), [0.45, 0.4, 0.4], [size.x * 0.35, 0.15, size.y * 0.35], spin());
        break;
      case "tree":
        this.#tree(model, 1);
        break;
      default:
        throw new Error(`The level "${this.#level.title}" has a block with the unknown look "${look}".`);
    }
  }

  /** A core, faced with three courses of staggered stones under a coping. */
  #wall({ at, size, height }: Block): void {
    const { stone, coping } = this.theme;
    const eastWest = size.x > size.y;
    const [length, thickness] = eastWest ? [size.x, size.y] : [size.y, size.x];
    const stride = length / Math.max(1, Math.round(length / 1.2));
    const course = (height - 0.16) / 3;
    this.#model("casting", at.x, at.y).box(
      shade(stone, 0.6, 0),
      [size.x, course * 3, size.y],
      [0, course * 1.5, 0],
    );
    for (let row = 0; row < 4; row++) {
      for (let start = (row % 2) * (-stride / 2); start < length - 0.01; start += stride) {
        const [from, to] = [Math.max(start, 0), Math.min(start + stride, length)];
        const middle = (from + to - length) / 2;
        const model = this.#model(
          "shadowless",
          at.x + (eastWest ? middle : 0),
          at.y + (eastWest ? 0 : middle),
        );
        const y = (row + 0.5) * course;
        if (row === 3) {
          const slab: Triple = [to - from, between(0.14, 0.24), thickness + 0.12];
          model.box(shade(coping), slab, [0, height - 0.1, 0], [0, eastWest ? 0 : Math.PI / 2, 0]);
          continue;
        }
        for (const side of eastWest ? [0] : [-Math.PI / 2, Math.PI / 2]) {
          const face = new PlaneGeometry(to - from - 0.05, course - 0.05).translate(
            0,
            0,
            thickness / 2 + 0.02,
          );
          model.add(face, shade(stone, 0.85 + row * 0.1, 0.12), [0, y, 0], [0, side, 0]);
        }
      }
    }
  }

  #tree(model: Model, scale: number): void {
    const leaves = pick(this.theme.leaves);
    model.column(DARK_WOOD, [0.3 * scale, 0.18 * scale, 1.6 * scale], [0, 0.8 * scale, 0], 5);
    if (between(0, 1) < this.theme.pines) {
      for (let tier = 0; tier < 3; tier++) {
        const cone: Triple = [(1.2 - tier * 0.3) * scale, 0, 1.4 * scale];
        model.column(shade(leaves, 0.9 + tier * 0.2), cone, [0, (1.7 + tier * 0.7) * scale, 0], 6, spin());
      }
      return;
    }
    model.lump(shade(leaves), [1.2 * scale, scale, 1.2 * scale], [0, 2.3 * scale, 0], spin());
    model.lump(shade(leaves, 1.2), [0.7, 0.6, 0.7], [between(-0.7, 0.7), 2.8 * scale, 0.5], spin());
  }

  #kindle(x: number, y: number, z: number): void {
    const fire = new Mesh(flame, burning);
    fire.position.set(x, y, z);
    this.#flames.push(fire);
    this.add(fire);
  }
}

/** Visits the centre of each square of a grid that reaches `half` from the origin. */
function squares(half: number, side: number, visit: (x: number, z: number) => void): void {
  for (let x = side / 2 - half; x < half; x += side) {
    for (let z = side / 2 - half; z < half; z += side) visit(x, z);
  }
}

function between(low: number, high: number): number {
  return MathUtils.lerp(low, high, MathUtils.seededRandom());
}

function pick(colors: readonly string[]): string {
  return colors[Math.floor(between(0, colors.length))] ?? "white";
}

function shade(color: string, brightness = 1, variety = 0.07): Color {
  return new Color(color).multiplyScalar(brightness + between(-variety, variety));
}

function spin(): Triple {
  return [0, between(0, 6), 0];
}
