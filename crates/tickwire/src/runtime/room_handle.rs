//! One run of a room on this node, as seen from outside its worker.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::HostedGame;
use crate::store::{Change, ListedRoom, Population, RoomKey, RoomWrite};

pub(crate) struct RoomHandle {
    key: RoomKey,
    epoch: u64,
    game: Arc<HostedGame>,
    /// `None` once the room has stopped.
    worker: Mutex<Option<usize>>,
    /// Its part in its game's population, and its listing if it is public.
    published: Mutex<(Population, Option<ListedRoom>)>,
    is_void: AtomicBool,
}

impl RoomHandle {
    pub fn new(key: RoomKey, epoch: u64, game: Arc<HostedGame>) -> Self {
        Self {
            key,
            epoch,
            game,
            worker: Mutex::default(),
            published: Mutex::default(),
            is_void: AtomicBool::new(false),
        }
    }

    pub fn key(&self) -> &RoomKey {
        &self.key
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn game(&self) -> &Arc<HostedGame> {
        &self.game
    }

    /// Tells this from every other handle that exists.
    pub(super) fn identity(self: &Arc<Self>) -> usize {
        Arc::as_ptr(self).addr()
    }

    pub(super) fn worker(&self) -> MutexGuard<'_, Option<usize>> {
        self.worker.lock()
    }

    pub fn is_running(&self) -> bool {
        self.worker().is_some()
    }

    /// One of its writes has been dropped, so no later one may be stored. It must go back to what the store has.
    pub(super) fn make_void(&self) {
        self.is_void.store(true, Ordering::SeqCst);
    }

    pub(super) fn is_void(&self) -> bool {
        self.is_void.load(Ordering::SeqCst)
    }

    pub fn connected(&self) -> usize {
        self.published.lock().0.connected()
    }

    pub fn listed(&self) -> Option<ListedRoom> {
        self.published.lock().1.clone()
    }

    pub(super) fn publish(&self, own: Population, listed: Option<ListedRoom>) {
        let (old, _) = std::mem::replace(&mut *self.published.lock(), (own, listed));
        let Population { rooms, players, spectators } = &mut self.game.totals().population;
        *rooms = *rooms + own.rooms - old.rooms;
        *players = *players + own.players - old.players;
        *spectators = *spectators + own.spectators - old.spectators;
    }

    pub fn write(&self, change: Change) -> RoomWrite {
        RoomWrite::new(self.key.clone(), self.epoch, self.game.is_persistent(), change)
    }
}
