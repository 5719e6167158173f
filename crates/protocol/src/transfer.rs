use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Close, CloseCode};

/// A seat that is kept for one user in a room. A room sends it to a player whom it transfers, and a game's own route may
/// hand one out as JSON.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transfer {
    /// The name that the server hosts the room's game under.
    pub game: String,
    /// The id of the room that keeps the seat.
    pub room: String,
    /// Works once, and for that user alone.
    pub reservation: String,
}

impl Transfer {
    /// The close that sends a player on. Its reason is the transfer as JSON.
    pub fn to_close(&self) -> Close {
        Close::new(CloseCode::Transferred, serde_json::to_string(self).expect("texts are always JSON"))
    }

    /// The transfer that a close carries. `None` if it has another code, or its reason is not a transfer.
    pub fn from_close(close: &Close) -> Option<Self> {
        (close.code == CloseCode::Transferred).then(|| serde_json::from_str(&close.reason).ok())?
    }
}

/// Leaves out the reservation, so that it reaches no log.
impl fmt::Debug for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transfer").field("game", &self.game).field("room", &self.room).finish_non_exhaustive()
    }
}
