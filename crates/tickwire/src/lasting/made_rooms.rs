//! A room that the server makes is first a record: its order. The room's first checkpoint deletes that, so it is made once.

use std::collections::BTreeMap;
use std::time::Duration;

use tickwire_protocol::{Contract, Transfer, json::to_stored};
use tickwire_room::host::{Reservation, RoomOrder};

use super::{Access, reservations};
use crate::error::HandleError;
use crate::store::{self, Expect, Op, RecordKey, RoomKey, json};

pub(crate) const COLLECTION: &str = "room-order";
const STAMP: &str = "new";

/// A room that the server has made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MadeRoom {
    /// The id that clients join the room by.
    pub id: String,
    /// By user. Give each to its user's client, which joins with it.
    pub reservations: BTreeMap<String, Transfer>,
}

fn key(id: &str) -> RecordKey {
    RecordKey::new(COLLECTION, id)
}

/// Once this is committed, any node will make the room.
pub(crate) fn order(order: &RoomOrder) -> Op {
    order_after(order, Duration::ZERO)
}

/// As [`order`], for a caller who starts the room itself. No node does so unasked before `delay`.
pub(crate) fn order_after(order: &RoomOrder, delay: Duration) -> Op {
    let (stamp, value) = (STAMP.to_owned(), Some(json(order).into()));
    Op::Put { key: key(&order.id), expect: Expect::Anything, stamp, value, due: Some(delay) }
}

pub(crate) fn parse(json: &str) -> Option<RoomOrder> {
    serde_json::from_str(json).ok()
}

pub(crate) fn key_of_room(room: &RoomKey) -> Option<RecordKey> {
    RoomOrder::is_needed_for(&room.id).then(|| key(&room.id))
}

/// The order in `record`, if it is for this room.
pub(crate) fn order_for(room: &RoomKey, record: Option<store::Record>) -> Option<RoomOrder> {
    parse(&record?.value).filter(|order| order.game == room.game)
}

/// For the first checkpoint of the room with this id.
pub(crate) fn spend(id: &str) -> Op {
    Op::Delete { key: key(id), expect: Expect::Stamp(STAMP.to_owned()) }
}

/// Orders a room, with a reservation for each user, in one transaction.
pub(crate) async fn make<G: Contract>(
    access: &impl Access,
    params: G::Params,
    seats: Vec<(String, G::Arrival)>,
) -> Result<(RoomKey, MadeRoom), HandleError> {
    let invalid = |reason| Err(HandleError::Invalid(reason));
    let Some(game) = access.blueprints().find(|game| game.is_of::<G>()) else {
        return invalid(format!("the server does not host `{}`", std::any::type_name::<G>()));
    };
    let (game, id) = (game.name().to_owned(), RoomOrder::id_from(access.unique_bits()));
    let (mut made, mut ops) = (MadeRoom { id: id.clone(), reservations: BTreeMap::new() }, Vec::new());
    for (user, arrival) in seats {
        let (game, room, token) = (game.clone(), id.clone(), access.unique_id());
        let transfer = Transfer { game: game.clone(), room: room.clone(), reservation: token.clone() };
        if made.reservations.insert(user.clone(), transfer).is_some() {
            return invalid(format!("the user {user:?} is given two seats"));
        }
        let reservation =
            Reservation { user, game, room, spectator: false, team: None, arrival: to_stored(&arrival) };
        ops.push(reservations::reserve(access, Some(token), &reservation));
    }
    let expected = made.reservations.keys().cloned().collect();
    ops.push(order(&RoomOrder { game: game.clone(), id: id.clone(), params: to_stored(&params), expected }));
    access.commit(ops).await?;
    Ok((RoomKey { game, id }, made))
}
