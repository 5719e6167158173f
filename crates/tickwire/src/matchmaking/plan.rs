//! A match between its being decided and its players' being told. Its room is got ready first, so that nobody gives up a seat
//! for one that cannot be had.

use tickwire_room::host::RoomOrder;

use super::entry::QueueOutcome;

use crate::lasting::{Access, Order, Outcome, made_rooms, reservations};
use crate::store::RoomKey;

#[derive(Clone)]
pub(crate) enum Preparation {
    MakeRoom {
        id: String,
        params: String,
        users: Vec<String>,
    },
    /// Have a running room keep seats for its backfill `ticket`, whose entry is `entry`.
    KeepSeats {
        entry: String,
        room: String,
        ticket: String,
        users: Vec<String>,
    },
}

impl Preparation {
    /// Returns whether the room is now running, and keeps a seat for each user.
    pub async fn carry_out(self, access: &impl Access, game: &str) -> bool {
        let ask = async |id, order| {
            access.ask(&RoomKey { game: game.to_owned(), id }, order).await == Outcome::Done
        };
        match self {
            Self::KeepSeats { room, ticket, users, .. } => ask(room, Order::Backfill { ticket, users }).await,
            Self::MakeRoom { id, params, users } => {
                let order = RoomOrder { game: game.to_owned(), id: id.clone(), params, expected: users };
                let is_made =
                    access.commit(vec![made_rooms::order_after(&order, reservations::RETRY)]).await.is_ok()
                        && ask(id.clone(), Order::Start).await;
                if !is_made {
                    // Nobody will come, so a server that has no room to spare is not left with a pile of orders.
                    let _ = access.commit(vec![made_rooms::spend(&id)]).await;
                }
                is_made
            }
        }
    }
}

pub(crate) struct Plan {
    /// `None` if the players can be told at once.
    pub preparation: Option<Preparation>,
    /// By entry.
    pub(super) outcomes: Vec<(String, QueueOutcome)>,
    /// After this time, its entries may be in other plans.
    pub(super) lasts_until: u64,
}

impl Plan {
    /// The users for whom its room keeps seats.
    pub(super) fn users(&self) -> &[String] {
        match &self.preparation {
            Some(Preparation::MakeRoom { users, .. } | Preparation::KeepSeats { users, .. }) => users,
            None => &[],
        }
    }

    /// The entry of the backfill that it is for.
    pub(super) fn backfill(&self) -> Option<&String> {
        if let Some(Preparation::KeepSeats { entry, .. }) = &self.preparation { Some(entry) } else { None }
    }
}
