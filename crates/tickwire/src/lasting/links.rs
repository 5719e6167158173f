//! A record of the account that a guest's data has gone to, so that what the guest was carrying can follow it.

use super::{Access, Catalog};
use crate::store::{self, Expect, Op, RecordKey, json};

pub(crate) fn key(guest: &str) -> RecordKey {
    RecordKey::new("link", guest)
}

pub(crate) fn put(catalog: &impl Catalog, guest: &str, expect: Expect, account: &str) -> Op {
    Op::Put {
        key: key(guest),
        expect,
        stamp: catalog.unique_id(),
        value: Some(json(&account).into()),
        due: None,
    }
}

pub(crate) async fn account_of(access: &impl Access, guest: &str) -> store::Result<Option<String>> {
    Ok(access.read_one(&key(guest)).await?.and_then(|record| serde_json::from_str(&record.value).ok()))
}
