//! What a lone node knows of its rooms without the disk.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use super::listings::Listings;
use super::tables::Lifetime;
use crate::store::{Change, LogTail, Result, RoomKey, RoomWrite, TOMBSTONE, WriteOutcome};

#[derive(Default)]
pub(super) struct Memory {
    games: HashMap<String, GameRooms>,
    /// The last writes of rooms that have ended, oldest first, each with when it can be forgotten.
    ended: VecDeque<(Instant, RoomKey, u64)>,
    pub logs: HashMap<String, LogTail>,
    pub last_epoch: u64,
}

/// One game's rooms, by id.
#[derive(Default)]
pub(super) struct GameRooms {
    /// The epoch of each room that is running.
    pub owned: HashMap<String, u64>,
    pub stored: HashSet<String>,
    /// Stored or just made.
    pub persistent: HashSet<String>,
    /// When each stored room must be loaded, if it is not running.
    pub due: HashMap<String, u64>,
    pub listings: Listings,
    /// The epoch and sequence of each room's last write whose ops were applied.
    applied: HashMap<String, (u64, u64)>,
}

impl Memory {
    pub fn game(&mut self, game: &str) -> &mut GameRooms {
        self.games.entry(game.to_owned()).or_default()
    }

    pub fn note_stored(&mut self, rooms: Vec<(RoomKey, Lifetime)>) {
        rooms.into_iter().for_each(|(key, lifetime)| self.game(&key.game).note_stored(&key.id, lifetime));
    }

    /// The outcome of a write whose ops must not be applied, since they have been or their room has moved on.
    pub fn foregone(&self, RoomWrite { key, epoch, sequence, ops, .. }: &RoomWrite) -> Option<WriteOutcome> {
        let rooms = self.games.get(&key.game).filter(|_| !ops.is_empty())?;
        let (last_epoch, last_sequence) = rooms.applied.get(&key.id).copied().unwrap_or_default();
        if last_epoch == *epoch && last_sequence >= *sequence {
            return Some(WriteOutcome::Stored);
        }
        (last_epoch > *epoch || rooms.owned.get(&key.id) > Some(epoch)).then_some(WriteOutcome::Superseded)
    }

    /// Call it as soon as a write is committed, since its caller may yet be told of a failure.
    pub fn note_applied(&mut self, RoomWrite { key, epoch, sequence, ops, .. }: &RoomWrite) {
        if !ops.is_empty() {
            self.game(&key.game).applied.insert(key.id.clone(), (*epoch, *sequence));
        }
    }

    /// Takes in a write, whether or not it reached the disk.
    pub fn note_write(
        &mut self,
        write: &RoomWrite,
        on_disk: Result<WriteOutcome>,
        expiry: Duration,
    ) -> WriteOutcome {
        let (rooms, now) = (self.game(&write.key.game), Instant::now());
        let outcome = match on_disk {
            Ok(WriteOutcome::Stored) => rooms.note_write(write, Ok(()), expiry),
            Ok(refusal) => return refusal,
            // The room must not seem to have ended while its ops are still to be applied.
            Err(error) if !write.ops.is_empty() => return WriteOutcome::Failed(error),
            Err(error) => rooms.note_write(write, Err(error), expiry),
        };
        if write.change.ends_ownership() && rooms.applied.contains_key(&write.key.id) {
            self.ended.push_back((now + TOMBSTONE, write.key.clone(), write.epoch));
        }
        while let Some((_, key, epoch)) = self.ended.pop_front_if(|(until, ..)| *until < now) {
            let applied = &mut self.game(&key.game).applied;
            if applied.get(&key.id).is_some_and(|last| last.0 <= epoch) {
                applied.remove(&key.id);
            }
        }
        outcome
    }
}

impl GameRooms {
    fn note_stored(&mut self, id: &str, Lifetime { expires, unfinished }: Lifetime) {
        self.stored.insert(id.to_owned());
        self.persistent.extend(expires.is_none().then(|| id.to_owned()));
        match if unfinished { Some(0) } else { expires } {
            Some(due) => self.due.insert(id.to_owned(), due),
            None => self.due.remove(id),
        };
    }

    fn note_write(&mut self, write: &RoomWrite, on_disk: Result<()>, expiry: Duration) -> WriteOutcome {
        let id = &write.key.id;
        let is_owner = self.owned.get(id) == Some(&write.epoch);
        if let Some(lifetime) = Lifetime::of(write, expiry).filter(|_| on_disk.is_ok()) {
            self.note_stored(id, lifetime);
        }
        let removes = match &write.change {
            Change::Remove => true,
            Change::SetAside => on_disk.is_ok(),
            _ => false,
        };
        if is_owner {
            match &write.change {
                Change::List(listed) => self.listings.set(id, listed.as_ref()),
                // The world cannot be loaded, and is not to be tried again until someone asks for it.
                Change::Release(None) if write.persistent => drop(self.due.remove(id)),
                _ => {}
            }
            if removes {
                self.stored.remove(id);
                self.due.remove(id);
            }
            if write.change.ends_ownership() {
                self.listings.set(id, None);
                self.owned.remove(id);
                if !self.stored.contains(id) {
                    self.persistent.remove(id);
                }
            }
        }
        on_disk.map_or_else(if removes { WriteOutcome::Hidden } else { WriteOutcome::Failed }, |()| {
            WriteOutcome::Stored
        })
    }
}
