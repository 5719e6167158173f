import { connect } from "tickwire";
import { type Controls, coins, type Runner, type Vec2 } from "./bindings/coins.ts";

const FIELD = 600;
const SPEED = 220;

const status = document.querySelector("p") as HTMLElement;
const pen = document.querySelector("canvas")?.getContext("2d") as CanvasRenderingContext2D;
pen.scale(2, 2);
pen.font = "bold 16px system-ui";
pen.textAlign = "center";

const room = await connect()
  .join(coins)
  .catch((error) => {
    status.textContent = error.message;
    throw error;
  });
const HELP = "Collect coins with the arrow keys or WASD.";
status.textContent = HELP;
room.onStatus((now) => (status.textContent = now === "playing" ? HELP : "Reconnecting…"));
room.onClose((error) => (status.textContent = error.message));

const held = new Set<string>();
window.onkeydown = (event) => held.add(event.code);
window.onkeyup = (event) => held.delete(event.code);
window.onblur = () => held.clear();
const pressed = (...codes: string[]): number => (codes.some((code) => held.has(code)) ? 1 : 0);

room.sampleInput(() => ({
  direction: {
    x: pressed("ArrowRight", "KeyD") - pressed("ArrowLeft", "KeyA"),
    y: pressed("ArrowDown", "KeyS") - pressed("ArrowUp", "KeyW"),
  },
}));

/** A copy of `step` in src/game.rs, so that your own runner moves before the server has answered. */
function step(runner: Runner, controls: Controls, seconds: number): void {
  const { x, y } = controls.direction;
  const stride = (SPEED * seconds) / Math.max(Math.hypot(x, y), 1);
  runner.at.x = Math.min(Math.max(runner.at.x + x * stride, 0), FIELD);
  runner.at.y = Math.min(Math.max(runner.at.y + y * stride, 0), FIELD);
}
room.predict("Runner", step);

function disc(at: Vec2, radius: number, colour: string): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(at.x, at.y, radius, 0, 2 * Math.PI);
  pen.fill();
}

room.onFrame(() => {
  pen.clearRect(0, 0, FIELD, FIELD);
  for (const coin of room.all("Coin")) disc(coin.at, 8, "gold");
  for (const runner of room.all("Runner")) {
    disc(runner.at, 20, runner.net.mine ? "#5eead4" : "#f9a8d4");
    pen.fillStyle = "#10141f";
    pen.fillText(`${runner.score}`, runner.at.x, runner.at.y + 6);
  }
});

// To look around from the browser's console.
Object.assign(globalThis, { room });
