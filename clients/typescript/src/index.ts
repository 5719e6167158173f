export { type Client, type ClientSettings, connect } from "./client.ts";
export { type ErrorCode, TickwireError } from "./error.ts";
export type {
  Entity,
  Game,
  GameTypes,
  JoinSettings,
  RemoveReason,
  RoomListing,
  Status,
  Step,
} from "./game.ts";
export type { Room } from "./room.ts";
export type { Host, Link, LinkEvents, Transport } from "./transport.ts";
export type { View, Views } from "./views.ts";
