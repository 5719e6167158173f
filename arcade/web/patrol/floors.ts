import { CanvasTexture, Group, MathUtils, Mesh, PlaneGeometry, RingGeometry } from "three";
import { element } from "../shell/element.ts";
import type { Placed } from "../stage/level.ts";
import { glow } from "../stage/light.ts";

const FLAT = -Math.PI / 2;

/** An area's floor: its number, and the red that floods it while its guard gives chase. */
export class Floor extends Group {
  readonly #alarm;

  constructor(area: Placed, number: number) {
    super();
    this.position.set(area.at.x, 0.04, area.at.y);
    this.#alarm = new Mesh(new PlaneGeometry(area.size.x, area.size.y).rotateX(FLAT), glow("#ff2020", 0));
    const color = area.kind === "start" ? "#5cf2b8" : "#ffffff";
    const numeral = new Mesh(new PlaneGeometry(2.6, 2.6).rotateX(FLAT), glow(color, 0.35));
    numeral.material.map = paint(String(number));
    const circle = new Mesh(new RingGeometry(1.55, 1.7, 40).rotateX(FLAT), glow(color, 0.35));
    this.add(this.#alarm, numeral, circle);
  }

  update(alerted: boolean, delta: number): void {
    const { material } = this.#alarm;
    const wanted = alerted ? 0.36 + 0.1 * Math.sin(performance.now() / 120) : 0;
    material.opacity = MathUtils.damp(material.opacity, wanted, 10, delta);
    this.#alarm.visible = material.opacity > 0.01;
  }
}

function paint(text: string): CanvasTexture {
  const canvas = element("canvas", { width: 128, height: 128 });
  const pen = canvas.getContext("2d");
  if (pen) {
    Object.assign(pen, { font: "bold 120px serif", fillStyle: "white", textAlign: "center" });
    pen.fillText(text, 64, 106);
  }
  return new CanvasTexture(canvas);
}
