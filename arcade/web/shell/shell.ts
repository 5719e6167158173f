// What every game's page shares: the name prompt, help, chat, ping, the invitation, the ways out, notices
// about the connection, and touch controls.

import type { Game, GameTypes, JoinSettings, Room } from "tickwire";
import type { BallsGame, Chat } from "../bindings/balls.ts";
import { ChatBox, type ChatCommand } from "./chat.ts";
import { dialog } from "./dialog.ts";
import { element } from "./element.ts";
import { explain } from "./failures.ts";
import type { Help, Prompt } from "./prompt.ts";
import { isReplay } from "./replay.ts";
import { forgetToken, invitation, playAt, type Seat, takeSeat } from "./seat.ts";
import { type Toggle, tabMemory } from "./settings.ts";
import { toolbar } from "./toolbar.ts";
import { isTouchScreen, type Touch, touchControls } from "./touch.ts";
import "./shell.css";

export interface Page<G extends GameTypes> extends Omit<Prompt, "canSpectate"> {
  touch: Touch;
  /** Offers to watch as well as to play, with these controls. */
  spectator?: { help: Help; touch: Touch };
  /** Which of `modes` a room is in. */
  modeOf?(room: Room<G>): string;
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
export async function enter<G extends GameTypes>(game: Game<G>, page: Page<G>): Promise<Shell<G>> {
  const prompt = { ...page, help: helpFor(page), canSpectate: Boolean(page.spectator) };
  // Every game takes a name and has the same chat, so the shell can see any of them as the smallest.
  const seat = await takeSeat(game as unknown as Game<BallsGame>, prompt, page.loadScene);
  const room = seat.room as unknown as Room<G>;
  Object.assign(globalThis, { room });

  const chat = new ChatBox(
    {
      ping: { help: "The round trip to the server", run: () => notice(`Ping: ${Math.round(room.ping)} ms`) },
      ...page.commands,
      kick: { help: "NAME is removed, if you are an admin" },
    },
    (text) => seat.room.request({ text }, { timeout: Infinity }),
  );
  const notice = (text: string): void => chat.notice(text);
  const controls = (seat.spectate && page.spectator) || page;
  const link = (): string => invitation(room.id, page.modeOf?.(room));
  document.body.append(
    ...toolbar({
      title: page.title,
      help: [...helpFor(controls), ...chat.help],
      settings: page.settings ?? [],
      ping: () => room.ping,
      loss: () => room.loss,
      link,
      notice,
      leave: () => leave(seat.room),
      play: seat.spectate ? playAt : undefined,
    }),
    chat.element,
    touchControls(controls.touch),
    connectionNotices(seat.room),
  );
  // In Firefox an arrow key would move the focus to a link, for Enter to follow.
  addEventListener("keydown", (event) => {
    if (event.key.startsWith("Arrow") && event.target === document.body && !event.altKey && !event.metaKey)
      event.preventDefault();
  });

  followChat(seat, chat);
  if (seat.gaveToken) checkToken(seat.room, notice);
  return { room, notice, dialog };
}

function helpFor({ help, touch }: { help: Help; touch: Touch }): Help {
  return isTouchScreen() ? touch.help : help;
}

/** Feeds the room's lines to the chat, and says so when the client has had to take a new seat. */
function followChat({ room, resumed }: Seat, chat: ChatBox): void {
  const key = `seat ${location.pathname}`;
  let known = resumed ? tabMemory.get(key) : null;
  const update = (log: Chat): void => {
    const [before, seat] = [known, `${room.id} ${log.serial} ${room.player}`];
    const isLost = before !== null && before !== seat;
    const isNewRoom = isLost && !before.startsWith(`${room.id} ${log.serial} `);
    chat.catchUp(log, isNewRoom || isReplay);
    if (isLost && !isReplay)
      chat.notice("You were away too long to keep your place, so you have started afresh.");
    known = seat;
    tabMemory.set(key, seat);
  };
  room.onAdd("Chat", update);
  room.onChange("Chat", "posted", (_now, _before, log) => update(log));
}

async function checkToken(room: Room<BallsGame>, notice: (text: string) => void): Promise<void> {
  try {
    await room.request({ text: "-token" }, { timeout: Infinity });
    notice("You are signed in with this link's token.");
  } catch (failure) {
    forgetToken();
    notice(explain(failure));
  }
}

function connectionNotices(room: Room<BallsGame>): HTMLElement {
  const notice = element(
    "div",
    { className: "panel reconnecting", role: "status", hidden: true },
    "Reconnecting…",
  );
  room.onStatus((status) => {
    notice.hidden = status !== "reconnecting";
  });
  room.onClose((error) => {
    stopControls();
    if (error.code === "left") return;
    dialog({
      title: "Disconnected",
      text: explain(error),
      action: "Join again",
      run: () => location.reload(),
    });
  });
  return notice;
}

async function leave(room: Room<BallsGame>): Promise<void> {
  stopControls();
  // The Back button may bring this page back as it is, with no room.
  addEventListener("pageshow", () => location.reload());
  await room.leave();
}

/** The game's own handlers would only be told that the room is closed. */
function stopControls(): void {
  for (const type of ["keydown", "keyup", "pointerdown", "pointermove"])
    addEventListener(type, (event) => event.stopPropagation(), true);
}
