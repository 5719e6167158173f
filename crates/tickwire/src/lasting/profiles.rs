//! Reading and changing a profile from outside, whether its user is offline or in a room on any node.

use tickwire_protocol::{Data, json};
use tickwire_room::host::{UNWRITTEN, read_profile};

use super::leases::{ask_holder, holder, unchanged, vacate};
use super::{Access, Order, Outcome, Stamp, links};
use crate::error::HandleError;
use crate::store::{self, Expect, Op, RecordKey};

pub(crate) const COLLECTION_PREFIX: &str = "profile:";
/// The longest key of an edit, in bytes.
const MAX_EDIT_KEY: usize = 256;

pub(crate) fn key(name: &str, user: &str) -> RecordKey {
    RecordKey::new(format!("{COLLECTION_PREFIX}{name}"), user)
}

/// A profile's JSON, as no crash can take it back.
pub(crate) async fn read(access: &impl Access, key: &RecordKey) -> store::Result<Option<String>> {
    loop {
        let Some(record) = access.read_one(key).await? else { return Ok(None) };
        let Some(room) = holder(&record) else {
            return Ok((*record.value != *UNWRITTEN).then(|| record.value.to_string()));
        };
        let order = Order::ReadProfile { stamp: record.stamp.clone(), when_stored: true };
        if let Outcome::Profile { json, .. } = ask_holder(access, (key, &record), &room, order).await? {
            return Ok(Some(json));
        }
    }
}

/// Returns whether there was one. Its seat ends first.
pub(crate) async fn delete(access: &impl Access, key: &RecordKey) -> store::Result<bool> {
    loop {
        let Some(record) = vacate(access, std::slice::from_ref(key)).await?.pop().flatten() else {
            return Ok(false);
        };
        if access.commit(vec![Op::Delete { key: key.clone(), expect: unchanged(Some(&record)) }]).await? {
            return Ok(true);
        }
    }
}

/// The op that stores a profile which no room holds.
pub(crate) fn put(access: &impl Access, key: RecordKey, expect: Expect, json: &str) -> Op {
    let stamp = Stamp::Free { id: access.unique_id() }.to_string();
    Op::Put { key, expect, stamp, value: Some(json.into()), due: None }
}

/// Changes a profile in one transaction with `once`. Returns `false` if what `once` expects no longer holds, since the change
/// has been made before, or if what `link` expects does not. A room is not given `link`, so whoever makes or cuts a link must also
/// take the profile from any room. `limit` is the most bytes that the profile may take.
async fn edit(
    access: &impl Access,
    (key, limit): (&RecordKey, usize),
    (once, link): (&Op, Op),
    mut change: impl FnMut(&str) -> Result<String, String>,
) -> Result<bool, HandleError> {
    let conditions = [link, once.clone()];
    loop {
        let record = access.read_one(key).await?;
        let held = record.as_ref().and_then(|record| Some((record, holder(record)?)));
        let (from, epoch) = match &held {
            None => (record.as_ref().map_or(UNWRITTEN, |record| &record.value).to_owned(), 0),
            Some((record, room)) => {
                let order = Order::ReadProfile { stamp: record.stamp.clone(), when_stored: false };
                let Outcome::Profile { json, epoch } = ask_holder(access, (key, record), room, order).await?
                else {
                    continue;
                };
                (json, epoch)
            }
        };
        // Read second: if the change is made after this, the room that gave `epoch` remembers it, or the stamp has changed.
        for condition in &conditions {
            if let Op::Put { key, expect, .. } | Op::Delete { key, expect } = condition
                && unchanged(access.read_one(key).await?.as_ref()) != *expect
            {
                return Ok(false);
            }
        }
        let to = change(&from).map_err(HandleError::Invalid)?;
        if to.len() > limit {
            let size = to.len();
            return Err(HandleError::Invalid(format!(
                "the profile would take {size} bytes, and the limit is {limit}"
            )));
        }
        let Some((record, room)) = held else {
            let put = put(access, key.clone(), unchanged(record.as_ref()), &to);
            if access.commit(conditions.iter().cloned().chain([put]).collect()).await? {
                return Ok(true);
            }
            continue;
        };
        let order = Order::EditProfile { stamp: record.stamp.clone(), epoch, from, to, once: once.clone() };
        match ask_holder(access, (key, record), &room, order).await? {
            Outcome::Done => return Ok(true),
            Outcome::Repeated => return Ok(false),
            Outcome::Refused { reason } => return Err(HandleError::Invalid(reason)),
            _ => {}
        }
    }
}

/// As [`edit`], of a user's profile of the type `name`. If they have a link, even one that is made meanwhile, the account's is
/// changed instead. `None` if the link has been cut, so that there is no profile to change.
pub(super) async fn edit_or_follow(
    access: &impl Access,
    (name, limit): (&str, usize),
    user: &str,
    once: &Op,
    mut change: impl FnMut(&str) -> Result<String, String>,
) -> Result<Option<bool>, HandleError> {
    let mut account: Option<String> = None;
    loop {
        let key = key(name, account.as_deref().unwrap_or(user));
        if edit(access, (&key, limit), (once, links::as_read(user, account.as_deref())), &mut change).await? {
            return Ok(Some(true));
        }
        match links::read(access, user).await? {
            Some(link) if link.account.is_none() => return Ok(None),
            Some(link) if link.account != account => account = link.account,
            _ => return Ok(Some(false)),
        }
    }
}

/// The stored name of a type of profile, and the most bytes that every game which has the type allows one.
fn locate<P: Data>(access: &impl Access, user: &str) -> Result<(String, usize), HandleError> {
    let name = json::stored_name::<P>();
    match access.profile_limit(&name) {
        None => Err(HandleError::Invalid(format!("no game of this server has `type Profile = {name}`"))),
        Some(_) if user.is_empty() => Err(HandleError::Invalid("the user is empty".to_owned())),
        Some(limit) => Ok((name, limit)),
    }
}

fn decode<P: Data>(json: &str) -> Result<P, String> {
    read_profile(json).map_err(|error| format!("this build cannot read the profile: {error}"))
}

pub(crate) async fn read_as<P: Data>(access: &impl Access, user: &str) -> Result<Option<P>, HandleError> {
    let (name, _) = locate::<P>(access, user)?;
    let mut json = read(access, &key(&name, user)).await?;
    // Read second, since the link is made as the guest's profile goes.
    if let Some(link) = links::read(access, user).await? {
        let Some(account) = link.account else { return Ok(None) };
        json = read(access, &key(&name, &account)).await?;
    }
    json.map(|json| decode(&json).map_err(HandleError::Invalid)).transpose()
}

/// Makes a change once for each user, type and `edit_key`.
pub(crate) async fn edit_as<P: Data>(
    access: &impl Access,
    user: &str,
    edit_key: &str,
    mut change: impl FnMut(&mut P),
) -> Result<bool, HandleError> {
    let (name, limit) = locate::<P>(access, user)?;
    if !(1..=MAX_EDIT_KEY).contains(&edit_key.len()) {
        return Err(HandleError::Invalid(format!("an edit's key has 1 to {MAX_EDIT_KEY} bytes")));
    }
    let once = RecordKey::new("edit", store::json(&(&name, user, edit_key)));
    let once =
        Op::Put { key: once, expect: Expect::Absent, stamp: "done".to_owned(), value: None, due: None };
    let change = |json: &str| {
        let mut profile = decode(json)?;
        change(&mut profile);
        Ok(json::to_stored(&profile))
    };
    let is_made = edit_or_follow(access, (&name, limit), user, &once, change).await?;
    is_made.ok_or_else(|| HandleError::Invalid("the guest was linked, and has since been deleted".to_owned()))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::time::Duration;

    use tickwire_room::host::Blueprint;

    use super::*;
    use crate::lasting::Catalog;
    use crate::store::{Record, RecordStore, RoomKey, SqliteStore};

    /// Commits somebody else's ops just before the next commit.
    struct Overtaken(SqliteStore, Cell<Vec<Op>>);

    impl Catalog for Overtaken {
        fn blueprints(&self) -> impl Iterator<Item = &Blueprint> {
            std::iter::empty()
        }

        fn unique_bits(&self) -> u128 {
            u128::from_le_bytes(crate::random::random())
        }
    }

    impl Access for Overtaken {
        async fn read(&self, keys: &[RecordKey]) -> store::Result<Vec<Option<Record>>> {
            self.0.read(keys).await
        }

        async fn commit(&self, ops: Vec<Op>) -> store::Result<bool> {
            assert!(self.0.commit(self.1.take()).await?);
            self.0.commit(ops).await
        }

        async fn ask(&self, _: &RoomKey, _: Order) -> Outcome {
            unreachable!("no room holds a profile")
        }

        async fn pause(&self) {}
    }

    #[tokio::test]
    async fn an_edit_that_follows_a_link_makes_no_profile_if_the_link_is_cut_meanwhile() {
        let access =
            Overtaken(SqliteStore::open(":memory:".as_ref(), Duration::ZERO).unwrap(), Cell::default());
        assert!(access.commit(links::make(&access, "guest", "ann", Expect::Absent).into()).await.unwrap());
        access.1.set(links::cut(&access, "guest", "ann").into());
        let once = Op::Delete { key: RecordKey::new("edit", "gift"), expect: Expect::Absent };
        assert_eq!(edit_or_follow(&access, ("Purse", 9), "guest", &once, |_| Ok("1".into())).await, Ok(None));
        assert_eq!(read(&access, &key("Purse", "ann")).await.unwrap(), None);
    }
}
