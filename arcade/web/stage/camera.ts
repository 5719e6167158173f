import { PerspectiveCamera, Plane, Raycaster, Vector2, Vector3 } from "three";
import type { Point } from "./level.ts";

const GROUND = new Plane(new Vector3(0, 1, 0));
/** From what the camera looks at towards the camera. */
export const BACKWARDS = new Vector3(0, 1.2, 1).normalize();

/** Looks north and down at whoever it follows, so that up on the screen is always -z. */
export class FollowCamera extends PerspectiveCamera {
  readonly #focus = new Vector3();
  readonly #wanted = new Vector3();
  readonly #ray = new Raycaster();
  readonly #distance: number;
  #shake = 0;

  constructor(distance: number) {
    super(38, 1, 4, 90);
    this.#distance = distance;
  }

  follow(x: number, z: number): void {
    this.#wanted.set(x, 0.6, z);
  }

  shake(): void {
    this.#shake = 0.3;
  }

  advance(delta: number): void {
    this.#focus.lerp(this.#wanted, 1 - Math.exp(-delta * 7));
    // A tall screen stands further back, to see as much to each side.
    const distance = this.#distance * Math.max(1, 0.85 / this.aspect);
    this.position.copy(this.#focus).addScaledVector(BACKWARDS, distance);
    this.lookAt(this.#focus);
    this.#shake = Math.max(0, this.#shake - delta);
    this.position.x += Math.sin(this.#shake * 70) * this.#shake * 0.5;
  }

  /** The ground under a point of the window. */
  groundAt(clientX: number, clientY: number): Point {
    const onScreen = new Vector2((2 * clientX) / innerWidth - 1, 1 - (2 * clientY) / innerHeight);
    this.#ray.setFromCamera(onScreen, this);
    const { x, z } = this.#ray.ray.intersectPlane(GROUND, new Vector3()) ?? this.#focus;
    return { x, y: z };
  }
}
