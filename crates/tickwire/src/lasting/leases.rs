//! Taking records from whichever room holds them, and giving them to another.

use std::collections::HashMap;
use std::sync::Arc;

use tickwire_protocol::{Close, CloseCode};
use tickwire_room::host::{Lease, Leases, UNWRITTEN, bad_reservation};

use super::{Access, Order, Outcome, Stamp, links, profiles, reservations};
use crate::store::{self, Expect, Op, Record, RecordKey, RoomKey, StoreError};

/// What an op must expect, to change a record that was read as this.
pub(crate) fn unchanged(record: Option<&Record>) -> Expect {
    record.map_or(Expect::Absent, |record| Expect::Stamp(record.stamp.clone()))
}

pub(super) fn holder(record: &Record) -> Option<RoomKey> {
    Stamp::parse(&record.stamp).into_holder()
}

/// Sends an order about a record to the room that holds it. If that room does not have it, the record is freed.
pub(super) async fn ask_holder(
    access: &impl Access,
    (key, record): (&RecordKey, &Record),
    room: &RoomKey,
    order: Order,
) -> store::Result<Outcome> {
    let outcome = access.ask(room, order).await;
    match outcome {
        Outcome::Gone => {
            // The value is left as it is: the room may have written another since it was read.
            let (expect, stamp) = (unchanged(Some(record)), Stamp::after(&record.stamp));
            let due = (key.collection == reservations::COLLECTION).then_some(reservations::RETRY);
            access.commit(vec![Op::Put { key: key.clone(), expect, stamp, value: None, due }]).await?;
        }
        Outcome::Unavailable => access.pause().await,
        _ => {}
    }
    Ok(outcome)
}

/// Reads records once no room holds any of them. A seat that held one ends as replaced.
pub(crate) async fn vacate(access: &impl Access, keys: &[RecordKey]) -> store::Result<Vec<Option<Record>>> {
    loop {
        let records = access.read(keys).await?;
        let held = keys.iter().zip(&records).find_map(|(key, record)| {
            record.as_ref().and_then(|record| Some(((key, record), holder(record)?)))
        });
        let Some(((key, record), room)) = held else { return Ok(records) };
        ask_holder(access, (key, record), &room, Order::Release { stamp: record.stamp.clone() }).await?;
    }
}

pub(crate) fn unavailable(error: &StoreError) -> Close {
    tracing::warn!("{error}");
    Close::new(CloseCode::Unavailable, "the server cannot reach its store")
}

/// Leases to `room` what a user needs to enter it: their profile, if it `has_profile`, and the reservation with this token.
/// A guest who has been linked since they signed in is refused for now. Their client tries again, and becomes a new guest.
pub(crate) async fn take(
    access: &impl Access,
    room: &RoomKey,
    user: &str,
    has_profile: bool,
    token: Option<&str>,
) -> Result<Leases, Close> {
    let game = access.game(&room.game);
    let profile = game.and_then(|game| game.profile_name()).filter(|_| has_profile);
    let profile = profile.map(|name| profiles::key(name, user));
    let keys: Vec<RecordKey> = token.map(reservations::key).into_iter().chain(profile.clone()).collect();
    let new_stamp = || Stamp::Held { id: access.unique_id(), room: room.clone() }.to_string();
    loop {
        // A reservation is judged before the profile is asked for, so that a bad one ends no seat.
        let mut records = vacate_if_usable(access, &keys, token.is_some()).await?.into_iter();
        let (mut leases, mut ops) = (Leases::default(), vec![links::as_read(user, None)]);
        if let Some(token) = token {
            let record = records.next().flatten();
            let reservation =
                reservations::usable(record.as_ref(), room, user).ok_or_else(bad_reservation)?;
            let (key, stamp, due) = (reservations::key(token), new_stamp(), Some(reservations::RETRY));
            ops.push(Op::Put {
                key,
                expect: unchanged(record.as_ref()),
                stamp: stamp.clone(),
                value: None,
                due,
            });
            (leases.reservation, leases.team) =
                (Some(Lease { stamp, json: reservation.arrival.into() }), reservation.team);
        }
        if let Some(key) = profile.clone() {
            let (record, stamp) = (records.next().flatten(), new_stamp());
            ops.push(Op::Put {
                key,
                expect: unchanged(record.as_ref()),
                stamp: stamp.clone(),
                value: None,
                due: None,
            });
            leases.profile =
                Some(Lease { stamp, json: record.map_or(UNWRITTEN.into(), |record| record.value) });
        }
        if access.commit(ops).await.map_err(|error| unavailable(&error))? {
            return Ok(leases);
        }
        if access.read_one(&links::key(user)).await.map_err(|error| unavailable(&error))?.is_some() {
            return Err(Close::new(CloseCode::Unavailable, "the guest has just been linked to an account"));
        }
    }
}

/// As [`vacate`]. If the first key is a reservation's, it stops as soon as that is gone.
async fn vacate_if_usable(
    access: &impl Access,
    keys: &[RecordKey],
    is_reserved: bool,
) -> Result<Vec<Option<Record>>, Close> {
    let records = access.read(keys).await.map_err(|error| unavailable(&error))?;
    if records.iter().flatten().all(|record| holder(record).is_none()) {
        return Ok(records);
    }
    if is_reserved && vacate(access, &keys[..1]).await.map_err(|error| unavailable(&error))?[0].is_none() {
        return Err(bad_reservation());
    }
    vacate(access, keys).await.map_err(|error| unavailable(&error))
}

/// The keys of the profiles that a loaded room's seats believe they hold.
pub(crate) fn keys_held(profile_name: Option<&str>, leases: &[(String, String)]) -> Vec<RecordKey> {
    profile_name.iter().flat_map(|name| leases.iter().map(|(user, _)| profiles::key(name, user))).collect()
}

/// Those profiles by stamp, for `Machine::restore_profiles`.
pub(crate) fn by_stamp(records: Vec<Option<Record>>) -> HashMap<String, Arc<str>> {
    records.into_iter().flatten().map(|record| (record.stamp, record.value)).collect()
}
