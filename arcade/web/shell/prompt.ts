import { element, pairs } from "./element.ts";
import { memory } from "./settings.ts";

/** What the player picked in the name prompt. */
export interface Choice {
  name: string;
  mode: string | undefined;
  spectate: boolean;
}

export interface Prompt {
  title: string;
  tagline: string;
  /** The controls: keys, and what they do. */
  help: [keys: string, effect: string][];
  /** Labels by mode. The chosen mode is matched against each room's `mode` metadata. */
  modes?: Record<string, string>;
  /** Offers to watch as well as to play. */
  spectate?: boolean;
}

/** The choice made last time, or the defaults. */
export function lastChoice({ modes = {} }: Prompt): Choice {
  const offered = Object.keys(modes);
  const mode = offered.find((key) => key === memory.get("mode")) ?? offered[0];
  return { name: memory.get("name") ?? "", mode, spectate: false };
}

/** Shows the name prompt until `join` succeeds. Each failure is shown, and the player may try again. */
export function ask<Joined>(prompt: Prompt, join: (choice: Choice) => Promise<Joined>): Promise<Joined> {
  const last = lastChoice(prompt);
  const name = element("input", { type: "text", value: last.name, maxLength: 20, dir: "auto" });
  Object.assign(name, { placeholder: "Guest", autocomplete: "nickname", spellcheck: false });
  const modes = Object.entries(prompt.modes ?? {}).map(([value, label]) => {
    const radio = element("input", { type: "radio", name: "mode", value, checked: value === last.mode });
    return element("label", { className: "mode" }, radio, label);
  });
  const play = element("button", { className: "primary" }, "Play");
  const watch = element("button", { hidden: !prompt.spectate }, "Spectate");
  const problem = element("p", { className: "problem", role: "alert" });
  const form = element(
    "form",
    { className: "card" },
    element("a", { href: "/" }, "‹ Tickwire Arcade"),
    element("h1", {}, prompt.title),
    element("p", {}, prompt.tagline),
    element("label", { className: "field" }, "Name", name),
    element("div", { className: "row" }, ...modes),
    element("div", { className: "row" }, play, watch),
    problem,
    pairs("keys", prompt.help),
  );
  const screen = element("div", { className: "prompt" }, form);
  screen.style.setProperty("--picture", `url("/${location.pathname.split("/")[1]}/picture.webp")`);
  screen.onkeydown = screen.onkeyup = (event) => event.stopPropagation();
  document.body.append(screen);
  name.focus();

  return new Promise((resolve) => {
    form.onsubmit = async (event) => {
      event.preventDefault();
      const mode = form.querySelector<HTMLInputElement>(":checked")?.value;
      memory.set("name", name.value);
      if (mode) memory.set("mode", mode);
      play.disabled = watch.disabled = true;
      problem.textContent = "";
      try {
        resolve(await join({ name: name.value, mode, spectate: event.submitter === watch }));
        screen.remove();
      } catch (error) {
        problem.textContent = error instanceof Error ? error.message : String(error);
        play.disabled = watch.disabled = false;
      }
    };
  });
}
