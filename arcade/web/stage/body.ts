// What a figure is made of. It stands on the origin and faces along z, so its right hand is towards -x.

import { Bone, type BufferGeometry, Color, Vector3 } from "three";
import { Model, type Triple } from "./model.ts";

/** Each joint's parent, and where it is when the figure stands straight. Parents come first. */
const SKELETON = {
  hips: [null, [0, 0.66, 0]],
  chest: ["hips", [0, 0.72, 0]],
  head: ["chest", [0, 1.22, 0]],
  cape: ["chest", [0, 1.2, -0.2]],
  leftArm: ["chest", [0.37, 1.12, 0]],
  leftElbow: ["leftArm", [0.37, 0.88, 0]],
  shield: ["leftElbow", [0.37, 0.88, 0]],
  rightArm: ["chest", [-0.37, 1.12, 0]],
  rightElbow: ["rightArm", [-0.37, 0.88, 0]],
  weapon: ["rightElbow", [-0.37, 0.64, 0]],
  leftLeg: ["hips", [0.15, 0.62, 0]],
  leftKnee: ["leftLeg", [0.15, 0.33, 0]],
  rightLeg: ["hips", [-0.15, 0.62, 0]],
  rightKnee: ["rightLeg", [-0.15, 0.33, 0]],
} as const;

export type Joint = keyof typeof SKELETON;
export const JOINTS = Object.keys(SKELETON) as Joint[];
export const HIP_HEIGHT = SKELETON.hips[1][1];

export interface Outfit {
  readonly style: "knight" | "thief" | "guard";
  readonly color: string;
}

const SKIN = "#f2c197";
const STEEL = "#c9d2de";
const LEATHER = "#5a3d2b";
const GOLD = "#f2c14e";
const INK = "#23252f";

export function makeBones(): Record<Joint, Bone> {
  const bones = Object.fromEntries(JOINTS.map((joint) => [joint, new Bone()])) as Record<Joint, Bone>;
  for (const joint of JOINTS) {
    const [parent, at] = SKELETON[joint];
    bones[joint].position.fromArray(at);
    if (!parent) continue;
    bones[joint].position.sub(new Vector3(...SKELETON[parent][1]));
    bones[parent].add(bones[joint]);
  }
  return bones;
}

const wardrobe = new Map<string, BufferGeometry>();

/** Figures that dress alike share one geometry. */
export function bodyOf(outfit: Outfit): BufferGeometry {
  const key = outfit.style + outfit.color;
  const body = wardrobe.get(key) ?? tailor(outfit);
  wardrobe.set(key, body);
  return body;
}

function tailor({ style, color }: Outfit): BufferGeometry {
  const model = new Model();
  const on = (joint: Joint): Model => model.from(SKELETON[joint][1], JOINTS.indexOf(joint));
  const dark = new Color(color).multiplyScalar(0.5);
  const armour = style === "thief" ? dark : STEEL;
  const square: Triple = [0, Math.PI / 4, 0];

  on("hips").column(dark, [0.4, 0.31, 0.24], [0, -0.06, 0], 4, square);
  on("chest")
    .box(color, [0.54, 0.48, 0.36], [0, 0.26, 0])
    .box(LEATHER, [0.56, 0.1, 0.39], [0, 0.04, 0])
    .box(GOLD, [0.12, 0.12, 0.04], [0, 0.04, 0.2]);
  on("cape").box(color, [0.52, 0.72, 0.04], [0, -0.36, -0.02]);
  for (const side of ["left", "right"] as const) {
    on(`${side}Arm`)
      .box(dark, [0.16, 0.28, 0.17], [0, -0.12, 0])
      .lump(armour, [0.18, 0.15, 0.19], [0, 0.03, 0]);
    on(`${side}Elbow`)
      .box(LEATHER, [0.17, 0.2, 0.18], [0, -0.09, 0])
      .box(SKIN, [0.15, 0.13, 0.15], [0, -0.24, 0]);
    on(`${side}Leg`).box(INK, [0.2, 0.32, 0.22], [0, -0.15, 0]);
    on(`${side}Knee`)
      .box(LEATHER, [0.21, 0.3, 0.23], [0, -0.15, 0])
      .box(LEATHER, [0.21, 0.12, 0.34], [0, -0.27, 0.06]);
  }
  on("head")
    .box(SKIN, [0.42, 0.38, 0.4], [0, 0.2, 0.01])
    .box(INK, [0.06, 0.09, 0.02], [0.1, 0.21, 0.22])
    .box(INK, [0.06, 0.09, 0.02], [-0.1, 0.21, 0.22]);

  switch (style) {
    case "knight":
      on("head")
        .column(STEEL, [0.33, 0.2, 0.24], [0, 0.43, 0], 8)
        .box(STEEL, [0.5, 0.34, 0.3], [0, 0.18, -0.1])
        .box(STEEL, [0.06, 0.2, 0.04], [0, 0.25, 0.25])
        .lump(color, [0.09, 0.18, 0.32], [0, 0.62, -0.08]);
      on("shield")
        .column(STEEL, [0.3, 0.3, 0.05], [0.11, -0.12, 0], 8, [0, 0, Math.PI / 2])
        .column(color, [0.25, 0.25, 0.08], [0.12, -0.12, 0], 8, [0, 0, Math.PI / 2])
        .lump(GOLD, [0.07, 0.08, 0.08], [0.17, -0.12, 0]);
      on("weapon")
        .box(LEATHER, [0.06, 0.06, 0.28], [0, 0, 0])
        .box(GOLD, [0.3, 0.08, 0.06], [0, 0, 0.15])
        .column("#f1f6ff", [0.085, 0.065, 0.72], [0, 0, 0.53], 4, [Math.PI / 2, 0, 0])
        .column("#f1f6ff", [0.065, 0, 0.16], [0, 0, 0.97], 4, [Math.PI / 2, 0, 0]);
      break;
    case "guard":
      on("head")
        .column(STEEL, [0.44, 0.28, 0.08], [0, 0.36, 0], 8)
        .column(STEEL, [0.28, 0.1, 0.22], [0, 0.5, 0], 8)
        .column(color, [0.08, 0, 0.22], [0, 0.7, 0], 4)
        .box(LEATHER, [0.3, 0.07, 0.04], [0, 0.1, 0.22]);
      on("weapon")
        .box(LEATHER, [0.06, 0.06, 1.7], [0, 0, 0.35])
        .box(STEEL, [0.04, 0.3, 0.24], [0, -0.13, 1.02])
        .column(STEEL, [0.08, 0, 0.34], [0, 0, 1.35], 4, [Math.PI / 2, 0, 0]);
      break;
    case "thief":
      on("head")
        .box(color, [0.52, 0.42, 0.38], [0, 0.22, -0.07])
        .column(color, [0.4, 0, 0.34], [0, 0.55, -0.04], 4, [-0.25, Math.PI / 4, 0])
        .box(INK, [0.44, 0.14, 0.42], [0, 0.07, 0.02]);
      on("cape").lump("#c9a66b", [0.24, 0.27, 0.2], [0, -0.26, -0.18]);
      break;
  }
  return model.build();
}
