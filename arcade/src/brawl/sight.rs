//! The fog of war.

use tickwire::prelude::*;

use super::{Brawl, Door, map};
use crate::level::{BODY, Footprint, free_share};

/// Whether a fighter at `eye` sees any part of a body at `target`.
pub fn reaches(room: &Room<Brawl>, eye: Vec2, target: Vec2) -> bool {
    let Some(sight) = room.state().rules.sight else { return true };
    let shoulder = (target - eye).normalize_or_zero().perp() * BODY * 0.9;
    eye.distance(target) <= sight
        && [target, target + shoulder, target - shoulder].into_iter().any(|part| is_clear(room, eye, part))
}

/// Whether no wall or shut door lies between two points.
pub fn is_clear(room: &Room<Brawl>, from: Vec2, to: Vec2) -> bool {
    free_share(obstacles(room, map(room.scene()).eye_height), from, to) == 1.0
}

/// The shut doors, and the blocks that are taller than `height`.
pub fn obstacles(room: &Room<Brawl>, height: f32) -> impl Iterator<Item = Footprint> {
    let doors = room.all::<Door>().filter(|door| !door.open);
    map(room.scene()).taller_than(height).chain(doors.map(|door| Footprint { at: door.at, size: door.size }))
}
