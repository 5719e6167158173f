//! A room's places in queues. They are part of its saved state, so they move and go back in time with it, and the room
//! alone decides whether a match that was found still counts.

use tickwire_protocol::{Data, PlayerId, Tick};

/// What a ticket asks the matchmaker for.
#[derive(Data, Debug, Clone, PartialEq)]
pub enum Need {
    /// A party wants seats.
    Room { users: Vec<String> },
    /// A running room wants players.
    Players { seats: u32, team: Option<u8> },
}

/// One place in a game's queue. It never changes: a backfill that is partly filled is replaced by another.
#[derive(Data, Debug, Clone)]
pub struct QueueTicket {
    /// Never used again by this room, even after it has gone back to a checkpoint.
    pub id: String,
    /// The name of the game whose queue it is in.
    pub game: String,
    pub need: Need,
    /// The game's `Wanted`, as stored JSON.
    pub wanted: String,
    /// Those of its users who may have only one place in that queue.
    pub holders: Vec<String>,
    pub(crate) since: Tick,
    pub(crate) players: Vec<PlayerId>,
    /// A blank `Arrival` of that game's, as stored JSON.
    pub(crate) arrival: String,
}

/// How a ticket's wait has ended.
#[derive(Data, Debug, Clone, PartialEq)]
pub enum Settlement {
    Matched { room: String, team: Option<u8> },
    Dropped,
}

/// A seat that a backfill gave to a user who has yet to come.
#[derive(Data)]
struct Promise {
    user: String,
    /// The ticket to put back if they never do.
    backfill: QueueTicket,
}

#[derive(Data, Default)]
pub(crate) struct Tickets {
    waiting: Vec<QueueTicket>,
    promises: Vec<Promise>,
    issued: u64,
}

impl Tickets {
    pub fn waiting(&self) -> &[QueueTicket] {
        &self.waiting
    }

    /// Gives the ticket its id.
    pub fn add(&mut self, ticket: QueueTicket, timeline: u64) {
        self.issued += 1;
        self.waiting.push(QueueTicket { id: format!("{timeline}.{}", self.issued), ..ticket });
    }

    /// Adds to a like backfill if there is one, so that a party can fill the seats of several who left. No more seats are added
    /// than the `unclaimed` ones, less those that are asked for already.
    pub fn add_backfill(&mut self, backfill: QueueTicket, unclaimed: u32, timeline: u64) {
        let asked_for: u32 = self.waiting.iter().map(QueueTicket::seats).sum();
        let seats = backfill.seats().min(unclaimed.saturating_sub(asked_for));
        if seats > 0 {
            let whole = match self.take(|other| other.is_like(&backfill)) {
                Some(like) => like.with_seats(like.seats() + seats),
                None => backfill.with_seats(seats),
            };
            self.add(whole, timeline);
        }
    }

    pub fn has(&self, player: PlayerId) -> bool {
        self.waiting.iter().any(|ticket| ticket.players.contains(&player))
    }

    pub fn take(&mut self, wanted: impl Fn(&QueueTicket) -> bool) -> Option<QueueTicket> {
        self.waiting.iter().position(wanted).map(|index| self.waiting.remove(index))
    }

    pub fn take_party_of(&mut self, player: PlayerId) -> Option<QueueTicket> {
        self.take(|ticket| ticket.players.contains(&player))
    }

    pub fn cancel_backfills(&mut self) {
        self.waiting.retain(|ticket| ticket.seats() == 0);
        self.promises.clear();
    }

    pub fn promise(&mut self, user: String, backfill: &QueueTicket) {
        self.promises.push(Promise { user, backfill: backfill.with_seats(1) });
    }

    #[inline]
    pub fn has_promises(&self) -> bool {
        !self.promises.is_empty()
    }

    /// Takes the promises of users who are no longer expected: each user, and the backfill for their seat.
    pub fn take_promises(&mut self, is_expected: impl Fn(&str) -> bool) -> Vec<(String, QueueTicket)> {
        let over = self.promises.extract_if(.., |promise| !is_expected(&promise.user));
        over.map(|Promise { user, backfill }| (user, backfill)).collect()
    }
}

impl QueueTicket {
    /// How many a backfill asks for. A party asks for none of its own room's.
    pub(crate) fn seats(&self) -> u32 {
        if let Need::Players { seats, .. } = self.need { seats } else { 0 }
    }

    /// This backfill, for another number of seats.
    pub(crate) fn with_seats(&self, count: u32) -> Self {
        let mut ticket = self.clone();
        if let Need::Players { seats, .. } = &mut ticket.need {
            *seats = count;
        }
        ticket
    }

    /// Whether both are backfills that the same players would suit.
    fn is_like(&self, other: &Self) -> bool {
        let same_team = matches!(
            (&self.need, &other.need),
            (Need::Players { team, .. }, Need::Players { team: other, .. }) if team == other
        );
        same_team && self.wanted == other.wanted
    }
}
