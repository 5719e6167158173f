import { api } from "./api.js";
import { askToBan, askToUnban, banTerm } from "./bans.js";
import { confirmThen } from "./dialog.js";
import { badge, card, element, show } from "./dom.js";
import { lines } from "./format.js";
import { userLink } from "./players.js";
import { Table } from "./table.js";

/** @typedef {import("./api.js").UserReport} UserReport */

/** @type {import("./table.js").Column<import("./api.js").Location>[]} */
const SEAT_COLUMNS = [
  {
    title: "Room",
    cell: ({ game, room }) => element("a", { href: `#${new URLSearchParams({ game, room })}` }, room),
  },
  { title: "Game", cell: ({ game }) => game },
  { title: "Player", cell: ({ player, label }) => label || `Player ${player}` },
  { title: "Node", className: "wide muted", cell: ({ node }) => node },
  {
    title: "State",
    cell: ({ connected, spectator }) =>
      connected
        ? badge(spectator ? "watching" : "playing", spectator ? "blue" : "teal")
        : badge("away", "red"),
  },
];

/** @type {import("./table.js").Column<UserReport["scores"][number]>[]} */
const SCORE_COLUMNS = [
  { title: "Board", className: "name", order: ({ board }) => board, cell: ({ board }) => board },
  { title: "Shown as", cell: ({ name }) => name },
  { title: "Score", className: "end", cell: ({ value }) => value.toLocaleString("en") },
];

/**
 * @param {string} name
 * @param {unknown} profile
 */
function profileCard(name, profile) {
  const isStruct = profile instanceof Object && !Array.isArray(profile);
  const facts = Object.entries(isStruct ? profile : { value: profile }).flatMap(([field, value]) => [
    element("dt", {}, field),
    element("dd", {}, lines(value)),
  ]);
  return card(
    name,
    [badge("profile", "violet")],
    element("dl", { className: "fields", ariaLabel: name }, ...facts),
  );
}

/** All that the server keeps of one user, whether or not they are playing. */
export class UserView {
  interval = 2000;
  #user;
  #badges = element("div", { className: "badges" });
  #actions = element("div", { className: "actions" });
  #ban = element("p", { className: "banner" });
  #problem = element("p", { className: "banner", role: "alert" });
  #profiles = element("div", { className: "split even" });
  #gaps = element("p", { className: "note problem" });
  #seats = new Table({
    label: "Seats",
    empty: "They are in no running room.",
    key: ({ game, room, player }) => JSON.stringify([game, room, player]),
    columns: SEAT_COLUMNS,
  });
  #scores = new Table({
    label: "Scores",
    empty: "No scores.",
    key: ({ board }) => board,
    columns: SCORE_COLUMNS,
  });

  /** @param {string} user */
  constructor(user) {
    this.#user = user;
    this.title = user;
    const path = element(
      "p",
      { className: "muted" },
      element("a", { href: "#overview" }, "Overview"),
      " / user",
    );
    this.elements = [
      element(
        "div",
        { className: "heading wrapping" },
        element("div", {}, path, element("h1", {}, user), this.#badges),
        this.#actions,
      ),
      this.#problem,
      this.#ban,
      this.#profiles,
      card("Seats", [], this.#seats.element, this.#gaps),
      card("Scores", [], this.#scores.element),
    ];
  }

  async refresh() {
    const user = this.#user;
    const { profiles, scores, ban, linked_to, seats } = await api.user(user);
    const isOnline = seats?.some(({ connected }) => connected);
    show(
      this.#badges,
      seats ? badge(isOnline ? "online" : "offline", isOnline ? "teal" : "") : "",
      ban ? badge("banned", "red") : "",
      linked_to ? userLink(linked_to, `linked to ${linked_to}`) : "",
    );
    show(this.#ban, ban ? `Banned ${banTerm(ban)}. ${ban.reason}` : "");
    const refresh = () => this.refresh();
    show(
      this.#actions,
      element("button", { onclick: () => this.#export() }, "Export"),
      ban
        ? element("button", { onclick: () => askToUnban(user, refresh) }, "Unban")
        : element("button", { className: "danger", onclick: () => askToBan(user, refresh) }, "Ban"),
      element("button", { className: "danger", onclick: () => this.#delete() }, "Delete data"),
    );
    const cards = Object.entries(profiles).map(([name, profile]) => profileCard(name, profile));
    const none = card(
      "Profiles",
      [],
      element("p", { className: "note" }, "No profile is stored for this user."),
    );
    show(this.#profiles, ...(cards.length > 0 ? cards : [none]));
    this.#seats.element.hidden = !seats;
    this.#seats.update(seats ?? []);
    show(this.#gaps, seats ? "" : "A node did not answer, so where they are is not known.");
    this.#scores.update(scores);
  }

  async #export() {
    try {
      const href = URL.createObjectURL(await api.exportUser(this.#user));
      element("a", { href, download: `${this.#user}.json` }).click();
      URL.revokeObjectURL(href);
      show(this.#problem);
    } catch (error) {
      show(this.#problem, `The export failed. ${/** @type {Error} */ (error).message}`);
    }
  }

  #delete() {
    const question = {
      title: `Delete the data of ${this.#user}?`,
      effect: "They lose their seats, and their profiles and scores are deleted for good. A ban stays.",
      verb: "Delete",
    };
    confirmThen(question, () => api.deleteUser(this.#user).then(() => this.refresh()));
  }
}
