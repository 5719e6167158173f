use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use tickwire_protocol::packet::SEEN_PER_TICK;
use tickwire_protocol::{Bounds, Contract, EntityId, Has, Id, Kind, PlayerId, Point, Rewind, Tick};

use super::Room;

use crate::room_core::RoomCore;
use crate::world::{Entity, Traits, Visibility};

const STATE: usize = 0;

impl<G: Contract> Room<G> {
    /// Adds an entity. Clients get it with the values that it has at the end of the tick.
    ///
    /// # Panics
    /// If the room is at its limit of entities.
    pub fn spawn<K: Kind>(&mut self, value: K) -> EntityMut<'_, K>
    where
        G: Has<K>,
    {
        let id = self.core.world.spawn(G::INDEX, value);
        self.entity(id.of())
    }

    /// A handle for changing an entity's owner, visibility and the like. On a dead id it does nothing.
    pub fn entity<K>(&mut self, id: Id<K>) -> EntityMut<'_, K> {
        EntityMut { core: &mut self.core, id: id.entity(), kind: PhantomData }
    }

    /// Removes an entity. Returns whether it was there.
    pub fn despawn(&mut self, id: impl Into<EntityId>) -> bool {
        self.core.despawn(id.into())
    }

    /// Whether the entity is alive. It is false from the moment of its despawn.
    pub fn exists(&self, id: impl Into<EntityId>) -> bool {
        self.core.world.entity(id.into()).is_some()
    }

    /// `None` if the entity has been despawned, or is of another kind.
    pub fn get<K: Kind>(&self, id: Id<K>) -> Option<&K>
    where
        G: Has<K>,
    {
        self.core.world.get(G::INDEX, id.entity())
    }

    /// As [`get`](Self::get), for changing the entity. Clients are sent what differs at the next frame.
    pub fn get_mut<K: Kind>(&mut self, id: Id<K>) -> Option<&mut K>
    where
        G: Has<K>,
    {
        self.core.world.get_mut(G::INDEX, id.entity())
    }

    /// Every entity of a kind. The order is the same in every run, and after a load.
    pub fn all<K: Kind>(&self) -> impl ExactSizeIterator<Item = &K> + DoubleEndedIterator + Clone
    where
        G: Has<K>,
    {
        self.core.world.rows(G::INDEX).1.iter()
    }

    /// Every entity of a kind. Each that this yields is compared with what was last sent, so prefer [`get_mut`](Self::get_mut) for changing
    /// a few among very many.
    pub fn all_mut<K: Kind>(&mut self) -> impl ExactSizeIterator<Item = &mut K>
    where
        G: Has<K>,
    {
        self.each_mut().map(|(_, value)| value)
    }

    /// As [`all`](Self::all), with ids.
    pub fn each<K: Kind>(&self) -> impl ExactSizeIterator<Item = (Id<K>, &K)> + DoubleEndedIterator + Clone
    where
        G: Has<K>,
    {
        let (ids, values) = self.core.world.rows(G::INDEX);
        ids.iter().map(|id| id.of()).zip(values)
    }

    /// As [`all_mut`](Self::all_mut), with ids.
    pub fn each_mut<K: Kind>(&mut self) -> impl ExactSizeIterator<Item = (Id<K>, &mut K)>
    where
        G: Has<K>,
    {
        self.core.world.rows_mut(G::INDEX).map(|(id, value)| (id.of(), value))
    }

    /// A copy of a kind's ids, so that the room can change while you loop.
    pub fn ids<K: Kind>(&self) -> Vec<Id<K>>
    where
        G: Has<K>,
    {
        self.each().map(|(id, _)| id).collect()
    }

    /// How many entities of a kind are alive, whoever can see them.
    pub fn count<K: Kind>(&self) -> usize
    where
        G: Has<K>,
    {
        self.all::<K>().len()
    }

    /// The room-wide state, which everyone sees.
    pub fn state(&self) -> &G::State {
        self.core.world.get(STATE, EntityId::ROOM).expect("the state cannot be despawned")
    }

    /// As [`state`](Self::state), for changing it. Clients are sent what differs at the next frame.
    pub fn state_mut(&mut self) -> &mut G::State {
        self.core.world.get_mut(STATE, EntityId::ROOM).expect("the state cannot be despawned")
    }

    /// The player who has authority over an entity.
    pub fn owner(&self, id: impl Into<EntityId>) -> Option<PlayerId> {
        self.core.world.entity(id.into())?.traits.owner
    }

    /// `None` if the entity does not exist.
    pub fn visibility(&self, id: impl Into<EntityId>) -> Option<Visibility> {
        Some(self.core.world.entity(id.into())?.traits.visibility)
    }

    /// The team that the entity was put on, or else its owner's.
    pub fn team_of(&self, id: impl Into<EntityId>) -> Option<u8> {
        self.core.seats.team_of(self.core.world.entity(id.into())?)
    }

    #[inline]
    fn owned_of_kind(&self, player: PlayerId, kind: usize) -> impl Iterator<Item = &Entity> {
        let world = &self.core.world;
        let owned = world.owned(player).iter().filter_map(|id| world.at(id.index()));
        owned.filter(move |entity| usize::from(entity.kind) == kind)
    }

    /// The player's entities of a kind, avatars included, in id order. It is empty for a player who is gone.
    pub fn owned<K: Kind>(&self, player: PlayerId) -> Vec<Id<K>>
    where
        G: Has<K>,
    {
        self.owned_of_kind(player, G::INDEX).map(|entity| entity.id.of()).collect()
    }

    /// The player's avatar of this kind. If they have several, [`owned`](Self::owned) lists them all.
    #[inline]
    pub fn avatar_id<K: Kind>(&self, player: PlayerId) -> Option<Id<K>>
    where
        G: Has<K>,
    {
        self.owned_of_kind(player, G::INDEX).find(|entity| entity.traits.avatar).map(|entity| entity.id.of())
    }

    /// The entity that [`avatar_id`](Self::avatar_id) names. `None` if the player has no avatar of this kind, or is gone.
    #[inline]
    pub fn avatar<K: Kind>(&self, player: PlayerId) -> Option<&K>
    where
        G: Has<K>,
    {
        self.get(self.avatar_id(player)?)
    }

    /// As [`avatar`](Self::avatar), for changing it.
    pub fn avatar_mut<K: Kind>(&mut self, player: PlayerId) -> Option<&mut K>
    where
        G: Has<K>,
    {
        self.get_mut(self.avatar_id(player)?)
    }

    /// The entity that stands for a scene object.
    pub fn placed<K: Kind>(&self, name: &str) -> Option<Id<K>>
    where
        G: Has<K>,
    {
        Some(self.core.world.placed(name)?.of()).filter(|&id| self.get(id).is_some())
    }

    /// The entities whose extent touches a circle on the ground, in id order. It sees moves made earlier in this tick, and
    /// uses the interest grid if there is one.
    pub fn near<K: Kind>(&mut self, centre: impl Point, radius: f32) -> Vec<Id<K>>
    where
        G: Has<K>,
    {
        let (centre, mut found) = (centre.ground(), Vec::new());
        let touches =
            |bounds: Bounds| bounds.ground().distance_squared(centre) <= (radius + bounds.extent).powi(2);
        self.core.world.find(G::INDEX as u16, centre - radius, centre + radius, touches, &mut found);
        found.into_iter().map(EntityId::of).collect()
    }

    /// Where an entity was on a player's screen when they sent their latest input or command, looking back no further than
    /// `Settings::max_rewind`. A player's own entities are where they are now. So is one that has teleported since, or a
    /// shot at a body would hit whoever had just respawned from it.
    ///
    /// The position is in the world. What a rider rides on is taken back by the same rules.
    pub fn position_seen_by<K: Rewind>(&self, player: PlayerId, id: Id<K>) -> Option<K::Point>
    where
        G: Has<K>,
    {
        let core = &self.core;
        let entity = self.get(id).and(core.world.entity(id.entity()))?;
        let current = core.world.bounds(entity)?.at;
        let past = core.seats.get(player).and_then(|seat| {
            let lag = seat.record.lag.min(core.definition.intervals.rewind * SEEN_PER_TICK);
            let seen = (core.record.now.0 * SEEN_PER_TICK).saturating_sub(lag) / core.send_every();
            let (tick, fraction) =
                (Tick(seen / SEEN_PER_TICK), (seen % SEEN_PER_TICK) as f32 / SEEN_PER_TICK as f32);
            core.trails.seen_by(&core.world, player, entity, (tick, fraction))
        });
        Some(Point::from_space(past.unwrap_or(current)))
    }
}

impl<G: Contract + Has<K>, K: Kind> Index<Id<K>> for Room<G> {
    type Output = K;

    #[track_caller]
    fn index(&self, id: Id<K>) -> &K {
        let Some(value) = self.get(id) else { missing(K::NAME, id.entity()) };
        value
    }
}

impl<G: Contract + Has<K>, K: Kind> IndexMut<Id<K>> for Room<G> {
    #[track_caller]
    fn index_mut(&mut self, id: Id<K>) -> &mut K {
        let Some(value) = self.get_mut(id) else { missing(K::NAME, id.entity()) };
        value
    }
}

#[cold]
#[track_caller]
fn missing(kind: &str, id: EntityId) -> ! {
    panic!("{id:?} is not a living `{kind}`; use `room.get` where it may be gone")
}

/// Says what an entity is to the room. The methods chain: `room.spawn(ball).owned_by(player).stays().id()`.
pub struct EntityMut<'a, K> {
    core: &'a mut RoomCore,
    id: EntityId,
    kind: PhantomData<fn() -> K>,
}

impl<K> EntityMut<'_, K> {
    /// The id that this handle was made for, whether or not the entity is alive.
    pub fn id(&self) -> Id<K> {
        self.id.of()
    }

    fn edit(self, change: impl FnOnce(&mut Traits)) -> Self {
        self.core.world.edit(self.id, change);
        self
    }

    fn give(self, player: Option<PlayerId>, avatar: bool) -> Self {
        let player = player.filter(|&player| self.core.seats.get(player).is_some());
        self.core.world.set_owner(self.id, player, avatar && player.is_some());
        self
    }

    /// Gives a player authority: they always see it and its owner-only fields, and may command and write it. It is despawned
    /// when they leave, unless it [`stays`](Self::stays). A player who has already left gets nothing.
    pub fn owned_by(self, player: PlayerId) -> Self {
        self.give(Some(player), false)
    }

    /// As [`owned_by`](Self::owned_by), and marks it as the player's own character.
    pub fn avatar_of(self, player: PlayerId) -> Self {
        self.give(Some(player), true)
    }

    /// As [`owned_by`](Self::owned_by), for a new entity that the player's step spawns too. Call it in the `input` hook. Their
    /// client then takes this entity for the one that it has been drawing.
    pub fn predicted_by(self, player: PlayerId) -> Self {
        let RoomCore { predicted, record, world, seats, .. } = &mut *self.core;
        predicted.note(player, self.id, record.now, world, seats);
        self.owned_by(player)
    }

    /// Takes authority back. The old owner's commands and writes in flight are dropped.
    pub fn unowned(self) -> Self {
        self.give(None, false)
    }

    /// When its owner leaves, it remains with no owner.
    pub fn stays(self) -> Self {
        self.edit(|traits| traits.stays = true)
    }

    /// It survives changes of scene.
    pub fn carried_over(self) -> Self {
        self.edit(|traits| traits.carried_over = true)
    }

    /// Puts it on a team other than its owner's.
    pub fn on_team(self, team: u8) -> Self {
        self.edit(|traits| traits.team = Some(team))
    }

    /// Says who may see it, in place of the default: everyone who has it in view.
    pub fn visible_to(self, visibility: Visibility) -> Self {
        self.edit(|traits| traits.visibility = visibility)
    }

    /// Binds it to the object with this id in the clients' scene.
    ///
    /// # Panics
    /// If another living entity has that id.
    pub fn placed_as(self, name: impl Into<String>) -> Self {
        self.edit(|traits| traits.placed = name.into())
    }

    /// Its move in this tick is a jump, which clients do not smooth.
    pub fn teleported(self) -> Self {
        self.edit(|traits| traits.add_teleports(1))
    }

    /// The game's `notice` hook runs for this entity whenever the topic is published to, until it is despawned.
    pub fn subscribe(self, topic: impl Into<String>) -> Self {
        if self.core.world.entity(self.id).is_some() {
            self.core.record.topics.subscribe(self.id, topic.into());
        }
        self
    }

    /// Ends its subscription to the topic, if it has one.
    pub fn unsubscribe(self, topic: &str) -> Self {
        self.core.record.topics.unsubscribe(self.id, topic);
        self
    }
}
