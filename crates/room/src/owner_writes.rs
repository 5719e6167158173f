//! What each owner believes the fields that it writes to be, so that it is corrected when the game changes them.

use std::any::Any;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tickwire_protocol::{DecodeError, EntityId, Tick};

use crate::world::{Entity, World};

struct Belief {
    fields: Vec<u8>,
    since: Tick,
    /// The entity's `granted` epoch, which tells this owner's belief from an earlier owner's.
    granted: u32,
}

/// An owner's write, applied to a copy of the entity.
pub(crate) struct Proposal {
    value: Box<dyn Any>,
    elapsed: u64,
    as_written: Vec<u8>,
}

impl Proposal {
    /// The ticks since the owner's last write or correction.
    pub fn elapsed(&self) -> u64 {
        self.elapsed
    }

    pub fn value_mut(&mut self) -> &mut dyn Any {
        &mut *self.value
    }
}

/// By the entities' indexes.
#[derive(Default)]
pub(crate) struct OwnerWrites(FxHashMap<u32, Belief>);

impl OwnerWrites {
    fn belief(&self, entity: &Entity) -> Option<&Belief> {
        self.0.get(&entity.id.index()).filter(|belief| belief.granted == entity.traits.granted)
    }

    /// The fields that an entity's owner writes, if they are not what it believes.
    fn unknown_to_owner(&self, world: &World, entity: &Entity) -> Option<Vec<u8>> {
        if entity.traits.owner.is_none() || !world.definition().kind(entity.kind).owner_writes {
            return None;
        }
        let fields = world.encode_writes(entity, world.value(entity));
        self.belief(entity).is_none_or(|belief| belief.fields != fields).then_some(fields)
    }

    pub fn is_mistaken(&self, world: &World, entity: &Entity) -> bool {
        self.belief(entity).is_some() && self.unknown_to_owner(world, entity).is_some()
    }

    /// Corrects the owner of each entity whose owner-writes fields the game has changed.
    pub fn correct_all(&mut self, world: &mut World, now: Tick) {
        if world.definition().kinds.iter().any(|kind| kind.owner_writes) {
            for position in 0..world.touched().len() {
                self.correct(world, world.touched()[position], now);
            }
        }
    }

    /// Raises the authority epoch of the entity at `index`, if its fields are not what its owner believes.
    pub fn correct(&mut self, world: &mut World, index: u32, now: Tick) {
        let Some(entity) = world.at(index) else { return };
        let Some(fields) = self.unknown_to_owner(world, entity) else { return };
        let was_mistaken = self.belief(entity).is_some();
        self.0.insert(index, Belief { fields, since: now, granted: entity.traits.granted });
        world.touch(index);
        if was_mistaken {
            world.raise_authority(index);
        }
    }

    pub fn propose(
        &self,
        world: &World,
        entity: &Entity,
        write: &[u8],
        now: Tick,
    ) -> Result<Proposal, DecodeError> {
        let value = world.copy_with_write(entity, write)?;
        let as_written = world.encode_writes(entity, &*value);
        let elapsed = self.belief(entity).map_or(1, |belief| now.since(belief.since).max(1));
        Ok(Proposal { value, elapsed, as_written })
    }

    /// Records what the owner wrote, and applies the proposal, as the game left it, if it was accepted.
    pub fn settle(&mut self, world: &mut World, id: EntityId, proposal: Proposal, accepted: bool, now: Tick) {
        let Some(granted) = world.entity(id).map(|entity| entity.traits.granted) else { return };
        self.0.insert(id.index(), Belief { fields: proposal.as_written, since: now, granted });
        if accepted {
            world.replace_value(id, proposal.value);
        } else {
            // So that the owner is corrected at the next frame.
            world.touch(id.index());
        }
    }

    /// Must be called before the entity's index is used again.
    pub fn forget(&mut self, id: EntityId) {
        self.0.remove(&id.index());
    }

    /// When the owner of each entity last wrote it or was corrected, unless it is due to be.
    pub fn save(&self, world: &World) -> BTreeMap<EntityId, Tick> {
        let living = self.0.keys().filter_map(|&index| world.at(index)).filter(|entity| entity.is_alive());
        let correct = living.filter(|entity| self.unknown_to_owner(world, entity).is_none());
        correct.filter_map(|entity| Some((entity.id, self.belief(entity)?.since))).collect()
    }

    /// For a loaded room, which has so far taken every owner to believe what is so.
    pub fn restore(&mut self, world: &World, saved: &BTreeMap<EntityId, Tick>) {
        self.0.retain(|&index, belief| {
            let since = world.at(index).and_then(|entity| saved.get(&entity.id));
            since.map(|&since| belief.since = since).is_some()
        });
    }
}
