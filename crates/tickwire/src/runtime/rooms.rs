//! Which rooms this node runs, and how the store hears of them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use slab::Slab;
use tickwire_protocol::{DecodeError, Put, Reader};
use tickwire_room::host::{Blueprint, Listing, Work};
use tokio::sync::Notify;

use super::workers::Workers;
use super::write_behind::{Sequel, Update, WriteBehind};
use super::{Announcements, BanList, HostedGame, HostedRoom, RoomHandle};
use crate::lasting::{Catalog, is_effect, is_for_transfers};
use crate::matchmaking;
use crate::random::random;
use crate::store::{Change, ListedRoom, Op, Population, RoomKey, Store};

/// How long routine checkpoints wait to share a write.
const CHECKPOINT_GATHERING: Duration = Duration::from_millis(200);

pub(crate) struct Rooms {
    games: BTreeMap<String, Arc<HostedGame>>,
    /// A room that has stopped stays here until the store knows, so that it is not opened too soon.
    held: Mutex<HashMap<RoomKey, Arc<RoomHandle>>>,
    workers: Workers,
    listings: WriteBehind,
    /// Kept apart from listings, which must not wait behind a large write.
    checkpoints: WriteBehind,
    /// The room of each piece of lasting work that is running. Work outlives its room.
    work: Mutex<Slab<RoomKey>>,
    /// For the other nodes.
    announcements: Announcements,
    bans: BanList,
    effects_stored: Notify,
    transfers_stored: Notify,
}

impl Rooms {
    pub fn new(
        games: BTreeMap<String, Blueprint>,
        workers: usize,
        announcements: Announcements,
    ) -> std::io::Result<Self> {
        Blueprint::introduce(&Vec::from_iter(games.values()));
        let games = games.into_iter().map(|(name, game)| (name, Arc::new(HostedGame::new(game)))).collect();
        let (held, listings, checkpoints, work, effects_stored, transfers_stored) = Default::default();
        Ok(Self {
            games,
            held,
            workers: Workers::new(workers)?,
            bans: BanList::default(),
            listings,
            checkpoints,
            work,
            effects_stored,
            transfers_stored,
            announcements,
        })
    }

    pub fn games(&self) -> &BTreeMap<String, Arc<HostedGame>> {
        &self.games
    }

    /// For telling a caller what they could have asked for.
    pub fn game_names(&self) -> String {
        self.games.keys().map(String::as_str).collect::<Vec<_>>().join(", ")
    }

    #[inline]
    pub fn bans(&self) -> &BanList {
        &self.bans
    }

    pub fn workers(&self) -> &Workers {
        &self.workers
    }

    /// Counts those that have stopped and are not yet stored too.
    pub fn len(&self) -> usize {
        self.held.lock().len()
    }

    pub fn running(&self) -> Vec<Arc<RoomHandle>> {
        self.held.lock().values().filter(|room| room.is_running()).cloned().collect()
    }

    /// The room, if it is running or has stopped and the store is yet to know.
    pub fn find(&self, key: &RoomKey) -> Option<Arc<RoomHandle>> {
        self.held.lock().get(key).cloned()
    }

    pub fn start(&self, room: HostedRoom) -> Arc<RoomHandle> {
        let (handle, mut held) = (room.handle().clone(), self.held.lock());
        handle.publish(Population { rooms: 1, ..Population::default() }, None);
        self.workers.start(room);
        held.insert(handle.key().clone(), handle.clone());
        handle
    }

    pub(super) fn list(&self, room: &Arc<RoomHandle>, listing: Listing, arrivals: u64) {
        let Listing {
            id, players, capacity, spectators, connected, watching, locked, private, metadata, ..
        } = listing;
        let (epoch, terms) = (room.epoch(), matchmaking::terms_of_room(&id, &metadata));
        let listed =
            ListedRoom { id, players, capacity, spectators, locked, metadata, epoch, arrivals, terms };
        let population =
            Population { rooms: 1, players: (connected - watching) as usize, spectators: watching as usize };
        room.publish(population, (!private).then_some(listed));
        self.listings.put(room, Change::List(room.listed()).into());
    }

    /// Tells a store that may have forgotten them who owns these rooms. Checkpoints follow in turn.
    pub fn republish(&self) {
        self.running()
            .iter()
            .for_each(|room| self.listings.put_unless_newer(room, Change::List(room.listed())));
    }

    /// `update` has a checkpoint, or how the room has ended here.
    pub(super) fn store(&self, room: &Arc<RoomHandle>, update: Update) {
        if !self.checkpoints.put(room, update) {
            tracing::error!(room = %room.key(), "too much is waiting for the store, so the room goes back to what is stored");
            self.follow_up(room, Sequel::Void);
        }
    }

    /// Writes to the store for ever.
    pub async fn keep_storing(self: Arc<Self>, store: Arc<dyn Store>) {
        let follow_up = |room: &_, sequel| self.follow_up(room, sequel);
        tokio::join!(
            self.listings.run(&*store, Duration::ZERO, follow_up),
            self.checkpoints.run(&*store, CHECKPOINT_GATHERING, follow_up),
        );
    }

    fn follow_up(&self, room: &Arc<RoomHandle>, sequel: Sequel) {
        match sequel {
            Sequel::Superseded => self.give_up(room),
            Sequel::Void => {
                self.workers.send(room, Box::new(|room| room.into_iter().for_each(HostedRoom::release)))
            }
            Sequel::Ended => self.forget(room),
        }
    }

    /// Fires when this node has stored effects.
    pub fn effects_stored(&self) -> &Notify {
        &self.effects_stored
    }

    /// Fires when this node has stored an order for a room, or something unclaimed.
    pub fn transfers_stored(&self) -> &Notify {
        &self.transfers_stored
    }

    /// What to call once these are stored.
    pub fn follow_up_on(self: &Arc<Self>, ops: &[Op]) -> impl FnOnce() + Send + use<> {
        let (rooms, found) = (self.clone(), [is_effect, is_for_transfers].map(|test| ops.iter().any(test)));
        move || {
            let signals = [&rooms.effects_stored, &rooms.transfers_stored].into_iter().zip(found);
            signals.filter(|&(_, is_found)| is_found).for_each(|(signal, _)| signal.notify_one());
        }
    }

    /// Whether a checkpoint, or a room's end, is waiting to be written again.
    pub fn cannot_store(&self) -> bool {
        self.checkpoints.is_failing()
    }

    pub fn failed_writes(&self) -> u64 {
        self.listings.failures() + self.checkpoints.failures()
    }

    /// Stops a room, if it is still running, because another node has taken it over.
    pub fn give_up(&self, room: &Arc<RoomHandle>) {
        self.workers.send(room, Box::new(|room| room.into_iter().for_each(HostedRoom::abandon)));
    }

    pub(super) fn forget(&self, room: &Arc<RoomHandle>) {
        let mut held = self.held.lock();
        if held.get(room.key()).is_some_and(|own| Arc::ptr_eq(own, room)) {
            held.remove(room.key());
        }
    }

    /// The room gets the result if it is still running here by then.
    pub(super) fn start_work(self: &Arc<Self>, room: &Arc<RoomHandle>, Work { id, future, lasting }: Work) {
        let (rooms, room, counted) =
            (self.clone(), room.clone(), lasting.then(|| self.work.lock().insert(room.key().clone())));
        tokio::spawn(async move {
            // The inner task contains a panic.
            let output = tokio::spawn(future).await.ok();
            if let Some(number) = counted {
                rooms.work.lock().remove(number);
            }
            rooms.workers.visit(&room, move |room| room.finish_work(id, output)).await;
        });
    }

    pub fn running_work(&self) -> Vec<RoomKey> {
        self.work.lock().iter().map(|(_, room)| room.clone()).collect()
    }

    pub(super) fn announce(&self, game: &str, topic: &str, payload: &[u8]) {
        let mut message = Vec::new();
        message.put_str(game);
        message.put_str(topic);
        message.extend_from_slice(payload);
        let _ = self.deliver(&message);
        self.announcements.offer(message);
    }

    /// Gives an announcement, from this node or another, to each room of its game.
    pub fn deliver(&self, message: &[u8]) -> Result<(), DecodeError> {
        let mut reader = Reader::new(message);
        let (game, topic, payload) =
            (reader.str()?.to_owned(), reader.str()?.to_owned(), reader.rest().to_vec());
        drop(self.workers.each_room(move |room| room.deliver(&game, &topic, &payload)));
        Ok(())
    }
}

impl Catalog for Rooms {
    fn blueprints(&self) -> impl Iterator<Item = &Blueprint> {
        self.games.values().map(|game| game.blueprint())
    }

    fn unique_bits(&self) -> u128 {
        u128::from_le_bytes(random())
    }
}
