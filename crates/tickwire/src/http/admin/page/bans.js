import { api } from "./api.js";
import { confirmThen } from "./dialog.js";
import { card, element } from "./dom.js";
import { moment } from "./format.js";
import { userLink } from "./players.js";
import { Table } from "./table.js";

/** @type {[text: string, seconds: string][]} */
const TERMS = [
  ["An hour", "3600"],
  ["A day", "86400"],
  ["A week", "604800"],
  ["30 days", "2592000"],
  ["For good", ""],
];

/** @param {import("./api.js").Ban} ban */
export const banTerm = ({ until }) => (until === null ? "for good" : `until ${moment(until)}`);

/**
 * @param {string} user
 * @param {() => Promise<void>} refresh
 */
export function askToBan(user, refresh) {
  const term = element("select", {}, ...TERMS.map(([text, value]) => element("option", { value }, text)));
  const question = {
    title: `Ban ${user}?`,
    effect:
      "They lose their seats in every room and are told the reason. They cannot join or resume until it ends.",
    verb: "Ban",
    reason: "Banned by an admin",
    more: element("label", {}, "Length", term),
  };
  confirmThen(question, (reason) =>
    api.ban(user, reason, term.value ? Number(term.value) : null).then(refresh),
  );
}

/**
 * @param {string} user
 * @param {() => Promise<void>} refresh
 */
export function askToUnban(user, refresh) {
  const question = { title: `Unban ${user}?`, effect: "They can join again at once.", verb: "Unban" };
  confirmThen(question, () => api.unban(user).then(refresh));
}

/** The newest bans. It is hidden while there are none. */
export class Bans {
  /** @type {Table<{ user: string, ban: import("./api.js").Ban }>} */
  #table = new Table({
    label: "Bans",
    empty: "",
    key: ({ user }) => user,
    columns: [
      { title: "User", order: ({ user }) => user, cell: ({ user }) => userLink(user) },
      { title: "Reason", className: "wide fill", cell: ({ ban }) => ban.reason },
      {
        title: "Since",
        className: "wide muted",
        order: ({ ban }) => ban.since,
        cell: ({ ban }) => moment(ban.since),
      },
      {
        title: "Length",
        className: "name",
        order: ({ ban }) => ban.until ?? Infinity,
        cell: ({ ban }) => banTerm(ban),
      },
      {
        title: "",
        className: "end",
        cell: ({ user }) =>
          element("button", { onclick: () => askToUnban(user, () => this.refresh()) }, "Unban"),
      },
    ],
  });
  element = Object.assign(card("Bans", [], this.#table.element), { hidden: true });

  async refresh() {
    const { count, bans } = await api.bans();
    this.element.hidden = count === 0;
    this.#table.update(bans, count);
  }
}
