export interface JoinSettings {
  /** A room's id: joined, or created if absent. Without it the server picks an open room or makes one. */
  room?: string;
  /** Keep a room that this join creates out of matchmaking and the room list. */
  private?: boolean;
  /** Metadata that the room must have. */
  filter?: Record<string, string>;
  /** Wait for a group of this size with near ratings. */
  queue?: { size: number; rating?: number };
  spectate?: boolean;
  /** A seat that the server has reserved for this user. It names the room. */
  reserved?: Omit<Transfer, "game">;
  /** Loads a scene. The server sends the scene's entities once it resolves. */
  loadScene?: (name: string) => unknown;
  /** Hears how many players are in the queue. */
  onWaiting?: (players: number) => void;
  /** Cancels the join. */
  signal?: AbortSignal;
}

/** A seat that is kept for one user in a room. The reservation works once. */
export interface Transfer {
  game: string;
  room: string;
  reservation: string;
}

export interface RoomListing {
  id: string;
  game: string;
  players: number;
  capacity: number;
  spectators: number;
  locked: boolean;
  metadata: Record<string, string>;
}

/** What it takes to get a seat back. */
export interface Seat {
  room: string;
  token: string;
  user: string;
  epoch: number;
  timeline: number;
  /** The calls and replies handled so far. */
  calls: number;
}

/** Where a tab is, or is on its way to, and as which guest. */
export interface Place extends Partial<Seat> {
  room: string;
  reservation?: string;
  guest?: string;
  /** Whether the seat was taken with an `auth` token. */
  signedIn?: boolean;
}
