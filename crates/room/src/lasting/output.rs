use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::boards::Scored;

/// A change to the store that a room has caused. Values are JSON.
#[derive(Debug, Clone)]
pub enum Output {
    Profile {
        user: String,
        stamp: String,
        change: ProfileChange,
    },
    Effect {
        json: String,
    },
    /// A player has been sent to another room. With no token they are not told, and what they carry is unclaimed at once.
    Departure {
        token: Option<String>,
        reservation: Reservation,
    },
    /// A leased reservation is spent. If what it carried is not taken, that is unclaimed.
    Arrival {
        token: String,
        stamp: String,
        is_taken: bool,
    },
    Room(RoomOrder),
    Score(Scored),
}

#[derive(Debug, Clone)]
pub enum ProfileChange {
    Changed(Arc<str>),
    /// Its seat has ended, with this value if that is new.
    Released(Option<Arc<str>>),
    /// Its seat has ended, and nothing was ever written to it.
    Unused,
}

/// One user's right to one seat, and what they carry to it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reservation {
    pub user: String,
    pub game: String,
    pub room: String,
    pub spectator: bool,
    pub team: Option<u8>,
    pub arrival: String,
}

/// A room that the server is to make.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RoomOrder {
    pub game: String,
    pub id: String,
    pub params: String,
    /// The users for whom it keeps seats.
    pub expected: Vec<String>,
}

impl RoomOrder {
    const PREFIX: &str = "~made-";

    pub fn id_from(bits: u128) -> String {
        format!("{}{bits:032x}", Self::PREFIX)
    }

    /// Whether a room with this id can only be made to an order.
    pub fn is_needed_for(id: &str) -> bool {
        id.starts_with(Self::PREFIX)
    }
}
