import { Bans } from "./bans.js";
import { card, element } from "./dom.js";
import { Effects } from "./effects.js";
import { Finder } from "./finder.js";
import { bandwidth, count, counted, duration, percent } from "./format.js";
import { Nodes } from "./nodes.js";
import { meanTick, Rates, Vitals } from "./rates.js";
import { Recordings } from "./recordings.js";
import { roomBadges } from "./room.js";
import { Table } from "./table.js";

/**
 * @typedef {import("./api.js").Totals} Totals
 * @typedef {import("./nodes.js").NodeRow} NodeRow
 * @typedef {import("./api.js").RoomSummary & { node: string, rates: Totals | undefined }} RoomRow
 */

/** @type {import("./table.js").Column<RoomRow>[]} */
const ROOM_COLUMNS = [
  {
    title: "Room",
    order: ({ id }) => id,
    cell: ({ game, id }) => element("a", { href: `#${new URLSearchParams({ game, room: id })}` }, id),
  },
  { title: "Game", order: ({ game }) => game, cell: ({ game }) => game },
  {
    title: "",
    className: "wide",
    cell: (room) => element("span", { className: "badges" }, ...roomBadges(room)),
  },
  { title: "Node", className: "wide muted", order: ({ node }) => node, cell: ({ node }) => node },
  {
    title: "Players",
    className: "end",
    order: ({ players }) => players,
    cell: (room) => `${count(room.players)} / ${count(room.capacity)}`,
  },
  {
    title: "Tick time",
    className: "end wide",
    order: ({ rates }) => (rates ? meanTick(rates) : 0),
    cell: ({ rates }) => (rates ? duration(meanTick(rates)) : ""),
  },
  {
    title: "Sent",
    className: "end",
    order: ({ rates }) => rates?.bytes_out ?? 0,
    cell: ({ rates }) => (rates ? bandwidth(rates.bytes_out) : ""),
  },
];

/** The whole cluster: its nodes and their rooms. */
export class Overview {
  title = "Overview";
  interval = 1000;
  /** @type {Rates<Totals>} */
  #rates = new Rates();
  vitals = new Vitals();
  #finder = new Finder();
  #effects = new Effects();
  #bans = new Bans();
  #recordings = new Recordings();
  #cluster;
  #search = element("input", {
    type: "search",
    placeholder: "Find a room or a game",
    ariaLabel: "Find a room",
  });
  #nodes;
  #rooms = new Table({
    label: "Rooms",
    empty: "No rooms.",
    key: ({ node, game, id }) => `${node}/${game}/${id}`,
    columns: ROOM_COLUMNS,
  });

  /** @param {import("./cluster.js").Cluster} cluster */
  constructor(cluster) {
    this.#cluster = cluster;
    this.#nodes = new Nodes(cluster);
    this.elements = [
      this.vitals.element,
      this.#finder.element,
      this.#nodes.element,
      this.#effects.element,
      card("Rooms", [this.#search], this.#rooms.element),
      this.#recordings.element,
      this.#bans.element,
    ];
  }

  async refresh() {
    // The store may be slow, and the plots must not wait for it.
    this.#effects.refresh();
    this.#recordings.refresh();
    const [answers] = await Promise.all([
      this.#cluster.survey(this.#search.value),
      this.#finder.refresh(),
      this.#bans.refresh(),
    ]);
    this.#rates.nextRound();
    const nodes = answers.map((node) => ({
      ...node,
      rates: node.report ? this.#rates.of(node.id, node.report.uptime, node.report.totals) : undefined,
    }));
    const rooms = nodes.flatMap(({ id, address, report }) =>
      report
        ? report.rooms.map((room) => ({
            ...room,
            node: address,
            rates: this.#rates.of(`${id}/${room.game}/${room.id}`, report.uptime, room.totals),
          }))
        : [],
    );
    /** @param {(node: NodeRow) => number | undefined} figure */
    const sum = (figure) => nodes.reduce((total, node) => total + (figure(node) ?? 0), 0);
    /** @param {keyof Totals} name */
    const rate = (name) => sum(({ rates }) => rates?.[name]);
    const rates = {
      ticks: rate("ticks"),
      late_ticks: rate("late_ticks"),
      tick_seconds: rate("tick_seconds"),
      bytes_in: rate("bytes_in"),
      bytes_out: rate("bytes_out"),
    };

    const roomCount = sum(({ report }) => report?.room_count);
    const workers = sum(({ report }) => report?.workers);
    const players = sum(({ report }) => report?.connected);
    const measured = nodes.some((node) => node.rates) ? rates : undefined;
    const silent = nodes.filter(({ report }) => !report).length;
    this.vitals.add(
      [
        players,
        `in ${counted(roomCount, "room")}${silent > 0 ? `, without ${counted(silent, "node")}` : ""}`,
      ],
      measured,
      `${percent(rates.tick_seconds / workers)} of ${counted(workers, "worker")}`,
    );
    this.#nodes.update(nodes);
    /** @param {RoomRow} room */
    const named = ({ id }) => Number(id.toLowerCase() === this.#search.value.trim().toLowerCase());
    rooms.sort((a, b) => named(b) - named(a) || b.connected - a.connected);
    this.#rooms.update(
      rooms,
      sum(({ report }) => report?.matching),
    );
  }
}
