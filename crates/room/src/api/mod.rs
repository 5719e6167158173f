//! What a game's hooks can do to their room.

mod app;
mod applicant;
mod attachment;
mod boards;
mod entities;
mod game;
mod lasting;
mod matched;
mod messages;
mod players;
mod queueing;
mod recording;
mod time;
mod timers;
mod transfers;
mod work;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use tickwire_protocol::{Contract, Data, PlayerId};

pub use self::applicant::Applicant;
pub use self::entities::EntityMut;
pub use self::game::{Game, Write};
pub use self::matched::Matched;
pub use self::queueing::EnqueueError;
pub use self::timers::Timer;
use self::timers::Timers;
pub use self::transfers::Destination;
use crate::host_tasks::HostTask;
use crate::rng::Rng;
use crate::room_core::{RoomCore, RoomRecord};
use crate::topics::Notice;

/// The events that a room is holding for its game.
#[derive(Data)]
pub(crate) struct Pending<E> {
    pub timers: Timers<E>,
    /// Slow work in flight, with the event for if it is interrupted.
    pub work: BTreeMap<u64, E>,
    pub last_work: u64,
    /// The results of slow work, by number, for the next tick.
    pub finished: VecDeque<(u64, E)>,
    /// What other rooms announced, by topic, for the next tick.
    pub announced: VecDeque<(String, E)>,
    pub notices: VecDeque<Notice<E>>,
}

/// One running match: its entities, players, messages and time. Every hook gets it.
pub struct Room<G: Contract> {
    pub(crate) core: RoomCore,
    pub(crate) pending: Pending<G::Event>,
    pub(crate) params: G::Params,
    pub(crate) profiles: FxHashMap<PlayerId, G::Profile>,
    /// What the player whose `join` hook is running has brought.
    pub(crate) arrival: Option<(PlayerId, G::Arrival)>,
}

impl<G: Contract> Room<G> {
    pub(crate) fn new(core: RoomCore) -> Self {
        Self {
            core,
            pending: Data::blank(),
            params: Data::blank(),
            profiles: FxHashMap::default(),
            arrival: None,
        }
    }

    /// The room's name, or the id that the server made up for it.
    pub fn id(&self) -> &str {
        &self.core.record.id
    }

    /// The room's random generator. It is saved with the room, so a loaded room draws the same numbers.
    pub fn rng(&mut self) -> &mut Rng {
        &mut self.core.rng
    }

    /// A new room starts with the filter of the player who caused it. That is the player's text, so check it.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.core.record.metadata.get(key).map(String::as_str)
    }

    /// Metadata shows in the room list, and is what filters match.
    pub fn set_metadata(&mut self, key: impl Into<String>, value: impl Into<String>) {
        let value = value.into();
        let old = self.core.record.metadata.insert(key.into(), value.clone());
        if old != Some(value) {
            self.core.tasks.push(HostTask::ListingChanged);
        }
    }

    /// A locked room takes no new players. Spectators, and players coming back to their seats, still get in.
    pub fn set_locked(&mut self, locked: bool) {
        self.set_listed(|record| &mut record.locked, locked);
    }

    /// A private room is not listed or matched: only those who know its id get in.
    pub fn set_private(&mut self, private: bool) {
        self.set_listed(|record| &mut record.private, private);
    }

    /// Changes the number of seats for players. Nobody loses one.
    pub fn set_capacity(&mut self, capacity: u32) {
        self.set_listed(|record| &mut record.capacity, Some(capacity));
    }

    /// Ends the room once this tick's changes and calls are sent. Everyone is told the reason.
    pub fn close(&mut self, reason: impl Into<String>) {
        self.core.record.closing.get_or_insert_with(|| reason.into());
    }

    /// The current scene's name, which is empty until the first change.
    pub fn scene(&self) -> &str {
        &self.core.record.scene_name
    }

    /// Despawns every entity that is not carried over, removes all zones, and has each client load the scene. A client gets
    /// the new entities when it is ready, and what it sent before it heard of the change is dropped.
    pub fn change_scene(&mut self, name: impl Into<String>) {
        self.core.change_scene(name.into());
    }

    fn set_listed<T: PartialEq>(&mut self, field: fn(&mut RoomRecord) -> &mut T, value: T) {
        let field = field(&mut self.core.record);
        if *field != value {
            *field = value;
            self.core.tasks.push(HostTask::ListingChanged);
        }
    }
}
