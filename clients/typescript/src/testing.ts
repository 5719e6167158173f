import { clone, type Value } from "./value.ts";

/** One step of the game's Rust code, as the test kit's `StepVectors` records it. */
export interface StepVector {
  before: Value;
  input: Value;
  after: Value;
  context?: Value;
}

export interface StepCheck {
  /** The tick's length, which the step gets as its third argument. The default is 1/30. */
  seconds?: number;
  /** How far a number may be from Rust's. The default is 0.001. */
  tolerance?: number;
}

/** Runs a step on each recorded vector, and throws at the first field that differs from what Rust made of it. */
export function checkStep(
  vectors: StepVector[],
  step: (entity: Value, input: Value, seconds: number, context: Value) => void,
  { seconds = 1 / 30, tolerance = 1e-3 }: StepCheck = {},
): void {
  if (!vectors.length) throw new Error("There are no vectors to check the step against.");
  vectors.forEach(({ before, input, after, context }, index) => {
    const compare = (actual: Value, expected: Value, path: string): void => {
      if (typeof expected === "object" && expected && typeof actual === "object" && actual) {
        for (const name of Object.keys({ ...actual, ...expected })) {
          compare(actual[name], expected[name], path ? `${path}.${name}` : name);
        }
      } else if (
        typeof expected === "number" ? !(Math.abs(actual - expected) <= tolerance) : actual !== expected
      ) {
        const [got, wanted, given] = [actual, expected, input].map((value) => JSON.stringify(value));
        throw new Error(
          `Vector ${index}: ${path} is ${got}, but ${wanted} in Rust, after the input ${given}.`,
        );
      }
    };
    const entity = clone(before);
    step(entity, input, seconds, context);
    compare(entity, after, "");
  });
}
