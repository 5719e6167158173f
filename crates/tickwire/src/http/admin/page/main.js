import { ApiError, token } from "./api.js";
import { Cluster } from "./cluster.js";
import { element, show } from "./dom.js";
import { Overview } from "./overview.js";
import { RoomView } from "./room.js";
import { UserView } from "./user.js";

/** @typedef {{ title: string, interval: number, elements: HTMLElement[], vitals?: import("./rates.js").Vitals, refresh(): Promise<void> }} View */

const status = element("span", { className: "status", role: "status" });
const signOut = element("button", { onclick: () => askForToken("") }, "Sign out");
const main = element("main");
const problem = element("p", { className: "banner", role: "alert" });
document.querySelector("header")?.append(status, signOut);
document.body.append(main);

let cluster = new Cluster();
/** Kept while a room is open, so that its plots still have their past on return. */
let overview = new Overview(cluster);
/** @type {{ view: View } | undefined} made anew on each navigation, which ends the loop before it */
let visit;

/**
 * @param {string} text
 * @param {import("./dom.js").Tone} tone
 * @param {...(Node | string)} detail
 */
function report(text, tone, ...detail) {
  status.className = `status ${tone}`;
  show(status, text);
  show(problem, ...detail);
  main.classList.toggle("stale", detail.length > 0);
}

/**
 * Shows another page from its top. A question that the last one asked is withdrawn.
 * @param {...HTMLElement} content
 */
function turnTo(...content) {
  document.querySelector("dialog")?.close();
  main.replaceChildren(...content);
  scrollTo(0, 0);
}

/** @param {Error} error */
function reportFailure(error) {
  if (error instanceof ApiError) {
    if (error.status === 401) askForToken("That token is wrong.");
    else report("Waiting", "amber", error.message);
  } else if (cluster.isDrained) {
    report("Drained", "amber", "This node was drained, and has stopped.", ...cluster.directions);
  } else {
    const cause = `This node cannot be reached, and was not seen to drain (${error.message}).`;
    report("Offline", "red", cause, ...cluster.directions);
  }
}

/** @param {string} complaint */
function askForToken(complaint) {
  token.set(null);
  cluster = new Cluster();
  [visit, overview, signOut.hidden] = [undefined, new Overview(cluster), true];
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
  turnTo(form);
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
    if (error || document.hidden) view.vitals?.interrupt();
    if (error) reportFailure(error);
    else if (!document.hidden) report("Live", "teal");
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
  const picked = place.has("player")
    ? { id: Number(place.get("player")), seat: Number(place.get("seat")) }
    : undefined;
  const user = place.get("user");
  /** @type {View} */
  let view = overview;
  if (game !== null && id !== null) view = new RoomView({ game, id }, picked, cluster);
  else if (user) view = new UserView(user);
  view.vitals?.interrupt();
  document.title = `${view.title} · Tickwire admin`;
  signOut.hidden = false;
  report("Connecting", "amber");
  turnTo(problem, ...view.elements);
  watch(view);
}

addEventListener("hashchange", navigate);
navigate();
