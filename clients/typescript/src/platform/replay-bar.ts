// The controls of a replay, which lie over the game's page in a shadow root, out of reach of its styles.

export interface Wish {
  position?: number | undefined;
  tick?: number | undefined;
  player?: number | undefined;
  speed?: number | undefined;
}

export interface Report {
  position: number;
  length: number;
  tick: number;
  tick_seconds: number;
  /** What was wished for, and what the room's time is doing now. */
  speed: number;
  rate: number;
  player: number | null;
  players: { id: number; label: string }[];
}

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];

const STYLE = `
  div { position: fixed; z-index: 2147483647; inset: auto 0 12px; margin: auto; width: min(720px, 100vw - 24px);
    box-sizing: border-box; display: flex; flex-wrap: wrap; gap: 6px 10px; align-items: center; padding: 8px 12px;
    border: 1px solid #fff3; border-radius: 10px; background: #14161cf0; color: #f2f4f8; color-scheme: dark;
    font: 14px system-ui, sans-serif; font-variant-numeric: tabular-nums; pointer-events: auto }
  div[hidden] { display: none }
  button, select { height: 32px; border: 1px solid #fff3; border-radius: 6px; background: #2a2e38; color: inherit;
    font: inherit; cursor: pointer }
  button { width: 68px }
  select { max-width: 140px }
  input { flex: 1 1 160px; margin: 0; accent-color: #8cc4ff; cursor: pointer }`;

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
): HTMLElementTagNameMap[Tag] {
  return Object.assign(document.createElement(tag), properties);
}

function clock(seconds: number): string {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

export class ReplayBar {
  readonly #bar = element("div", { role: "group", ariaLabel: "Replay" });
  readonly #play = element("button", { type: "button" });
  readonly #position = element("input", { type: "range", ariaLabel: "Position" });
  readonly #time = element("span", { role: "timer" });
  readonly #speed = element("select", { ariaLabel: "Speed" });
  readonly #player = element("select", { ariaLabel: "Player" });
  #players = "";
  /** While the slider is being moved, reports leave it alone. */
  #isHeld = false;

  constructor() {
    this.#speed.append(...SPEEDS.map((speed) => new Option(`${speed}×`, `${speed}`, false, speed === 1)));
    this.#bar.append(this.#play, this.#position, this.#time, this.#speed, this.#player);
    // The game is not to take the bar's clicks and keys for its own.
    for (const type of [
      "keydown",
      "keyup",
      "pointerdown",
      "pointerup",
      "mousedown",
      "touchstart",
      "click",
      "wheel",
    ])
      this.#bar.addEventListener(type, (event) => event.stopPropagation());
    const [holder, sheet] = [document.createElement("tickwire-replay"), new CSSStyleSheet()];
    sheet.replaceSync(STYLE);
    const root = holder.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#bar);
    document.documentElement.append(holder);
  }

  hide(): void {
    this.#bar.hidden = true;
  }

  show(report: Report, send: (wish: Wish) => void): void {
    const { position, length, tick, tick_seconds, speed, player, players } = report;
    const [hasEnded, chosenSpeed] = [position >= length, (): number => Number(this.#speed.value)];
    const showTime = (at: number): void => {
      this.#time.textContent = `${clock(at * tick_seconds)} / ${clock(length * tick_seconds)}`;
    };
    this.#bar.hidden = false;
    const action = hasEnded ? "Again" : speed ? "Pause" : "Play";
    if (this.#play.textContent !== action) this.#play.textContent = action;
    this.#play.onclick = () =>
      send(hasEnded ? { position: 0, speed: chosenSpeed() } : { speed: speed ? 0 : chosenSpeed() });
    this.#speed.onchange = () => send({ speed: chosenSpeed() });
    this.#player.onchange = () => send({ player: Number(this.#player.value) });
    this.#position.oninput = () => {
      this.#isHeld = true;
      showTime(this.#position.valueAsNumber);
    };
    this.#position.onchange = () => {
      this.#isHeld = false;
      send({ position: this.#position.valueAsNumber });
    };
    this.#position.onpointerup = () =>
      setTimeout(() => {
        this.#isHeld = false;
      });
    this.#position.max = `${length}`;
    if (!this.#isHeld) {
      this.#position.valueAsNumber = position;
      showTime(position);
    }
    this.#time.title = `Tick ${tick}`;
    // An open menu would close if its options were replaced.
    const listed = JSON.stringify([player, players]);
    if (listed === this.#players) return;
    this.#players = listed;
    const option = ({ id, label }: Report["players"][number]): HTMLOptionElement =>
      new Option(label || `Player ${id}`, `${id}`, false, id === player);
    this.#player.replaceChildren(...players.map(option));
  }
}
