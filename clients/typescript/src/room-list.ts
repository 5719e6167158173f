import type { Client } from "./connect.ts";
import { TickwireError } from "./error.ts";
import { Listeners } from "./events.ts";
import type { Game } from "./game.ts";
import type { JoinSettings, RoomListing } from "./join.ts";
import type { Stop } from "./room.ts";
import { Session } from "./session.ts";
import type { Value } from "./value.ts";

export interface WatchSettings extends Pick<JoinSettings, "filter"> {
  /** Hears why the list will change no more. Without it, that goes to the console. */
  onError?: (error: TickwireError) => void;
}

const nothing = (): undefined => undefined;

/** Hears a game's public rooms now, and whenever they change. It takes no seat, and connects again by itself. */
export function watchRooms(
  client: Client,
  game: Game<Value>,
  listener: (rooms: RoomListing[]) => void,
  { filter, onError = console.error }: WatchSettings = {},
): Stop {
  const listeners = new Listeners();
  let last = "";
  const session = new Session(
    {
      ...client.planFor(game, null, { filter }),
      auth: async () => undefined,
      guests: { get: nothing, set: nothing },
      store: { peek: nothing, add: nothing, remove: nothing },
      listed(json) {
        if (json !== last) listeners.run(listener, JSON.parse(json));
        last = json;
      },
    },
    {
      welcome: nothing,
      queued: nothing,
      frame: nothing,
      lost: nothing,
      ended: (error) => error.code === "left" || listeners.run(onError, error),
    },
  );
  return () => session.end(new TickwireError("left", ""));
}
