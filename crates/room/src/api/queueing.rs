use tickwire_protocol::json::to_stored;
use tickwire_protocol::{Contract, Data, PlayerId};

use super::{Game, Room};
use crate::host_tasks::HostTask;
use crate::matchmaking::{Need, QueueTicket};

/// Of a ticket's `Wanted` as JSON, which every node that has a ticket in that queue holds.
const MAX_WANTED_BYTES: usize = 4096;

/// Why a party was not queued. Its text can be shown to the players.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EnqueueError {
    /// The party has no players.
    #[error("a party needs at least one player")]
    Empty,
    /// They are a spectator, or are leaving, or have left.
    #[error("someone in the party has no player's seat in this room")]
    NotAPlayer(PlayerId),
    /// This player is in a queue already, and must be dequeued first.
    #[error("someone in the party is in a queue already, and must leave it first")]
    AlreadyQueued(PlayerId),
    /// The party is larger than the `capacity` of a room of that game.
    #[error("a party for that game has at most {capacity} players")]
    TooMany {
        /// The most players that a room of that game takes.
        capacity: u32,
    },
    /// What the party wants takes `bytes` as JSON, which is over the limit of 4,096.
    #[error("what the party wants takes {bytes} bytes, and the limit is {MAX_WANTED_BYTES}")]
    TooLarge {
        /// The size of `wanted`, as JSON.
        bytes: usize,
    },
}

impl From<EnqueueError> for String {
    fn from(error: EnqueueError) -> Self {
        error.to_string()
    }
}

impl<G: Contract> Room<G> {
    /// Puts a party in the queue for the game `D`. Its players stay here and play on until [`Game::matched`] runs for all of
    /// them at once. The place is saved with this room, so it outlasts a move or the loss of a node.
    ///
    /// # Panics
    /// If the server does not host `D`.
    #[track_caller]
    pub fn enqueue<D: Game>(&mut self, party: &[PlayerId], wanted: D::Wanted) -> Result<(), EnqueueError> {
        let (core, settings) = (&mut self.core, D::settings());
        let (game, wanted) = (core.definition.name_of::<D>(), to_stored(&wanted));
        let (mut players, mut users, mut holders) = (Vec::new(), Vec::new(), Vec::new());
        for &player in party {
            let seat = core.seats.get(player).filter(|seat| seat.is_seated() && !seat.record.spectator);
            let identity = &seat.ok_or(EnqueueError::NotAPlayer(player))?.record.identity;
            if core.record.tickets.has(player) {
                return Err(EnqueueError::AlreadyQueued(player));
            } else if !players.contains(&player) {
                players.push(player);
                users.push(identity.user.clone());
                holders.extend(identity.seat_holder(&settings).map(str::to_owned));
            }
        }
        if players.is_empty() {
            return Err(EnqueueError::Empty);
        } else if players.len() > settings.capacity as usize {
            return Err(EnqueueError::TooMany { capacity: settings.capacity });
        } else if wanted.len() > MAX_WANTED_BYTES {
            return Err(EnqueueError::TooLarge { bytes: wanted.len() });
        }
        let (need, since, arrival) = (Need::Room { users }, core.record.now, to_stored(&D::Arrival::blank()));
        let ticket = QueueTicket { id: String::new(), game, need, wanted, holders, since, players, arrival };
        core.record.tickets.add(ticket, core.record.timeline);
        self.note_tickets();
        Ok(())
    }

    /// Takes this player's whole party out of its queue, and returns it. It is empty if they were not queued.
    pub fn dequeue(&mut self, player: PlayerId) -> Vec<PlayerId> {
        let Some(ticket) = self.core.record.tickets.take_party_of(player) else { return Vec::new() };
        self.note_tickets();
        ticket.players
    }

    /// Whether the player is in a party that this room has [queued](Self::enqueue), for any game.
    pub fn is_queued(&self, player: PlayerId) -> bool {
        self.core.record.tickets.has(player)
    }

    /// Asks this game's matchmaker for that many more players, to be on `team`. `wanted` describes this room as a party's
    /// ticket would ask for it. The room never asks for more than it has free seats.
    ///
    /// A seat is kept for each who is found, even in a locked room, and is asked for again if they never come.
    ///
    /// # Panics
    /// If `wanted` takes more than 4,096 bytes as JSON.
    #[track_caller]
    pub fn backfill(&mut self, seats: u32, team: Option<u8>, wanted: G::Wanted) {
        let (core, wanted) = (&mut self.core, to_stored(&wanted));
        assert!(
            wanted.len() <= MAX_WANTED_BYTES,
            "a backfill's `wanted` may take up to {MAX_WANTED_BYTES} bytes"
        );
        let (game, need, since) =
            (core.definition.name.clone(), Need::Players { seats, team }, core.record.now);
        let unclaimed = core.unclaimed_seats();
        let ticket = QueueTicket { game, need, wanted, since, ..QueueTicket::blank() };
        core.record.tickets.add_backfill(ticket, unclaimed, core.record.timeline);
        self.note_tickets();
    }

    /// Stops asking for players. Those who have been found may still come.
    pub fn cancel_backfills(&mut self) {
        self.core.record.tickets.cancel_backfills();
        self.note_tickets();
    }

    /// A player who is told that they are queued, or no longer, must find it so after a crash.
    fn note_tickets(&mut self) {
        self.core.lasting.touch();
        self.core.tasks.hurry();
        self.core.tasks.push(HostTask::TicketsChanged);
    }
}
