//! Steering, decay, the flight of thrown things, and how one contestant's cells jostle and merge.

use tickwire::prelude::*;

use super::contestant::Contestant;
use super::{Blob, Cells, Rules, Virus, eating};

/// A cell slows over this distance as it comes up to the pointer.
const BRAKING: f32 = 60.0;
/// The share of their overlap by which two cells that cannot merge yet part in a tick.
const STIFFNESS: f32 = 0.9;
/// Cells that may merge drift together at this many units a second.
const COHESION: f32 = 60.0;

/// Takes one tick's share out of what is left of a throw.
fn glide(launch: &mut Vec2, share: f32) -> Vec2 {
    let step = if launch.length_squared() < 16.0 { *launch } else { *launch * share };
    *launch -= step;
    step
}

impl Cells {
    pub(super) fn move_all(&mut self, room: &mut Room<Self>) {
        let (rules, delta) = (&self.rules, room.delta());
        let share = 1.0 - (-delta / rules.launch_time).exp();
        for contestant in self.contestants.values_mut().filter(|contestant| contestant.is_alive()) {
            let target = contestant.centre + contestant.aim;
            for &id in &contestant.cells {
                let cell = &mut room[id];
                let heading = ((target - cell.at) / BRAKING).clamp_length_max(1.0);
                let step = heading * rules.speed(cell.mass) * delta + glide(&mut cell.launch, share);
                cell.at = rules.confine(cell.at + step, cell.radius);
                if cell.mass > rules.start_mass {
                    cell.set_mass((cell.mass * (1.0 - rules.decay * delta)).max(rules.start_mass), rules);
                }
            }
            jostle(room, rules, contestant);
        }

        // Only what is in flight is written to, so that the rest costs nothing to replicate.
        let flying = room.each::<Blob>().filter(|(_, blob)| blob.launch != Vec2::ZERO);
        for id in flying.map(|(id, _)| id).collect::<Vec<_>>() {
            let blob = &mut room[id];
            blob.at = rules.confine(blob.at + glide(&mut blob.launch, share), rules.radius(rules.blob_mass));
            eating::feed_virus(room, rules, id);
        }
        let flying = room.each::<Virus>().filter(|(_, virus)| virus.launch != Vec2::ZERO);
        for id in flying.map(|(id, _)| id).collect::<Vec<_>>() {
            let virus = &mut room[id];
            virus.at = rules.confine(virus.at + glide(&mut virus.launch, share), virus.radius);
        }
    }
}

/// Pushes a contestant's cells apart, or merges those whose time has come.
fn jostle(room: &mut Room<Cells>, rules: &Rules, contestant: &mut Contestant) {
    let (now, delta) = (room.now(), room.delta());
    let cells = &mut contestant.cells;
    for second in (1..cells.len()).rev() {
        for first in 0..second {
            let (a, b) = (&room[cells[first]], &room[cells[second]]);
            let (gap, mass) = (b.at - a.at, a.mass + b.mass);
            let distance = gap.length();
            let may_merge = now >= a.merges_at.max(b.merges_at) && mass <= rules.max_mass;
            if may_merge && distance <= rules.reach(a.radius.max(b.radius), a.mass.min(b.mass)) {
                if b.mass > a.mass {
                    cells.swap(first, second);
                }
                room[cells[first]].set_mass(mass, rules);
                room.despawn(cells.remove(second));
                break;
            }
            // A half that has only just been thrown passes through the others.
            let is_thrown = a.launch.length().max(b.launch.length()) > rules.launch_distance / 2.0;
            let overlap = a.radius + b.radius - distance;
            let parting = match may_merge {
                true => -COHESION * delta,
                false if overlap > 0.0 && !is_thrown => overlap * STIFFNESS,
                false => continue,
            };
            let push = gap.normalize_or(Vec2::X) * parting / mass;
            for (id, shift) in [(cells[first], -push * b.mass), (cells[second], push * a.mass)] {
                let cell = &mut room[id];
                cell.at = rules.confine(cell.at + shift, cell.radius);
            }
        }
    }
}
