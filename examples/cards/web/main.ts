// The lobby: a list of tables to sit at or watch.

import { connect, type RoomListing, watchRooms } from "tickwire";
import { eights } from "./bindings/eights.ts";
import { element, part, say } from "./page.ts";
import { showTable } from "./table.ts";
import "./style.css";

const client = connect();
const lobby = part("lobby") as HTMLFormElement;
const name = part("name") as HTMLInputElement;
name.value = sessionStorage.getItem("name") ?? "";
let stopWatching = (): void => {};

async function enter(how: { room?: string; spectate?: boolean }): Promise<void> {
  if (!name.reportValidity()) return;
  sessionStorage.setItem("name", name.value);
  lobby.hidden = true;
  stopWatching();
  try {
    const room = await client.join(eights, { name: name.value }, how);
    const hideTable = showTable(room);
    room.onClose((error) => {
      hideTable();
      showLobby(error.code === "left" ? "" : error.message);
    });
  } catch (error) {
    showLobby((error as Error).message);
  }
}

function showLobby(message: string): void {
  lobby.hidden = false;
  say(message);
  stopWatching = watchRooms(client, eights, listTables, { onError: (error) => say(error.message) });
}

function listTables(tables: RoomListing[]): void {
  const rows = tables.map(({ id: room, players, capacity, locked, metadata }) =>
    element(
      "li",
      {},
      element("b", {}, `${metadata.host}’s table`),
      element("span", {}, locked ? "Playing" : `${players} of ${capacity}`),
      element(
        "button",
        { type: "button", disabled: locked || players === capacity, onclick: () => enter({ room }) },
        "Sit",
      ),
      element("button", { type: "button", onclick: () => enter({ room, spectate: true }) }, "Watch"),
    ),
  );
  part("tables").replaceChildren(...rows);
}

lobby.onsubmit = (event) => {
  event.preventDefault();
  enter({ room: Math.random().toString(36).slice(2) });
};
const saved = client.savedSeat(eights);
if (saved) enter(saved);
else showLobby("");
