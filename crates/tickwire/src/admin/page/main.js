import { ApiError, token } from "./api.js";
import { element, show } from "./dom.js";
import { Overview } from "./overview.js";
import { RoomView } from "./room.js";

/** @typedef {{ title: string, interval: number, elements: HTMLElement[], refresh(): Promise<void> }} View */

const status = element("span", { className: "status", role: "status" });
const signOut = element("button", { onclick: () => askForToken("") }, "Sign out");
const main = element("main");
const problem = element("p", { className: "banner", role: "alert" });
document.querySelector("header")?.append(status, signOut);
document.body.append(main);

/** Kept while a room is open, so that its plots still have their past on return. */
let overview = new Overview();
/** @type {{ view: View } | undefined} made anew on each navigation, which ends the loop before it */
let visit;

/**
 * @param {string} text
 * @param {import("./dom.js").Tone} tone
 * @param {string} [detail]
 */
function report(text, tone, detail = "") {
  status.className = `status ${tone}`;
  show(status, text);
  show(problem, detail);
  main.classList.toggle("stale", detail !== "");
}

/** @param {string} complaint */
function askForToken(complaint) {
  token.set(null);
  [visit, overview, signOut.hidden] = [undefined, new Overview(), true];
  report("", "");
  const input = element("input", { type: "password", required: true, autocomplete: "current-password" });
  const form = element(
    "form",
    { className: "card form" },
    element("h1", {}, "Sign in"),
    element(
      "p",
      { className: "muted" },
      "Use the token given as ",
      element("code", {}, "--admin-token"),
      ", or the link that the server printed when it started.",
    ),
    element("label", {}, "Admin token", input),
    element("p", { className: "problem", role: "alert" }, complaint),
    element("button", { className: "primary" }, "Sign in"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    token.set(input.value);
    navigate();
  };
  main.replaceChildren(form);
  input.focus();
}

/** @param {View} view */
async function watch(view) {
  const mine = { view };
  visit = mine;
  while (visit === mine) {
    // A tab that nobody is looking at costs the server nothing.
    const error = document.hidden
      ? undefined
      : await view.refresh().catch((/** @type {Error} */ error) => error);
    if (visit !== mine) return;
    if (!error) report("Live", "teal");
    else if (!(error instanceof ApiError))
      report("Offline", "red", `The server cannot be reached: ${error.message}`);
    else if (error.status === 401) askForToken("That token is wrong.");
    else report("Waiting", "amber", error.message);
    await new Promise((resume) => setTimeout(resume, view.interval));
  }
}

function navigate() {
  // A fragment never leaves the browser. The token is taken out of it at once, so that no copied link holds it.
  const place = new URLSearchParams(location.hash.slice(1));
  if (place.has("token")) {
    token.set(place.get("token"));
    place.delete("token");
    history.replaceState(null, "", place.size > 0 ? `#${place}` : location.pathname);
  }
  if (token.get() === null) return askForToken("");
  const [game, id] = [place.get("game"), place.get("room")];
  const view = game !== null && id !== null ? new RoomView({ game, id }) : overview;
  document.title = `${view.title} · Tickwire admin`;
  signOut.hidden = false;
  report("Connecting", "amber");
  main.replaceChildren(problem, ...view.elements);
  watch(view);
}

addEventListener("hashchange", navigate);
navigate();
