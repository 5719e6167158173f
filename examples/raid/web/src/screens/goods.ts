// The stash, the shop, and the report of what a raid brought.

import { ITEMS } from "../art/items.ts";
import type { Report } from "../bindings/town.ts";
import { button, h } from "../dom.ts";
import { gold, heading, icon, panel, slots, type Visit } from "./parts.ts";

export function stash({ hero, order }: Visit): Node[] {
  return [
    h("small", {}, `Raids: ${hero.raids} · Trades: ${hero.trades}`),
    heading("Pack", "It goes with you, and is lost if you fall."),
    slots("Pack", hero.pack, 4, { verb: "Unpack", run: ({ id }) => order({ type: "Unpack", item: id }) }),
    heading("Stash", "Safe in town. Choose an item to pack it."),
    slots("Stash", hero.stash, 18, { verb: "Pack", run: ({ id }) => order({ type: "Pack", item: id }) }),
  ];
}

export function shop({ room, hero, order }: Visit): Node[] {
  const wares = [...room.state.prices].sort(([, a], [, b]) => a - b);
  return [
    heading("Buy"),
    ...wares.map(([kind, price]) =>
      h(
        "div.row",
        {},
        h("span.slot", {}, icon(kind)),
        h("p", {}, kind, h("small", {}, ITEMS[kind].about)),
        button(gold(price), () => order({ type: "Buy", kind }), {
          "aria-label": `Buy ${kind}`,
          disabled: price > hero.gold,
        }),
      ),
    ),
    heading("Sell", hero.stash.length ? "Choose an item to sell it." : "Bring treasure home from a raid."),
    slots("Stash", hero.stash, 6, {
      verb: "Sell",
      run: ({ id }) => order({ type: "Sell", item: id }),
      note: ({ kind }) => h("small", {}, room.state.worth.get(kind)),
    }),
  ];
}

export function report({ order }: Visit, report: Report): HTMLElement {
  const close = () => order({ type: "DismissReport" });
  const onwards = h("div.actions", {}, button("Back to town", close, { class: "primary" }));
  if (report.type === "Fell") {
    return panel(
      "You fell",
      close,
      h("p", {}, "All that you carried stayed in the dungeon. Your stash is safe."),
      onwards,
    );
  }
  const found = report.found.map((kind) => ({ id: "", kind }));
  const worth = h("p", {}, "Your haul is in your stash. It is worth ", gold(report.worth));
  const story = found.length ? worth : h("p", {}, "You came back with empty hands, but you came back.");
  return panel("You escaped!", close, story, found.length > 0 && slots("Haul", found, 0), onwards);
}
