import { api } from "./api.js";
import { confirmThen } from "./dialog.js";
import { badge, card, element } from "./dom.js";
import { percent } from "./format.js";
import { Table } from "./table.js";

/** @typedef {import("./api.js").Player} Player */

/** @param {Player} player */
export const nameOf = ({ id, label, user, guest }) => label || (guest ? `Player ${id}` : user);

/** @param {Player} player */
export function presence({ connected, live, spectator }) {
  if (!connected) return badge("away", "red");
  if (!live) return badge("catching up", "amber");
  return spectator ? badge("watching", "blue") : badge("playing", "teal");
}

/**
 * @param {string} user
 * @param {string} [text]
 */
export const userLink = (user, text = user) =>
  element("a", { href: `#${new URLSearchParams({ user })}`, title: user }, text);

/** @type {import("./table.js").Column<Player>} */
export const USER_COLUMN = {
  title: "User",
  order: ({ user }) => user,
  cell: ({ user, guest }) => (user ? userLink(user, guest ? "guest" : user) : ""),
};

/**
 * Puts first the players whom a search names in full, however many others it matches.
 * @template {Player} Row
 * @param {Row[]} players
 * @param {string} search trimmed and in lower case
 */
export function bestFirst(players, search) {
  /** @param {Player} player */
  const whole = ({ id, label, user }) =>
    Number(search !== "" && [`${id}`, label, user].some((text) => text?.toLowerCase() === search));
  return players.sort((a, b) => whole(b) - whole(a));
}

/** A room's players, with a search. */
export class Players {
  /** @type {Player[]} */
  #players = [];
  #room;
  #table;
  #search = element("input", {
    type: "search",
    placeholder: "Label, user or id",
    ariaLabel: "Find a player in this room",
    oninput: () => this.update(this.#players),
  });

  /**
   * @param {import("./api.js").RoomKey} room
   * @param {(player: Player) => void} pick
   */
  constructor(room, pick) {
    this.#room = room;
    /** @type {import("./table.js").Column<Player>[]} */
    const columns = [
      { title: "Id", order: ({ id }) => id, cell: ({ id }) => String(id) },
      {
        title: "Player",
        order: nameOf,
        cell: (player) =>
          element("button", { className: "plain link", onclick: () => pick(player) }, nameOf(player)),
      },
      USER_COLUMN,
      {
        title: "Team",
        className: "wide",
        order: ({ team }) => team ?? -1,
        cell: ({ team }) => String(team ?? ""),
      },
      { title: "State", cell: presence },
      {
        title: "Transport",
        className: "wide",
        order: ({ loss }) => loss ?? -1,
        cell: ({ transport = "", loss }) =>
          typeof loss === "number" ? `${transport}, ${percent(loss)} loss` : transport,
      },
      {
        title: "",
        className: "end",
        cell: (player) =>
          element("button", { className: "danger", onclick: () => this.#kick(player) }, "Kick"),
      },
    ];
    this.#table = new Table({
      label: "Players",
      empty: "Nobody.",
      key: ({ id, seat }) => `${id}/${seat}`,
      columns,
    });
    this.element = card("Players", [this.#search], this.#table.element);
  }

  /** @param {Player[]} players */
  update(players) {
    this.#players = players;
    const search = this.#search.value.trim().toLowerCase();
    // A guest's user is random, so a few letters would match it by chance.
    const found = players.filter(
      ({ id, label, user, guest }) =>
        [`${id}`, user.toLowerCase()].includes(search) ||
        [label, guest ? "" : user].some((text) => text.toLowerCase().includes(search)),
    );
    this.#table.update(bestFirst(found, search));
  }

  /** @param {Player} player */
  #kick(player) {
    const who = `${player.guest ? "A guest" : `User ${player.user}`}, player ${player.id} in ${this.#room.id}`;
    const effect = `${who}. They lose their seat and are told the reason. Nothing stops them from joining again.`;
    const question = {
      title: `Kick ${nameOf(player)}?`,
      effect,
      verb: "Kick",
      reason: "Removed by an admin",
    };
    confirmThen(question, (reason) => api.kick(this.#room, player, reason));
  }
}
