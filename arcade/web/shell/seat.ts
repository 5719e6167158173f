// Getting a seat, by the prompt or from before a reload, and the ways to give it up.

import { connect, type Game, type JoinSettings, type Room } from "tickwire";
import type { BallsGame } from "../bindings/balls.ts";
import { ask, type Choice, lastChoice, type Prompt } from "./prompt.ts";
import { isReplay, leaveReplay } from "./replay.ts";
import { memory, tabMemory } from "./settings.ts";

export interface Seat {
  room: Room<BallsGame>;
  spectate: boolean;
  /** Whether the page asked for the seat that it had before a reload. */
  resumed: boolean;
  /** Whether the address held a token. */
  gaveToken: boolean;
}

export async function takeSeat(
  game: Game<BallsGame>,
  prompt: Prompt,
  loadScene: JoinSettings["loadScene"],
): Promise<Seat> {
  const query = new URLSearchParams(location.search);
  const invited = query.get("room") || undefined;
  const gaveToken = takeToken();
  // Each tab is a guest of its own, so that two windows are two players on the leaderboards too.
  const client = connect(undefined, { auth: () => tabMemory.get("token") ?? undefined, guest: "tab" });

  async function join({ name, mode, spectate }: Choice, id = invited): Promise<Seat> {
    // A named room that exists has its mode already.
    const wanted = invited ? query.get("mode") : mode;
    const how = { room: id, spectate, filter: wanted ? { mode: wanted } : undefined, loadScene };
    const room = await client.join(game, { name, browser: browserSecret() }, how).catch((error) => {
      // The next try is as a guest, so that a bad token does not shut this tab out for good.
      if (error.code === "unauthorized") forgetToken();
      throw error;
    });
    return { room, spectate, resumed: false, gaveToken };
  }

  async function resume(saved: { room: string; spectate: boolean }): Promise<Seat> {
    const choice = { ...lastChoice(prompt), spectate: saved.spectate };
    const seat = await join(choice);
    if (!gaveToken) return { ...seat, resumed: true };
    // A seat keeps the rights that it was taken with, so a token needs a new one.
    await seat.room.leave();
    return join(choice, seat.room.id);
  }

  const saved = !prompt.obstacle && client.savedSeat(game, invited);
  const playsAtOnce = tabMemory.get("play") === invited;
  tabMemory.forget("play");
  let failure: unknown;
  try {
    if (playsAtOnce || (isReplay && !prompt.obstacle)) return await join(lastChoice(prompt));
    if (saved) return await resume(saved);
  } catch (error) {
    failure = error;
  }
  return ask(prompt, { invited, failure }, isReplay ? leaveReplay : join);
}

/** The address at which others join this room. It carries the mode, in case the room has ended and is made anew. */
export function invitation(room: string, mode: string | undefined): string {
  const query = new URLSearchParams(mode ? { room, mode } : { room });
  return `${location.origin}${location.pathname}?${query}`;
}

/** Loads an invitation, and joins its room as a player with no prompt. */
export function playAt(link: string): void {
  tabMemory.set("play", new URL(link).searchParams.get("room") ?? "");
  location.replace(link);
}

export function forgetToken(): void {
  tabMemory.forget("token");
}

/** Moves a token given as `#token=…` out of the address, so that it is not shared by accident. */
function takeToken(): boolean {
  const given = (): string | null => new URLSearchParams(location.hash.slice(1)).get("token");
  // A link that differs only after the # does not load the page again.
  addEventListener("hashchange", () => given() && location.reload());
  const token = given();
  if (!token) return false;
  tabMemory.set("token", token);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

function browserSecret(): string {
  const secret = memory.get("secret") ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  memory.set("secret", secret);
  return secret;
}
