import { heroPictures } from "../art/creatures.ts";
import type { Dungeon } from "../bindings/town.ts";
import { button, h } from "../dom.ts";
import { heading, type Visit } from "./parts.ts";

const DUNGEONS: Record<Dungeon, string> = {
  Crypt: "Slimes and old bones",
  Forge: "Twice the luck, and golems",
};

const portraits = new Map<string, string>();

function person(name: string, note: string, ...actions: (Node | false)[]): HTMLElement {
  if (!portraits.has(name)) portraits.set(name, heroPictures(name)[0].toDataURL());
  const portrait = h("img.portrait", { src: portraits.get(name), alt: "" });
  return h("div.row", {}, portrait, h("p", {}, name, h("small", {}, note)), actions);
}

export function party({ room, party, order, nameOf }: Visit): Node[] {
  if (!party) return [];
  const leads = party.members[0] === room.player;
  const member = (player: number, rank: number) => {
    const canLeave = player === room.player && party.members.length > 1;
    return person(
      nameOf(player),
      rank ? "" : "Leader",
      canLeave && button("Leave", () => order({ type: "LeaveParty" })),
    );
  };
  const way = (dungeon: Dungeon) =>
    button([`The ${dungeon}`, h("small", {}, DUNGEONS[dungeon])], () => order({ type: "SetOut", dungeon }), {
      class: `dungeon ${dungeon}`,
      disabled: !leads || party.bound_for !== null,
    });
  const stranger = (player: number) => {
    const [name, isInvited] = [nameOf(player), party.invited.has(player)];
    const about = (verb: string) => ({ "aria-label": `${verb} ${name}`, "data-player": `${player}` });
    const invite = () => order({ type: "Invite", guest: player });
    return person(
      name,
      "",
      button("Trade", () => order({ type: "Trade", with: player }), about("Trade with")),
      !party.members.includes(player) &&
        button(isInvited ? "Invited" : "Invite", invite, { ...about("Invite"), disabled: isInvited }),
    );
  };
  const others = room.all("Visitor").flatMap(({ net }) => (net.mine ? [] : [net.owner]));
  return [
    heading("Your party", `${party.members.length} of 4`),
    h("div", { role: "group", "aria-label": "Members" }, party.members.map(member)),
    heading("Set out", leads ? "Others may be matched with you." : "The leader chooses."),
    h("div.dungeons", {}, way("Crypt"), way("Forge")),
    heading("In town", others.length ? "" : "Nobody else. Open a private window to meet yourself."),
    ...others.sort((a, b) => a - b).map(stranger),
  ];
}
