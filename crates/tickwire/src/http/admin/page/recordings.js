import { api } from "./api.js";
import { badge, card, element, show } from "./dom.js";
import { bytes, moment } from "./format.js";
import { Table } from "./table.js";

/** @typedef {import("./api.js").Recording} Recording */

/** Each look reads the disk. */
const REFRESH_MS = 5000;

/** The recordings on this node's disk, with links to watch them. It is hidden while there are none. */
export class Recordings {
  #asked = -Infinity;
  /** @type {Map<string, string>} by game, the address of its page */
  #pages = new Map();
  #problem = element("p", { className: "note problem", role: "alert" });
  /** @type {Table<Recording>} */
  #table = new Table({
    label: "Recordings",
    empty: "",
    key: ({ name }) => name,
    columns: [
      {
        title: "Room",
        order: ({ room }) => room ?? "",
        cell: ({ room }) => room ?? badge("unreadable", "amber"),
      },
      { title: "Game", order: ({ game }) => game ?? "", cell: ({ game }) => game ?? "" },
      { title: "", cell: ({ name }) => (/-panic-\w+$/.test(name) ? badge("panic", "red") : "") },
      {
        title: "File",
        className: "wide muted",
        cell: ({ name, path }) => element("span", { title: path }, name),
      },
      {
        title: "Written",
        className: "wide",
        order: ({ modified }) => modified,
        cell: ({ modified }) => moment(modified),
      },
      {
        title: "Size",
        className: "end",
        order: (recording) => recording.bytes,
        cell: (recording) => bytes(recording.bytes),
      },
      { title: "", className: "end", cell: (recording) => this.#link(recording) },
    ],
  });
  element = Object.assign(card("Recordings on this node", [], this.#table.element, this.#problem), {
    hidden: true,
  });

  async refresh() {
    if (performance.now() - this.#asked < REFRESH_MS) return;
    this.#asked = performance.now();
    try {
      const { count, recordings } = await api.recordings();
      for (const { game } of recordings)
        if (game && !this.#pages.has(game)) this.#pages.set(game, await pageOf(game));
      this.element.hidden = count === 0;
      this.#table.update(recordings, count);
      show(this.#problem);
    } catch (error) {
      show(this.#problem, /** @type {Error} */ (error).message);
    }
  }

  /** @param {Recording} recording */
  #link({ name, game, pass }) {
    if (!game) return "";
    const href = `${this.#pages.get(game)}#${new URLSearchParams({ replay: name, pass })}`;
    return element("a", { href, target: "_blank" }, "Watch");
  }
}

/**
 * The site's page with the game's name, or else its front page.
 * @param {string} game
 */
async function pageOf(game) {
  const own = `./${encodeURIComponent(game)}`;
  return (await fetch(own, { method: "HEAD" })).ok ? own : "./";
}
