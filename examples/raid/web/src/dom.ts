type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | boolean | undefined | ((event: Event) => void)>;

/** Makes an element from a selector such as `div.panel.wide`. A string child is always text, never markup. */
export function h(selector: string, attributes: Attributes = {}, ...children: Child[]): HTMLElement {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value) element.setAttribute(name, value === true ? "" : value);
  }
  const add = (child: Child): void => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  };
  add(children);
  return element;
}

export const button = (label: Child, click: () => void, attributes: Attributes = {}): HTMLElement =>
  h("button", { type: "button", click, ...attributes }, label);

/**
 * Makes `parent` hold what `draw` gives, whenever the function that this returns is called. Nothing is replaced unless it would
 * look different, so a click is not lost to a redraw. A listener must therefore use only what its element shows.
 */
export function redrawer(parent: HTMLElement, draw: () => Child): () => void {
  const buttons = () => [...parent.querySelectorAll("button")];
  return () => {
    const fresh = h("div", {}, draw());
    if (fresh.innerHTML === parent.innerHTML) return;
    const focused = buttons().indexOf(document.activeElement as HTMLButtonElement);
    const scrolled = parent.querySelector(".body")?.scrollTop;
    parent.replaceChildren(...fresh.childNodes);
    if (scrolled) parent.querySelector(".body")?.scrollTo(0, scrolled);
    buttons()[focused]?.focus({ preventScroll: true });
  };
}

const toasts = h("div.toasts", { role: "status" });

export function toast(text: string): void {
  const line = h("p", { animationend: () => line.remove() }, text);
  toasts.append(line);
  document.body.append(toasts);
}
