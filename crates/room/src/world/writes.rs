//! Fields that an entity's owner writes. The owner is corrected whenever the server's values differ from what it last wrote.

use std::any::Any;

use tickwire_protocol::{DecodeError, EntityId, Tick};

use super::{Entity, World};

/// What the owner believes its fields to be.
pub(super) struct Written {
    fields: Vec<u8>,
    at: Tick,
}

/// An owner's write, applied to a copy of the entity.
pub(crate) struct Proposal {
    pub value: Box<dyn Any>,
    /// Ticks since the last accepted write or correction.
    pub elapsed: u64,
    as_written: Vec<u8>,
}

impl World {
    /// Corrects the owner of each entity whose owner-writes fields the game has changed.
    pub fn correct_owners(&mut self, now: Tick) {
        if self.definition.kinds.iter().any(|kind| kind.owner_writes) {
            (0..self.changes.touched.len())
                .for_each(|position| self.correct_owner(self.changes.touched[position], now));
        }
    }

    /// Raises the entity's authority epoch if its fields are not what the owner believes, which makes the owner take the
    /// server's values and voids its writes in flight.
    pub fn correct_owner(&mut self, index: u32, now: Tick) {
        let Some(fields) = self.at(index).and_then(|entity| self.fields_unknown_to_owner(entity)) else {
            return;
        };
        self.changes.touch(index);
        let believed = self.written.insert(index, Written { fields, at: now });
        if let Some(entity) = self.entities[index as usize].as_mut().filter(|_| believed.is_some()) {
            entity.traits.authority = entity.traits.authority.wrapping_add(1);
        }
    }

    /// Whether the game has changed an owner's fields, and the owner has yet to be corrected.
    #[inline]
    pub(super) fn owes_correction(&self, entity: &Entity) -> bool {
        entity.traits.owner.is_some()
            && self.written.contains_key(&entity.id.index())
            && self.fields_unknown_to_owner(entity).is_some()
    }

    /// The values of the fields that an entity's owner writes, unless they are what the owner believes.
    fn fields_unknown_to_owner(&self, entity: &Entity) -> Option<Vec<u8>> {
        let (kind, mut fields) = (usize::from(entity.kind), Vec::new());
        entity.traits.owner.filter(|_| self.definition.kinds[kind].owner_writes)?;
        self.columns[kind].encode_writes(self.columns[kind].value(entity.row), &mut fields);
        Some(fields).filter(|fields| {
            self.written.get(&entity.id.index()).is_none_or(|written| written.fields != *fields)
        })
    }

    pub fn propose(&self, entity: &Entity, write: &[u8], now: Tick) -> Result<Proposal, DecodeError> {
        let kind = usize::from(entity.kind);
        let (column, schema) = (&self.columns[kind], &self.definition.schema.kinds[kind]);
        let saved = &self.definition.kinds[kind].saved;
        let value =
            column.propose(entity.row, saved, schema, write).map_err(|error| error.within(&schema.name))?;
        let mut as_written = Vec::new();
        column.encode_writes(&*value, &mut as_written);
        let elapsed = self.written.get(&entity.id.index()).map_or(1, |written| now.since(written.at).max(1));
        Ok(Proposal { value, elapsed, as_written })
    }

    /// Records what the owner wrote, and applies the proposal, as the game left it, if it was accepted.
    pub fn settle(&mut self, id: EntityId, proposal: Proposal, accepted: bool, now: Tick) {
        let Some(&Entity { kind, row, .. }) = self.entity(id) else { return };
        if accepted {
            self.columns[usize::from(kind)].replace(row, proposal.value);
        }
        self.changes.touch(id.index());
        self.written.insert(id.index(), Written { fields: proposal.as_written, at: now });
    }
}
