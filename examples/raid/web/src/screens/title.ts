// The screens outside any room.

import { button, h } from "../dom.ts";
import { icon } from "./parts.ts";

function cover(...content: Node[]): HTMLElement {
  const cover = h("div.cover", {}, h("div.panel", {}, icon("Crown"), h("h1", {}, "Raid"), content));
  return document.body.appendChild(cover);
}

export function askName(): Promise<string> {
  return new Promise((chosen) => {
    const attributes = {
      "aria-label": "Your name",
      placeholder: "Your name",
      maxlength: "16",
      required: true,
    };
    const input = h("input", attributes) as HTMLInputElement;
    const submit = (event: Event) => {
      event.preventDefault();
      screen.remove();
      chosen(input.value);
    };
    const screen = cover(
      h("p", {}, "Go down together. Take what you can carry. Keep only what you bring home."),
      h("form", { submit }, input, h("button.primary", {}, "Enter the town")),
      h("a", { href: "/ranks" }, "This week's best"),
    );
    input.focus();
  });
}

export function showTrouble(message: string, retry: () => void): void {
  const again = () => {
    screen.remove();
    retry();
  };
  const screen = cover(
    h("p", { role: "alert" }, message),
    button("Back to town", again, { class: "primary" }),
  );
}
