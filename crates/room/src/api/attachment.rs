use tickwire_protocol::{Contract, EntityId, Has, Id, Position, Positioned, Rider};

use super::Room;
use crate::world::attachment::AttachError;

impl<G: Contract> Room<G> {
    /// Has an entity ride on another from where it now is: its parent field is set, and its position becomes relative to
    /// that parent. After an error nothing has changed.
    pub fn attach<K: Rider>(&mut self, rider: Id<K>, parent: impl Into<EntityId>) -> Result<(), AttachError>
    where
        G: Has<K>,
    {
        let rider = self.get(rider).map_or(EntityId::NONE, |_| rider.entity());
        self.core.world.attach(rider, parent.into())
    }

    /// Takes an entity off its parent, and leaves it where it is in the world.
    pub fn detach<K: Rider>(&mut self, rider: Id<K>)
    where
        G: Has<K>,
    {
        self.core.world.change_parent(rider.entity(), None);
    }

    /// The entities whose parent this is, in id order.
    pub fn riders(&mut self, parent: impl Into<EntityId>) -> Vec<EntityId> {
        self.core.world.riders(parent.into())
    }

    /// An entity's position field as it would be with no parent.
    pub fn world_position<K: Positioned>(&self, id: Id<K>) -> Option<K::Position>
    where
        G: Has<K>,
    {
        let entity = self.get(id).and(self.core.world.entity(id.entity()))?;
        self.core.world.pose(entity).map(Position::from_pose)
    }
}
