use tickwire::prelude::*;

use super::{KEEP, Rules, Sneak, Thief};
use crate::level::{BODY, bearing, turn};

/// A thief stands on a block whose edge is this near. It is less than a body, so leaning on one is not standing on it.
const FOOTHOLD: f32 = BODY * 0.75;

/// One tick of a thief's walk and jump. `web/patrol/sneak.ts` is the page's copy.
pub fn sneak(thief: &mut Thief, input: &Sneak, rules: &Rules, delta: f32) {
    let heading = if thief.out { Vec2::ZERO } else { input.heading.clamp_length_max(1.0) };
    if heading != Vec2::ZERO {
        thief.facing = turn(thief.facing, bearing(heading), rules.turn_rate * delta);
    }
    // No jump clears a wall, even from the top of a crate.
    let feet = thief.at.y.min(KEEP.eye_height);
    let ground = KEEP.settle(thief.ground() + heading * rules.speed * delta, feet);
    let floor = KEEP
        .blocks
        .iter()
        .filter(|block| block.height <= feet && block.footprint.overhang(ground).length() < FOOTHOLD)
        .fold(0.0, |floor, block| block.height.max(floor));

    if input.jump && !thief.out && thief.at.y <= floor {
        thief.rise = rules.jump_speed;
    }
    thief.rise -= rules.gravity * delta;
    let height = thief.at.y + thief.rise * delta;
    if height <= floor {
        thief.rise = 0.0;
    }
    thief.at = Vec3::new(ground.x, height.max(floor), ground.y);
}
