//! The public rooms of a game as clients are told of them, and the connections that watch such a list.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tickwire_protocol::{CloseCode, Control};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::lifecycle::{Lifecycle, Phase};
use crate::matchmaking::{matches, terms_of_pairs};
use crate::store::{self, ListedRoom, Store};
use crate::transport::{Connection, Ended};

const POLL_EVERY: Duration = Duration::from_secs(1);
/// The store's rest between two polls. However many lists are watched, they then get slower and the store no busier.
const REST: Duration = Duration::from_millis(10);
/// A watcher is sent the whole list at each change, so it is kept short.
const MAX_ROOMS: usize = 100;
const MAX_BYTES: usize = 32 << 10;
/// The store finds rooms by one pair of a filter. This many of those are searched for the other pairs.
const MAX_SEARCHED: usize = 500;

/// Describes rooms as a JSON array, which ends with the first that takes it past `max_bytes`.
pub(crate) fn describe_rooms(game: &str, rooms: Vec<ListedRoom>, max_bytes: usize) -> Value {
    let rooms = rooms.into_iter().map(
        |ListedRoom { id, players, capacity, spectators, locked, metadata, .. }| {
            json!({
                "id": id, "game": game, "players": players, "capacity": capacity,
                "spectators": spectators, "locked": locked, "metadata": metadata,
            })
        },
    );
    let mut bytes = 0;
    let fits = |room: &Value| {
        let has_space = bytes < max_bytes;
        bytes += room.to_string().len();
        has_space
    };
    rooms.take_while(fits).collect()
}

/// A game and a filter.
type ListKey = (String, BTreeMap<String, String>);

/// Polls the store once for each list that is watched, however many watch it.
pub(crate) struct RoomLists {
    store: Arc<dyn Store>,
    lifecycle: Arc<Lifecycle>,
    /// Each list's last message, which is empty until the store has answered.
    watched: Mutex<HashMap<ListKey, watch::Sender<Vec<u8>>>>,
    turn: tokio::sync::Mutex<()>,
}

impl RoomLists {
    pub fn new(store: Arc<dyn Store>, lifecycle: Arc<Lifecycle>) -> Arc<Self> {
        Arc::new(Self { store, lifecycle, watched: Mutex::default(), turn: tokio::sync::Mutex::default() })
    }

    /// Sends the list, and again at each change, until the client goes or the node stops.
    pub(super) async fn serve(self: &Arc<Self>, mut connection: Connection, key: ListKey) {
        let mut list = self.subscribe(key);
        let ended = loop {
            let news = async {
                tokio::select! {
                    changed = list.changed() => changed.is_ok(),
                    () = self.lifecycle.reach(Phase::Leaving) => false,
                }
            };
            let sent = match connection.attend(0, news).await {
                Ok(true) => connection.send(&list.borrow_and_update()).map_err(|_| Ended::Gone),
                Ok(false) => Ended::refuse(CloseCode::Moving, "the server is stopping"),
                Err(ended) => Err(ended),
            };
            if let Err(ended) = sent {
                break ended;
            }
        };
        connection.end(&ended);
    }

    fn subscribe(self: &Arc<Self>, key: ListKey) -> watch::Receiver<Vec<u8>> {
        let mut watched = self.watched.lock();
        let list = watched.entry(key).or_insert_with_key(|key| {
            let list = watch::Sender::default();
            tokio::spawn(self.clone().poll(key.clone(), list.clone()));
            list
        });
        let mut receiver = list.subscribe();
        if !receiver.borrow_and_update().is_empty() {
            receiver.mark_changed();
        }
        receiver
    }

    async fn poll(self: Arc<Self>, key: ListKey, list: watch::Sender<Vec<u8>>) {
        loop {
            let turn = tokio::select! {
                turn = self.turn.lock() => Some(turn),
                () = list.closed() => None,
            };
            if self.forget_if_unwatched(&key, &list) {
                return;
            }
            let Some(turn) = turn else { continue };
            // While the store is down, watchers keep the list that they have.
            if let Ok(rooms) = self.find(&key).await {
                let message =
                    Control::Rooms { json: describe_rooms(&key.0, rooms, MAX_BYTES).to_string() }.encode();
                list.send_if_modified(|last| std::mem::replace(last, message) != *last);
            }
            sleep(REST).await;
            drop(turn);
            sleep(POLL_EVERY).await;
        }
    }

    fn forget_if_unwatched(&self, key: &ListKey, list: &watch::Sender<Vec<u8>>) -> bool {
        let mut watched = self.watched.lock();
        list.is_closed() && watched.remove(key).is_some()
    }

    async fn find(&self, (game, filter): &ListKey) -> store::Result<Vec<ListedRoom>> {
        let (terms, mut rooms, mut next) = (terms_of_pairs(filter), Vec::new(), Some(0));
        while let Some(offset) = next.filter(|&offset| offset < MAX_SEARCHED && rooms.len() < MAX_ROOMS) {
            let page = self.store.listings(game, &terms, offset, MAX_ROOMS).await?;
            rooms.extend(page.rooms.into_iter().filter(|room| matches(filter, &room.metadata)));
            next = page.next;
        }
        rooms.truncate(MAX_ROOMS);
        Ok(rooms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::SqliteStore;

    #[tokio::test]
    async fn watchers_of_one_list_share_a_poll_which_ends_with_the_last_of_them() {
        let store = SqliteStore::open(":memory:".as_ref(), Duration::from_secs(60)).unwrap();
        let lists = RoomLists::new(Arc::new(store), Lifecycle::new(Duration::ZERO));
        let watch = |game: &str| lists.subscribe((game.to_owned(), BTreeMap::new()));
        let mut watchers = Vec::from(["a", "a", "a", "b"].map(watch));
        for watcher in &mut watchers {
            watcher.changed().await.unwrap();
        }
        assert!(watch("a").has_changed().unwrap(), "a latecomer is sent the last list at once");
        // Each poll holds a reference.
        assert_eq!(Arc::strong_count(&lists), 1 + 2);
        drop(watchers);
        let ended = async {
            while Arc::strong_count(&lists) > 1 {
                sleep(REST).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), ended).await.unwrap();
        assert!(lists.watched.lock().is_empty());
    }
}
