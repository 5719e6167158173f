//! The way from anywhere on this node to the store's records, and to any room in the cluster.

use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::CloseCode;
use tickwire_room::host::{Blueprint, RoomOrder};
use tokio::sync::oneshot;

use super::peer::{self, Answer, Request};
use super::{Members, Place, Placement, Wanted};
use crate::error::HandleError;
use crate::lasting::{Access, Catalog, Order, Outcome};
use crate::runtime::Rooms;
use crate::store::{self, Creation, Op, Record, RecordKey, RoomKey, Store};

const PAUSE: Duration = Duration::from_millis(50);

/// Long enough for a dead node's rooms to be taken over.
const DEADLINE: Duration = Duration::from_secs(15);

pub(crate) async fn in_time<T>(call: impl Future<Output = Result<T, HandleError>>) -> Result<T, HandleError> {
    let late =
        |_| Err(HandleError::Unavailable(format!("the store or a room did not answer in {DEADLINE:?}")));
    tokio::time::timeout(DEADLINE, call).await.unwrap_or_else(late)
}

pub(crate) struct Orders {
    store: Arc<dyn Store>,
    rooms: Arc<Rooms>,
    members: Arc<Members>,
    placement: Arc<Placement>,
}

impl Orders {
    pub fn new(
        store: Arc<dyn Store>,
        rooms: Arc<Rooms>,
        members: Arc<Members>,
        placement: Arc<Placement>,
    ) -> Self {
        Self { store, rooms, members, placement }
    }

    async fn open(&self, key: &RoomKey) -> Place {
        let creation = if RoomOrder::is_needed_for(&key.id) { Creation::IfAbsent } else { Creation::Never };
        self.placement
            .open(&Wanted { key: key.clone(), creation, is_by_server: true, ..Wanted::default() })
            .await
    }

    /// Carries out another node's order, and passes it to no third.
    pub async fn answer(&self, key: &RoomKey, order: Order) -> Outcome {
        self.ask_here(self.open(key).await, key, order).await
    }

    async fn ask_here(&self, place: Place, key: &RoomKey, order: Order) -> Outcome {
        match place {
            Place::Here(room) => {
                let (answer, outcome) = oneshot::channel();
                self.rooms.workers().visit(&room, move |room| room.obey(order, answer)).await;
                outcome.await.unwrap_or(Outcome::Unavailable)
            }
            // A room that cannot be loaded must not keep its players' profiles. It finds them gone if it ever is.
            Place::Absent | Place::Unloadable => Outcome::Gone,
            Place::Refused(close) if close.code == CloseCode::NotFound => Outcome::Gone,
            Place::Wait if !self.is_hosted(&key.game) => Outcome::Gone,
            _ => Outcome::Unavailable,
        }
    }

    fn is_hosted(&self, game: &str) -> bool {
        self.game(game).is_some() || self.members.siblings().iter().any(|node| node.games.contains_key(game))
    }
}

impl Catalog for Orders {
    fn blueprints(&self) -> impl Iterator<Item = &Blueprint> {
        self.rooms.blueprints()
    }

    fn unique_bits(&self) -> u128 {
        self.rooms.unique_bits()
    }
}

impl Access for Orders {
    async fn read(&self, keys: &[RecordKey]) -> store::Result<Vec<Option<Record>>> {
        self.store.read(keys).await
    }

    async fn commit(&self, ops: Vec<Op>) -> store::Result<bool> {
        let follow_up = self.rooms.follow_up_on(&ops);
        self.store.commit(ops).await.inspect(|_| follow_up())
    }

    async fn ask(&self, key: &RoomKey, order: Order) -> Outcome {
        match self.open(key).await {
            Place::Elsewhere { owner, .. } => {
                match peer::ask(&owner, Request::Order { room: key.clone(), order }).await {
                    Ok((Answer::Order { outcome }, _)) => outcome,
                    _ => Outcome::Unavailable,
                }
            }
            place => self.ask_here(place, key, order).await,
        }
    }

    async fn pause(&self) {
        tokio::time::sleep(PAUSE).await;
    }
}
