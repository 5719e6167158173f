import { element, pairs } from "./element.ts";
import type { Help } from "./prompt.ts";
import type { Toggle } from "./settings.ts";

/** From this round trip on, in milliseconds, the ping's dot turns amber. */
const SLOW = 150;
const NOTABLE_LOSS = 0.01;

export interface Toolbar {
  title: string;
  help: Help;
  settings: Toggle[];
  ping(): number;
  /** The share of datagrams that are lost, or nothing on a WebSocket. */
  loss(): number | undefined;
  /** The invitation to the room. */
  link(): string;
  notice(text: string): void;
  /** Gives up the seat. */
  leave(): Promise<void>;
  /** For a spectator who has left: joins the room at this link as a player. */
  play?(link: string): void;
}

/** The way home, the ping, the invitation, the help sheet, and the ways to another seat. */
export function toolbar({
  title,
  help,
  settings,
  ping,
  loss,
  link,
  notice,
  leave,
  play,
}: Toolbar): HTMLElement[] {
  const home = element("a", { href: "/", title: "Leave, and see all the games" }, `‹ ${title}`);
  home.onclick = (event) => {
    // With a modifier the link opens elsewhere, and this tab plays on.
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    leave().then(() => location.assign(home.href));
  };

  const delay = element(
    "span",
    { className: "ping", title: "Round trip to the server, and transport" },
    "– ms",
  );
  const invite = element("a", { href: link(), title: "Copy a link to this room" }, "Invite");
  setInterval(() => {
    const lost = loss();
    const way =
      lost === undefined
        ? "WebSocket"
        : `UDP${lost >= NOTABLE_LOSS ? `, ${Math.round(100 * lost)}% loss` : ""}`;
    delay.replaceChildren(
      element("span", {}, `${Math.round(ping())} ms`),
      element("span", { className: "way" }, way),
    );
    delay.classList.toggle("slow", ping() >= SLOW);
    // A player who loses their seat may be given one in another room.
    invite.href = link();
  }, 500);
  invite.onclick = async (event) => {
    event.preventDefault();
    try {
      await navigator.clipboard.writeText(invite.href);
      notice(`Copied. Send it to a friend: ${invite.href}`);
    } catch {
      // Only secure pages have a clipboard, and a game on a LAN is not one.
      prompt("Send this link to a friend:", invite.href);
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
  const exit = element("button", { type: "button", title: "Change your name, mode or room" }, "Leave");
  exit.onclick = () => leave().then(() => location.reload());
  const bar = element("nav", { className: "panel toolbar" }, home, delay, invite, open, exit);
  if (play) {
    const join = element("button", { type: "button", className: "play" }, "Play");
    join.onclick = () => {
      const here = link();
      leave().then(() => play(here));
    };
    bar.append(join);
  }
  // A button that kept the focus would be pressed again by the game's Space.
  bar.onmousedown = (event) => event.preventDefault();
  return [bar, sheet];
}
