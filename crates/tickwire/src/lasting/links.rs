//! A record of the account that a guest's data has gone to, so that whatever comes for them afterwards can follow it.
//!
//! A link is never removed, so a linked guest's token opens nothing ever again. Each lease or edit of a profile for a user is
//! committed with [`as_read`], so none acts on a link that has since been made or cut.

use std::time::Duration;

use super::Access;
use crate::store::{self, Expect, Op, Record, RecordKey, json};

pub(crate) const COLLECTION: &str = "link";
/// Has an *entry* for each link that leads to an account. Its id is the account's [`entry_prefix`] and then the guest.
pub(crate) const BY_ACCOUNT: &str = "linked-guest";
const ENTRY_STAMP: &str = "linked";

pub(crate) struct AccountLink {
    /// `None` once the link is cut, which deleting either user does. Whatever comes for the guest is then dropped.
    pub account: Option<String>,
    /// How many times scores that came late have been looked for.
    looks: u32,
}

impl AccountLink {
    pub fn parse(record: &Record) -> Option<Self> {
        let looks = record.stamp.split(' ').next().and_then(|looks| looks.parse().ok()).unwrap_or_default();
        Some(Self { account: serde_json::from_str(&record.value).ok()?, looks })
    }

    #[must_use]
    pub fn after_look(self) -> Self {
        Self { looks: self.looks.saturating_add(1), ..self }
    }

    /// A link is due for a look after 2 s, and then after twice the last wait. So however late a score is, it waits no
    /// longer than the link is old, and a link costs about 25 looks in its first two years.
    pub fn put(&self, access: &impl Access, guest: &str, expect: Expect) -> Op {
        let stamp = format!("{} {}", self.looks, access.unique_id());
        let due = Some(Duration::from_secs(2 << self.looks.min(32)));
        Op::Put { key: key(guest), expect, stamp, value: Some(json(&self.account).into()), due }
    }
}

pub(crate) fn key(user: &str) -> RecordKey {
    RecordKey::new(COLLECTION, user)
}

pub(crate) async fn read(access: &impl Access, user: &str) -> store::Result<Option<AccountLink>> {
    Ok(access.read_one(&key(user)).await?.as_ref().and_then(AccountLink::parse))
}

/// It is quoted, so no account's is the start of another's.
pub(crate) fn entry_prefix(account: &str) -> String {
    json(&account)
}

fn entry_key(guest: &str, account: &str) -> RecordKey {
    RecordKey::new(BY_ACCOUNT, entry_prefix(account) + guest)
}

fn put_entry(guest: &str, account: &str, expect: Expect) -> Op {
    Op::Put { key: entry_key(guest, account), expect, stamp: ENTRY_STAMP.to_owned(), value: None, due: None }
}

/// The ops that link a guest, whose link record must be as `expect` says.
pub(crate) fn make(access: &impl Access, guest: &str, account: &str, expect: Expect) -> [Op; 2] {
    let link = AccountLink { account: Some(account.to_owned()), looks: 0 };
    [link.put(access, guest, expect), put_entry(guest, account, Expect::Anything)]
}

/// The ops after which a guest's link to this account leads nowhere. They also delete any scores that were on their way.
pub(crate) fn cut(access: &impl Access, guest: &str, account: &str) -> [Op; 3] {
    [
        AccountLink { account: None, looks: 0 }.put(access, guest, Expect::Anything),
        Op::Delete { key: entry_key(guest, account), expect: Expect::Anything },
        Op::DeleteScores { user: guest.to_owned() },
    ]
}

/// An op that changes nothing, and fails unless the user is still linked to this account, or with `None` still has no link.
pub(super) fn as_read(user: &str, account: Option<&str>) -> Op {
    match account {
        None => Op::Delete { key: key(user), expect: Expect::Absent },
        // The entry stands in for the link, whose stamp changes at each look.
        Some(account) => put_entry(user, account, Expect::Stamp(ENTRY_STAMP.to_owned())),
    }
}
