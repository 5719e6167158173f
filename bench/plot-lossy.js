// Draws frozen time against loss, from the line of JSON that ends `scripts/bench lossy --json`.
//
//   node bench/plot-lossy.js < figures > docs/images/lossy.svg
import { readFileSync } from "node:fs";

const TRANSPORTS = [
  { key: "websocket", label: "WebSocket", colour: "#c2571a" },
  { key: "datagram", label: "Datagrams", colour: "#1d63d6" },
];
const [PANEL, HEIGHT, LEFT, BASE, TALL, GROUP, BAR] = [440, 280, 36, 226, 150, 92, 38];

const line = readFileSync(0, "utf8").trim().split("\n").at(-1);
const outcomes = JSON.parse(line).outcomes.filter((outcome) => !outcome.burst_ms);
const distinct = (key) => [...new Set(outcomes.map((outcome) => outcome[key]))];
const most = Math.max(...outcomes.map((outcome) => outcome.frozen_percent));
const centred = (x, y, words) => `<text x="${x}" y="${y}" text-anchor="middle">${words}</text>`;

function bar({ loss_percent: loss, transport, frozen_percent: frozen }) {
  const side = TRANSPORTS.findIndex(({ key }) => key === transport);
  const x = LEFT + GROUP * distinct("loss_percent").indexOf(loss) + BAR * side;
  const height = Math.max(1, Math.round((TALL * frozen) / most));
  return [
    `<rect x="${x}" y="${BASE - height}" width="${BAR - 2}" height="${height}" fill="${TRANSPORTS[side].colour}"/>`,
    centred(x + BAR / 2 - 1, BASE - height - 5, `${frozen.toFixed(1)}%`),
    side ? centred(x, BASE + 18, `${loss}%`) : "",
  ].join("");
}

const panels = distinct("game").map(
  (game, index) => `<g transform="translate(${index * PANEL})">
<text x="${LEFT}" y="24" font-size="15" font-weight="600" fill="#111827">${game[0].toUpperCase()}${game.slice(1)}: time frozen, at a 100 ms round trip</text>
${TRANSPORTS.map(({ label, colour }, place) => `<text x="${LEFT + 100 * place}" y="46" fill="${colour}" font-weight="600">${label}</text>`).join("")}
${outcomes.flatMap((outcome) => (outcome.game === game ? bar(outcome) : [])).join("\n")}
${centred(PANEL / 2, BASE + 40, "packets lost each way")}
</g>`,
);
console.log(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${PANEL * panels.length} ${HEIGHT}" font-family="system-ui, sans-serif" font-size="12" fill="#4b5563">
<title>The share of time in gaps over 100 ms, on WebSocket and on datagrams</title>
<rect width="100%" height="100%" fill="#fff"/>
${panels.join("\n")}
</svg>`);
