//! Moves a guest's profiles and scores to an account, all in one transaction or not at all.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::{Close, CloseCode};
use tickwire_room::host::UNWRITTEN;
use tokio::time::timeout;

use super::{Users, check_user, is_guest, scores};
use crate::cluster::{Members, Orders, in_time};
use crate::error::HandleError;
use crate::lasting::leases::{unchanged, vacate};
use crate::lasting::links::{self, AccountLink};
use crate::lasting::{Access, Catalog, profiles};
use crate::runtime::Rooms;
use crate::store::{Op, Record, RecordKey, Store};

/// How long a link may hold up a join that does not need it.
const OPTIONAL_WAIT: Duration = Duration::from_secs(2);

/// From the account's profile and the guest's, as stored JSON, to the account's new one.
type Merge = Box<dyn Fn(&str, &str) -> Result<String, String> + Send + Sync>;
/// By the stored name of the profile's type.
pub(crate) type Merges = HashMap<String, Merge>;

/// What became of [`Handle::link_guest`](crate::Handle::link_guest).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Linked {
    /// Whatever the guest had is now the account's.
    Moved,
    /// Both have a profile of a type that has no [merge](crate::Server::merge_profiles), so each keeps all that it had.
    KeptApart,
}

pub(crate) struct Linker {
    store: Arc<dyn Store>,
    rooms: Arc<Rooms>,
    members: Arc<Members>,
    orders: Arc<Orders>,
    users: Arc<Users>,
    merges: Merges,
}

fn written(record: &Option<Record>) -> Option<&str> {
    record.as_ref().map(|record| &*record.value).filter(|&json| json != UNWRITTEN)
}

impl Linker {
    pub fn new(
        store: Arc<dyn Store>,
        rooms: Arc<Rooms>,
        members: Arc<Members>,
        orders: Arc<Orders>,
        users: Arc<Users>,
        merges: Merges,
    ) -> Self {
        Self { store, rooms, members, orders, users, merges }
    }

    /// Returns whether the guest's data has moved. A game that `has_profile` must not make the account a blank one first, so its
    /// player is refused for now if that cannot be known.
    pub async fn link_for_join(
        self: Arc<Self>,
        guest: String,
        account: String,
        has_profile: bool,
    ) -> Result<bool, Close> {
        let linking = async {
            self.members.store_is_reachable().then_some(())?;
            let linker = self.clone();
            // A task of its own, which goes on if the player does not wait.
            let task = tokio::spawn(async move {
                let failed = |error: &_| tracing::warn!(?guest, ?account, "a guest was not linked: {error}");
                linker.link(&guest, &account).await.inspect_err(failed)
            });
            if has_profile { task.await.ok() } else { timeout(OPTIONAL_WAIT, task).await.ok()?.ok() }
        };
        match linking.await {
            Some(Ok(linked)) => Ok(linked == Linked::Moved),
            None | Some(Err(HandleError::Unavailable(_))) if has_profile => Err(Close::new(
                CloseCode::Unavailable,
                "what you did as a guest cannot be moved to your account just now",
            )),
            _ => Ok(false),
        }
    }

    pub async fn link(&self, guest: &str, account: &str) -> Result<Linked, HandleError> {
        check_user(guest).and(check_user(account))?;
        // Anyone else could still sign in after the link. No link leads to a guest, so links form no chains.
        if !is_guest(guest) || is_guest(account) {
            return Err(HandleError::Invalid("only a guest can be linked, and only to an account".into()));
        }
        if self.rooms.bans().get(guest).is_some() {
            return Err(HandleError::Invalid("the guest is banned".into()));
        }
        in_time(async {
            // A first look, so that no seat ends for a link that cannot be made.
            for name in
                self.users.profile_types().await?.iter().filter(|&name| !self.merges.contains_key(name))
            {
                let both = self.store.read(&[guest, account].map(|user| profiles::key(name, user))).await?;
                if both.iter().all(|record| written(record).is_some()) {
                    return Ok(Linked::KeptApart);
                }
            }
            self.users.sign_out(guest, Close::new(CloseCode::Replaced, "you have signed in")).await?;
            loop {
                let Some(ops) = self.transaction(guest, account).await? else { return Ok(Linked::KeptApart) };
                if self.store.commit(ops).await? {
                    return Ok(Linked::Moved);
                }
            }
        })
        .await
    }

    /// `None` if the two must stay apart.
    async fn transaction(&self, guest: &str, account: &str) -> Result<Option<Vec<Op>>, HandleError> {
        let (orders, mut ops) = (&*self.orders, Vec::new());
        let record = orders.read_one(&links::key(guest)).await?;
        if record
            .as_ref()
            .and_then(AccountLink::parse)
            .is_some_and(|link| link.account.as_deref() != Some(account))
        {
            return Err(HandleError::Invalid(
                "the guest has been linked to another account, or deleted".into(),
            ));
        }
        let take = async |key: &RecordKey| {
            vacate(orders, std::slice::from_ref(key)).await.map(|mut found| found.pop().flatten())
        };
        for name in self.users.profile_types().await? {
            let [from, to] = [guest, account].map(|user| profiles::key(&name, user));
            let source = take(&from).await?;
            // Even one that is absent must still be so, or something unclaimed that is put away meanwhile would stay behind.
            ops.push(Op::Delete { key: from, expect: unchanged(source.as_ref()) });
            let Some(guests) = written(&source) else { continue };
            let target = take(&to).await?;
            let json = match (written(&target), self.merges.get(&name)) {
                (None, _) => guests.to_owned(),
                (Some(accounts), Some(merge)) => self.merged(&name, || merge(accounts, guests))?,
                (Some(_), None) => return Ok(None),
            };
            ops.push(profiles::put(orders, to, unchanged(target.as_ref()), &json));
        }
        ops.extend(scores::moving(&*self.store, guest, account).await?);
        ops.extend(links::make(orders, guest, account, unchanged(record.as_ref())));
        Ok(Some(ops))
    }

    fn merged(
        &self,
        name: &str,
        merge: impl FnOnce() -> Result<String, String>,
    ) -> Result<String, HandleError> {
        let json = catch_unwind(AssertUnwindSafe(merge)).unwrap_or_else(|_| Err("it panicked".into()));
        let limit = self.orders.profile_limit(name).unwrap_or(usize::MAX);
        let fitting = json.and_then(|json| match json.len() {
            size if size > limit => Err(format!("it would take {size} bytes, and the limit is {limit}")),
            _ => Ok(json),
        });
        fitting.map_err(|cause| {
            HandleError::Invalid(format!("the merge of two `{name}` profiles failed: {cause}"))
        })
    }
}
