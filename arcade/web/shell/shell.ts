// What every game's page shares: the name prompt, help, chat, ping, the invitation, notices about the
// connection, and touch controls.

import { connect, type Game, type GameTypes, type JoinSettings, type Room } from "tickwire";
import type { BallsGame } from "../bindings/balls.ts";
import { ChatBox, type ChatCommand } from "./chat.ts";
import { dialog } from "./dialog.ts";
import { element } from "./element.ts";
import { ask, type Choice, lastChoice, type Prompt } from "./prompt.ts";
import type { Toggle } from "./settings.ts";
import { toolbar } from "./toolbar.ts";
import { type Touch, touchControls } from "./touch.ts";
import "./shell.css";

export interface Page extends Prompt {
  touch: Touch;
  commands?: Record<string, ChatCommand>;
  /** Shown as checkboxes under the help. */
  settings?: Toggle[];
  loadScene?: JoinSettings["loadScene"];
}

export interface Shell<G extends GameTypes> {
  room: Room<G>;
  /** Adds a chat line that only this page sees. */
  notice(text: string): void;
  dialog: typeof dialog;
}

/** Asks for a name, or takes back the seat from before a reload, and resolves once the player is in a room. */
export async function enter<G extends GameTypes>(game: Game<G>, page: Page): Promise<Shell<G>> {
  // Every game takes a name and has the same chat, so the shell can see any of them as the smallest.
  const room = await join(game as unknown as Game<BallsGame>, page);
  Object.assign(globalThis, { room });

  const commands: Record<string, ChatCommand> = {
    help: { help: "This list", run: () => commandHelp().forEach((row) => void notice(row.join("  "))) },
    ping: { help: "The round trip to the server", run: () => notice(`Ping: ${Math.round(room.ping)} ms`) },
    ...page.commands,
  };
  const commandHelp = (): [string, string][] =>
    Object.entries(commands).map(([name, { help }]) => [`-${name}`, help]);
  const chat = new ChatBox(commands, (text) => room.request({ text }));
  const notice = (text: string): void => chat.notice(text);
  const help: [string, string][] = [...page.help, ["Enter", "Chat, or type a command:"], ...commandHelp()];
  const reconnecting = element(
    "div",
    { className: "panel reconnecting", role: "status", hidden: true },
    "Reconnecting…",
  );
  document.body.append(
    ...toolbar({ title: page.title, help, settings: page.settings ?? [], room, notice }),
    chat.element,
    touchControls(page.touch),
    reconnecting,
  );

  room.onAdd("Chat", (log) => chat.catchUp(log));
  room.onChange("Chat", "posted", (_now, _before, log) => chat.catchUp(log));
  room.onStatus((status) => {
    reconnecting.hidden = status !== "reconnecting";
  });
  room.onClose((error) => {
    // The game's own handlers would only be told that the room is closed.
    for (const type of ["keydown", "keyup", "pointermove"])
      addEventListener(type, (event) => event.stopPropagation(), true);
    dialog({
      title: "Disconnected",
      text: error.message,
      action: "Join again",
      run: () => location.reload(),
    });
  });
  return { room: room as unknown as Room<G>, notice, dialog };
}

async function join(game: Game<BallsGame>, page: Page): Promise<Room<BallsGame>> {
  const query = new URLSearchParams(location.search);
  const room = query.get("room") || undefined;
  const client = connect(undefined, { auth: takeToken() });
  const how = ({ mode, spectate }: Choice): JoinSettings => {
    // A named room that exists has its mode already.
    const wanted = room ? query.get("mode") : mode;
    return { room, spectate, filter: wanted ? { mode: wanted } : undefined, loadScene: page.loadScene };
  };
  const attempt = (choice: Choice): Promise<Room<BallsGame>> =>
    client.join(game, { name: choice.name }, how(choice));
  const prompt = (): Promise<Room<BallsGame>> => ask(room ? { ...page, modes: {} } : page, attempt);
  const saved = client.savedSeat(game, room);
  return saved ? attempt({ ...lastChoice(page), spectate: saved.spectate }).catch(prompt) : prompt();
}

/** A token given as `#token=…`. It is taken out of the address, so that it is not shared by accident. */
function takeToken(): string | undefined {
  const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? undefined;
  if (token) history.replaceState(null, "", location.pathname + location.search);
  return token;
}
