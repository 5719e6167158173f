export { type Client, type ClientSettings, connect } from "./client.ts";
export { type ErrorCode, TickwireError } from "./error.ts";
export type {
  AnyGame,
  Entity,
  Game,
  GameTypes,
  JoinSettings,
  KindName,
  Net,
  RemoveReason,
  RoomListing,
  Status,
  Step,
  Variant,
} from "./game.ts";
export type { Room, Stop } from "./room.ts";
export type { Host, Link, LinkEvents, Transport } from "./transport.ts";
export type { View, ViewMakers, Views } from "./views.ts";
