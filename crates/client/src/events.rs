//! What the program hears of, and the queue in which it waits to be read.

use std::collections::VecDeque;
use std::sync::Arc;
use std::{fmt, mem};

use rustc_hash::FxHashMap;
use tickwire_protocol::json::to_json;
use tickwire_protocol::{Close, Contract, Data, DecodeError, EntityId, PlayerId, Transfer};

use crate::entity::Entity;
use crate::error::RequestError;
use crate::game::Untyped;
use crate::value::Value;

/// How many events may be left unread. It is enough for a large world's arrival.
const MAX_EVENTS: usize = 1 << 18;
/// A queue of events keeps room for this many once it has emptied.
pub(crate) const KEPT_EVENTS: usize = 256;

/// Something that happened in the room or to the connection. A frame's events come in the order of the variants,
/// except that `Added`, `Removed` and in-step changes wait until their tick is drawn.
pub enum Event<G: Contract> {
    /// The client has a seat.
    Joined {
        /// This client's player.
        player: PlayerId,
        /// Whether it is the seat that the client had before.
        resumed: bool,
    },
    /// The server sent an entity of a kind that `G` lacks. It is reported once.
    UnknownKind(String),
    /// An entity was spawned in this player's view, or came into it.
    Added(EntityId),
    /// An entity that a step [spawned](crate::World::spawn), and that was added as `predicted`, is the server's `entity`. Later
    /// events use that id. This comes in place of a second `Added`.
    Confirmed {
        /// The id that the client gave it.
        predicted: EntityId,
        /// The server's id for it.
        entity: EntityId,
    },
    /// This client gained or lost authority over an entity that it can see.
    Authority {
        /// The entity that changed hands.
        entity: EntityId,
        /// Whether this client has authority now.
        held: bool,
    },
    /// A watched field changed.
    Changed(Change),
    /// The game sent a call.
    Call {
        /// The entity that it was made on, if any.
        entity: Option<EntityId>,
        /// What the game said.
        call: G::Call,
    },
    /// The one outcome of a request.
    Reply {
        /// The id that sending the request gave.
        request: RequestId,
        /// The game's answer, or why there is none.
        result: Result<G::Reply, RequestError>,
    },
    /// The player's profile arrived, or changed. It keeps its place among the calls and replies.
    Profile(G::Profile),
    /// A command is given up, as when the scene changed while it was on its way, or the seat was lost.
    Dropped {
        /// The entity that it was sent to, if any.
        entity: Option<EntityId>,
        /// What was sent. Read it with [`Value::get`].
        command: Value,
        /// Why, in words.
        reason: String,
    },
    /// An entity is no longer to be drawn.
    Removed {
        /// It can still be read during this event.
        entity: EntityId,
        /// Why it goes.
        reason: Removal,
    },
    /// Load this scene.
    Scene(String),
    /// Everything in view has arrived.
    Complete,
    /// This many players are in the queue.
    Waiting(u64),
    /// The connection was lost, and the client is making another.
    Reconnecting,
    /// The room has sent this player to another, which [`Connection::follow`](crate::Connection::follow) joins. `Closed` is next.
    Transferred(Transfer),
    /// The client has stopped for good.
    Closed(Close),
    /// This many events were dropped, oldest first, because too many were left unread.
    Missed(u64),
}

impl<G: Contract> fmt::Debug for Event<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Joined { player, resumed } => {
                write!(f, "Joined {{ player: {player}, resumed: {resumed} }}")
            }
            Self::UnknownKind(name) => write!(f, "UnknownKind({name:?})"),
            Self::Added(entity) => write!(f, "Added({entity:?})"),
            Self::Confirmed { predicted, entity } => {
                write!(f, "Confirmed {{ predicted: {predicted:?}, entity: {entity:?} }}")
            }
            Self::Authority { entity, held } => write!(f, "Authority {{ entity: {entity:?}, held: {held} }}"),
            Self::Changed(change) => change.fmt(f),
            Self::Call { entity, call } => {
                write!(f, "Call {{ entity: {entity:?}, call: {} }}", to_json(call))
            }
            Self::Reply { request, result } => {
                let result = result.as_ref().map(|reply| to_json(reply).to_string());
                write!(f, "Reply {{ request: {request:?}, result: {result:?} }}")
            }
            Self::Dropped { entity, command, reason } => {
                write!(f, "Dropped {{ entity: {entity:?}, command: {command:?}, reason: {reason:?} }}")
            }
            Self::Removed { entity, reason } => {
                write!(f, "Removed {{ entity: {entity:?}, reason: {reason:?} }}")
            }
            Self::Scene(name) => write!(f, "Scene({name:?})"),
            Self::Complete => f.write_str("Complete"),
            Self::Waiting(players) => write!(f, "Waiting({players})"),
            Self::Reconnecting => f.write_str("Reconnecting"),
            Self::Profile(profile) => write!(f, "Profile({})", to_json(profile)),
            Self::Transferred(transfer) => write!(f, "Transferred({transfer:?})"),
            Self::Closed(close) => write!(f, "Closed({close})"),
            Self::Missed(count) => write!(f, "Missed({count})"),
        }
    }
}

/// A field's value before and after a frame. It is `None` while this client is not sent the field.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// The entity that has the field.
    pub entity: EntityId,
    /// The field's name.
    pub field: Arc<str>,
    /// The value before the frame, or `None` if this client was not sent the field then.
    pub old: Option<Value>,
    /// The value after the frame, or `None` if this client is no longer sent the field.
    pub new: Option<Value>,
}

impl Change {
    /// The old and new values as `T`. An absent one is blank.
    pub fn values<T: Data>(&self) -> Result<(T, T), DecodeError> {
        let typed = |value: &Option<Value>| value.as_ref().map_or_else(|| Ok(T::blank()), Value::get);
        Ok((typed(&self.old)?, typed(&self.new)?))
    }
}

/// Why an entity was [removed](Event::Removed).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    /// The server despawned it.
    Destroyed,
    /// This player no longer sees it. It may be added again under the same id.
    OutOfView,
    /// A step spawned it, and the server did not.
    Rejected,
}

/// Pairs a reply with its request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub u64);

#[derive(Debug, Default)]
pub(crate) struct Events {
    unread: VecDeque<Event<Untyped>>,
    missed: u64,
    /// Entities that are gone, with the number of unread `Removed` events for each. The events before those may need them.
    removed: FxHashMap<EntityId, (Entity, u32)>,
    /// Whether the program is part-way through reading events.
    reading: bool,
    just_removed: Option<EntityId>,
}

impl Events {
    pub fn emit(&mut self, event: Event<Untyped>) {
        if self.unread.len() == MAX_EVENTS {
            self.missed += 1;
            if let Some(Event::Removed { entity, .. }) = self.unread.pop_front() {
                self.forget_removed(entity);
            }
        }
        self.unread.push_back(event);
    }

    /// Keeps an entity readable up to and during the `Removed` event that is emitted next.
    pub fn keep_removed(&mut self, entity: Entity) {
        let earlier = self.removed.remove(&entity.id()).map_or(0, |(_, unread)| unread);
        self.removed.insert(entity.id(), (entity, earlier + 1));
    }

    pub fn removed(&self, id: EntityId) -> Option<&Entity> {
        self.removed.get(&id).filter(|_| self.reading).map(|(entity, _)| entity)
    }

    pub fn all_removed(&self) -> impl Iterator<Item = &Entity> {
        self.removed.values().filter(|_| self.reading).map(|(entity, _)| entity)
    }

    /// Returns the entity if that was the last of its `Removed` events.
    fn forget_removed(&mut self, id: EntityId) -> Option<Entity> {
        let (entity, unread) = self.removed.remove(&id)?;
        if unread == 1 {
            return Some(entity);
        }
        self.removed.insert(id, (entity, unread - 1));
        None
    }

    /// Takes the next event. `recycle` gets an entity that the last one was the end of.
    pub fn take(&mut self, recycle: impl FnOnce(Entity)) -> Option<Event<Untyped>> {
        if let Some(entity) = self.just_removed.take().and_then(|id| self.forget_removed(id)) {
            recycle(entity);
        }
        if self.missed > 0 {
            return Some(Event::Missed(mem::take(&mut self.missed)));
        }
        let event = self.unread.pop_front();
        self.reading = event.is_some();
        match event {
            None => self.unread.shrink_to(KEPT_EVENTS),
            Some(Event::Removed { entity, .. }) => self.just_removed = Some(entity),
            Some(_) => {}
        }
        event
    }

    pub fn unread(&self) -> impl DoubleEndedIterator<Item = &Event<Untyped>> {
        self.unread.iter()
    }
}
