import "./style.css";

const REFRESH = 2000;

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

for (;;) {
  if (!document.hidden) await count();
  await new Promise((resolve) => setTimeout(resolve, REFRESH));
}
