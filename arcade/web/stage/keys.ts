import type { Point } from "./level.ts";

/** The keys that are down, by `KeyboardEvent.code`. */
export class Keys {
  readonly #held = new Set<string>();

  constructor() {
    addEventListener("keydown", ({ code }) => this.#held.add(code));
    // Capturing, to hear of a key that is let go after the focus has moved to the chat.
    addEventListener("keyup", ({ code }) => this.#held.delete(code), true);
    addEventListener("blur", () => this.#held.clear());
  }

  isHeld(...codes: string[]): boolean {
    return codes.some((code) => this.#held.has(code));
  }

  /** Runs as the key goes down, so that a tap between two frames is not missed. */
  onPress(code: string, run: () => void): void {
    addEventListener("keydown", (event) => {
      if (event.code !== code || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      if (!event.repeat) run();
    });
  }

  /** Where WASD or the arrows point on the ground: -1, 0 or 1 on each axis. */
  get heading(): Point {
    return {
      x: Number(this.isHeld("KeyD", "ArrowRight")) - Number(this.isHeld("KeyA", "ArrowLeft")),
      y: Number(this.isHeld("KeyS", "ArrowDown")) - Number(this.isHeld("KeyW", "ArrowUp")),
    };
  }
}
