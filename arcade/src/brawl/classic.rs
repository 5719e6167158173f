//! Fighters that the Unity tutorial's client drives, through the gateway.
//!
//! That client cannot be corrected and decides its own hits. So the room walks its fighter as it does, and checks
//! each hit that it claims.

use tickwire::prelude::*;

use super::{Brawl, Claim, Driver, Fighter, Start, Stride, fighters, map, sword, walking};
use crate::level::{bearing, wrap};

/// The room, and the scene, whose rules are those that the client assumes.
pub const CLASSIC_ROOM: &str = "classic";

pub fn enter(room: &mut Room<Brawl>, id: Id<Fighter>, start: Start) {
    let at = on_field(start.at);
    let fighter = &mut room[id];
    (fighter.at, fighter.goal, fighter.facing) = (at, at, wrap(start.facing));
    fighter.driver = Driver::Claims { believed: at, may_hit: false };
}

pub fn hear(room: &mut Room<Brawl>, id: Id<Fighter>, claim: Claim) {
    match claim {
        Claim::Move { to } => room[id].goal = on_field(to),
        Claim::Attack { facing } => {
            if let (true, Some(facing)) = (begin_swing(room, id), facing) {
                room[id].facing = wrap(facing);
            }
        }
        Claim::Hit { victim } => {
            // Some copies of the client send the hit first, or no attack at all.
            begin_swing(room, id);
            strike(room, id, victim);
        }
    }
}

pub fn drive(room: &mut Room<Brawl>, id: Id<Fighter>) {
    let (goal, step) = (room[id].goal, room.state().rules.speed * room.delta());
    walking::step(room, id, Stride { goal: Some(goal), look: None });
    if let Driver::Claims { believed, .. } = &mut room[id].driver {
        *believed = believed.move_towards(goal, step);
    }
}

pub fn rise(room: &mut Room<Brawl>, id: Id<Fighter>) {
    if let Some(&Fighter { driver: Driver::Claims { believed, .. }, .. }) = room.get(id) {
        fighters::revive(room, id, believed);
    }
}

fn begin_swing(room: &mut Room<Brawl>, id: Id<Fighter>) -> bool {
    let began = sword::begin_swing(room, id);
    if let Driver::Claims { may_hit, .. } = &mut room[id].driver {
        *may_hit |= began;
    }
    began
}

fn strike(room: &mut Room<Brawl>, id: Id<Fighter>, victim: Id<Fighter>) {
    let Some(target) = room.get(victim).filter(|target| victim != id && target.is_alive()) else { return };
    let offset = target.at - room[id].at;
    if !room[id].is_alive() || offset.length() > room.state().rules.reach {
        return;
    }
    if let Driver::Claims { may_hit: may_hit @ true, .. } = &mut room[id].driver {
        *may_hit = false;
        room[id].facing = bearing(offset);
        fighters::hurt(room, id, victim);
    }
}

fn on_field(point: Vec2) -> Vec2 {
    map(CLASSIC_ROOM).settle(point, 0.0)
}
