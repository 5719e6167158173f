// Pixel art, drawn in code.

/** Pixels along a tile's side. */
export const TILE = 16;
export const INK = "#17111f";

/** The same number in 0..1 for the same arguments, so that a map looks alike to everyone. */
export function noise(x: number, y: number, salt = 0): number {
  const wave = Math.sin(x * 127.1 + y * 311.7 + salt * 74.7) * 43758.5453;
  return wave - Math.floor(wave);
}

export const pick = <T>(choices: readonly T[], chance: number): T =>
  choices[Math.floor(chance * choices.length)];

export class Pen {
  readonly canvas = document.createElement("canvas");
  readonly context: CanvasRenderingContext2D;

  constructor(width: number, height: number) {
    Object.assign(this.canvas, { width, height });
    this.context = this.canvas.getContext("2d", { willReadFrequently: true }) as CanvasRenderingContext2D;
  }

  /** Each letter of `rows` is a pixel of that colour. */
  static rows(rows: string, colours: Record<string, string>): Pen {
    const lines = rows.trim().split(/\s+/);
    const pen = new Pen(lines[0].length, lines.length);
    for (const [y, line] of lines.entries()) {
      for (const [x, letter] of [...line].entries()) if (colours[letter]) pen.rect(colours[letter], x, y);
    }
    return pen;
  }

  rect(colour: string, x: number, y: number, width = 1, height = 1): this {
    this.context.fillStyle = colour;
    this.context.fillRect(Math.floor(x), Math.floor(y), width, height);
    return this;
  }

  oval(colour: string, x: number, y: number, radiusX: number, radiusY = radiusX): this {
    for (let row = -radiusY; row < radiusY; row++) {
      const half = Math.round(radiusX * Math.sqrt(1 - ((row + 0.5) / radiusY) ** 2));
      this.rect(colour, x - half, y + row, half * 2);
    }
    return this;
  }

  /** Courses of bricks, tiles or planks, each in one of `shades`. */
  bricks(shades: string[], mortar: string, [x, y, width, height]: number[], long = 8, high = 4): this {
    this.rect(mortar, x, y, width, height);
    for (let top = y, course = 0; top < y + height; top += high, course++) {
      for (let left = x - ((course % 2) * long) / 2; left < x + width; left += long) {
        const [from, to] = [Math.max(x, left), Math.min(x + width, left + long - 1)];
        const tall = Math.min(high - 1, y + height - top);
        this.rect(pick(shades, noise(left, top)), from, top, to - from, tall).rect(
          "#ffffff14",
          from,
          top,
          to - from,
        );
      }
    }
    return this;
  }

  /** The picture with a dark line round it, which makes it a pixel larger on every side. */
  outlined(): HTMLCanvasElement {
    const { canvas, context } = new Pen(this.canvas.width + 2, this.canvas.height + 2);
    for (const [x, y] of ["01", "21", "10", "12"]) context.drawImage(this.canvas, Number(x), Number(y));
    context.globalCompositeOperation = "source-in";
    context.fillStyle = INK;
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.globalCompositeOperation = "source-over";
    context.drawImage(this.canvas, 1, 1);
    return canvas;
  }
}
