import type { Line } from "../bindings/balls.ts";
import { element, isolated } from "./element.ts";

/** Milliseconds before a line fades. */
const FRESH = 12_000;
const KEPT_LINES = 60;

/** Typed in the chat field as `-name`. One with no `run` is sent to the server as it was typed. */
export interface ChatCommand {
  help: string;
  run?(argument: string): void;
}

/** The chat log and its field. */
export class ChatBox {
  readonly element: HTMLElement;
  readonly #log = element("div", { className: "log", role: "log", ariaLabel: "Messages" });
  /** How many of the room's lines have been shown. */
  #shown = 0;

  constructor(commands: Record<string, ChatCommand>, say: (text: string) => Promise<unknown>) {
    const field = element("input", { type: "text", ariaLabel: "Chat", maxLength: 200, dir: "auto" });
    const placeholder = matchMedia("(pointer: coarse)").matches ? "Chat" : "Press Enter to chat";
    Object.assign(field, { placeholder, autocomplete: "off", enterKeyHint: "send" });
    const form = element("form", { className: "chat" }, this.#log, field);
    this.element = form;

    form.onsubmit = async (event) => {
      event.preventDefault();
      const text = field.value.trim();
      field.value = "";
      field.blur();
      if (!text) return;
      const [, name = "", argument = ""] = /^-([a-z]+)(?:\s+(.*))?$/.exec(text) ?? [];
      const run = Object.hasOwn(commands, name) ? commands[name].run : undefined;
      try {
        await (run ? run(argument) : say(text));
      } catch (error) {
        this.notice(error instanceof Error ? error.message : String(error));
        field.value ||= text;
      }
    };
    // The game hears no typing. It does hear releases, or a key held as the chat opened would stick.
    field.onkeydown = (event) => {
      event.stopPropagation();
      if (event.key === "Escape") field.blur();
    };
    addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.target !== document.body) return;
      event.preventDefault();
      field.focus();
    });
  }

  /** Shows those of the room's latest lines that are new. */
  catchUp({ lines, posted }: { lines: readonly Line[]; posted: number }): void {
    const fresh = Math.min(lines.length, Math.max(0, posted - this.#shown));
    for (const line of lines.slice(lines.length - fresh)) this.#add(line);
    this.#shown = posted;
  }

  /** Adds a line that only this page sees. */
  notice(text: string): void {
    this.#add({ type: "Notice", text });
  }

  #add(line: Line): void {
    const shown = element("p", { className: line.type }, ...wording(line));
    setTimeout(() => shown.classList.add("old"), FRESH);
    this.#log.append(shown);
    if (this.#log.childElementCount > KEPT_LINES) this.#log.firstChild?.remove();
    this.#log.scrollTop = this.#log.scrollHeight;
  }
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
