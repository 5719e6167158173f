import { api } from "./api.js";
import { confirmThen } from "./dialog.js";
import { badge, card, element, meter } from "./dom.js";
import { bandwidth, count, counted, duration, percent } from "./format.js";
import { meanTick, Rates, Vitals } from "./rates.js";
import { roomBadges } from "./room.js";
import { Table } from "./table.js";

/**
 * @typedef {import("./api.js").Totals} Totals
 * @typedef {import("./api.js").ClusterNode & { rates: Totals | undefined }} NodeRow
 * @typedef {import("./api.js").RoomSummary & { node: string, rates: Totals | undefined }} RoomRow
 */

/** @param {NodeRow} node */
const load = ({ rates, report }) => (rates && report ? rates.tick_seconds / report.workers : 0);

/** @param {NodeRow} node */
function health({ report }) {
  if (!report) return badge("not answering", "red");
  if (report.draining) return badge("draining", "amber");
  return report.store_is_up ? badge("serving", "teal") : badge("store is down", "red");
}

/** @param {NodeRow} node */
function drainButton({ id, address, report }) {
  const effect =
    "It hands its rooms to the other nodes, or stores them if it is the last, and then its process ends.";
  const onclick = () =>
    confirmThen({ title: `Drain ${address}?`, effect, verb: "Drain" }, () => api.drain(id));
  return report?.draining === false ? element("button", { className: "danger", onclick }, "Drain") : "";
}

/** @type {import("./table.js").Column<NodeRow>[]} */
const NODE_COLUMNS = [
  {
    title: "Address",
    cell: ({ address, here }) =>
      element(
        "span",
        { className: "badges" },
        address,
        here ? element("span", { className: "badge wide" }, "this node") : "",
      ),
  },
  { title: "State", cell: health },
  { title: "Up for", className: "wide", cell: ({ report }) => (report ? duration(report.uptime) : "") },
  { title: "Rooms", className: "end wide", cell: ({ report }) => (report ? count(report.room_count) : "") },
  { title: "Players", className: "end wide", cell: ({ report }) => (report ? count(report.connected) : "") },
  { title: "Workers", className: "end wide", cell: ({ report }) => (report ? count(report.workers) : "") },
  { title: "Load", className: "end wide", cell: (node) => (node.rates ? percent(load(node)) : "") },
  {
    title: "",
    className: "wide gauge",
    cell: (node) => meter(load(node), load(node) > 0.8 ? "red" : "violet"),
  },
  { title: "Sent", className: "end wide", cell: ({ rates }) => (rates ? bandwidth(rates.bytes_out) : "") },
  { title: "", className: "end", cell: drainButton },
];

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
    className: "end",
    order: ({ rates }) => (rates ? meanTick(rates) : 0),
    cell: ({ rates }) => (rates ? duration(meanTick(rates)) : ""),
  },
  {
    title: "Sent",
    className: "end wide",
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
  #vitals = new Vitals();
  #search = element("input", {
    type: "search",
    placeholder: "Find a room or a game",
    ariaLabel: "Find a room",
  });
  #nodes = new Table({ label: "Nodes", empty: "", key: ({ id }) => id, columns: NODE_COLUMNS });
  #rooms = new Table({
    label: "Rooms",
    empty: "No rooms.",
    key: ({ node, game, id }) => `${node}/${game}/${id}`,
    columns: ROOM_COLUMNS,
  });
  elements = [
    this.#vitals.element,
    card("Nodes", [], this.#nodes.element),
    card("Rooms", [this.#search], this.#rooms.element),
  ];

  async refresh() {
    const answers = await api.nodes(this.#search.value);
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
    this.#vitals.add(
      [players, `in ${counted(roomCount, "room")}`],
      measured,
      `${percent(rates.tick_seconds / workers)} of ${counted(workers, "worker")}`,
    );
    this.#nodes.update(nodes);
    rooms.sort((a, b) => b.connected - a.connected);
    this.#rooms.update(
      rooms,
      sum(({ report }) => report?.matching),
    );
  }
}
