import { fileURLToPath } from "node:url";

const game = "http://127.0.0.1:3000";

export default {
  // The server puts the client of its own version there when it starts.
  resolve: { alias: { tickwire: fileURLToPath(new URL(".tickwire/index.ts", import.meta.url)) } },
  server: { proxy: { "/ws": { target: game, ws: true }, "/api/": game } },
  build: { target: "es2022", rolldownOptions: { input: ["index.html", "ranks.html"] } },
};
