import { Reader, writer } from "./protocol/bytes.ts";
import { readValue, writeValue } from "./protocol/codec.ts";
import { readType } from "./protocol/schema.ts";

export { type Client, type ClientSettings, connect } from "./connect.ts";
export { type ErrorCode, TickwireError } from "./error.ts";
export type { RemoveReason, Status } from "./events.ts";
export type { Entity, Game, GameTypes, Step } from "./game.ts";
export type { JoinSettings, RoomListing, Transfer } from "./join.ts";
export { type BoardEntry, type BoardQuery, type Leaderboard, leaderboard } from "./leaderboard.ts";
export type { GuestStore } from "./platform/guest-store.ts";
export type { Room } from "./room.ts";
export { type WatchSettings, watchRooms } from "./room-list.ts";
export type { Host, Link, LinkEvents, Transport } from "./transport.ts";
export type { View, Views } from "./views.ts";

/** @internal So that `tickwire/steps` need not carry a second copy. */
export const _codec = [Reader, writer, readType, readValue, writeValue] as const;
