import { badge, card, element, show } from "./dom.js";
import { count, lines, members } from "./format.js";
import { kindColor, WorldMap } from "./map.js";
import { Table } from "./table.js";

/** @typedef {import("./api.js").Entity} Entity */

/** @param {number} index the kind's place in the schema */
function dot(index) {
  const made = element("span", { className: "dot" });
  made.style.background = kindColor(index);
  return made;
}

/** A room's entities as a map and a table, and all the fields of the one picked in either. */
export class Entities {
  /** @type {Pick<import("./api.js").RoomReport, "entities" | "kinds">} */
  #room = { entities: [], kinds: [] };
  /** @type {number | undefined} */
  #selected;
  #map = new WorldMap((id) => this.select(id));
  #legend = element("div", { className: "legend" });
  #mapNote = element("p", { className: "note" });
  #title = element("span");
  #badges = element("span", { className: "badges" });
  #fields = element("dl", { className: "fields", ariaLabel: "Fields" });
  #hint = element("p", { className: "note" });
  #kind = element("select", { ariaLabel: "Kind", onchange: () => this.#draw() });
  /** @type {Table<Entity>} */
  #table = new Table({
    label: "Entities",
    empty: "No entities.",
    key: ({ id }) => id,
    columns: [
      { title: "Id", order: ({ id }) => id, cell: ({ id }) => this.link(id, String(id)) },
      {
        title: "Kind",
        order: ({ kind }) => kind,
        cell: ({ kind }) => element("span", {}, dot(this.#kinds.indexOf(kind)), kind),
      },
      {
        title: "Owner",
        className: "wide",
        order: ({ owner }) => owner ?? 0,
        cell: ({ owner }) => (owner === null ? "" : `Player ${owner}`),
      },
      {
        title: "Fields",
        className: "fill muted",
        cell: ({ fields }) => element("code", {}, members(fields)),
      },
    ],
  });
  #mapCard = card("Map", [this.#legend], this.#map.element, this.#mapNote);
  closeUp = element(
    "div",
    { className: "split" },
    this.#mapCard,
    card(this.#title, [this.#badges], this.#fields, this.#hint),
  );
  list = card("Entities", [this.#kind], this.#table.element);

  get #kinds() {
    return this.#room.kinds.map(([name]) => name);
  }

  /** @param {import("./api.js").RoomReport} room */
  update(room) {
    this.#room = room;
    this.#draw();
  }

  /** @param {number | undefined} id nothing shows the room's state */
  select(id) {
    this.#selected = id;
    this.#draw();
  }

  /**
   * A button that picks an entity.
   * @param {number} id
   * @param {string} text
   */
  link(id, text) {
    const onclick = () => {
      this.select(id);
      this.#title.scrollIntoView({ block: "nearest", behavior: "smooth" });
    };
    return element("button", { className: "plain link", value: String(id), onclick }, text);
  }

  #draw() {
    const { entities, kinds } = this.#room;
    const [stateKind, ...names] = this.#kinds;
    const chosen = this.#kind.value;
    if (
      names.join() !==
        [...this.#kind.options]
          .slice(1)
          .map(({ value }) => value)
          .join() ||
      this.#kind.length === 0
    ) {
      this.#kind.replaceChildren(
        new Option("All kinds", ""),
        ...names.map((name) => new Option(name, name, false, name === chosen)),
      );
    }
    /** @param {string} kind */
    const listed = (kind) => kind !== stateKind && (chosen === "" || kind === chosen);
    const total = kinds.reduce((sum, [kind, living]) => sum + (listed(kind) ? living : 0), 0);
    this.#table.update(
      entities.filter(({ kind }) => listed(kind)),
      total,
    );

    const placed = entities.filter(({ position }) => position);
    const mapped = kinds
      .map(([kind, living], index) => ({ kind, living, index }))
      .filter(({ kind }) => placed.some((entity) => entity.kind === kind));
    const living = mapped.reduce((sum, kind) => sum + kind.living, 0);
    this.#mapCard.hidden = placed.length === 0;
    show(
      this.#legend,
      ...mapped.map(({ kind, living, index }) => element("span", {}, dot(index), `${kind} ${count(living)}`)),
    );
    show(this.#mapNote, placed.length < living ? `Showing ${count(placed.length)} of ${count(living)}.` : "");
    this.#map.draw(placed, this.#kinds, this.#selected);
    this.#inspect(
      entities.find(({ id, kind }) =>
        this.#selected === undefined ? kind === stateKind : id === this.#selected,
      ),
    );
  }

  /** @param {Entity | undefined} entity */
  #inspect(entity) {
    const picked = this.#selected !== undefined;
    show(this.#title, picked ? `${entity?.kind ?? "Entity"} ${this.#selected}` : "Room state");
    const owner = entity?.owner
      ? badge(`${entity.avatar ? "avatar of" : "owned by"} player ${entity.owner}`, "teal")
      : "";
    const back = element(
      "button",
      { className: "plain link", onclick: () => this.select(undefined) },
      "Room state",
    );
    show(this.#badges, owner, entity?.placed ? badge(entity.placed) : "", picked ? back : "");
    const fields = Object.entries(entity?.fields ?? {});
    show(
      this.#fields,
      ...fields.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, lines(value))]),
    );
    const empty = picked
      ? "It is gone."
      : "This game has no room-wide state. Pick an entity to see its fields.";
    show(this.#hint, entity && (picked || fields.length > 0) ? "" : empty);
  }
}
