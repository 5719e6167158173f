//! The rules. Nothing here is continuous, so there are no inputs and no `tick`: only requests and one timer.

use tickwire::prelude::*;

use crate::deck::{Card, Deck, Suit};

pub const HAND: usize = 5;
pub const TURN: Duration = Duration::from_secs(20);

#[derive(Replicate, Default)]
pub struct Seat {
    pub name: String,
    pub ready: bool,
    pub wins: u32,
    /// Rivals and spectators are never sent this, only `cards`.
    #[net(owner_only)]
    pub hand: Vec<Card>,
    pub cards: u8,
}

#[derive(Replicate, Default)]
pub struct Table {
    /// Empty between rounds, while players get ready.
    pub turn: Option<Turn>,
    pub spectators: u32,
}

#[derive(Data, Clone, Copy, Debug, PartialEq)]
pub struct Turn {
    pub player: PlayerId,
    /// The card to match. An eight has the suit that its player named.
    pub top: Card,
    pub ends: Tick,
}

#[derive(Data)]
pub struct Entry {
    #[net(limit = 48)]
    pub name: String,
}

#[derive(Data)]
pub enum Move {
    Ready,
    /// `suit` counts only for an eight.
    Play {
        card: Card,
        suit: Suit,
    },
    Draw,
}

#[derive(Data, Debug, PartialEq)]
pub struct Won {
    pub name: String,
}

#[derive(Data, Clone)]
pub struct TimeUp;

/// Saved with the room and never sent, so the deck is a secret.
#[derive(Data, Default)]
pub struct Eights {
    deck: Deck,
    clock: Option<Timer>,
}

#[game]
impl Game for Eights {
    type Kinds = (Seat,);
    type State = Table;
    type Options = Entry;
    type Request = Move;
    type Call = Won;
    type Event = TimeUp;

    fn settings() -> Settings {
        Settings { tick: Settings::hertz(10), capacity: 4, spectators: 64, ..Settings::default() }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, entry: Entry) {
        if room.metadata("host").is_none() {
            room.set_metadata("host", &entry.name);
        }
        if room.is_spectator(player) {
            room.state_mut().spectators += 1;
            return;
        }
        room.spawn(Seat { name: entry.name, ..Seat::default() }).avatar_of(player);
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, request: Move) {
        let outcome = self.make_move(room, ticket.player(), request);
        room.reply(ticket, outcome.map_err(String::from));
    }

    fn event(&mut self, room: &mut Room<Self>, _: TimeUp) {
        if let Some(turn) = room.state().turn {
            self.draw(room, turn.player);
            self.pass(room, turn.player, turn.top);
        }
    }

    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
        if room.is_spectator(player) {
            room.state_mut().spectators -= 1;
            return;
        }
        if let Some(seat) = room.avatar_id::<Seat>(player) {
            self.deck.put_under(room[seat].hand.iter().copied());
            room.despawn(seat);
        }
        match (room.state().turn, &room.players()[..]) {
            (None, _) => self.deal_if_ready(room),
            (Some(_), &[last]) => self.finish(room, last),
            (Some(turn), _) if turn.player == player => self.pass(room, player, turn.top),
            _ => {}
        }
    }
}

impl Eights {
    fn make_move(
        &mut self,
        room: &mut Room<Self>,
        player: PlayerId,
        request: Move,
    ) -> Result<(), &'static str> {
        let turn = room.state().turn;
        let seat = room.avatar_mut::<Seat>(player).ok_or("Spectators only watch.")?;
        match (request, turn) {
            (Move::Ready, None) => {
                seat.ready = true;
                self.deal_if_ready(room);
            }
            (Move::Ready, Some(_)) => return Err("The round has begun."),
            (Move::Draw, Some(turn)) if turn.player == player => {
                self.draw(room, player);
                self.pass(room, player, turn.top);
            }
            (Move::Play { card, suit }, Some(turn)) if turn.player == player => {
                if !card.goes_on(turn.top) {
                    return Err("Match the suit or the rank, or play an eight.");
                }
                let held = seat.hand.binary_search(&card).or(Err("You do not hold that card."))?;
                seat.hand.remove(held);
                seat.cards -= 1;
                self.deck.discard(card);
                if seat.hand.is_empty() {
                    self.finish(room, player);
                } else {
                    self.pass(room, player, if card.is_wild() { Card { suit, ..card } } else { card });
                }
            }
            _ => return Err("It is not your turn."),
        }
        Ok(())
    }

    fn deal_if_ready(&mut self, room: &mut Room<Self>) {
        if room.count::<Seat>() < 2 || room.all::<Seat>().any(|seat| !seat.ready) {
            return;
        }
        room.set_locked(true);
        self.deck = Deck::shuffled(room.rng());
        let players = room.players();
        for &player in &players {
            (0..HAND).for_each(|_| self.draw(room, player));
        }
        let top = self.deck.draw(room.rng()).expect("four hands leave 32 cards");
        self.deck.discard(top);
        let dealer = players[room.rng().range(0..players.len())];
        self.pass(room, dealer, top);
    }

    fn draw(&mut self, room: &mut Room<Self>, player: PlayerId) {
        if let Some(card) = self.deck.draw(room.rng())
            && let Some(seat) = room.avatar_mut::<Seat>(player)
        {
            seat.hand.push(card);
            seat.hand.sort();
            seat.cards += 1;
        }
    }

    /// Gives the turn to whoever joined next after `from`.
    fn pass(&mut self, room: &mut Room<Self>, from: PlayerId, top: Card) {
        let players = room.players();
        let player = players.iter().copied().find(|&player| player > from).unwrap_or(players[0]);
        room.state_mut().turn = Some(Turn { player, top, ends: room.now() + room.ticks(TURN) });
        if let Some(clock) = self.clock.replace(room.after(TURN, TimeUp)) {
            room.cancel(clock);
        }
    }

    fn finish(&mut self, room: &mut Room<Self>, winner: PlayerId) {
        room.state_mut().turn = None;
        room.set_locked(false);
        for seat in room.all_mut::<Seat>() {
            (seat.ready, seat.cards) = (false, 0);
            seat.hand.clear();
        }
        if let Some(seat) = room.avatar_mut::<Seat>(winner) {
            seat.wins += 1;
            let name = seat.name.clone();
            room.call(To::All, Won { name });
        }
    }
}
