import { entryOf } from "../value.ts";
import { readStored, writeStored } from "./storage.ts";

/** Keeps the token that makes a guest the same user on a later day. */
export interface GuestStore {
  get(): string | null | undefined;
  /** With no token, the guest is to be forgotten. */
  set(token: string | undefined): void;
}

/** Outside a page, or where storage is denied or full, the token lasts as long as the client. */
export function browserGuests(key: string): GuestStore {
  let [unsaved, saves]: [string | undefined, boolean] = [undefined, "window" in globalThis];
  return {
    get: () => (saves ? readStored("localStorage", key) : unsaved),
    set(token) {
      unsaved = token;
      saves &&= writeStored("localStorage", key, token);
    },
  };
}

const inTab = new Map<string, GuestStore>();

/** Duplicating a tab copies its `sessionStorage`, so the token is there only between one page and the next. */
export const tabGuests = (key: string): GuestStore =>
  entryOf(inTab, key, () => {
    let held: string | undefined;
    const take = (): void => {
      held = readStored("sessionStorage", key) ?? held;
      writeStored("sessionStorage", key, "");
    };
    take();
    globalThis.addEventListener?.("pageshow", take);
    globalThis.addEventListener?.("pagehide", () => writeStored("sessionStorage", key, held));
    return {
      get: () => held,
      set(token) {
        held = token;
      },
    };
  });
