//! The maps, and the doors and pickups that are placed in them.

use std::sync::LazyLock;

use tickwire::prelude::*;

use super::{Brawl, CLASSIC_ROOM, Door, Event, Fighter, Pickup, seconds};
use crate::level::{Footprint, Level};

/// The scenes that rounds go through, in turn.
pub const ROTATION: [&str; 2] = ["ruins", "frost"];
const PICKUP_RANGE: f32 = 1.0;

static RUINS: LazyLock<Level> = LazyLock::new(|| Level::parse(include_str!("../../web/levels/ruins.json")));
static FROST: LazyLock<Level> = LazyLock::new(|| Level::parse(include_str!("../../web/levels/frost.json")));
static CLASSIC: LazyLock<Level> =
    LazyLock::new(|| Level::parse(include_str!("../../web/levels/classic.json")));

/// The level of a scene.
pub fn map(scene: &str) -> &'static Level {
    match scene {
        "frost" => &FROST,
        CLASSIC_ROOM => &CLASSIC,
        _ => &RUINS,
    }
}

pub fn load(room: &mut Room<Brawl>, scene: &str) {
    room.change_scene(scene);
    for door in map(scene).objects_of("door") {
        let Footprint { at, size } = door.footprint;
        room.zone::<Fighter>(&door.id, Shape::circle(at, room.state().rules.door_range));
        room.spawn(Door { at, size, open: false }).placed_as(&door.id).subscribe(&door.id);
    }
    for pickup in map(scene).objects_of("pickup") {
        room.spawn(Pickup { at: pickup.footprint.at, ready: true }).placed_as(&pickup.id);
    }
}

/// Someone entered or left the door's zone.
pub fn work_door(room: &mut Room<Brawl>, door: Id<Door>, zone: &str) {
    let is_wanted = !room.in_zone(zone).is_empty();
    if let Some(door) = room.get_mut(door) {
        door.open = is_wanted;
    }
}

pub fn hand_out_pickups(room: &mut Room<Brawl>) {
    let rules = room.state().rules;
    for pickup in room.ids::<Pickup>() {
        let Pickup { at, ready: true } = room[pickup] else { continue };
        let mut near = room.near::<Fighter>(at, PICKUP_RANGE).into_iter();
        let Some(wounded) = near.find(|&id| (1..rules.health).contains(&room[id].health)) else { continue };
        room[wounded].health = room[wounded].health.saturating_add(rules.pickup_heals).min(rules.health);
        room[pickup].ready = false;
        room.after(seconds(rules.pickup_returns_after), Event::PickupReturns { pickup });
    }
}

pub fn restock(room: &mut Room<Brawl>, pickup: Id<Pickup>) {
    if let Some(pickup) = room.get_mut(pickup) {
        pickup.ready = true;
    }
}
