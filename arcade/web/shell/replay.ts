/** Whether the page was opened to watch a recording, which its first join then leads to. */
export const isReplay = new URLSearchParams(location.hash.slice(1)).has("replay");

/** Loads the page again, for play. */
export function leaveReplay(): Promise<never> {
  location.assign(location.pathname);
  return new Promise(() => {});
}
