use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickwire_protocol::json::to_json;
use tickwire_protocol::{Data, Hello, Queue, Resume, Transfer};

use crate::retry::{Patience, Retry};

/// Which room to join, and how.
#[derive(Debug, Clone)]
#[must_use]
pub struct Join {
    hello: Hello,
    fallbacks: Vec<String>,
    manual_ready: bool,
    unsmoothed: bool,
    patience: Patience,
}

/// All that a new client needs to take over a seat, as after a restart of the program. Keep it secret.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    /// The id of the room that the seat is in.
    pub room: String,
    /// The seat's token, and how far the client had got. The token is empty while the seat is only reserved.
    pub resume: Resume,
    /// The reservation that it was taken with, if any, which gets it again should its room go back to before the arrival.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation: Option<String>,
}

impl fmt::Debug for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Seat").field("room", &self.room).finish_non_exhaustive()
    }
}

impl Join {
    /// Any open room of the game, or a new one.
    pub fn new(game: impl Into<String>) -> Self {
        let patience = Patience { joining: Duration::from_secs(5), resuming: Duration::from_secs(300) };
        Self {
            hello: Hello::new(game),
            fallbacks: Vec::new(),
            manual_ready: false,
            unsmoothed: false,
            patience,
        }
    }

    /// The seat that the server has reserved. Give it the `guest` or the `auth` of the user whom it is for.
    pub fn reserved(transfer: Transfer) -> Self {
        let mut join = Self::new(transfer.game).room(transfer.room);
        join.hello.reservation = Some(transfer.reservation);
        join
    }

    /// The value that the game's `join` hook is given. If the game cannot read it, the join ends with `BadOptions`.
    pub fn options(self, options: &impl Data) -> Self {
        self.json_options(to_json(options))
    }

    /// As [`options`](Self::options), for a client that lacks the game's type.
    pub fn json_options(mut self, options: serde_json::Value) -> Self {
        self.hello.options = options;
        self
    }

    /// This room, which is created if absent.
    pub fn room(mut self, id: impl Into<String>) -> Self {
        self.hello.room = Some(id.into());
        self
    }

    /// If a room is created, keep it out of matchmaking and the room list.
    pub fn private(mut self) -> Self {
        self.hello.private = true;
        self
    }

    /// Only a room with this metadata.
    pub fn filter(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.hello.filter.insert(key.into(), value.into());
        self
    }

    /// Wait for a group of this size with near ratings, and share a new room.
    pub fn queue(mut self, size: u32, rating: f64) -> Self {
        self.hello.queue = Some(Queue { size, rating });
        self
    }

    /// Ask for a spectator's seat in place of a player's.
    pub fn spectate(mut self) -> Self {
        self.hello.spectate = true;
        self
    }

    /// A token for the server's authentication hook.
    pub fn auth(mut self, token: impl Into<String>) -> Self {
        self.hello.auth = Some(token.into());
        self
    }

    /// Be the guest that an earlier client was, as its [`guest`](crate::Client::guest) gave it. Together with `auth`, it
    /// links that guest to the account.
    pub fn guest(mut self, token: impl Into<String>) -> Self {
        self.hello.guest = Some(token.into());
        self
    }

    /// Take over a seat. If it is gone, the client joins its room afresh.
    pub fn resume(mut self, seat: Seat) -> Self {
        (self.hello.room, self.hello.resume) = (Some(seat.room), Some(seat.resume));
        self.hello.reservation = seat.reservation.or(self.hello.reservation);
        self
    }

    /// Another server of the same cluster, to try when the others do not answer.
    pub fn or_url(mut self, url: impl Into<String>) -> Self {
        self.fallbacks.push(url.into());
        self
    }

    /// Get no entities of a scene until `ready` is called.
    pub fn manual_ready(mut self) -> Self {
        self.manual_ready = true;
        self
    }

    /// Keep no history and interpolate nothing, for a client that does not draw.
    pub fn unsmoothed(mut self) -> Self {
        self.unsmoothed = true;
        self
    }

    /// How long to keep trying. The default is 5 s for the first join, and 5 minutes after a connection is lost.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = Patience { joining: patience, resuming: patience };
        self
    }

    /// This join's settings, for the seat that `transfer` names. Options carry over only within one game.
    pub(crate) fn onward(&self, transfer: Transfer, guest: Option<&str>) -> Self {
        let mut hello = Self::reserved(transfer).hello;
        (hello.auth, hello.guest) = (self.hello.auth.clone(), guest.map(str::to_owned));
        if hello.game == self.hello.game {
            hello.options = self.hello.options.clone();
        }
        // A player on their way between rooms waits out an outage as one in a room does.
        let patience = Patience { joining: self.patience.resuming, ..self.patience };
        Self { hello, patience, ..self.clone() }
    }

    /// Makes it ask for the list of the rooms that it could lead to, and for no seat.
    pub(crate) fn watch_rooms(self) -> Self {
        let Hello { game, filter, .. } = self.hello;
        Self { hello: Hello { filter, watch_rooms: true, ..Hello::new(game) }, ..self }
    }

    /// Makes it the join of `guest`, unless it names one.
    pub(crate) fn or_guest(mut self, guest: Option<&str>) -> Self {
        self.hello.guest = self.hello.guest.or(guest.map(str::to_owned));
        self
    }

    pub(crate) fn is_manual_ready(&self) -> bool {
        self.manual_ready
    }

    pub(crate) fn is_unsmoothed(&self) -> bool {
        self.unsmoothed
    }

    /// The first hello, and the rules for trying it at `url` and then at the others.
    pub(crate) fn start(self, url: &str) -> (Hello, Retry) {
        (self.hello, Retry::new([url.to_owned()].into_iter().chain(self.fallbacks).collect(), self.patience))
    }
}
