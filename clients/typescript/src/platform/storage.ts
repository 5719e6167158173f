// Node has no storage, and a browser may deny it. Reading then gives undefined, and writing does nothing.

type Area = "localStorage" | "sessionStorage";

export function readStored(area: Area, key: string): string | null | undefined {
  try {
    return globalThis[area].getItem(key);
  } catch {
    return undefined;
  }
}

/** An empty text removes the key. Returns whether it was done. */
export function writeStored(area: Area, key: string, text: string | null | undefined): boolean {
  try {
    if (text) globalThis[area].setItem(key, text);
    else globalThis[area].removeItem(key);
    return true;
  } catch {
    return false;
  }
}
