// One table. It is drawn afresh whenever the server says something new.

import type { Entity, Room } from "tickwire";
import type { Card, EightsGame, Move, Suit } from "./bindings/eights.ts";
import { element, part, say } from "./page.ts";

const SUITS: Record<Suit, string> = { Clubs: "♣", Diamonds: "♦", Spades: "♠", Hearts: "♥" };
const RANKS = " A 2 3 4 5 6 7 8 9 10 J Q K".split(" ");

function cardView({ suit, rank }: Card, onclick?: () => void): HTMLElement {
  const properties = {
    className: `card ${suit}`,
    ariaLabel: `${RANKS[rank]} of ${suit}`,
    disabled: !onclick,
    onclick,
  };
  return element(
    "button",
    properties,
    element("small", {}, RANKS[rank], element("br", {}), SUITS[suit]),
    SUITS[suit],
  );
}

/** Returns a function that hides it again. */
export function showTable(room: Room<EightsGame>): () => void {
  const ask = (move: Move): Promise<void> =>
    room.request(move).then(
      () => say(""),
      (error) => say(error.message),
    );

  function play(card: Card): void {
    if (card.rank !== 8) return void ask({ type: "Play", card, suit: card.suit });
    say("Name the next suit.");
    const suits = Object.keys(SUITS) as Suit[];
    part("middle").replaceChildren(
      ...suits.map((suit) => cardView({ suit, rank: 8 }, () => ask({ type: "Play", card, suit }))),
    );
  }

  function seatView(seat: Entity<EightsGame, "Seat">): HTMLElement {
    const { turn } = room.state;
    const backs = Array.from({ length: seat.cards }, () => element("i", { className: "back" }));
    const view = element(
      "li",
      { className: seat.net.mine ? "mine" : "" },
      element("b", {}, seat.name, seat.wins ? ` ★${seat.wins}` : ""),
      turn
        ? element("div", { role: "img", ariaLabel: `${seat.cards} cards` }, ...backs)
        : element("div", {}, seat.ready ? "Ready" : "Not ready"),
    );
    if (turn?.player === seat.net.owner) {
      view.ariaCurrent = "true";
      view.style.setProperty("--left", `${-room.secondsSince(turn.ends)}s`);
    }
    return view;
  }

  function draw(): void {
    const { turn, spectators } = room.state;
    const me = room.avatar("Seat");
    const myTurn = turn?.player === room.player;
    const fits = ({ suit, rank }: Card): boolean =>
      myTurn && (rank === 8 || suit === turn.top.suit || rank === turn.top.rank);
    const seats = [...room.all("Seat")].sort((a, b) => a.net.owner - b.net.owner);

    part("watching").textContent = spectators ? `${spectators} watching` : "";
    part("seats").replaceChildren(...seats.map(seatView));
    part("hand").replaceChildren(
      ...[...(me?.hand ?? [])].map((card) => cardView(card, fits(card) ? () => play(card) : undefined)),
    );
    if (turn) {
      const stock = element(
        "button",
        { className: "card back", disabled: !myTurn, onclick: () => ask({ type: "Draw" }) },
        "Draw",
      );
      part("middle").replaceChildren(stock, cardView(turn.top));
    } else if (me && !me.ready) {
      part("middle").replaceChildren(
        element("button", { className: "primary", onclick: () => ask({ type: "Ready" }) }, "I’m ready"),
      );
    } else {
      part("middle").replaceChildren("The deal comes when two or more are all ready.");
    }
  }

  room.onAnyChange(draw);
  room.onCall(({ name }) => say(`${name} wins the round!`));
  room.onStatus((status) => say(status === "reconnecting" ? "Reconnecting…" : ""));
  part("leave").onclick = () => room.leave();
  part("table").hidden = false;
  return () => {
    part("table").hidden = true;
  };
}
