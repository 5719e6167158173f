//! A record of the account that a user's data has gone to, so that whatever comes for them afterwards can follow it.

use std::time::Duration;

use super::Access;
use crate::store::{self, Expect, Op, Record, RecordKey, json};

pub(crate) const COLLECTION: &str = "link";
const FINAL: &str = "final";

pub(crate) struct AccountLink {
    pub account: String,
    /// The user is no more: their token opens nothing, and their name stands for the account. Otherwise they may be playing on
    /// with data of their own.
    pub is_final: bool,
    /// How many times scores that came late have been looked for.
    looks: u32,
}

impl AccountLink {
    pub fn new(account: &str, is_final: bool) -> Self {
        Self { account: account.to_owned(), is_final, looks: 0 }
    }

    pub fn parse(record: &Record) -> Option<Self> {
        let mut words = record.stamp.split(' ');
        let is_final = words.next() == Some(FINAL);
        let looks = words.next().and_then(|looks| looks.parse().ok()).unwrap_or_default();
        Some(Self { account: serde_json::from_str(&record.value).ok()?, is_final, looks })
    }

    #[must_use]
    pub fn after_look(self) -> Self {
        Self { looks: self.looks.saturating_add(1), ..self }
    }

    /// A final link is due for a look after 2 s, and then after twice the last wait. So however late a score is, it waits no
    /// longer than the link is old, and a link costs about 25 looks in its first two years.
    pub fn put(&self, access: &impl Access, user: &str, expect: Expect) -> Op {
        let id = access.unique_id();
        let stamp = if self.is_final { format!("{FINAL} {} {id}", self.looks) } else { id };
        let due = self.is_final.then(|| Duration::from_secs(2 << self.looks.min(32)));
        Op::Put { key: key(user), expect, stamp, value: Some(json(&self.account).into()), due }
    }
}

pub(crate) fn key(user: &str) -> RecordKey {
    RecordKey::new(COLLECTION, user)
}

pub(crate) async fn read(access: &impl Access, user: &str) -> store::Result<Option<AccountLink>> {
    Ok(access.read_one(&key(user)).await?.as_ref().and_then(AccountLink::parse))
}
