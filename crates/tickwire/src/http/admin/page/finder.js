import { api } from "./api.js";
import { card, element, show } from "./dom.js";
import { bestFirst, nameOf, presence, USER_COLUMN, userLink } from "./players.js";
import { Table } from "./table.js";

/** @typedef {import("./api.js").FoundPlayer & { node: string }} FoundRow */

/** @type {import("./table.js").Column<FoundRow>[]} */
const COLUMNS = [
  {
    title: "Player",
    order: nameOf,
    cell: (found) => {
      const place = { game: found.game, room: found.room, player: `${found.id}`, seat: `${found.seat}` };
      return element("a", { href: `#${new URLSearchParams(place)}` }, nameOf(found));
    },
  },
  USER_COLUMN,
  { title: "Room", order: ({ room }) => room, cell: ({ room }) => room },
  { title: "Game", className: "wide", order: ({ game }) => game, cell: ({ game }) => game },
  { title: "Node", className: "wide muted", order: ({ node }) => node, cell: ({ node }) => node },
  { title: "State", cell: presence },
];

/** @type {string[]} */
const NOBODY = [];

/** Looks for a player in every room of every node, and for a user in the store. */
export class Finder {
  #search = element("input", { type: "search", placeholder: "Label or user", ariaLabel: "Find a player" });
  #stored = element("p", { className: "note links", ariaLabel: "Users found" });
  #gaps = element("p", { className: "note problem" });
  #table = new Table({
    label: "Players found",
    empty: "Nobody who is playing.",
    key: ({ node, game, room, id }) => JSON.stringify([node, game, room, id]),
    columns: COLUMNS,
  });
  #results = element("div", { hidden: true }, this.#table.element, this.#stored, this.#gaps);
  element = card("Find a player", [this.#search], this.#results);

  async refresh() {
    const typed = this.#search.value;
    const search = typed.trim().toLowerCase();
    const [nodes, users] = await Promise.all([
      search === "" ? [] : api.players(search),
      // With the store down, players are still found.
      search === "" ? NOBODY : api.users(typed).catch(() => NOBODY),
    ]);
    if (typed !== this.#search.value) return;
    this.#results.hidden = search === "";
    const found = nodes.flatMap(({ address, report }) =>
      (report?.players ?? []).map((player) => ({ ...player, node: address })),
    );
    this.#table.update(
      bestFirst(found, search),
      nodes.reduce((sum, { report }) => sum + (report?.matching ?? 0), 0),
    );
    const exact = users.includes(typed.trim())
      ? ""
      : userLink(typed.trim(), `Open the user “${typed.trim()}”`);
    show(
      this.#stored,
      users.length > 0 ? "In the store:" : "",
      ...users.map((user) => userLink(user)),
      exact,
    );
    const silent = nodes.filter(({ report }) => !report).map(({ address }) => address);
    show(
      this.#gaps,
      silent.length > 0 ? `There was no answer from ${silent.join(", ")}. They may be there.` : "",
    );
  }
}
