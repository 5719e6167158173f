//! Events from outside a room.

use std::any::type_name;

use tickwire_protocol::{Data, PlayerId, json};
use tickwire_room::Game;

use super::Handle;
use crate::cluster::{Orders, in_time};
use crate::error::HandleError;
use crate::lasting::{Access, Catalog, Order, Outcome};
use crate::store::RoomKey;

const MAX_EVENT: usize = 64 << 10;

fn encode<E: Data>(event: &E) -> Result<String, HandleError> {
    let json = json::to_stored(event);
    if json.len() > MAX_EVENT {
        let (name, size) = (type_name::<E>(), json.len());
        return Err(HandleError::Invalid(format!(
            "this `{name}` takes {size} bytes as JSON, and an event may take {MAX_EVENT}"
        )));
    }
    Ok(json)
}

async fn send_to_room(orders: &Orders, room: RoomKey, json: String) -> Result<bool, HandleError> {
    // An event cannot be repeated safely, so it is this order that waits for a room which is changing hands.
    while orders.ask(&room, Order::Start).await == Outcome::Unavailable {
        orders.pause().await;
    }
    match orders.ask(&room, Order::Event { json }).await {
        Outcome::Done => Ok(true),
        Outcome::Gone => Ok(false),
        Outcome::Refused { reason } => Err(HandleError::Invalid(reason)),
        _ => Err(HandleError::Unavailable(format!("the room {room} did not answer"))),
    }
}

/// Each of these runs [`Game::event`], at most once in a room, and returns when it has run. Like anything else that a hook does,
/// that is undone if the room crashes before its next checkpoint.
impl Handle {
    /// Sends an event to a room on any node, which is loaded if it is stored. Returns `false` if there is no such room.
    pub async fn send_to_room<G: Game>(&self, room: &str, event: G::Event) -> Result<bool, HandleError> {
        for game in self.names_of::<G>().await? {
            let (room, event) = (RoomKey { game, id: room.to_owned() }, encode(&event)?);
            if self.run(async |services| in_time(send_to_room(&services.orders, room, event)).await).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Sends an event to every running room of a game, on every node. Returns how many there were.
    pub async fn send_to_game<G: Game>(&self, event: G::Event) -> Result<usize, HandleError> {
        let (games, event) = (self.names_of::<G>().await?, encode(&event)?);
        self.run(async |services| services.broadcast.send_to_games(games, event).await).await
    }

    /// Sends an event to each running room of a game in which the user has a seat. `event` is given the number that they
    /// have there. Returns how many seats there were.
    pub async fn send_to_user<G: Game>(
        &self,
        user: &str,
        event: impl Fn(PlayerId) -> G::Event,
    ) -> Result<usize, HandleError> {
        let games = self.names_of::<G>().await?;
        let mut sent = 0;
        for seat in self.locate(user).await?.into_iter().filter(|seat| games.contains(&seat.game)) {
            let (user, event) = (user.to_owned(), encode(&event(seat.player))?);
            let sending =
                self.run(async move |services| services.broadcast.send_to_seat(seat, &user, event).await);
            sent += usize::from(sending.await?);
        }
        Ok(sent)
    }

    /// One type may be served under several names.
    async fn names_of<G: Game>(&self) -> Result<Vec<String>, HandleError> {
        self.run(async |services| {
            let games = services.orders.blueprints().filter(|game| game.is_of::<G>());
            let names = Some(Vec::from_iter(games.map(|game| game.name().to_owned())))
                .filter(|names| !names.is_empty());
            names.ok_or_else(|| {
                HandleError::Invalid(format!("the server does not host `{}`", type_name::<G>()))
            })
        })
        .await
    }
}
