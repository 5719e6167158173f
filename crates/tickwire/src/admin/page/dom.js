/**
 * Makes an element. Strings become text nodes: the dashboard never parses markup, so players' text stays text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Replaces an element's content only if it differs, so that a refresh disturbs no click, focus or selection.
 * @param {Element} parent
 * @param {...(Node | string)} children
 */
export function show(parent, ...children) {
  const nodes = children
    .filter((child) => child !== "")
    .map((child) => (child instanceof Node ? child : new Text(child)));
  const same =
    nodes.length === parent.childNodes.length &&
    nodes.every((node, i) => node.isEqualNode(parent.childNodes[i] ?? null));
  if (!same) parent.replaceChildren(...nodes);
}

/**
 * @param {string | Node} title
 * @param {Node[]} tools shown beside the title
 * @param {...Node} body
 */
export function card(title, tools, ...body) {
  return element(
    "section",
    { className: "card" },
    element("header", {}, element("h2", {}, title), ...tools),
    ...body,
  );
}

/** @typedef {"teal" | "violet" | "blue" | "amber" | "red" | ""} Tone */

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export function badge(text, tone = "") {
  return element("span", { className: `badge ${tone}` }, text);
}

/**
 * @param {number} share from 0 to 1
 * @param {Tone} tone
 */
export function meter(share, tone) {
  const bar = element("div", { className: `meter ${tone}` });
  bar.style.setProperty("--share", `${Math.round(share * 100)}%`);
  return bar;
}
