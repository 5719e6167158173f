// Places and rotations in space. A 2D point lies on the ground, so its y is the z of space, and its angle turns x towards that.

/** x, y and z, and a quaternion's x, y, z and w. */
export type Pose = readonly [at: number[], turn: number[]];

export const IDENTITY: Pose = [
  [0, 0, 0],
  [0, 0, 0, 1],
];

export const conjugate = ([x, y, z, w]: number[]): number[] => [-x, -y, -z, w];

export const multiply = ([a, b, c, d]: number[], [x, y, z, w]: number[]): number[] => [
  d * x + a * w + b * z - c * y,
  d * y - a * z + b * w + c * x,
  d * z + a * y - b * x + c * w,
  d * w - a * x - b * y - c * z,
];

const rotate = (turn: number[], point: number[]): number[] =>
  multiply(multiply(turn, [...point, 0]), conjugate(turn)).slice(0, 3);

function normalized(turn: number[]): number[] {
  const length = Math.hypot(...turn);
  return length ? turn.map((axis) => axis / length) : IDENTITY[1];
}

/** Takes a pose that is relative to a parent into the space that the parent is in. */
export const compose = ([origin, turn]: Pose, local: Pose): Pose => [
  rotate(turn, local[0]).map((axis, i) => axis + origin[i]),
  multiply(turn, local[1]),
];

/** The inverse of `compose`. */
export function relativeTo([at, turn]: Pose, parent: Pose): Pose {
  const back = conjugate(parent[1]);
  const apart = at.map((axis, i) => axis - parent[0][i]);
  return [rotate(back, apart), multiply(back, turn)];
}

/** Goes in a straight line, and turns the short way round. */
export function lerp(from: Pose, to: Pose, fraction: number): Pose {
  const sign = from[1].reduce((dot, axis, i) => dot + axis * to[1][i], 0) < 0 ? -1 : 1;
  return [
    from[0].map((axis, i) => axis + (to[0][i] - axis) * fraction),
    normalized(from[1].map((axis, i) => axis + (to[1][i] * sign - axis) * fraction)),
  ];
}

/** From the numbers of a `Vec2`, `Vec3`, `Transform2` or `Transform3`. */
export function poseOf(numbers: number[], hasAngle: boolean): Pose | undefined {
  const [x, y, z = 0] = numbers;
  if (numbers.length === 7) return [[x, y, z], normalized(numbers.slice(3))];
  if (numbers.length === 3 && !hasAngle) return [numbers, IDENTITY[1]];
  if (numbers.length !== 2 && numbers.length !== 3) return undefined;
  return [
    [x, 0, y],
    [0, -Math.sin(z / 2), 0, Math.cos(z / 2)],
  ];
}

/** The inverse of `poseOf`, for a type with `count` numbers. */
export function numbersOf([at, turn]: Pose, count: number, hasAngle: boolean): number[] {
  if (count > 2 && !hasAngle) return [...at, ...turn].slice(0, count);
  const [x, , z] = rotate(turn, [1, 0, 0]);
  return [at[0], at[2], Math.atan2(z, x)].slice(0, count);
}
