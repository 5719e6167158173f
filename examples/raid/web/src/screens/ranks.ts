import { type Client, leaderboard } from "tickwire";
import { h } from "../dom.ts";
import { gold } from "./parts.ts";

/** This week's best, and below them `user` if they are not among those. */
export async function loadRanks(client: Client, user?: string): Promise<HTMLElement> {
  try {
    const [top, own] = await Promise.all([
      leaderboard(client, "hauls", { count: user ? 10 : 50 }),
      user ? leaderboard(client, "hauls", { around: user, count: 1 }) : undefined,
    ]);
    const me = own?.entries.find((entry) => entry.you);
    const myRow = top.entries.findIndex(({ rank, name }) => rank === me?.rank && name === me.name);
    const entries = me && myRow < 0 ? [...top.entries, me] : top.entries;
    const rows = entries.map(({ rank, name, score, you }, row) =>
      h(
        "li",
        { "data-rank": `${rank}`, "aria-current": (you || row === myRow) && "true" },
        h("b", {}, rank),
        h("p", {}, name),
        gold(score),
      ),
    );
    const ends = new Date((top.ends ?? 0) * 1000).toLocaleDateString("en", {
      weekday: "long",
      day: "numeric",
      month: "long",
    });
    const list = rows.length
      ? h("ol.ranks", {}, rows)
      : h("p", {}, "Nobody has brought anything home yet. Be the first.");
    return h(
      "div",
      {},
      list,
      h("small", {}, `The worth of all that each hero has carried out. A new week starts on ${ends}.`),
    );
  } catch (error) {
    return h("p", { role: "alert" }, `The ranks cannot be read just now: ${(error as Error).message}`);
  }
}
