//! The rules that keep each profile, and whatever a player carries, in exactly one place.
//!
//! A store only compares and swaps stamps. A record's [`Stamp`] says which room holds it, and that room alone changes it, in the
//! transactions that store its checkpoints. Anyone else sends the room an [`Order`], and takes the record only once the room has
//! stored a checkpoint that does not hold it. If a room's write still finds another stamp, the whole write is refused and the
//! room goes back to what is stored.
//!
//! Nothing here has a clock or a socket, so the server and the test kit run the same rules, each through its own [`Access`].

pub(crate) mod leases;
pub(crate) mod links;
pub(crate) mod made_rooms;
mod ops;
mod orders;
pub(crate) mod profiles;
pub(crate) mod reservations;
mod stamp;
mod transaction;

use tickwire_room::host::Blueprint;

pub(crate) use self::ops::{EFFECTS, Ops, effect_collection, is_effect, is_for_transfers};
pub(crate) use self::orders::{Order, Outcome};
pub(crate) use self::stamp::Stamp;
pub(crate) use self::transaction::{RoomTransaction, Transaction};
use crate::store::{self, Op, Record, RecordKey, RoomKey};

/// What a host knows without waiting.
pub(crate) trait Catalog {
    fn blueprints(&self) -> impl Iterator<Item = &Blueprint>;

    fn game(&self, name: &str) -> Option<&Blueprint> {
        self.blueprints().find(|game| game.name() == name)
    }

    /// The most bytes that all the games with this type of profile allow one. `None` if there are no such games.
    fn profile_limit(&self, name: &str) -> Option<usize> {
        let games = self.blueprints().filter(|game| game.profile_name() == Some(name));
        games.map(|game| game.settings().limits.profile_bytes as usize).min()
    }

    /// 128 bits that nobody can guess, and that have never been given before.
    fn unique_bits(&self) -> u128;

    /// Which day and week it is, for leaderboards.
    fn date(&self) -> std::time::SystemTime {
        std::time::SystemTime::now()
    }

    fn unique_id(&self) -> String {
        format!("{:032x}", self.unique_bits())
    }
}

/// The way to the store and to the rooms. The rules try again for ever, so their callers set deadlines; any of them may be
/// dropped at any point.
pub(crate) trait Access: Catalog {
    async fn read(&self, keys: &[RecordKey]) -> store::Result<Vec<Option<Record>>>;

    /// Returns `false` if an expectation failed.
    async fn commit(&self, ops: Vec<Op>) -> store::Result<bool>;

    /// Reaches a room wherever it is, and loads it if need be.
    async fn ask(&self, room: &RoomKey, order: Order) -> Outcome;

    /// Waits a moment before another try.
    async fn pause(&self);

    async fn read_one(&self, key: &RecordKey) -> store::Result<Option<Record>> {
        Ok(self.read(std::slice::from_ref(key)).await?.pop().flatten())
    }
}
