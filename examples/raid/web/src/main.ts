import { connect, type GameTypes, type Room } from "tickwire";
import { raid } from "./bindings/raid.ts";
import { town } from "./bindings/town.ts";
import { listenOn } from "./controls.ts";
import { toast } from "./dom.ts";
import { playRaid } from "./scenes/raid.ts";
import { app, Scene } from "./scenes/scene.ts";
import { playTown, townScene } from "./scenes/town.ts";
import { raidScreen } from "./screens/raid.ts";
import { askName, showTrouble } from "./screens/title.ts";
import { townScreen } from "./screens/town.ts";
import "./style.css";

const NAME_KEY = "raid name";

const client = connect();

/** Goes to town, or back into the raid that this tab was in before a reload. */
async function enter(): Promise<void> {
  const name = localStorage.getItem(NAME_KEY) ?? (await askName());
  localStorage.setItem(NAME_KEY, name);
  client.enter(town, { name }).catch((error) => showTrouble(error.message, enter));
}

/** What every room needs: a word when the connection is lost, and a way back if it ends for good. */
function watch<G extends GameTypes>(room: Room<G>, screen: HTMLElement): void {
  Object.assign(globalThis, { room });
  document.body.append(screen);
  room.onStatus((status) => document.body.classList.toggle("reconnecting", status === "reconnecting"));
  room.onClose((error) => {
    screen.remove();
    if (error.code === "replaced") showTrouble("Your hero is playing in another window.", enter);
    else if (error.code !== "transferred") showTrouble(error.message, enter);
  });
}

async function start(): Promise<void> {
  await Scene.start();
  listenOn(app.canvas);
  client.onRoom(town, (room) => {
    const { screen, open } = townScreen(client, room);
    playTown(room, open);
    watch(room, screen);
  });
  client.onRoom(raid, (room) => {
    const { screen, isFiring } = raidScreen(room);
    playRaid(room, isFiring);
    watch(room, screen);
  });
  client.onTransferError((error) => {
    toast(`The way was barred: ${error.message}`);
    enter();
  });
  townScene();
  enter();
}

start();
