//! A reservation is a record from a player's departure until their arrival spends it, or until what it holds is put away as
//! unclaimed.

use std::time::Duration;

use tickwire_protocol::{Close, Transfer};
use tickwire_room::host::{Reservation, bad_reservation, reservation_of_token};

use super::leases::{holder, unavailable, unchanged, vacate};
use super::{Access, Catalog, Stamp, profiles};
use crate::error::HandleError;
use crate::store::{self, Expect, Op, Record, RecordKey, RoomKey, json};

pub(crate) const COLLECTION: &str = "reservation";
/// How soon one is looked at again, if whoever has leased it or is putting it away does not finish.
pub(crate) const RETRY: Duration = Duration::from_secs(15);
const TOKEN_LENGTH: usize = 32;

pub(super) fn key(token: &str) -> RecordKey {
    RecordKey::new(COLLECTION, token)
}

/// With no token, it is unclaimed from the start.
pub(super) fn reserve(catalog: &impl Catalog, token: Option<String>, reservation: &Reservation) -> Op {
    let (id, game) = (catalog.unique_id(), catalog.game(&reservation.game));
    let (key, stamp, due) = match token {
        Some(token) => {
            (key(&token), Stamp::Free { id }, game.map_or(RETRY, |game| game.settings().reservation_timeout))
        }
        None => (key(&id), Stamp::Unclaimed { id }, Duration::ZERO),
    };
    let value = Some(json(reservation).into());
    Op::Put { key, expect: Expect::Absent, stamp: stamp.to_string(), value, due: Some(due) }
}

/// The op after which nobody can arrive with a reservation.
pub(super) fn disclaim(token: &str, stamp: String, due: Duration) -> Op {
    let next_stamp = Stamp::Unclaimed { id: Stamp::parse(&stamp).into_id() }.to_string();
    Op::Put { key: key(token), expect: Expect::Stamp(stamp), stamp: next_stamp, value: None, due: Some(due) }
}

fn is_unclaimed(record: &Record) -> bool {
    matches!(Stamp::parse(&record.stamp), Stamp::Unclaimed { .. })
}

fn standing(record: Option<&Record>) -> Option<Reservation> {
    serde_json::from_str(&record.filter(|record| !is_unclaimed(record))?.value).ok()
}

/// The reservation, if it is this user's for this room.
pub(super) fn usable(record: Option<&Record>, room: &RoomKey, user: &str) -> Option<Reservation> {
    standing(record).filter(|it| it.user == user && it.game == room.game && it.room == room.id)
}

/// Judges a reservation before its room is looked for. `None` is one that the store does not have: that makes no room, and
/// is good only for a seat that it has been spent on and that was never used.
pub(crate) async fn check(
    access: &impl Access,
    token: &str,
    room: &RoomKey,
    user: &str,
) -> Result<Option<Reservation>, Close> {
    if token.len() != TOKEN_LENGTH {
        return Err(bad_reservation());
    }
    let record = access.read_one(&key(token)).await.map_err(|error| unavailable(&error))?;
    record.map(|record| usable(Some(&record), room, user).ok_or_else(bad_reservation)).transpose()
}

/// Where the holder of a resume token was sent, if they were and can still go.
pub(crate) async fn transfer_of(access: &impl Access, resume_token: &str) -> store::Result<Option<Transfer>> {
    let Some(reservation) = reservation_of_token(resume_token) else { return Ok(None) };
    let record = access.read_one(&key(&reservation)).await?;
    Ok(standing(record.as_ref()).map(|Reservation { game, room, .. }| Transfer { game, room, reservation }))
}

/// Ends a reservation whose user has been refused for good, so that what it holds need not wait for it to expire.
pub(crate) async fn give_up(access: &impl Access, token: &str) -> store::Result<()> {
    let record = access.read_one(&key(token)).await?;
    match record.filter(|record| holder(record).is_none() && !is_unclaimed(record)) {
        Some(record) => access.commit(vec![disclaim(token, record.stamp, Duration::ZERO)]).await.map(drop),
        None => Ok(()),
    }
}

/// Puts what a reservation that is due holds into its user's profile. After an error it is still there, and comes due again.
/// What a guest whose link has been cut was carrying is dropped.
pub(crate) async fn put_away(access: &impl Access, token: &str) -> Result<(), HandleError> {
    let key = key(token);
    let record = loop {
        match vacate(access, std::slice::from_ref(&key)).await?.pop().flatten() {
            None => return Ok(()),
            Some(record) if is_unclaimed(&record) => break record,
            Some(record) => drop(access.commit(vec![disclaim(token, record.stamp, RETRY)]).await?),
        }
    };
    let Reservation { user, game, arrival, .. } =
        serde_json::from_str(&record.value).map_err(|error| HandleError::Invalid(error.to_string()))?;
    let game = access
        .game(&game)
        .ok_or_else(|| HandleError::Invalid(format!("this server has no game {game:?}")))?;
    let once = Op::Delete { key, expect: unchanged(Some(&record)) };
    let Some(name) = game.profile_name().filter(|_| game.puts_arrivals_away()) else {
        return Ok(access.commit(vec![once]).await.map(drop)?);
    };
    let limit = access.profile_limit(name).unwrap_or_default();
    let change = |profile: &str| game.put_away(&arrival, profile);
    if profiles::edit_or_follow(access, (name, limit), &user, &once, change).await?.is_none() {
        access.commit(vec![once]).await?;
    }
    Ok(())
}

/// Deletes a reservation with what it holds, if it is this user's.
pub(crate) async fn delete_if_of(access: &impl Access, record: &Record, user: &str) -> store::Result<()> {
    if !serde_json::from_str(&record.value).is_ok_and(|reservation: Reservation| reservation.user == user) {
        return Ok(());
    }
    let key = key(&record.id);
    while let Some(record) = vacate(access, std::slice::from_ref(&key)).await?.pop().flatten() {
        access.commit(vec![Op::Delete { key: key.clone(), expect: unchanged(Some(&record)) }]).await?;
    }
    Ok(())
}
