//! How items move between chests, the floor and raiders' bags.

use tickwire::prelude::*;

use super::{BAG_SIZE, Body, Chest, Loot, Raid, Raider, Sight};
use crate::items::{Item, ItemKind, take};
use crate::ledger::{self, Cause};
use crate::maps::Dungeon;

const CHEST_REACH: f32 = 1.0;
/// The items that a chest holds for each raider.
const CHEST_SHARE: usize = 2;
const GRASP: f32 = 0.5;
/// Loot this near slides to the nearest raider who has room for it.
const PULL: f32 = 2.2;
const SETTLING: Duration = Duration::from_millis(600);

fn scatter(room: &mut Room<Raid>, item: Item, at: Vec2, lies_for: Duration) -> Id<Loot> {
    let body = Body { velocity: room.rng().direction() * 4.0, ..Body::resting(at) };
    room.spawn(Loot { body, item, share_of: None, settles_at: room.now() + room.ticks(lies_for) }).id()
}

/// Makes a new item on the floor.
pub fn reveal(room: &mut Room<Raid>, at: Vec2, luck: u8) -> &mut Loot {
    let luck = if *room.params() == Dungeon::Forge { luck * 2 } else { luck };
    let kind = ItemKind::find(room.rng(), luck);
    let item = ledger::make(room, kind, Cause::Found);
    let id = scatter(room, item, at, SETTLING);
    &mut room[id]
}

/// Drops all that a raider carries, for the others to save.
pub fn spill(room: &mut Room<Raid>, id: Id<Raider>) {
    let raider = &mut room[id];
    let (at, items): (_, Vec<Item>) = (raider.at, raider.kit.drain(..).chain(raider.bag.drain(..)).collect());
    raider.wield_best();
    for item in items {
        scatter(room, item, at, SETTLING);
    }
}

pub fn discard(room: &mut Room<Raid>, id: Id<Raider>, item: &str) {
    let raider = &mut room[id];
    let (at, Ok(item)) = (raider.at, take(&mut raider.bag, item)) else { return };
    raider.wield_best();
    scatter(room, item, at, Duration::from_secs(4));
}

pub fn gather(room: &mut Room<Raid>) {
    let living: Vec<Id<Raider>> =
        room.ids::<Raider>().into_iter().filter(|&id| room[id].is_alive()).collect();
    for id in room.ids::<Chest>() {
        let at = room[id].at;
        if !room[id].open && living.iter().any(|&raider| room[raider].at.distance(at) < CHEST_REACH) {
            room[id].open = true;
            for raider in living.repeat(CHEST_SHARE) {
                reveal(room, at, 2).share_of = Some(raider);
            }
        }
    }
    for id in room.ids::<Loot>() {
        let takers = living.iter().copied().filter(|&raider| room[raider].bag.len() < BAG_SIZE);
        let share_of = room[id].share_of.filter(|owner| takers.clone().any(|taker| taker == *owner));
        let distance = |raider: &Id<Raider>| room[*raider].at.distance(room[id].body.at);
        let near =
            takers.filter(|taker| distance(taker) < PULL && share_of.is_none_or(|owner| owner == *taker));
        let nearest = near.min_by(|a, b| distance(a).total_cmp(&distance(b)));
        room[id].share_of = share_of;
        if let Some(raider) = nearest.filter(|_| room.now() >= room[id].settles_at) {
            pull(room, id, raider);
        }
    }
}

fn pull(room: &mut Room<Raid>, id: Id<Loot>, raider: Id<Raider>) {
    let towards = room[raider].at - room[id].body.at;
    if towards.length() > GRASP {
        room[id].body.velocity = towards.normalize() * 7.0;
        return;
    }
    let item = room[id].item.clone();
    room.despawn(id);
    room.call_on(raider, Audience::Observers, Sight::Found { kind: item.kind });
    room[raider].bag.push(item);
    room[raider].wield_best();
}
