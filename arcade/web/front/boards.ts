import { element, isolated } from "../shell/element.ts";

const SHOWN = 5;

interface Entry {
  rank: number;
  name: string;
  score: number;
}

/** Fills one game's table with this week's best. While the server is away, it stays as it was. */
export async function showBoard(table: HTMLTableElement): Promise<void> {
  const entries: Entry[] | undefined = await fetch(`/api/boards/${table.dataset.board}?count=${SHOWN}`)
    .then(async (response) => (await response.json()).entries)
    .catch(() => undefined);
  if (!entries) return;
  const vacant = element("tr", {}, element("td", { className: "vacant" }, "Nobody yet. Be the first."));
  const body = element("tbody", {}, ...(entries.length > 0 ? entries.map(row) : [vacant]));
  // Rows that are replaced by their equals would lose a reader's selection.
  if (!table.tBodies[0]?.isEqualNode(body)) table.tBodies[0]?.replaceWith(body);
}

function row({ rank, name, score }: Entry): HTMLElement {
  return element(
    "tr",
    { className: rank === 1 ? "first" : "" },
    element("td", { className: "rank" }, String(rank)),
    element("th", { scope: "row" }, isolated(name)),
    element("td", { className: "score" }, score.toLocaleString()),
  );
}
