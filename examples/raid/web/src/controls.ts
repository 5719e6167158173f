// The keyboard, the mouse and a thumb stick, as one set of controls.

import { h } from "./dom.ts";
import type { Point } from "./tile-map.ts";

/** Pixels from the stick's centre to full speed. */
const STICK_REACH = 44;

const keys = new Set<string>();
const knob = h("i");
const ring = h("div.stick", {}, knob);
let stick: { pointer: number; centre: Point; push: Point } | undefined;

const axis = (less: string[], more: string[]): number =>
  Number(more.some((key) => keys.has(key))) - Number(less.some((key) => keys.has(key)));

export const controls = {
  /** Where on the page the mouse is, while its button is down. */
  mouse: undefined as Point | undefined,
  isHeld: (code: string): boolean => keys.has(code),
  heading: (): Point =>
    stick?.push ?? {
      x: axis(["KeyA", "ArrowLeft"], ["KeyD", "ArrowRight"]),
      y: axis(["KeyW", "ArrowUp"], ["KeyS", "ArrowDown"]),
    },
};

/** A touch anywhere on `surface` puts the stick there. */
export function listenOn(surface: HTMLElement): void {
  addEventListener("keydown", (event) => event.target instanceof HTMLInputElement || keys.add(event.code));
  addEventListener("keyup", (event) => keys.delete(event.code));
  addEventListener("blur", () => keys.clear());
  surface.addEventListener("contextmenu", (event) => event.preventDefault());
  surface.addEventListener("pointerdown", ({ pointerType, pointerId, x, y }) => {
    if (pointerType === "mouse") controls.mouse = { x, y };
    else if (!stick) {
      stick = { pointer: pointerId, centre: { x, y }, push: { x: 0, y: 0 } };
      ring.style.translate = `${x}px ${y}px`;
      knob.style.translate = "0 0";
      document.body.append(ring);
    }
  });
  addEventListener("pointermove", ({ pointerType, pointerId, x, y }) => {
    if (pointerType === "mouse") controls.mouse &&= { x, y };
    if (stick?.pointer !== pointerId) return;
    const [right, down] = [x - stick.centre.x, y - stick.centre.y];
    const reach = Math.max(STICK_REACH, Math.hypot(right, down));
    stick.push = { x: right / reach, y: down / reach };
    knob.style.translate = `${stick.push.x * STICK_REACH}px ${stick.push.y * STICK_REACH}px`;
  });
  const release = ({ pointerType, pointerId }: PointerEvent): void => {
    if (pointerType === "mouse") controls.mouse = undefined;
    if (stick?.pointer !== pointerId) return;
    stick = undefined;
    ring.remove();
  };
  addEventListener("pointerup", release);
  addEventListener("pointercancel", release);
}
