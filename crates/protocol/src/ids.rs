use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Add, Sub};

/// Names an entity of any kind, the same on the server and on every client. It never names another entity later.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId(pub u64);

impl EntityId {
    const INDEX_BITS: u32 = 22;
    /// One more than the highest index.
    pub const INDEXES: u32 = 1 << Self::INDEX_BITS;
    /// Names nothing.
    pub const NONE: Self = Self(0);
    /// The entity that holds the room's state.
    pub const ROOM: Self = Self::new(0, 1);

    /// Puts an id together from its parts. `index` must be below [`INDEXES`](Self::INDEXES), which is not checked.
    #[inline]
    pub const fn new(index: u32, generation: u32) -> Self {
        Self((generation as u64) << Self::INDEX_BITS | index as u64)
    }

    /// The entity's slot, which a later entity may reuse.
    #[inline]
    pub const fn index(self) -> u32 {
        self.0 as u32 % Self::INDEXES
    }

    /// Tells apart the entities that have had the same index.
    #[inline]
    pub const fn generation(self) -> u64 {
        self.0 >> Self::INDEX_BITS
    }

    /// This id as one of kind `K`. If the entity is of another kind, looking it up finds nothing.
    #[inline]
    pub const fn of<K>(self) -> Id<K> {
        Id(self, PhantomData)
    }
}

impl fmt::Debug for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entity({}v{})", self.index(), self.generation())
    }
}

/// Names an entity of kind `K`. The default names nothing.
pub struct Id<K>(EntityId, PhantomData<fn() -> K>);

impl<K> Id<K> {
    /// The same id without its kind.
    #[inline]
    pub const fn entity(self) -> EntityId {
        self.0
    }
}

impl<K> From<Id<K>> for EntityId {
    #[inline]
    fn from(id: Id<K>) -> Self {
        id.0
    }
}

impl<K> Clone for Id<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Id<K> {}

impl<K> Default for Id<K> {
    fn default() -> Self {
        EntityId::NONE.of()
    }
}

impl<K> PartialEq for Id<K> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<K> PartialEq<EntityId> for Id<K> {
    fn eq(&self, other: &EntityId) -> bool {
        self.0 == *other
    }
}

impl<K> Eq for Id<K> {}

impl<K> PartialOrd for Id<K> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<K> Ord for Id<K> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<K> Hash for Id<K> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<K> fmt::Debug for Id<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names a player within one room, across reconnections. A room numbers its players from 1 and never reuses a number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlayerId(pub u32);

impl fmt::Display for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A moment of room time, in ticks since the room was made. It does not wrap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(pub u64);

impl Tick {
    /// The ticks from `earlier` to this one, or 0 if it is not earlier.
    #[inline]
    pub const fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl Add<u64> for Tick {
    type Output = Self;

    #[inline]
    fn add(self, ticks: u64) -> Self {
        Self(self.0.saturating_add(ticks))
    }
}

impl Sub<u64> for Tick {
    type Output = Self;

    #[inline]
    fn sub(self, ticks: u64) -> Self {
        Self(self.0.saturating_sub(ticks))
    }
}
