import {
  Color,
  type ColorRepresentation,
  InstancedMesh,
  MeshBasicMaterial,
  Object3D,
  OctahedronGeometry,
  Vector3,
} from "three";
import type { Point } from "./level.ts";

const MOST = 160;
const LIFE = 0.7;

/** Bursts of chips. They share a fixed pool, in which the newest replace the oldest. */
export class Sparks extends InstancedMesh {
  readonly #chips = Array.from({ length: MOST }, () => ({
    from: new Vector3(),
    speed: new Vector3(),
    age: LIFE,
  }));
  readonly #placer = new Object3D();
  #next = 0;

  constructor() {
    super(new OctahedronGeometry(0.12), new MeshBasicMaterial(), MOST);
    this.frustumCulled = false;
    this.setColorAt(0, new Color());
  }

  burst({ x, y }: Point, color: ColorRepresentation, count = 14): void {
    for (let made = 0; made < count; made++) {
      this.#next = (this.#next + 1) % MOST;
      const chip = this.#chips[this.#next];
      if (!chip) continue;
      chip.from.set(x, 1, y);
      chip.speed.randomDirection().multiplyScalar(3.5).y += 3;
      chip.age = 0;
      this.setColorAt(this.#next, new Color(color));
    }
    if (this.instanceColor) this.instanceColor.needsUpdate = true;
  }

  advance(delta: number): void {
    this.visible = this.#chips.some(({ age }) => age < LIFE);
    if (!this.visible) return;
    const placer = this.#placer;
    this.#chips.forEach((chip, index) => {
      chip.age = Math.min(chip.age + delta, LIFE);
      placer.position.copy(chip.from).addScaledVector(chip.speed, chip.age).y -= 7 * chip.age ** 2;
      placer.scale.setScalar(1 - chip.age / LIFE);
      placer.updateMatrix();
      this.setMatrixAt(index, placer.matrix);
    });
    this.instanceMatrix.needsUpdate = true;
  }
}
