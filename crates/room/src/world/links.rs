//! Which entities ride on which. It holds no cycle, and no chain longer than the limit.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickwire_protocol::EntityId;

#[derive(Default)]
pub(crate) struct Links {
    parents: FxHashMap<EntityId, EntityId>,
    /// Sorted.
    riders: FxHashMap<EntityId, SmallVec<[EntityId; 2]>>,
    /// The riders whose observers are chosen one by one.
    chosen: BTreeSet<EntityId>,
}

impl Links {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.parents.is_empty()
    }

    pub fn parent(&self, rider: EntityId) -> Option<EntityId> {
        self.parents.get(&rider).copied()
    }

    pub fn riders(&self, parent: EntityId) -> &[EntityId] {
        self.riders.get(&parent).map_or(&[], |riders| riders)
    }

    pub fn chosen(&self) -> &BTreeSet<EntityId> {
        &self.chosen
    }

    /// The entity, its parent, and so on.
    pub fn upwards(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        std::iter::successors(Some(id), |&id| self.parent(id))
    }

    /// The entity's last ancestor, or itself if it has none.
    pub fn root(&self, id: EntityId) -> EntityId {
        self.upwards(id).last().unwrap_or(id)
    }

    /// The longest chain of riders that ends with this entity.
    pub(super) fn longest_chain_to(&self, id: EntityId) -> Vec<EntityId> {
        let chains = self.riders(id).iter().map(|&rider| self.longest_chain_to(rider));
        let mut chain = chains.max_by_key(Vec::len).unwrap_or_default();
        chain.push(id);
        chain
    }

    /// The rider must have no parent.
    pub(super) fn link(&mut self, rider: EntityId, parent: EntityId) {
        self.parents.insert(rider, parent);
        let riders = self.riders.entry(parent).or_default();
        riders.insert(riders.partition_point(|other| *other < rider), rider);
    }

    pub(super) fn unlink(&mut self, rider: EntityId) {
        let Some(parent) = self.parents.remove(&rider) else { return };
        self.chosen.remove(&rider);
        if let Some(riders) = self.riders.get_mut(&parent) {
            riders.remove(riders.partition_point(|other| *other < rider));
            if riders.is_empty() {
                self.riders.remove(&parent);
            }
        }
    }

    pub(super) fn set_chosen(&mut self, rider: EntityId, is_chosen: bool) {
        if is_chosen {
            self.chosen.insert(rider);
        } else {
            self.chosen.remove(&rider);
        }
    }
}
