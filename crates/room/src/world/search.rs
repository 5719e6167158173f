//! Keeps the grid in step with the entities, and answers spatial queries from it.

use glam::Vec2;
use tickwire_protocol::{Bounds, EntityId};

use super::{Entity, World};
use crate::interest::{Cell, Grid, Member};

pub(super) fn leave_cell(grid: &mut Grid, entities: &mut [Option<Entity>], cell: Cell, place: u32) {
    if let Some(Some(moved)) = grid.remove(cell, place).map(|index| &mut entities[index as usize]) {
        moved.place_in_cell = place;
    }
}

impl World {
    /// Reads the position of each entity that the game may have moved since the last call.
    pub fn reindex(&mut self) {
        let Self { changes, entities, columns, grid, .. } = self;
        changes.drain_unindexed(|index| {
            let Some(entity) = entities[index as usize].as_mut().filter(|entity| entity.is_alive()) else {
                return false;
            };
            entity.bounds = columns[usize::from(entity.kind)].bounds(entity.row);
            let Some((grid, bounds)) = grid.as_mut().zip(entity.bounds) else { return false };
            let cell = grid.cell_for(entity.kind, bounds, entity.cell);
            if entity.cell == Some(cell) {
                return false;
            }
            let place = std::mem::replace(
                &mut entity.place_in_cell,
                grid.insert(cell, Member { index, kind: entity.kind }),
            );
            if let Some(left) = entity.cell.replace(cell) {
                leave_cell(grid, entities, left, place);
            }
            true
        });
    }

    /// Appends the entities of `kind` that pass `test`, which must fail for all that do not touch the box. They come in id
    /// order, so the result does not depend on the grid's history.
    pub fn find(
        &mut self,
        kind: u16,
        min: Vec2,
        max: Vec2,
        test: impl Fn(Bounds) -> bool,
        found: &mut Vec<EntityId>,
    ) {
        self.reindex();
        let all = self.columns[usize::from(kind)].ids();
        let mut consider = |index: u32| {
            found.extend(
                self.at(index).filter(|entity| entity.bounds.is_some_and(&test)).map(|entity| entity.id),
            );
        };
        let cells = |grid: &Grid| {
            grid.cover(kind, min, max).fold(0u64, |sum, cells| sum.saturating_add(cells.count()))
        };
        match self.grid.as_ref().filter(|grid| cells(grid) < all.len() as u64) {
            Some(grid) => {
                let members = grid.cover(kind, min, max).flat_map(|cells| grid.members(cells));
                members.filter(|member| member.kind == kind).for_each(|member| consider(member.index));
            }
            None => all.iter().for_each(|id| consider(id.index())),
        }
        found.sort_unstable();
    }
}
