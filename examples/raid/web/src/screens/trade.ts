import type { Item, Side, Trade } from "../bindings/town.ts";
import { button, h } from "../dom.ts";
import { gold, heading, panel, slots, type Visit } from "./parts.ts";

const GOLD_STEP = 10;

export function trade({ room, hero, order, nameOf }: Visit, { sides, revision }: Trade): HTMLElement {
  const [mine, theirs]: Side[] = sides[0].player === room.player ? sides : [sides[1], sides[0]];
  const other = nameOf(theirs.player);
  const offer = (items: Item[], gold: number) =>
    order({ type: "Offer", items: new Set(items.map(({ id }) => id)), gold });
  const without = (items: Item[], unwanted: Item[]) =>
    items.filter(({ id }) => !unwanted.some((item) => item.id === id));
  const changeGold = (label: string, text: string, amount: number) =>
    button(text, () => offer(mine.items, amount), { "aria-label": label, disabled: amount === mine.gold });
  const side = (title: string, { agreed }: Side, ...body: Node[]) =>
    h("div.side", { "data-agreed": agreed }, heading(title, agreed ? "Agreed" : ""), body);
  const cancel = () => order({ type: "CancelTrade" });

  return panel(
    `Trade with ${other}`,
    cancel,
    h(
      "div.sides",
      {},
      side(
        "You give",
        mine,
        slots("Your offer", mine.items, 3, {
          verb: "Take back",
          run: (item) => offer(without(mine.items, [item]), mine.gold),
        }),
        h(
          "div.purse",
          {},
          changeGold("Less gold", "−", Math.max(0, mine.gold - GOLD_STEP)),
          gold(mine.gold),
          changeGold("More gold", "+", Math.min(hero.gold, mine.gold + GOLD_STEP)),
        ),
      ),
      side("You get", theirs, slots("Their offer", theirs.items, 3), h("div.purse", {}, gold(theirs.gold))),
    ),
    heading("Stash", "Choose an item to offer it."),
    slots("Stash", without(hero.stash, mine.items), 6, {
      verb: "Offer",
      run: (item) => offer([...mine.items, item], mine.gold),
    }),
    h(
      "div.actions",
      {},
      button("Cancel", cancel),
      button(mine.agreed ? "Waiting…" : "Agree", () => order({ type: "Agree", revision }), {
        class: "primary",
        disabled: mine.agreed,
        "data-revision": `${revision}`,
      }),
    ),
  );
}
