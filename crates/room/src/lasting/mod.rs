//! What leaves a room for good, and so is stored in one transaction with the checkpoint that has its cause.

mod output;
mod profiles;

use std::cell::Cell;

use tickwire_protocol::{Close, PlayerId};

pub use self::output::{Output, ProfileChange, Reservation, RoomOrder};
pub(crate) use self::profiles::Profiles;
pub use self::profiles::UNWRITTEN;
use crate::host_tasks::Mark;
use crate::seat::ConnectionId;
use crate::stored_room::Checkpoint;

/// A record that the store keeps for one seat alone, as long as its stamp is this one.
#[derive(Debug, Clone)]
pub struct Lease {
    pub stamp: String,
    pub json: std::sync::Arc<str>,
}

/// What a host has leased for a player whom it is about to seat. The room gives back whatever it does not keep.
#[derive(Debug, Default)]
pub struct Leases {
    pub profile: Option<Lease>,
    /// Its JSON is what the player carries.
    pub reservation: Option<Lease>,
    /// The team that the reservation names.
    pub team: Option<u8>,
}

/// A connection's last messages, which tell of something that must first be stored.
pub struct Parting {
    pub connection: ConnectionId,
    pub frame: Option<Vec<u8>>,
    pub close: Close,
}

/// What a host is to store in one transaction.
pub struct Commit {
    /// For [`Machine::stored`](crate::host::Machine::stored).
    pub mark: Mark,
    /// `None` if the room has closed.
    pub checkpoint: Option<Checkpoint>,
    pub outputs: Vec<Output>,
    /// To be sent once it is stored, and otherwise never.
    pub partings: Vec<Parting>,
    /// Whether the room needs to hear that it is stored.
    pub is_awaited: bool,
}

/// What the next [`Commit`] will hold.
#[derive(Default)]
pub(crate) struct Lasting {
    pub profiles: Profiles,
    pub outputs: Vec<Output>,
    pub partings: Vec<Parting>,
    /// The checkpoint that holds the latest transfer.
    pub last_transfer: Mark,
    /// Likewise, the latest score.
    pub last_score: Mark,
    /// Whether the running hook has read or changed anything lasting.
    is_touched: Cell<bool>,
    /// Those whose requests the running hook was given, or has answered.
    askers: Vec<PlayerId>,
}

impl Lasting {
    #[inline]
    pub fn touch(&self) {
        self.is_touched.set(true);
    }

    pub fn note_asker(&mut self, player: PlayerId) {
        self.askers.push(player);
    }

    /// Ends a hook. Gives the players whose replies must now wait for the store.
    #[inline]
    pub fn finish_hook(&mut self, is_persistent: impl FnOnce() -> bool, mut must_wait: impl FnMut(PlayerId)) {
        let is_touched = self.is_touched.take();
        if !self.askers.is_empty() {
            if is_touched || is_persistent() {
                self.askers.iter().for_each(|&player| must_wait(player));
            }
            self.askers.clear();
        }
    }
}
