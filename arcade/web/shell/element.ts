/** Builds an element. String children become text nodes, so players' words never turn into markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A player's words, isolated so that right-to-left text cannot reorder what surrounds it. */
export function isolated(text: string, className = ""): HTMLElement {
  return element("bdi", { className }, text);
}

/** A two-column list of labels and values. */
export function pairs(className: string, rows: readonly (readonly [string, string])[]): HTMLElement {
  const cells = rows.map(([term, value]) =>
    element("div", {}, element("dt", {}, term), element("dd", {}, value)),
  );
  return element("dl", { className }, ...cells);
}
