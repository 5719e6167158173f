export { type Client, type ClientSettings, connect } from "./connect.ts";
export { type ErrorCode, TickwireError } from "./error.ts";
export type { RemoveReason, Status } from "./events.ts";
export type { Entity, Game, GameTypes, Step } from "./game.ts";
export type { JoinSettings, RoomListing, Transfer } from "./join.ts";
export type { GuestStore } from "./platform/guest-store.ts";
export type { Room } from "./room.ts";
export type { Host, Link, LinkEvents, Transport } from "./transport.ts";
export type { View, Views } from "./views.ts";
