import { element, pairs } from "./element.ts";

/** A card over the game with one way on, such as a game-over screen. */
export interface Dialog {
  title: string;
  text?: string;
  figures?: [label: string, value: string][];
  /** The button's label. */
  action: string;
  /** The `KeyboardEvent.code` of a key that presses the button. */
  code?: string;
  run(): void;
}

let closeOpen: (() => void) | undefined;

/** Shows the card in place of any other, and returns a function that closes it. */
export function dialog({ title, text, figures, action, code, run }: Dialog): () => void {
  closeOpen?.();
  const button = element("button", { className: "primary", type: "button" }, action);
  if (code) button.append(element("kbd", { ariaHidden: "true" }, code.replace(/^Key/, "")));
  const card = element(
    "section",
    { className: "card dialog", role: "dialog", ariaLabel: title },
    element("h2", {}, title),
    element("p", { hidden: !text }, text ?? ""),
    pairs("figures", figures ?? []),
    button,
  );
  const onKey = (event: KeyboardEvent): void => {
    if (event.code === code && !event.repeat && !event.ctrlKey && !event.metaKey) button.click();
  };
  const close = (): void => {
    card.remove();
    removeEventListener("keydown", onKey);
  };
  button.onclick = () => {
    close();
    run();
  };
  addEventListener("keydown", onKey);
  document.body.append(card);
  closeOpen = close;
  return close;
}
