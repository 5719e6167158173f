//! The ways that a cell comes apart: splitting, ejecting and bursting.

use tickwire::prelude::*;

use super::contestant::Contestant;
use super::{Blob, Cell, Cells, Rules};

/// Blobs leave up to this many radians off the aim, so that they do not pile up on one spot.
const SPRAY: f32 = 0.06;

impl Cells {
    pub(super) fn split_and_eject(&mut self, room: &mut Room<Self>) {
        let rules = &self.rules;
        for contestant in self.contestants.values_mut() {
            if std::mem::take(&mut contestant.splits) {
                contestant.split(room, rules);
            }
            if std::mem::take(&mut contestant.ejects) {
                self.blobs
                    .extend(contestant.cells.iter().filter_map(|&id| contestant.eject(room, rules, id)));
            }
        }
        let surplus = self.blobs.len().saturating_sub(rules.max_blobs as usize);
        for blob in self.blobs.drain(..surplus) {
            room.despawn(blob);
        }
    }
}

impl Contestant {
    fn heading(&self, cell: &Cell) -> Vec2 {
        (self.centre + self.aim - cell.at).round().normalize_or(Vec2::X)
    }

    fn room_for_cells(&self, rules: &Rules) -> usize {
        (rules.max_cells as usize).saturating_sub(self.cells.len())
    }

    /// Halves each cell that is heavy enough, the heaviest first.
    fn split(&mut self, room: &mut Room<Cells>, rules: &Rules) {
        let mut able: Vec<_> =
            self.cells.iter().copied().filter(|&id| room[id].mass >= rules.split_mass).collect();
        able.sort_by(|&a, &b| room[b].mass.total_cmp(&room[a].mass));
        for id in able.into_iter().take(self.room_for_cells(rules)) {
            let (half, launch) = (room[id].mass / 2.0, self.heading(&room[id]) * rules.launch_distance);
            self.throw_off(room, rules, id, half, launch);
        }
    }

    /// Scatters up to two thirds of a cell, in as many pieces as the contestant may have.
    pub fn burst(&mut self, room: &mut Room<Cells>, rules: &Rules, id: Id<Cell>) {
        let scattered = room[id].mass * 2.0 / 3.0;
        let pieces = self.room_for_cells(rules).min((scattered / rules.start_mass) as usize);
        let mass = scattered / pieces.max(2) as f32;
        let first = room.rng().direction();
        for piece in 0..pieces {
            let turn = Vec2::from_angle(std::f32::consts::TAU * piece as f32 / pieces as f32);
            let distance = rules.launch_distance * room.rng().range(0.55..0.8f32);
            self.throw_off(room, rules, id, mass, turn.rotate(first) * distance);
        }
    }

    fn throw_off(&mut self, room: &mut Room<Cells>, rules: &Rules, id: Id<Cell>, mass: f32, launch: Vec2) {
        let merges_at = room.now() + room.ticks(Duration::from_secs_f32(rules.merge_after));
        // Cells in a perfect line could never slide past each other into a cluster.
        let nudge = room.rng().direction();
        let parent = &mut room[id];
        parent.set_mass(parent.mass - mass, rules);
        parent.merges_at = merges_at;
        let mut piece = Cell { at: parent.at + nudge, launch, ..parent.clone() };
        piece.set_mass(mass, rules);
        self.add_cell(room, piece);
    }

    fn eject(&self, room: &mut Room<Cells>, rules: &Rules, id: Id<Cell>) -> Option<Id<Blob>> {
        if room[id].mass < rules.eject_mass {
            return None;
        }
        let spray = Vec2::from_angle(room.rng().range(-SPRAY..SPRAY));
        let cell = &mut room[id];
        let heading = spray.rotate(self.heading(cell));
        cell.set_mass(cell.mass - rules.eject_cost, rules);
        let at = cell.at + heading * cell.radius;
        let blob = Blob { at, hue: cell.hue, launch: heading * rules.launch_distance };
        Some(room.spawn(blob).id())
    }
}
