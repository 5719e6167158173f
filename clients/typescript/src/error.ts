import type { Transfer } from "./join.ts";

/** The names of close codes 4000 and up. */
export const FINAL_CODES = [
  "left",
  "kicked",
  "room_closed",
  "room_full",
  "room_locked",
  "not_found",
  "unauthorized",
  "bad_options",
  "bad_message",
  "too_big",
  "flood",
  "seat_gone",
  "replaced",
  "overflow",
  "room_failed",
  "wrong_protocol",
  "transferred",
  "bad_reservation",
  "bad_profile",
  "banned",
] as const;

export type ErrorCode =
  | (typeof FINAL_CODES)[number]
  | "unavailable"
  | "unreachable"
  | "bad_frame"
  | "not_joined"
  | "closed"
  | "aborted"
  | "bad_value"
  | "backlog"
  | "refused"
  | "dropped"
  | "timeout"
  | "outcome_unknown"
  | "scene_failed"
  | "step_failed"
  | "unbound_kind";

/** Every failure that the client reports. Branch on `code`; show `message`. */
export class TickwireError extends Error {
  override name = "TickwireError";
  /** For the code `transferred`, where the player was sent. */
  declare transfer?: Transfer;

  constructor(
    readonly code: ErrorCode,
    message: string,
    cause?: unknown,
  ) {
    super(message, cause === undefined ? {} : { cause });
  }
}

/** Rejects a value from the page. */
export function refuse(what: string, rule: string): never {
  throw new TickwireError("bad_value", `${what} must be ${rule}.`);
}

/** Rejects a message from the server. */
export function malformed(what: string): never {
  throw new TickwireError("bad_frame", `The server sent ${what}.`);
}
