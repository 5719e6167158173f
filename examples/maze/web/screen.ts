// The canvas and the keys, which both pages use.

const SQUARE = 64;

export const level = await (await fetch("/level.txt")).text();
export const status = document.querySelector("p") as HTMLElement;

const rows = level.trim().split(/\r?\n/);
const canvas = document.querySelector("canvas") as HTMLCanvasElement;
canvas.width = rows[0].length * SQUARE;
canvas.height = rows.length * SQUARE;
const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
pen.scale(SQUARE, SQUARE);

export function drawLevel(): void {
  pen.fillStyle = "#1a2032";
  pen.fillRect(0, 0, rows[0].length, rows.length);
  pen.fillStyle = "#3d4a73";
  rows.forEach((row, y) => {
    for (let x = 0; x < row.length; x++) if (row[x] === "#") pen.fillRect(x, y, 1, 1);
  });
}

function drawDisc(x: number, y: number, radius: number, colour: string): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

export function drawRunner(x: number, y: number, mine: boolean): void {
  drawDisc(x, y, 0.35, mine ? "#5eead4" : "#f9a8d4");
}

export function drawSpark(x: number, y: number): void {
  drawDisc(x, y, 0.12, "#fde68a");
}

const held = new Set<string>();
window.onkeydown = (event) => held.add(event.code);
window.onkeyup = (event) => held.delete(event.code);
window.onblur = () => held.clear();
const pressed = (...codes: string[]): number => (codes.some((code) => held.has(code)) ? 1 : 0);

export const fires = (): boolean => held.has("Space");

export const direction = (): { x: number; y: number } => ({
  x: pressed("ArrowRight", "KeyD") - pressed("ArrowLeft", "KeyA"),
  y: pressed("ArrowDown", "KeyS") - pressed("ArrowUp", "KeyW"),
});
