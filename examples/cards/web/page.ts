/** Builds an element. Strings among the children stay text, so a player's name can never be markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function part(id: string): HTMLElement {
  return document.getElementById(id) as HTMLElement;
}

export function say(text: string): void {
  part("status").textContent = text;
}
