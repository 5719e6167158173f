//! A raider's way through the raid: arriving, being hurt, and going home.

use std::mem;

use tickwire::prelude::*;

use super::{Event, FULL_HEALTH, HAULS, Raid, Raider, loot};
use crate::games::town::Town;
use crate::games::{Haul, Kit};
use crate::hero::Report;
use crate::items::{ItemKind, worth_of};
use crate::ledger::{self, Cause};
use crate::maps::{Maps, TileMap};

const WAYSTONE_RADIUS: f32 = 1.4;
const ESCAPE_SECONDS: f32 = 2.5;
const POTION_HEALS: u16 = 50;

pub fn spawn(room: &mut Room<Raid>, player: PlayerId, Kit { items, home }: Kit) {
    let name = room.profile(player).map(|hero| hero.name.clone()).unwrap_or_default();
    room.set_label(player, &name);
    let place = [-0.5, 0.5, -1.5, 1.5][room.count::<Raider>() % 4];
    let at = room.app::<Maps>().dungeon(*room.params()).entrance() + Vec2::X * place;
    let mut raider = Raider { at, name, health: FULL_HEALTH, kit: items, home, ..Raider::default() };
    raider.wield_best();
    let id = room.spawn(raider).avatar_of(player).id();
    if room.now() >= room.state().collapses_at {
        wound(room, id, u16::MAX);
    }
}

/// The raiders who can be attacked. One whose connection is on its way back is left alone.
pub fn exposed(room: &Room<Raid>) -> Vec<Id<Raider>> {
    let present = room.players().into_iter().filter(|&player| !room.is_resuming(player));
    present.filter_map(|player| room.avatar_id::<Raider>(player)).filter(|&id| room[id].is_alive()).collect()
}

pub fn wound(room: &mut Room<Raid>, id: Id<Raider>, damage: u16) {
    let raider = &mut room[id];
    if !raider.is_alive() {
        return;
    }
    raider.health = raider.health.saturating_sub(damage);
    raider.escape = 0.0;
    if !raider.is_alive()
        && let Some(player) = room.owner(id)
    {
        loot::spill(room, id);
        room.after(Duration::from_millis(2500), Event::CarryHome(player));
    }
}

pub fn drink(room: &mut Room<Raid>, id: Id<Raider>) {
    let Raider { kit, bag, health, .. } = &mut room[id];
    let potion = [bag, kit].into_iter().filter(|_| *health < FULL_HEALTH).find_map(|items| {
        items.iter().position(|item| item.kind == ItemKind::Potion).map(|index| items.remove(index))
    });
    if let Some(potion) = potion {
        *health = FULL_HEALTH.min(*health + POTION_HEALS);
        ledger::destroy(room, potion, Cause::Drunk);
    }
}

/// A raider who stands unhurt at a waystone for long enough goes home.
pub fn escape(room: &mut Room<Raid>, map: &TileMap) {
    let gain = room.delta() / ESCAPE_SECONDS;
    let waystones: Vec<Vec2> = map.places(b'X').collect();
    for player in room.players() {
        let Some(raider) = room.avatar_mut::<Raider>(player).filter(|raider| raider.is_alive()) else {
            continue;
        };
        let is_there = waystones.iter().any(|waystone| waystone.distance(raider.at) < WAYSTONE_RADIUS);
        raider.escape = if is_there { raider.escape + gain } else { 0.0 };
        if raider.escape >= 1.0 {
            send_home(room, player);
        }
    }
}

/// The score, the departure and the haul are stored together, so no crash can count a haul twice.
pub fn send_home(room: &mut Room<Raid>, player: PlayerId) {
    let Some(raider) = room.avatar_mut::<Raider>(player) else { return };
    let (kept, found, home) = (mem::take(&mut raider.kit), mem::take(&mut raider.bag), raider.home.clone());
    let worth = worth_of(&found);
    let report = match raider.is_alive() {
        true => Report::Escaped { found: found.iter().map(|item| item.kind).collect(), worth },
        false => Report::Fell,
    };
    if worth > 0 {
        room.score(HAULS, player, worth.into());
    }
    room.transfer::<Town>(player, home.town.as_str(), Haul { kept, found, report, party: home.party });
}
