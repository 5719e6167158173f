//! Stores bans, and keeps each node's [copy](crate::runtime::BanList) in step.
//!
//! A change is sent to every node at once. One that misses it sees that the stamp of one shared record has changed, and reads them all.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::{check_reason, check_user};
use crate::cluster::Broadcast;
use crate::error::HandleError;
use crate::random::random_id;
use crate::runtime::{Ban, Rooms};
use crate::store::{self, Expect, Op, RecordKey, Store, json};

const BANS: &str = "ban";
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
const PAGE: usize = 1000;

fn version_key() -> RecordKey {
    RecordKey::new("version", "bans")
}

/// The stamp in the store, and the copy's generation, when the two were last the same.
type InStep = (Option<String>, u64);

pub(crate) struct Bans {
    store: Arc<dyn Store>,
    rooms: Arc<Rooms>,
    broadcast: Arc<Broadcast>,
}

impl Bans {
    /// Reads the bans. The future keeps up with them for ever.
    pub async fn open(
        store: Arc<dyn Store>,
        rooms: Arc<Rooms>,
        broadcast: Arc<Broadcast>,
    ) -> store::Result<(Arc<Self>, impl Future<Output = ()>)> {
        let bans = Arc::new(Self { store, rooms, broadcast });
        let mut in_step = InStep::default();
        bans.catch_up(&mut in_step).await?;
        Ok((bans.clone(), async move {
            loop {
                tokio::time::sleep(CHECK_INTERVAL).await;
                // The heartbeat reports a store that is down, and the copy holds meanwhile.
                let _ = bans.catch_up(&mut in_step).await;
            }
        }))
    }

    pub fn all(&self) -> Vec<(String, Ban)> {
        self.rooms.bans().all()
    }

    /// Takes the place of any earlier ban.
    pub async fn ban(
        &self,
        user: &str,
        reason: String,
        duration: Option<Duration>,
    ) -> Result<(), HandleError> {
        check_reason(&reason)?;
        self.set(user, Some(Ban::new(reason, duration))).await.map(drop)
    }

    /// Returns whether they were banned.
    pub async fn unban(&self, user: &str) -> Result<bool, HandleError> {
        self.set(user, None).await
    }

    async fn set(&self, user: &str, ban: Option<Ban>) -> Result<bool, HandleError> {
        check_user(user)?;
        let put =
            |key, value| Op::Put { key, expect: Expect::Anything, stamp: random_id(), value, due: None };
        let (key, was_banned) = (RecordKey::new(BANS, user), self.rooms.bans().get(user).is_some());
        let change = match &ban {
            Some(ban) => put(key, Some(json(ban).into())),
            None => Op::Delete { key, expect: Expect::Anything },
        };
        self.store.commit(vec![change, put(version_key(), None)]).await?;
        match &ban {
            Some(ban) => tracing::info!(?user, reason = ?ban.to_close().reason, "a user was banned"),
            None => tracing::info!(?user, "a user was unbanned"),
        }
        if let Err(error) = self.broadcast.set_ban(user, ban).await {
            tracing::warn!("{error}; it will learn of the ban from the store");
        }
        Ok(was_banned)
    }

    async fn catch_up(&self, in_step: &mut InStep) -> store::Result<()> {
        let generation = self.rooms.bans().generation();
        let version = self.store.read(&[version_key()]).await?.pop().flatten().map(|record| record.stamp);
        if (&version, generation) != (&in_step.0, in_step.1)
            && let Some(generation) = self.rooms.bans().replace(generation, self.read_all().await?)
        {
            *in_step = (version, generation);
        }
        Ok(())
    }

    /// Deletes those that are over.
    async fn read_all(&self) -> store::Result<HashMap<String, Ban>> {
        let (mut bans, mut after) = (HashMap::new(), String::new());
        loop {
            let (page, mut over) = (self.store.scan(BANS, &after, PAGE).await?, Vec::new());
            let Some(last) = page.last() else { return Ok(bans) };
            after.clone_from(&last.id);
            for record in page {
                // One that this build cannot read is still a ban.
                let ban =
                    serde_json::from_str(&record.value).unwrap_or_else(|_| Ban::new(String::new(), None));
                if ban.is_over() {
                    over.push(Op::Delete {
                        key: RecordKey::new(BANS, record.id),
                        expect: Expect::Stamp(record.stamp),
                    });
                } else {
                    bans.insert(record.id, ban);
                }
            }
            if !over.is_empty() {
                // They do no harm where they are, and the next reading tries again.
                let _ = self.store.commit(over).await;
            }
        }
    }
}
