import { TickwireError } from "tickwire";
import { isReplay } from "./replay.ts";

/** Says what went wrong in a player's words. */
export function explain(failure: unknown): string {
  if (!(failure instanceof TickwireError)) return `Something went wrong. ${failure}`;
  switch (failure.code) {
    case "banned":
    case "kicked":
    case "refused":
    case "room_closed":
      return failure.message;
    case "room_full":
      return "This room is full.";
    case "room_locked":
    case "not_found":
      return isReplay ? "There is no such recording, or it is private." : "This room takes no more players.";
    case "bad_options":
      return "This link does not lead to a room.";
    case "unauthorized":
      return `You could not be signed in: ${failure.message}.`;
    case "unreachable":
    case "unavailable":
      return "The server is busy or out of reach. Try again in a moment.";
    case "wrong_protocol":
      return "This page is out of date. Reload it to play.";
    case "replaced":
      return "You are now playing in another tab.";
    case "outcome_unknown":
    case "closed":
      return "The connection broke, so that may not have been sent.";
    default:
      return `Something went wrong: ${failure.message}`;
  }
}
