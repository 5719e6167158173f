use std::fmt;
use std::sync::Arc;

use tickwire_protocol::{Contract, PlayerId};

use super::{Destination, Room};
use crate::definition::Definition;
use crate::matchmaking::QueueTicket;

/// A party for which a room has been found. That room is running, and keeps their seats for its `reservation_timeout`.
pub struct Matched {
    pub(crate) ticket: QueueTicket,
    pub(crate) room: String,
    pub(crate) team: Option<u8>,
    pub(crate) definition: Arc<Definition>,
}

impl Matched {
    /// The whole party, in the order that it was queued. All still have their seats here.
    pub fn players(&self) -> &[PlayerId] {
        &self.ticket.players
    }

    /// Where to [`transfer`](Room::transfer) them, with their team, if it is `D` that they queued for.
    #[track_caller]
    pub fn destination<D: Contract>(&self) -> Option<Destination<D>> {
        let room =
            (self.definition.name_of::<D>() == self.ticket.game).then(|| Destination::from(&self.room))?;
        Some(self.team.into_iter().fold(room, Destination::team))
    }
}

impl fmt::Debug for Matched {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ticket: QueueTicket { players, game, .. }, room, team, .. } = self;
        let mut fields = formatter.debug_struct("Matched");
        fields.field("players", players).field("game", game).field("room", room).field("team", team).finish()
    }
}

impl<G: Contract> Room<G> {
    /// Sends a party to the room that was found for it, each with a blank `Arrival`.
    pub fn transfer_party(&mut self, found: Matched) {
        let Matched { ticket: QueueTicket { players, game, arrival, .. }, room, team, .. } = found;
        for player in players {
            self.send_away(player, (game.clone(), room.clone()), team, arrival.clone());
        }
    }
}
