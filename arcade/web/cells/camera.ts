import { type CellsRoom, ease, massOf } from "./world.ts";

/** Follows the contestant that the server says to, and shows no more than the view that it picked. */
export class Camera {
  x = 0;
  y = 0;
  /** CSS pixels to a world unit. */
  scale = 0;
  /** The followed contestant's name and mass. */
  name = "";
  mass = 0;

  follow(room: CellsRoom, seconds: number): void {
    const viewer = room.avatar("Viewer");
    if (!viewer?.width) return;
    const scale = Math.max(innerWidth / viewer.width, innerHeight / viewer.height);
    this.scale += (scale - this.scale) * (this.scale ? ease(seconds, 0.4) : 1);

    let x = 0;
    let y = 0;
    this.mass = 0;
    for (const cell of room.all("Cell")) {
      if (cell.contestant !== viewer.following) continue;
      const mass = massOf(room, cell);
      x += cell.at.x * mass;
      y += cell.at.y * mass;
      this.mass += mass;
      this.name = cell.name;
    }
    if (!this.mass) return;
    const dx = x / this.mass - this.x;
    const dy = y / this.mass - this.y;
    // The server sends nothing of what lies between, so a long way is a cut and not a pan.
    const share = Math.hypot(dx, dy) > viewer.height / 2 ? 1 : ease(seconds, 0.07);
    this.x += dx * share;
    this.y += dy * share;
  }
}
