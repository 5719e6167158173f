import { api } from "./api.js";
import { confirmThen } from "./dialog.js";
import { badge, card, element, meter, show } from "./dom.js";
import { Entities } from "./entities.js";
import { bandwidth, bytes, count, counted, duration, percent } from "./format.js";
import { meanTick, Rates, Vitals } from "./rates.js";
import { Table } from "./table.js";

/**
 * @typedef {import("./api.js").RoomReport} RoomReport
 * @typedef {import("./api.js").Player & { avatar: import("./api.js").Entity | undefined, name: string }} PlayerRow
 * @typedef {{ name: string, bytes: number, share: number, rate: number | undefined }} TrafficRow
 */

/** @param {import("./api.js").RoomSummary} room */
export function roomBadges(room) {
  return [
    room.private ? badge("private", "violet") : "",
    room.locked ? badge("locked", "amber") : "",
    room.spectators > 0 ? badge(counted(room.spectators, "spectator")) : "",
    ...Object.entries(room.metadata).map(([key, value]) => badge(`${key}: ${value}`)),
  ];
}

/** @param {PlayerRow} player */
function presence({ connected, live, spectator }) {
  if (!connected) return badge("away", "red");
  if (!live) return badge("catching up", "amber");
  return spectator ? badge("watching", "blue") : badge("playing", "teal");
}

/** @type {import("./table.js").Column<TrafficRow>[]} */
const TRAFFIC_COLUMNS = [
  { title: "Field", order: ({ name }) => name, cell: ({ name }) => element("code", {}, name) },
  { title: "", className: "fill", cell: ({ share }) => meter(share, "blue") },
  {
    title: "Now",
    className: "end",
    order: ({ rate }) => rate ?? 0,
    cell: ({ rate }) => (rate === undefined ? "" : bandwidth(rate)),
  },
  { title: "Total", className: "end", order: (row) => row.bytes, cell: (row) => bytes(row.bytes) },
];

/** One room, followed from node to node. */
export class RoomView {
  interval = 500;
  #key;
  /** @type {Rates<import("./api.js").Totals>} */
  #rates = new Rates();
  /** @type {Rates<Record<string, number>>} */
  #trafficRates = new Rates();
  #vitals = new Vitals();
  #entities = new Entities();
  #badges = element("div", { className: "badges" });
  #counts = element("dl", { className: "counts" });
  #traffic = new Table({
    label: "Bytes by kind and field",
    empty: "Nothing has been sent.",
    key: ({ name }) => name,
    columns: TRAFFIC_COLUMNS,
  });
  /** @type {Table<PlayerRow>} */
  #players = new Table({
    label: "Players",
    empty: "Nobody is here.",
    key: ({ id }) => id,
    columns: [
      { title: "Id", order: ({ id }) => id, cell: ({ id }) => String(id) },
      {
        title: "Avatar",
        order: (player) => player.name,
        cell: (player) =>
          player.avatar ? this.#entities.link(player.avatar.id, player.name || player.avatar.kind) : "",
      },
      {
        title: "User",
        className: "wide",
        order: ({ user }) => user,
        cell: ({ user, guest }) => (guest ? element("span", { className: "muted" }, "guest") : user),
      },
      {
        title: "Team",
        className: "wide",
        order: ({ team }) => team ?? -1,
        cell: ({ team }) => String(team ?? ""),
      },
      { title: "State", cell: presence },
      {
        title: "",
        className: "end",
        cell: ({ id }) => element("button", { className: "danger", onclick: () => this.#kick(id) }, "Kick"),
      },
    ],
  });

  /** @param {import("./api.js").RoomKey} key */
  constructor(key) {
    this.#key = key;
    this.title = key.id;
    const path = element(
      "p",
      { className: "muted" },
      element("a", { href: "#overview" }, "Overview"),
      ` / ${key.game}`,
    );
    const close = element("button", { className: "danger", onclick: () => this.#close() }, "Close room");
    this.elements = [
      element(
        "div",
        { className: "heading" },
        element("div", {}, path, element("h1", {}, key.id), this.#badges),
        close,
      ),
      this.#vitals.element,
      this.#entities.closeUp,
      element(
        "div",
        { className: "split" },
        card("Players", [], this.#players.element),
        card("Bytes by kind and field", [], this.#traffic.element),
      ),
      this.#entities.list,
      card("Since the room was loaded", [], this.#counts),
    ];
  }

  async refresh() {
    const room = await api.room(this.#key);
    const { summary, node } = room;
    const facts = [node.address, `tick ${count(room.tick)}`, ...(room.scene ? [`scene: ${room.scene}`] : [])];
    show(this.#badges, ...facts.map((fact) => badge(fact)), ...roomBadges(summary));

    this.#rates.nextRound();
    const rates = this.#rates.of(node.id, node.uptime, summary.totals);
    const seats = `connected, ${count(summary.players)} of ${counted(summary.capacity, "seat")} taken`;
    this.#vitals.add(
      [summary.connected, seats],
      rates,
      rates ? `${percent(meanTick(rates) / room.period)} of ${duration(room.period)}` : "",
    );

    this.#showPlayers(room);
    this.#entities.update(room);
    this.#showTraffic(room);
    const counts = Object.entries(room.stats).filter(([name]) => name !== "bytes");
    show(
      this.#counts,
      ...counts.map(([name, value]) =>
        element("div", {}, element("dt", {}, name.replaceAll("_", " ")), element("dd", {}, count(value))),
      ),
    );
  }

  /** @param {RoomReport} room */
  #showPlayers({ players, entities }) {
    const avatars = new Map(entities.filter(({ avatar }) => avatar).map((entity) => [entity.owner, entity]));
    // Names belong to games, and most keep one on something that the player owns.
    const named = entities.filter(({ fields }) => typeof fields.name === "string");
    const names = new Map(named.map(({ owner, fields }) => [owner, String(fields.name)]));
    this.#players.update(
      players.map((player) => ({
        ...player,
        avatar: avatars.get(player.id),
        name: names.get(player.id) ?? "",
      })),
    );
  }

  /** @param {RoomReport} room */
  #showTraffic({ traffic, node }) {
    const sent = traffic.filter((row) => row.bytes > 0).sort((a, b) => b.bytes - a.bytes);
    const totals = Object.fromEntries(
      sent.map((row) => [row.kind ? `${row.kind}.${row.field}` : row.field, row.bytes]),
    );
    const all = sent.reduce((sum, row) => sum + row.bytes, 0);
    this.#trafficRates.nextRound();
    const rates = this.#trafficRates.of(node.id, node.uptime, totals);
    this.#traffic.update(
      Object.entries(totals).map(([name, bytes]) => ({
        name,
        bytes,
        share: bytes / all,
        rate: rates?.[name],
      })),
    );
  }

  /** @param {number} player */
  #kick(player) {
    const effect = "They lose their seat and are told the reason. Nothing stops them from joining again.";
    const question = { title: `Kick player ${player}?`, effect, verb: "Kick", reason: "Removed by an admin" };
    confirmThen(question, (reason) => api.kick(this.#key, player, reason));
  }

  #close() {
    const effect = "Everyone in it is told the reason, and its saved state is deleted.";
    const question = {
      title: `Close ${this.#key.id}?`,
      effect,
      verb: "Close room",
      reason: "Closed by an admin",
    };
    confirmThen(question, async (reason) => {
      await api.close(this.#key, reason);
      location.hash = "overview";
    });
  }
}
