// Draws CPU against clients for each line of JSON from `scripts/bench crowd matches --json`.
//
//   node bench/plot.js crowd matches < figures > docs/images/capacity.svg
import { readFileSync } from "node:fs";

const SYSTEMS = [
  { key: "colyseus", label: "Colyseus", colour: "#c2571a", dash: "" },
  { key: "floor", label: "Kernel floor", colour: "#6b7280", dash: "5 4" },
  { key: "tickwire", label: "Tickwire", colour: "#1d63d6", dash: "" },
];
const [PANEL, HEIGHT, LEFT, TOP, WIDTH, TALL] = [440, 320, 56, 64, 360, 200];

const text = (x, y, words, extra = "") => `<text x="${x}" y="${y}" ${extra}>${words}</text>`;

// One point for each size that was tried, so that the line passes through repeated trials once.
function means(points) {
  return [...new Set(points.map(([x]) => x))].map((x) => {
    const ys = points.filter(([other]) => other === x).map(([, y]) => y);
    return [x, Math.round(ys.reduce((sum, y) => sum + y) / ys.length)];
  });
}

function panel(report, title, index) {
  const most = Math.ceil(Math.max(...report.trials.map((trial) => trial.clients)) / 2000) * 2000;
  const x = (clients) => Math.round(LEFT + (WIDTH * clients) / most);
  const y = (cpu) => Math.round(TOP + TALL * (1 - cpu));
  const axes = [0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
    `<path d="M${LEFT} ${y(share)}h${WIDTH}" stroke="#e5e7eb"/>`,
    text(LEFT - 8, y(share) + 4, `${share * 100}%`, 'text-anchor="end"'),
    text(x(share * most), TOP + TALL + 18, (share * most).toLocaleString("en"), 'text-anchor="middle"'),
  ]);
  const lines = SYSTEMS.flatMap(({ key, label, colour, dash }, place) => {
    const held = report.trials.filter((trial) => trial.system === key && trial.holds);
    const points = held
      .sort((a, b) => a.clients - b.clients)
      .map((trial) => [x(trial.clients), y(trial.server_cpu)]);
    const legend = `${label} ${report[key].capacity.toLocaleString("en")}`;
    return [
      `<polyline points="${means(points).join(" ")}" fill="none" stroke="${colour}" stroke-width="2" stroke-dasharray="${dash}"/>`,
      ...points.map(([cx, cy]) => `<circle cx="${cx}" cy="${cy}" r="3" fill="${colour}"/>`),
      text(LEFT + [0, 115, 255][place], 46, legend, `fill="${colour}" font-weight="600"`),
    ];
  });
  const heading = text(
    LEFT,
    24,
    `${title}: CPU on one core, and capacity`,
    'font-size="15" font-weight="600" fill="#111827"',
  );
  const unit = text(LEFT + WIDTH / 2, TOP + TALL + 40, "clients", 'text-anchor="middle"');
  return `<g transform="translate(${index * PANEL})">\n${[heading, unit, ...axes, ...lines].join("\n")}\n</g>`;
}

const reports = readFileSync(0, "utf8")
  .split("\n")
  .filter((line) => line.startsWith("{"));
const panels = process.argv.slice(2).map((title, index) => panel(JSON.parse(reports[index]), title, index));
console.log(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${PANEL * panels.length} ${HEIGHT}" font-family="system-ui, sans-serif" font-size="12" fill="#4b5563">
<title>Server CPU against clients</title>
<rect width="100%" height="100%" fill="#fff"/>
${panels.join("\n")}
</svg>`);
