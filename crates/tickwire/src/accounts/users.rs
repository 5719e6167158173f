//! Where a user is, and all that is stored of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tickwire_protocol::{Close, CloseCode};

use super::{check_reason, check_user};
use crate::cluster::{Broadcast, Orders, UserSeat, in_time};
use crate::error::HandleError;
use crate::lasting::{Access, Catalog, Order, Outcome, links, profiles, reservations};
use crate::runtime::{Ban, Rooms};
use crate::store::{self, Op, Scan, Score, Store};

const MAX_FOUND: usize = 20;
const LINKS_AT_ONCE: usize = 64;

#[derive(Serialize)]
pub(crate) struct UserData {
    user: String,
    /// By their types' names.
    profiles: BTreeMap<String, Box<RawValue>>,
    scores: Vec<BoardScore>,
    ban: Option<Ban>,
    /// The account that a guest's data has gone to.
    linked_to: Option<String>,
}

#[derive(Serialize)]
struct BoardScore {
    board: String,
    name: String,
    value: i64,
}

pub(crate) struct Users {
    store: Arc<dyn Store>,
    rooms: Arc<Rooms>,
    orders: Arc<Orders>,
    broadcast: Arc<Broadcast>,
}

impl Users {
    pub fn new(
        store: Arc<dyn Store>,
        rooms: Arc<Rooms>,
        orders: Arc<Orders>,
        broadcast: Arc<Broadcast>,
    ) -> Self {
        Self { store, rooms, orders, broadcast }
    }

    /// Those in the store, which may have some that this build does not, and this build's, whose first may be stored at any moment.
    pub(super) async fn profile_types(&self) -> store::Result<BTreeSet<String>> {
        let collections = self.store.collections().await?;
        let stored = collections.iter().filter_map(|name| name.strip_prefix(profiles::COLLECTION_PREFIX));
        let own = self.orders.blueprints().filter_map(|game| game.profile_name());
        Ok(stored.chain(own).map(str::to_owned).collect())
    }

    pub async fn locate(&self, user: &str) -> Result<Vec<UserSeat>, HandleError> {
        check_user(user)?;
        self.broadcast.locate(user).await
    }

    /// Returns how many seats ended.
    pub async fn kick(&self, user: &str, reason: String) -> Result<usize, HandleError> {
        check_user(user).and(check_reason(&reason))?;
        Ok(self.broadcast.kick(user, Close::new(CloseCode::Kicked, reason)).await?.len())
    }

    /// The first users with a profile whose names begin with `start`.
    pub async fn search(&self, start: &str) -> store::Result<Vec<String>> {
        let mut found = BTreeSet::new();
        for name in self.profile_types().await?.iter().filter(|_| !start.is_empty()) {
            let key = profiles::key(name, start);
            let (whole, later) = (
                self.orders.read_one(&key).await?,
                self.store.scan(&key.collection, start, MAX_FOUND).await?,
            );
            found.extend(
                whole.into_iter().chain(later).map(|record| record.id).filter(|user| user.starts_with(start)),
            );
        }
        Ok(found.into_iter().take(MAX_FOUND).collect())
    }

    pub async fn export(&self, user: &str) -> Result<UserData, HandleError> {
        check_user(user)?;
        in_time(async {
            let mut profiles = BTreeMap::new();
            for name in self.profile_types().await? {
                let json = profiles::read(&*self.orders, &profiles::key(&name, user)).await?;
                // What an operator has damaged by hand is given as text.
                let raw = |json: String| serde_json::from_str(&json).or_else(|_| to_raw_value(&json)).ok();
                profiles.extend(json.and_then(raw).map(|json| (name, json)));
            }
            let scores = self.store.user_scores(user).await?.into_iter();
            let scores =
                scores.map(|(board, Score { name, value, .. })| BoardScore { board, name, value }).collect();
            let linked_to = links::read(&*self.orders, user).await?.and_then(|link| link.account);
            let ban = self.rooms.bans().get(user);
            Ok(UserData { user: user.to_owned(), profiles, scores, ban, linked_to })
        })
        .await
    }

    /// Deletes their profiles, their scores and what they are carrying between rooms, and cuts their links. A ban stays.
    pub async fn delete(&self, user: &str) -> Result<(), HandleError> {
        check_user(user)?;
        in_time(async {
            self.sign_out(user, Close::new(CloseCode::Kicked, "your data has been deleted")).await?;
            // Links and reservations go first, since either can make the user a profile.
            self.cut_links(user).await?;
            let mut pages = Scan::new(&*self.store, reservations::COLLECTION);
            while let Some(page) = pages.next().await? {
                for record in &page {
                    reservations::delete_if_of(&*self.orders, record, user).await?;
                }
            }
            for name in self.profile_types().await? {
                profiles::delete(&*self.orders, &profiles::key(&name, user)).await?;
            }
            self.store.commit(vec![Op::DeleteScores { user: user.to_owned() }]).await?;
            tracing::info!(?user, "a user's data was deleted");
            Ok(())
        })
        .await
    }

    /// Cuts a guest's link, or every link to an account.
    async fn cut_links(&self, user: &str) -> store::Result<()> {
        let orders = &*self.orders;
        if let Some(account) = links::read(orders, user).await?.and_then(|link| link.account) {
            self.store.commit(links::cut(orders, user, &account).into()).await?;
        }
        let prefix = links::entry_prefix(user);
        loop {
            let entries = self.store.scan(links::BY_ACCOUNT, &prefix, LINKS_AT_ONCE).await?;
            let guests = entries.iter().filter_map(|entry| entry.id.strip_prefix(&prefix));
            let ops: Vec<_> = guests.flat_map(|guest| links::cut(orders, guest, user)).collect();
            if ops.is_empty() {
                return Ok(());
            }
            self.store.commit(ops).await?;
        }
    }

    /// Ends the user's seats, and waits until whatever `leave` did for them has been stored.
    pub(super) async fn sign_out(&self, user: &str, close: Close) -> Result<(), HandleError> {
        for seat in self.broadcast.kick(user, close).await? {
            while self.orders.ask(&seat.key(), Order::Store).await == Outcome::Unavailable {
                self.orders.pause().await;
            }
        }
        Ok(())
    }
}
