import {
  BoxGeometry,
  BufferAttribute,
  type BufferGeometry,
  Color,
  type ColorRepresentation,
  CylinderGeometry,
  Euler,
  IcosahedronGeometry,
  Matrix4,
  Vector3,
} from "three";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";

export type Triple = readonly [x: number, y: number, z: number];

const UPRIGHT: Triple = [0, 0, 0];

/** Gathers coloured, faceted solids into one geometry, so that a whole figure or map is one draw call. */
export class Model {
  readonly #pieces: BufferGeometry[] = [];
  #origin: Triple = [0, 0, 0];
  #bone: number | undefined;

  get empty(): boolean {
    return this.#pieces.length === 0;
  }

  /** Places the pieces that follow relative to `origin`, and ties them to `bone` if the model has a skeleton. */
  from(origin: Triple, bone?: number): this {
    this.#origin = origin;
    this.#bone = bone;
    return this;
  }

  box(color: ColorRepresentation, size: Triple, at: Triple, tilt = UPRIGHT): this {
    return this.add(new BoxGeometry(...size), color, at, tilt);
  }

  /** A prism, a cone or anything between. */
  column(
    color: ColorRepresentation,
    [bottom, top, height]: Triple,
    at: Triple,
    sides = 6,
    tilt = UPRIGHT,
  ): this {
    return this.add(new CylinderGeometry(top, bottom, height, sides), color, at, tilt);
  }

  lump(color: ColorRepresentation, radii: Triple, at: Triple, tilt = UPRIGHT): this {
    return this.add(new IcosahedronGeometry(1).scale(...radii), color, at, tilt);
  }

  add(shape: BufferGeometry, color: ColorRepresentation, at: Triple, tilt = UPRIGHT): this {
    const piece = shape.index ? shape.toNonIndexed() : shape;
    piece.deleteAttribute("uv");
    piece.applyMatrix4(new Matrix4().makeRotationFromEuler(new Euler(...tilt)).setPosition(...at));
    piece.translate(...this.#origin).computeVertexNormals();
    fill(piece, "color", new Color(color).toArray());
    if (this.#bone !== undefined) {
      fill(piece, "skinIndex", [this.#bone, 0, 0, 0]);
      fill(piece, "skinWeight", [1, 0, 0, 0]);
    }
    this.#pieces.push(piece);
    return this;
  }

  build(): BufferGeometry {
    return mergeGeometries(this.#pieces);
  }

  /** As `build`, less the faces that could never show to a camera that is always in the direction `viewer`. */
  buildFacing(viewer: Vector3): BufferGeometry {
    const geometry = this.build();
    const [normals, normal] = [geometry.getAttribute("normal"), new Vector3()];
    const corners = Array.from({ length: normals.count }, (_, corner) => corner);
    return geometry.setIndex(
      corners.filter((at) => normal.fromBufferAttribute(normals, at).dot(viewer) > -0.6),
    );
  }
}

function fill(piece: BufferGeometry, name: string, value: number[]): void {
  const values = new Float32Array(piece.getAttribute("position").count * value.length);
  for (let at = 0; at < values.length; at += value.length) values.set(value, at);
  piece.setAttribute(name, new BufferAttribute(values, value.length));
}
