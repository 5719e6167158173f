import type { Chat, Line } from "../bindings/balls.ts";
import { element, isolated } from "./element.ts";
import { explain } from "./failures.ts";
import type { Help } from "./prompt.ts";
import { isReplay } from "./replay.ts";
import { isTouchScreen } from "./touch.ts";

/** Milliseconds before a line fades. */
const FRESH = 12_000;
/** Milliseconds before a line that has had no answer is shown as waiting. */
const SLOW = 1000;
const KEPT_LINES = 60;
/** The share of the window's height that the log may cover while it is shut. Its newest line may go past that. */
const SHUT_SHARE = 0.3;

/** Typed in the chat field as `-name`. One with no `run` is sent to the server as it was typed. */
export interface ChatCommand {
  help: string;
  run?(argument: string): void;
}

/** The chat log and its field. */
export class ChatBox {
  readonly element: HTMLElement;
  readonly #log = element("div", { className: "log", role: "log", ariaLabel: "Messages" });
  readonly #field = element("input", { type: "text", ariaLabel: "Chat", maxLength: 200, dir: "auto" });
  readonly #commands: Map<string, ChatCommand>;
  readonly #say: (text: string) => Promise<unknown>;
  /** The room's lines as they last were, by number. A crash can give a number to another line. */
  #seen = new Map<number, string>();

  constructor(commands: Record<string, ChatCommand>, say: (text: string) => Promise<unknown>) {
    const list = (): void => this.notice(this.#commandHelp.map((row) => row.join("  ")).join("\n"));
    this.#commands = new Map(Object.entries({ help: { help: "This list", run: list }, ...commands }));
    this.#say = say;
    const [field, log] = [this.#field, this.#log];
    const placeholder = isTouchScreen() ? "Chat" : "Press Enter to chat";
    Object.assign(field, { placeholder, autocomplete: "off", enterKeyHint: "send" });
    // The replay's bar takes its place.
    if (isReplay) field.style.visibility = "hidden";
    this.element = element("form", { className: "chat" }, log, field);

    this.element.onsubmit = (event) => {
      event.preventDefault();
      const text = field.value.trim();
      field.value = "";
      field.blur();
      if (text) this.#submit(text);
    };
    // The game hears no typing. It does hear releases, or a key held as the chat opened would stick.
    field.onkeydown = (event) => {
      event.stopPropagation();
      // Safari ends a composition before it reports the key, which it gives the code 229.
      if (event.key === "Escape" && !event.isComposing && event.keyCode !== 229) field.blur();
    };
    addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.target !== document.body) return;
      event.preventDefault();
      field.focus();
    });
    // A press on the open log would take the focus, and so shut it.
    log.onmousedown = (event) => event.preventDefault();
    field.onfocus = field.onblur = () => this.#fit();
    visualViewport?.addEventListener("resize", () => this.#fit());
  }

  /** Rows for the help sheet. */
  get help(): Help {
    const opening: Help[number] = isTouchScreen()
      ? ["Chat", "Tap it to talk, or to type a command:"]
      : ["Enter", "Chat, or type a command:"];
    return [opening, ...this.#commandHelp];
  }

  /** Shows those of the room's latest lines that are new to this page, as all those of a new room are. */
  catchUp({ lines, posted }: Pick<Chat, "lines" | "posted">, isNewRoom: boolean): void {
    if (isNewRoom) this.#seen.clear();
    // A replay that jumps goes over the same lines again.
    if (isNewRoom && isReplay) this.#log.replaceChildren();
    const [seen, first] = [this.#seen, posted - lines.length];
    const missed = seen.size ? first - Math.max(...seen.keys()) - 1 : 0;
    if (missed > 0) this.notice(`You missed ${missed} ${missed > 1 ? "lines" : "line"} here.`);
    this.#seen = new Map(lines.map((line, index) => [first + index, JSON.stringify(line)]));
    this.#add(
      lines.filter((_, index) => seen.get(first + index) !== this.#seen.get(first + index)).map(draw),
    );
  }

  /** Adds a line that only this page sees. */
  notice(text: string): void {
    this.#add([draw({ type: "Notice", text })]);
  }

  get #commandHelp(): Help {
    return [...this.#commands].map(([name, { help }]) => [`-${name}`, help]);
  }

  async #submit(text: string): Promise<void> {
    const [, name = "", argument = ""] = /^-(\S+)\s*(.*)$/.exec(text) ?? [];
    const run = this.#commands.get(name.toLowerCase())?.run;
    if (run) return run(argument);
    const waiting = element("p", { className: "waiting" }, "Waiting to send: ", isolated(text));
    const slow = setTimeout(() => this.#add([waiting]), SLOW);
    try {
      await this.#say(text);
    } catch (failure) {
      this.notice(explain(failure));
      this.#field.value ||= text;
    }
    clearTimeout(slow);
    waiting.remove();
  }

  #add(lines: HTMLElement[]): void {
    const log = this.#log;
    const isReadingBack = log.scrollHeight - log.scrollTop - log.clientHeight > 20;
    log.append(...lines);
    setTimeout(() => lines.forEach((line) => void line.classList.add("old")), FRESH);
    while (log.childElementCount > KEPT_LINES) log.firstChild?.remove();
    if (!isReadingBack) this.#fit();
  }

  /** Open, the log ends at its newest line, above any keyboard. Shut, it shows as many whole lines as it has room for. */
  #fit(): void {
    const log = this.#log;
    this.element.style.setProperty("--visible", `${visualViewport?.height ?? innerHeight}px`);
    const lines = [...log.children] as HTMLElement[];
    for (const line of lines) line.classList.remove("crowded");
    const highest = (lines.at(-1)?.getBoundingClientRect().bottom ?? 0) - innerHeight * SHUT_SHARE;
    const crowded = lines.slice(0, -1).filter((line) => line.getBoundingClientRect().top < highest);
    for (const line of crowded) line.classList.add("crowded");
    log.scrollTop = log.scrollHeight;
  }
}

function draw(line: Line): HTMLElement {
  return element("p", { className: line.type }, ...wording(line));
}

function wording(line: Line): (Node | string)[] {
  switch (line.type) {
    case "Joined":
      return [isolated(line.name), " joined"];
    case "Left":
      return [isolated(line.name), " left"];
    case "Said":
      return [isolated(line.name, "speaker"), ": ", isolated(line.text)];
    case "Announced":
      return ["[all rooms] ", isolated(line.name, "speaker"), ": ", isolated(line.text)];
    case "Notice":
      return [line.text];
  }
}
