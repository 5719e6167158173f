import type { Score } from "../bindings/brawl.ts";
import { shownName } from "../shell/away.ts";
import { dialog } from "../shell/dialog.ts";
import { element, isolated } from "../shell/element.ts";
import { isReplay } from "../shell/replay.ts";
import { banner } from "../stage/banner.ts";
import { Standings } from "../stage/standings.ts";
import { map } from "./maps.ts";
import type { World } from "./world.ts";
import "./style.css";

const ROWS = 8;
/** The fall plays for this many seconds before the card covers it. */
const MOURNING = 0.8;

/** The scoreboard, the clock, news of kills, and the game-over card. */
export function showHud({ room, sound }: World): void {
  const title = element("span");
  const clock = element("span", { role: "timer" });
  const standings = new Standings("Fighter", "Kills", "Deaths");
  const vote = element("button", { type: "button", hidden: !room.state.rules.rounds || isReplay });
  const again = element("a", { target: "_blank", hidden: true }, "Watch again");
  const feed = element("div", { className: "feed" });
  const header = element("header", {}, title, clock);
  document.body.append(
    element("aside", { className: "panel standings" }, header, standings.element, vote, again, feed),
  );
  vote.onclick = () => {
    room.send({ type: "VoteMap" });
    vote.blur();
  };

  const myId = (): number | undefined => room.avatar("Fighter")?.net.id;
  const ranking = (): [number, Score][] =>
    [...room.state.scores].sort(([, a], [, b]) => b.kills - a.kills || a.deaths - b.deaths);
  const showScores = (): void => {
    const rows = ranking().map(([id, { name, kills, deaths }], index) => ({
      name: shownName(room, name),
      color: id === myId() ? "#8cc4ff" : "",
      figures: [kills, deaths],
      place: index + 1,
      mine: id === myId(),
    }));
    standings.show(rows.filter(({ place, mine }) => place <= ROWS || mine));
  };
  const showMap = (): void => {
    const { rounds } = room.state.rules;
    showScores();
    if (title.textContent === map(room.scene).title) return;
    title.textContent = map(room.scene).title;
    banner(title.textContent, rounds ? `First to ${rounds.kills_to_win} kills` : "");
  };
  room.onState("scores", showScores);
  room.onChange("Chat", "away", showScores);
  room.onComplete(showMap);
  showMap();
  const showVotes = (): void => {
    const { votes, votes_needed } = room.state;
    const action = votes.has(room.player) ? "Voted for next map" : "Vote for next map";
    vote.textContent = `${action} ${votes.size}/${votes_needed}`;
  };
  room.onState("votes", showVotes);
  room.onState("votes_needed", showVotes);
  const showReplay = (): void => {
    const { replay } = room.state;
    again.hidden = !replay || isReplay;
    if (replay)
      again.href = `${location.pathname}#replay=${replay.recording}&tick=${replay.from}&player=${room.player}`;
  };
  room.onState("replay", showReplay);
  showReplay();
  room.onState("intermission", (intermission) => {
    if (!intermission) return;
    const [first, second] = ranking().map(([, score]) => score);
    const hasWinner = first && first.kills > (second?.kills ?? 0);
    banner(hasWinner ? `${first.name} wins` : "A draw", "On to the next map");
    sound.play("fanfare");
  });

  let killer = "";
  room.onCall("Killed", (news) => {
    const line = element("p", {}, isolated(news.killer_name), " killed ", isolated(news.victim_name));
    line.onanimationend = () => line.remove();
    feed.prepend(line);
    feed.children[5]?.remove();
    if (news.victim === myId()) killer = news.killer_name;
    if (news.killer === myId()) sound.play("reward");
  });

  let closeGameOver: (() => void) | undefined;
  room.onFrame(() => {
    const { rules, ends_at, scores } = room.state;
    const left = Math.max(0, Math.ceil(-room.secondsSince(ends_at)));
    const time = rules.rounds ? `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}` : "";
    if (clock.textContent !== time) clock.textContent = time;

    const me = room.avatar("Fighter");
    if (me?.pose.state !== "Dead") {
      closeGameOver?.();
      closeGameOver = undefined;
    } else if (room.animationTime(me.pose) > MOURNING && !isReplay) {
      closeGameOver ??= gameOver(killer, scores.get(me.net.id), () => room.send({ type: "Respawn" }));
    }
  });
}

function gameOver(killer: string, score: Score | undefined, run: () => void): () => void {
  return dialog({
    title: "Game over",
    text: killer && `${killer} killed you.`,
    figures: [
      ["Kills", String(score?.kills ?? 0)],
      ["Deaths", String(score?.deaths ?? 0)],
    ],
    action: "Respawn",
    code: "KeyR",
    run,
  });
}
