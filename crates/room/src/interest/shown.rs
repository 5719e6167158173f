//! The parts that one player is given one by one, because the game's rule or a cap on their view has chosen them.

use tickwire_protocol::{EntityId, Part, PartKey};

/// A flag for each part's key. Whoever raises one lowers it again.
#[derive(Default)]
pub(crate) struct PartFlags(Vec<bool>);

impl PartFlags {
    #[inline]
    pub(super) fn of(&mut self, id: EntityId, part: Part) -> &mut bool {
        let key = PartKey::new(id.index(), part).to_wire() as usize;
        if self.0.len() <= key {
            self.0.resize(key + 1, false);
        }
        &mut self.0[key]
    }
}

/// Each list is sorted.
#[derive(Default)]
pub(crate) struct Shown {
    parts: Vec<(EntityId, Part)>,
    /// How this frame has changed them.
    gained: Vec<(EntityId, Part)>,
    lost: Vec<(EntityId, Part)>,
}

impl Shown {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.parts.iter().filter(|(_, part)| *part == Part::Public).map(|&(id, _)| id)
    }

    #[inline]
    pub fn has(&self, id: EntityId) -> bool {
        self.parts.binary_search(&(id, Part::Public)).is_ok()
    }

    #[inline]
    pub fn has_just_lost(&self, id: EntityId) -> bool {
        self.lost.binary_search(&(id, Part::Public)).is_ok()
    }

    #[inline]
    pub fn gained(&self) -> &[(EntityId, Part)] {
        &self.gained
    }

    #[inline]
    pub fn lost(&self) -> &[(EntityId, Part)] {
        &self.lost
    }

    /// Takes this frame's parts, in any order. A dead entity is lost before its index is used again, so keys tell parts apart.
    pub fn replace(&mut self, chosen: &[(EntityId, Part)], held: &mut PartFlags) {
        let Self { parts, gained, lost } = self;
        parts.iter().for_each(|&(id, part)| *held.of(id, part) = true);
        gained.extend(chosen.iter().filter(|&&(id, part)| !std::mem::take(held.of(id, part))));
        if chosen.len() - gained.len() < parts.len() {
            lost.extend(parts.extract_if(.., |&mut (id, part)| std::mem::take(held.of(id, part))));
        }
        if !gained.is_empty() {
            gained.sort_unstable();
            parts.extend_from_slice(gained);
            parts.sort();
        }
    }

    pub fn retain(&mut self, keep: impl Fn(EntityId, Part) -> bool) {
        self.lost.extend(self.parts.extract_if(.., |&mut (id, part)| !keep(id, part)));
    }

    /// Call this once the pages have followed.
    #[inline]
    pub fn forget_changes(&mut self) {
        self.gained.clear();
        self.lost.clear();
    }
}
