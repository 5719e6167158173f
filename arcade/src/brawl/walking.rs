use tickwire::prelude::*;

use super::{Brawl, Fighter, Hands, Rules, Stride, map};
use crate::level::{Level, bearing, turn};

/// A goal this near counts as reached.
const ARRIVED: f32 = 0.02;
/// The run carries on this many ticks after a step, so that a late input does not interrupt it.
const RUN_ON: u64 = 3;

/// One tick of a fighter's walk. `web/brawl/walk.ts` is the page's copy.
pub fn walk(fighter: &mut Fighter, stride: &Stride, rules: &Rules, level: &Level, delta: f32) {
    if !fighter.is_alive() {
        return;
    }
    let mut look = stride.look;
    if let Some(goal) = stride.goal.filter(|goal| goal.distance(fighter.at) > ARRIVED) {
        let speed = if look.is_some() { rules.wary_speed } else { rules.speed };
        look = look.or(Some(bearing(goal - fighter.at)));
        fighter.at = level.settle(fighter.at.move_towards(goal, speed * delta), 0.0);
    }
    if let Some(look) = look {
        fighter.facing = turn(fighter.facing, look, rules.turn_rate * delta);
    }
}

pub(super) fn step(room: &mut Room<Brawl>, id: Id<Fighter>, mut stride: Stride) {
    // An archer is slow, whatever their client asks for.
    if let Hands::Bow { arrow } = room[id].hands {
        stride.look = stride.look.or(room.get(arrow).map(|arrow| arrow.aim));
    }
    let (rules, level, delta, now) = (room.state().rules, map(room.scene()), room.delta(), room.now());
    let fighter = &mut room[id];
    let before = fighter.at;
    walk(fighter, &stride, &rules, level, delta);
    fighter.goal = stride.goal.unwrap_or(fighter.at);
    if fighter.at.distance(before) > ARRIVED / 2.0 {
        fighter.running_until = now + RUN_ON;
    }
}
