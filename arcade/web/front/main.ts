import { showBoard } from "./boards.ts";
import "./style.css";

const REFRESH = 2000;
/** The leaderboards are refreshed once in this many times. */
const BOARDS_EVERY = 5;

/** Shows how many are playing each game. While the server is away, the counts are blank. */
async function count(): Promise<void> {
  const games: { name: string; players: number }[] = await fetch("/api/games")
    .then((response) => response.json())
    .catch(() => []);
  for (const output of document.querySelectorAll("output")) {
    const players = games.find((game) => game.name === output.parentElement?.dataset.game)?.players;
    const text = players === undefined ? "" : `${players.toLocaleString()} playing`;
    if (output.textContent !== text) output.textContent = text;
    output.classList.toggle("live", Boolean(players));
  }
}

for (let turn = 0; ; ) {
  if (!document.hidden) {
    const boards = turn++ % BOARDS_EVERY === 0 ? [...document.querySelectorAll("table")] : [];
    await Promise.all([count(), ...boards.map(showBoard)]);
  }
  await new Promise((resolve) => setTimeout(resolve, REFRESH));
}
