import { element } from "../shell/element.ts";

/** Flashes large words across the top of the screen, in place of any before. */
export function banner(title: string, detail = ""): void {
  document.querySelector(".banner")?.remove();
  const words = element(
    "div",
    { className: "banner", role: "status" },
    element("strong", {}, title),
    element("span", {}, detail),
  );
  words.onanimationend = () => words.remove();
  document.body.append(words);
}
