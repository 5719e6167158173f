// Animations are functions of the time since they began. The server replicates only a state and its first tick, so
// every player, however late they came, works out the same pose.

import { MathUtils } from "three";
import type { Joint } from "./body.ts";
import type { Triple } from "./model.ts";

/** Joint angles; one left out hangs straight. A negative x swings a limb forwards. `lift` raises the hips. */
export type Pose = Partial<Record<Joint, Triple>> & { lift?: number };

export type Motion = "Idle" | "Run" | "Walk" | "Jump" | "Attack" | "Draw" | "Dead";

const { lerp, smoothstep } = MathUtils;

function idle(seconds: number): Pose {
  const breath = Math.sin(seconds * 2.4);
  return {
    lift: -0.03 + 0.015 * breath,
    chest: [0.04 + 0.02 * breath, 0, 0],
    head: [-0.1, 0.3 * Math.sin(seconds * 0.7), 0],
    cape: [0.12 + 0.04 * breath, 0, 0],
    leftArm: [0, 0, 0.18],
    leftElbow: [-0.7, 0, 0],
    rightArm: [0.1, 0, -0.2],
    rightElbow: [-0.9 + 0.05 * breath, 0, 0],
    leftLeg: [-0.25, 0, 0.08],
    leftKnee: [0.3, 0, 0],
    rightLeg: [0, 0, -0.08],
    rightKnee: [0.25, 0, 0],
  };
}

/** Legs alone, so that they can carry a swing or a drawn bow. `effort` is 1 at a run. */
export function legs(phase: number, effort: number): Pose {
  const [stride, fold] = [Math.sin(phase) * effort, Math.cos(phase) * effort];
  return {
    lift: 0.09 * Math.abs(stride) - 0.04,
    leftLeg: [-0.9 * stride - 0.15, 0, 0],
    leftKnee: [0.2 + 1.3 * Math.max(fold, 0), 0, 0],
    rightLeg: [0.9 * stride - 0.15, 0, 0],
    rightKnee: [0.2 + 1.3 * Math.max(-fold, 0), 0, 0],
  };
}

function gait(phase: number, effort: number): Pose {
  const stride = Math.sin(phase) * effort;
  return {
    ...legs(phase, effort),
    chest: [0.25 * effort, 0.2 * stride, 0],
    head: [-0.25 * effort, -0.15 * stride, 0],
    cape: [0.7 * effort + 0.15 * Math.sin(phase * 2), 0, 0],
    leftArm: [0.8 * stride, 0, 0.2],
    leftElbow: [-1.1, 0, 0],
    rightArm: [-0.6 * stride, 0, -0.2],
    rightElbow: [-1.2, 0, 0],
  };
}

function jump(): Pose {
  return {
    chest: [0.15, 0, 0],
    cape: [1.2, 0, 0],
    leftArm: [-0.4, 0, 1.3],
    rightArm: [0.4, 0, -1.3],
    leftLeg: [-1.2, 0, 0],
    leftKnee: [1.5, 0, 0],
    rightLeg: [0.4, 0, 0],
    rightKnee: [0.9, 0, 0],
  };
}

/** The blow lands at once, as it does on the server; the rest of the second is recovery. */
function attack(seconds: number): Pose {
  const sweep = smoothstep(seconds, 0.04, 0.2);
  const force = 1 - smoothstep(seconds, 0.5, 0.95);
  const twist = lerp(-1.2, 1.1, sweep) * force;
  return {
    lift: -0.12 * force,
    chest: [0.2 * force, twist, 0],
    head: [-0.15, -0.7 * twist, 0],
    cape: [0.7 * force, 0, -0.4 * twist],
    leftArm: [0.3, 0, 0.6 * force],
    leftElbow: [-1, 0, 0],
    rightArm: [-1.55 * force, 0, lerp(-0.9, 0.4, sweep) * force],
    rightElbow: [lerp(-0.9, -0.1, force), 0, 0],
    weapon: [1.35 * force, 0, 0],
    leftLeg: [0.45 * force, 0, 0.1],
    leftKnee: [0.4 * force, 0, 0],
    rightLeg: [-0.8 * force, 0, -0.1],
    rightKnee: [0.8 * force, 0, 0],
  };
}

function draw(seconds: number, pull: number): Pose {
  return {
    ...idle(seconds),
    chest: [0, -0.9, 0],
    head: [0, 0.9, 0],
    leftArm: [-1.55, 0, 0.65],
    leftElbow: [0, 0, 0],
    rightArm: [-1.55, 0, lerp(0.9, -0.3, pull)],
    rightElbow: [0, 0, lerp(0.5, 2.1, pull)],
  };
}

function dead(seconds: number): Pose {
  const fall = Math.min(seconds / 0.5, 1) ** 2;
  const bounce = Math.sin(Math.PI * smoothstep(seconds, 0.5, 0.75));
  return {
    lift: -0.44 * fall + 0.07 * bounce,
    hips: [-1.52 * fall, 0, 0],
    head: [-0.4 * (1 - fall), 0.6 * fall, 0],
    leftArm: [-1.2 * (1 - fall), 0, 1.3 * fall],
    rightArm: [-1.2 * (1 - fall), 0, -1.8 * fall],
    weapon: [1.4 * fall, 0, 0],
    leftLeg: [-0.5 * bounce, 0, 0.3 * fall],
    rightLeg: [-0.5 * fall, 0, -0.2 * fall],
    rightKnee: [0.8 * fall, 0, 0],
  };
}

/** Radians of stride a second, at a run. */
export const CADENCE = 12;

export const poses: Record<Motion, (seconds: number, pull: number) => Pose> = {
  Idle: idle,
  Walk: (seconds) => gait(seconds * CADENCE * 0.6, 0.55),
  Run: (seconds) => gait(seconds * CADENCE, 1),
  Jump: jump,
  Attack: attack,
  Draw: draw,
  Dead: dead,
};
