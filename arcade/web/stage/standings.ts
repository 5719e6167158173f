import { element, isolated } from "../shell/element.ts";

export interface Row {
  readonly name: string;
  readonly color: string;
  readonly figures: readonly number[];
}

/** A table of names and figures. */
export class Standings {
  readonly element: HTMLTableElement;
  readonly #body = element("tbody");

  constructor(...headings: string[]) {
    const head = element("thead", {}, element("tr", {}, ...headings.map((text) => element("th", {}, text))));
    this.element = element("table", { ariaLabel: "Scores" }, head, this.#body);
  }

  show(rows: readonly Row[]): void {
    this.#body.replaceChildren(
      ...rows.map(({ name, color, figures }) => {
        const cells = [isolated(name), ...figures.map(String)].map((cell) => element("td", {}, cell));
        const row = element("tr", {}, ...cells);
        row.style.color = color;
        return row;
      }),
    );
  }
}
