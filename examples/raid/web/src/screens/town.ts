// All that lies over the town: the purse, the menu, notices, and one panel at a time.

import type { Client, Room } from "tickwire";
import type { Order, TownGame } from "../bindings/town.ts";
import { button, h, redrawer, toast } from "../dom.ts";
import { report, shop, stash } from "./goods.ts";
import { gold, icon, panel, type Visit } from "./parts.ts";
import { party } from "./party.ts";
import { loadRanks } from "./ranks.ts";
import { trade } from "./trade.ts";

const TABS = { Stash: "Emerald", Shop: "Potion", Party: "Bow", Ranks: "Crown" } as const;
export type Tab = keyof typeof TABS;

function notices({ room, party, order, nameOf }: Visit): Node[] {
  const notice = (text: string, key: number, ...answers: [string, Order][]) => {
    const buttons = answers.map(([label, answer], rank) =>
      button(label, () => order(answer), { class: rank < answers.length - 1 && "primary" }),
    );
    return h("div.notice", { "data-key": `${key}` }, h("p", {}, text), buttons);
  };
  const invitations = room.all("Party").filter(({ invited }) => invited.has(room.player));
  const askings = room.all("Trade").filter(({ open }) => !open);
  return [
    ...(party?.bound_for
      ? [notice(`Gathering a raid on the ${party.bound_for}…`, 0, ["Stay home", { type: "StayHome" }])]
      : []),
    ...invitations.map(({ members, net: { id } }) =>
      notice(
        `${nameOf(members[0])} invites you to a party.`,
        id,
        ["Join", { type: "Answer", party: id, accept: true }],
        ["Decline", { type: "Answer", party: id, accept: false }],
      ),
    ),
    ...askings.map(({ sides: [asker, asked], net: { id } }) =>
      asker.player === room.player
        ? notice(`Waiting for ${nameOf(asked.player)} to trade…`, id, ["Cancel", { type: "CancelTrade" }])
        : notice(
            `${nameOf(asker.player)} wants to trade.`,
            id,
            ["Accept", { type: "Trade", with: asker.player }],
            ["Decline", { type: "CancelTrade" }],
          ),
    ),
  ];
}

export function townScreen(
  client: Client,
  room: Room<TownGame>,
): { screen: HTMLElement; open(tab: Tab): void } {
  let tab: Tab | undefined;
  let ranks: Node = h("p", {}, "Loading…");
  const visit = (): Visit => ({
    room,
    hero: room.profile,
    party: room.all("Party").find(({ members }) => members.includes(room.player)),
    order: (order) => void room.request(order).catch((error) => toast(error.message)),
    nameOf: (player) => room.all("Visitor").find(({ net }) => net.owner === player)?.name ?? "Someone",
  });

  function drawPanel(): Node | undefined {
    const now = visit();
    const trading = room.all("Trade").find(({ open }) => open);
    if (now.hero.report) return report(now, now.hero.report);
    if (trading) return trade(now, trading);
    const bodies = { Stash: stash, Shop: shop, Party: party, Ranks: () => [ranks.cloneNode(true)] };
    return tab && panel(tab, () => open(undefined), ...bodies[tab](now));
  }
  const menuButton = (name: Tab) =>
    button([icon(TABS[name]), name], () => open(tab === name ? undefined : name), {
      class: "tab",
      "aria-label": name,
      "aria-pressed": `${tab === name}`,
    });

  const parts = [h("div.hero"), h("div.notices"), h("div.sheet"), h("nav.menu")];
  const redrawers = [
    redrawer(parts[0], () => [h("b", {}, room.profile.name), gold(room.profile.gold)]),
    redrawer(parts[1], () => notices(visit())),
    redrawer(parts[2], drawPanel),
    redrawer(parts[3], () => (Object.keys(TABS) as Tab[]).map(menuButton)),
  ];
  function redraw(): void {
    for (const redrawPart of redrawers) redrawPart();
  }
  async function open(wanted: Tab | undefined): Promise<void> {
    tab = wanted;
    redraw();
    if (tab !== "Ranks") return;
    ranks = await loadRanks(client, room.user);
    redraw();
  }

  const closeOnEscape = ({ code }: KeyboardEvent) => code === "Escape" && open(undefined);
  addEventListener("keydown", closeOnEscape);
  room.onClose(() => removeEventListener("keydown", closeOnEscape));
  room.onAnyChange(redraw);
  room.onProfile(redraw);
  return { screen: h("div.screen.town", {}, parts), open };
}
