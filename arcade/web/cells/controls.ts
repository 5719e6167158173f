import type { Camera } from "./camera.ts";
import type { CellsRoom, Point } from "./world.ts";

/** A finger that has dragged this many pixels aims as far as the edge of the screen. */
const FULL_DRAG = 110;
/** An aim is sent only when it is this many units from the last one. */
const AIM_PRECISION = 6;

/** Steers with the mouse, or with a drag from anywhere on a touch screen. */
export function listen(room: CellsRoom, canvas: HTMLCanvasElement, camera: Camera): void {
  /** Pixels from the middle of the screen. */
  let pointer: Point = { x: 0, y: 0 };
  let dragFrom: Point | undefined;
  let sent: Point | undefined;
  let sentAt = 0;

  const aim = (): void => {
    if (!camera.scale || room.mine("Cell").length === 0) {
      sent = undefined;
      return;
    }
    const offset = { x: Math.round(pointer.x / camera.scale), y: Math.round(pointer.y / camera.scale) };
    if (sent && Math.hypot(offset.x - sent.x, offset.y - sent.y) < AIM_PRECISION) return;
    room.send({ type: "Aim", offset });
    sent = offset;
    sentAt = room.tick;
  };
  room.onFrame(() => {
    if (room.tick !== sentAt) aim();
  });
  room.onComplete(() => {
    sent = undefined;
  });

  canvas.onpointerdown = ({ clientX, clientY }) => {
    dragFrom = { x: clientX, y: clientY };
  };
  window.onpointermove = ({ pointerType, clientX, clientY, target }) => {
    if (pointerType !== "touch") {
      pointer = { x: clientX - innerWidth / 2, y: clientY - innerHeight / 2 };
    } else if (dragFrom && target === canvas) {
      const [x, y] = [clientX - dragFrom.x, clientY - dragFrom.y];
      const gain = Math.min(innerWidth, innerHeight) / 2 / Math.max(FULL_DRAG, Math.hypot(x, y));
      pointer = { x: x * gain, y: y * gain };
    }
  };

  let ejecting: number | undefined;
  const stopEjecting = (): void => clearInterval(ejecting);
  const eject = (): void => {
    if (room.status === "playing") room.send({ type: "Eject" });
  };
  window.onkeydown = ({ code, repeat }) => {
    if (repeat || room.status !== "playing") return;
    aim();
    if (code === "Space") {
      room.send({ type: "Split" });
      room.send({ type: "FollowNext" });
    } else if (code === "KeyW") {
      eject();
      stopEjecting();
      ejecting = setInterval(eject, 130);
    }
  };
  window.onkeyup = ({ code }) => code === "KeyW" && stopEjecting();
  addEventListener("blur", stopEjecting);
  addEventListener("focusin", stopEjecting);

  const upright = matchMedia("(orientation: portrait)");
  const orient = (): void => room.send({ type: "Orient", upright: upright.matches });
  upright.onchange = orient;
  room.onAdd("Viewer", orient);
}
