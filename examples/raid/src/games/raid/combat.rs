//! Bolts and powder kegs.

use tickwire::prelude::*;

use super::physics::Physics;
use super::{Bolt, Event, Monster, Prop, Raid, Raider, Sight, monsters, raiders};
use crate::items::{ItemKind, SLING};
use crate::maps::Maps;

const BOLT_SPEED: f32 = 18.0;
const RANGE: f32 = 10.0;
const FUSE: Duration = Duration::from_millis(350);
const BLAST_RADIUS: f32 = 3.2;
/// At the keg. It falls to nothing at the blast's edge, and raiders take a third.
const BLAST_DAMAGE: f32 = 150.0;

pub fn shoot(room: &mut Room<Raid>, id: Id<Raider>) {
    let Raider { at, aim, wields, reloaded_at, .. } = room[id];
    if room.now() >= reloaded_at {
        let weapon = wields.and_then(ItemKind::weapon).unwrap_or(SLING);
        room[id].reloaded_at = room.now() + room.ticks(weapon.reload);
        room.spawn(Bolt { at, angle: aim, from: at, damage: weapon.damage });
    }
}

/// A bolt has no body. Each tick it casts a ray along its way, so it is never too fast to hit.
pub fn fly(room: &mut Room<Raid>, physics: &Physics) {
    let step = BOLT_SPEED * room.delta();
    for id in room.ids::<Bolt>() {
        let Bolt { at, angle, from, damage } = room[id];
        let direction = Vec2::from_angle(angle);
        let hit = physics.cast(at, direction, step);
        room[id].at += direction * hit.map_or(step, |(_, distance)| distance);
        if let Some((target, _)) = hit {
            if room.get(target.of::<Monster>()).is_some() {
                monsters::wound(room, target.of(), damage, from);
            } else if room.get(target.of::<Prop>()).is_some() {
                knock(room, target.of(), direction * 4.0);
            }
        }
        if hit.is_some() || at.distance(from) > RANGE {
            room.despawn(id);
        }
    }
}

fn knock(room: &mut Room<Raid>, id: Id<Prop>, push: Vec2) {
    let spin = room.rng().range(-1.0f32..1.0) * push.length();
    let prop = &mut room[id];
    prop.body.velocity += push;
    prop.body.spin += spin;
    if prop.explosive && !prop.lit {
        prop.lit = true;
        room.after(FUSE, Event::Explode(id));
    }
}

pub fn explode(room: &mut Room<Raid>, keg: Id<Prop>) {
    let (centre, maps) = (room[keg].body.at, room.app::<Maps>());
    let map = maps.dungeon(*room.params());
    room.despawn(keg);
    room.call(To::All, Sight::Blast { at: centre });
    let force = |at: Vec2| {
        Some(1.0 - centre.distance(at) / BLAST_RADIUS)
            .filter(|&force| force > 0.0 && map.is_clear(centre, at))
    };
    for id in room.ids::<Monster>() {
        if let Some(force) = force(room[id].body.at) {
            monsters::wound(room, id, (BLAST_DAMAGE * force) as u16, centre);
        }
    }
    for id in room.ids::<Prop>() {
        let at = room[id].body.at;
        if let Some(force) = force(at) {
            knock(room, id, (at - centre).normalize_or_zero() * force * 18.0);
        }
    }
    for id in raiders::exposed(room) {
        if let Some(force) = force(room[id].at) {
            raiders::wound(room, id, (BLAST_DAMAGE * force / 3.0) as u16);
        }
    }
}
