import { element, pairs } from "./element.ts";
import type { Toggle } from "./settings.ts";

/** From this round trip on, in milliseconds, the ping's dot turns amber. */
const SLOW = 150;

export interface Toolbar {
  title: string;
  help: [keys: string, effect: string][];
  settings: Toggle[];
  room: { readonly id: string; readonly ping: number };
  notice(text: string): void;
}

/** The way home, the ping, the invitation and the help sheet. */
export function toolbar({ title, help, settings, room, notice }: Toolbar): HTMLElement[] {
  const ping = element("span", { className: "ping", title: "Round trip to the server" }, "– ms");
  setInterval(() => {
    ping.textContent = `${Math.round(room.ping)} ms`;
    ping.classList.toggle("slow", room.ping >= SLOW);
  }, 500);

  const link = `${location.origin}${location.pathname}?${new URLSearchParams({ room: room.id })}`;
  const invite = element("a", { href: link, title: "Copy a link to this room" }, "Invite");
  invite.onclick = async (event) => {
    event.preventDefault();
    try {
      await navigator.clipboard.writeText(link);
      notice(`Copied. Send it to a friend: ${link}`);
    } catch {
      // Only secure pages have a clipboard, and a game on a LAN is not one.
      prompt("Send this link to a friend:", link);
    }
  };

  const controls = settings.map((setting) => setting.control);
  const sheet = element(
    "aside",
    { className: "panel help", popover: "auto" },
    pairs("keys", help),
    ...controls,
  );
  const open = element("button", { type: "button", popoverTargetElement: sheet }, "Help");
  const home = element("a", { href: "/", title: "All games" }, `‹ ${title}`);
  const bar = element("nav", { className: "panel toolbar" }, home, ping, invite, open);
  // A button that kept the focus would be pressed again by the game's Space.
  bar.onmousedown = (event) => event.preventDefault();
  return [bar, sheet];
}
