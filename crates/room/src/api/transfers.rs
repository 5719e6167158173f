use std::fmt;
use std::marker::PhantomData;

use tickwire_protocol::{Contract, PlayerId, Transfer, json};

use super::Room;
use crate::lasting::{Output, Reservation, RoomOrder};
use crate::seat::reservation_of_secret;

const MAX_ROOM_ID: usize = 64;

/// A room of the game `G`, to send players to. Any room's id converts into one.
pub struct Destination<G> {
    id: String,
    team: Option<u8>,
    game: PhantomData<fn() -> G>,
}

impl<G> Destination<G> {
    /// The room's id. The room need not exist yet.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The team that those who are sent here are on when `join` runs.
    #[must_use]
    pub fn team(self, team: u8) -> Self {
        Self { team: Some(team), ..self }
    }
}

impl<G> From<String> for Destination<G> {
    fn from(id: String) -> Self {
        Self { id, team: None, game: PhantomData }
    }
}

impl<G> From<&str> for Destination<G> {
    fn from(id: &str) -> Self {
        id.to_owned().into()
    }
}

impl<G> From<&String> for Destination<G> {
    fn from(id: &String) -> Self {
        id.clone().into()
    }
}

impl<G> From<&Self> for Destination<G> {
    fn from(destination: &Self) -> Self {
        destination.clone()
    }
}

impl<G> Clone for Destination<G> {
    fn clone(&self) -> Self {
        Self { id: self.id.clone(), ..*self }
    }
}

impl<G> fmt::Debug for Destination<G> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Destination").field("id", &self.id).field("team", &self.team).finish()
    }
}

impl<G: Contract> Room<G> {
    /// What the server made this room with. No client has a say in it: a room that a client made has the type's default.
    pub fn params(&self) -> &G::Params {
        &self.params
    }

    /// Has the server make a room, once this one is stored. It starts private and locked, and keeps a seat for each player who
    /// is sent to it in this tick.
    ///
    /// # Panics
    /// If the server does not host `D`.
    #[track_caller]
    pub fn make_room<D: Contract>(&mut self, params: D::Params) -> Destination<D> {
        // With the epoch, a room that is loaded twice from one checkpoint does not draw one id twice.
        let mut draw = || self.core.rng.range(0..u64::MAX);
        let bits = u128::from(draw()) << 64 | u128::from(draw() ^ self.core.epoch());
        let (game, id) = (self.core.definition.name_of::<D>(), RoomOrder::id_from(bits));
        let order =
            RoomOrder { game, id: id.clone(), params: json::to_stored(&params), expected: Vec::new() };
        self.core.emit(Output::Room(order));
        id.into()
    }

    /// Sends a player to another room, which is made if there is none of that name. Their seat here ends, with its `leave`
    /// hook, and their client is told once that is stored.
    ///
    /// What they carry reaches the other room's [`take_arrival`](Self::take_arrival) or else its game's
    /// [`unclaimed`](crate::Game::unclaimed), exactly once. A player who is leaving already goes nowhere, so it is unclaimed.
    /// Returns `false`, having done nothing, if there is no such player.
    ///
    /// # Panics
    /// If the server does not host `D`, or no room can have that id.
    #[track_caller]
    pub fn transfer<D: Contract>(
        &mut self,
        player: PlayerId,
        to: impl Into<Destination<D>>,
        arrival: D::Arrival,
    ) -> bool {
        let Destination { id: room, team, .. } = to.into();
        assert!(
            (1..=MAX_ROOM_ID).contains(&room.chars().count()) && !room.contains(char::is_control),
            "a room's id has 1 to {MAX_ROOM_ID} printable characters, unlike {room:?}"
        );
        let game = self.core.definition.name_of::<D>();
        self.send_away(player, (game, room), team, json::to_stored(&arrival))
    }

    /// A transfer, with the game by name and what is carried as stored JSON.
    pub(super) fn send_away(
        &mut self,
        player: PlayerId,
        (game, room): (String, String),
        team: Option<u8>,
        arrival: String,
    ) -> bool {
        let core = &mut self.core;
        let Some(seat) = core.seats.get(player) else { return false };
        let token = seat.is_seated().then(|| reservation_of_secret(seat.record.secret));
        let (user, spectator) = (seat.record.identity.user.clone(), seat.record.spectator);
        if let Some(reservation) = token.clone() {
            let order = core.lasting.outputs.iter_mut().rev().find_map(|output| match output {
                Output::Room(order) if order.id == room && !spectator => Some(order),
                _ => None,
            });
            order.into_iter().for_each(|order| order.expected.push(user.clone()));
            core.end_seat(
                player,
                &Transfer { game: game.clone(), room: room.clone(), reservation }.to_close(),
            );
            core.lasting.last_transfer = core.tasks.next_mark();
        }
        let reservation = Reservation { user, game, room, spectator, team, arrival };
        core.emit(Output::Departure { token, reservation });
        true
    }

    /// In `join`, what the player was sent here with. It is `None` for one who came by themselves. If `join` does not take it,
    /// it is [`unclaimed`](crate::Game::unclaimed).
    pub fn take_arrival(&mut self, player: PlayerId) -> Option<G::Arrival> {
        self.arrival.take_if(|(arriving, _)| *arriving == player).map(|(_, arrival)| arrival)
    }

    /// The users for whom a seat is kept, and who have yet to come. Each is given up after `Settings::reservation_timeout`.
    pub fn expected(&self) -> Vec<String> {
        self.core.record.expected.keys().cloned().collect()
    }
}
