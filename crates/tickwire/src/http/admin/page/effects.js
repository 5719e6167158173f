import { api } from "./api.js";
import { badge, card, element, show } from "./dom.js";
import { count, counted, duration, lines, moment } from "./format.js";
import { Table } from "./table.js";

/**
 * @typedef {import("./api.js").EffectType} EffectType
 * @typedef {EffectType["failures"][number]} Failure
 */

/** Each look counts what is in the store. */
const REFRESH_MS = 2500;

/** @param {EffectType} type */
function health({ handled, failing }) {
  if (!handled) return badge("no handler here", "amber");
  return failing > 0 ? badge("failing", "red") : badge("working", "teal");
}

/** @param {Failure} failure */
function outlook({ running, next_attempt }) {
  const wait = (next_attempt - Date.now()) / 1000;
  if (running) return "being tried now";
  return wait < 1 ? "due now" : `next in ${duration(wait)}`;
}

/** The effects that wait in the store, and why any are failing. It is hidden on a server that has none. */
export class Effects {
  #asked = -Infinity;
  #failures = element("ul", { className: "failures", ariaLabel: "Failing effects" });
  #more = element("p", { className: "note" });
  #problem = element("p", { className: "note problem", role: "alert" });
  /** @type {Table<EffectType>} */
  #table = new Table({
    label: "Effects",
    empty: "",
    key: ({ name }) => name,
    columns: [
      { title: "Type", cell: ({ name }) => name },
      { title: "State", cell: health },
      { title: "Pending", className: "end", cell: ({ pending }) => count(pending) },
      { title: "Failing", className: "end", cell: ({ failing }) => count(failing) },
    ],
  });
  element = Object.assign(
    card("Effects", [], this.#table.element, this.#problem, this.#failures, this.#more),
    {
      hidden: true,
    },
  );

  /** A store that is down is reported here, and leaves the rest of the page live. */
  async refresh() {
    if (performance.now() - this.#asked < REFRESH_MS) return;
    this.#asked = performance.now();
    await api.effects().then(
      (types) => this.#update(types),
      (error) => show(this.#problem, error.message),
    );
  }

  /** @param {EffectType[]} types */
  #update(types) {
    this.element.hidden = types.length === 0;
    this.#table.update(types);
    const items = types.flatMap(({ name, failures }) => failures.map((failure) => this.#item(name, failure)));
    const failing = types.reduce((sum, type) => sum + type.failing, 0);
    show(this.#failures, ...items);
    show(this.#more, items.length < failing ? `Showing ${count(items.length)} of ${count(failing)}.` : "");
    show(this.#problem);
  }

  /**
   * @param {string} name
   * @param {Failure} failure
   */
  #item(name, failure) {
    const { key, game, room, effect, error, attempts, first_failed, running } = failure;
    const onclick = () =>
      api.retry(name, key).then(
        () => api.effects().then((types) => this.#update(types)),
        (refusal) => show(this.#problem, refusal.message),
      );
    const history = `${counted(attempts, "attempt")} since ${moment(first_failed)}, ${outlook(failure)}`;
    return element(
      "li",
      {},
      element(
        "div",
        {},
        element("p", { className: "problem" }, error),
        element("code", {}, `${name} ${lines(effect)}`),
        element("p", { className: "muted" }, `${history}. From ${game} / ${room}, with the key ${key}.`),
      ),
      running ? "" : element("button", { onclick }, "Retry now"),
    );
  }
}
