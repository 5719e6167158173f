// What several screens are made of.

import type { Room } from "tickwire";
import { COIN, ITEMS } from "../art/items.ts";
import type { Hero, Item, ItemKind, Order, Party, TownGame } from "../bindings/town.ts";
import { button, h } from "../dom.ts";

/** What a screen in town is drawn from. */
export type Visit = {
  room: Room<TownGame>;
  hero: Hero;
  party: Party | undefined;
  /** Sends an order, and tells the player if it is refused. */
  order(order: Order): void;
  nameOf(player: number): string;
};

export const icon = (kind: ItemKind): HTMLElement => h("img", { src: ITEMS[kind].url, alt: kind });

export const gold = (amount: number): HTMLElement =>
  h("span.gold", {}, amount.toLocaleString("en"), h("img", { src: COIN, alt: "gold" }));

/** A row of items, filled up with empty slots to at least `size`. With an `action`, each is a button. */
export function slots(
  label: string,
  items: readonly Item[],
  size: number,
  action?: { verb: string; run(item: Item): void; note?(item: Item): Node },
): HTMLElement {
  const slot = (item: Item) => {
    if (!action) return h("span.slot", { title: item.kind }, icon(item.kind));
    const title = `${action.verb} ${item.kind}`;
    const attributes = { class: "slot", title, "aria-label": title, "data-item": item.id };
    return button([icon(item.kind), action.note?.(item)], () => action.run(item), attributes);
  };
  const empty = Array.from({ length: Math.max(0, size - items.length) }, () => h("span.slot.empty"));
  return h("div.slots", { role: "group", "aria-label": label }, items.map(slot), empty);
}

export const heading = (title: string, hint = ""): HTMLElement => h("h3", {}, title, h("small", {}, hint));

export function panel(title: string, close: () => void, ...body: (Node | false)[]): HTMLElement {
  const header = h(
    "header",
    {},
    h("h2", {}, title),
    button("×", close, { class: "close", "aria-label": "Close" }),
  );
  return h("section.panel", { role: "dialog", "aria-label": title }, header, h("div.body", {}, body));
}
