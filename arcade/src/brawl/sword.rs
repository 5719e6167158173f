use tickwire::prelude::*;

use super::{Brawl, Fighter, Hands, Pose, Sweep, fighters, from_now, sight};
use crate::level::{BODY, ahead};

/// Starts a swing, and strikes whoever was in front and in reach on the attacker's screen.
pub fn swing(room: &mut Room<Brawl>, attacker: Id<Fighter>) {
    if !begin_swing(room, attacker) {
        return;
    }
    let rules = room.state().rules;
    let (from, forward, player) = (room[attacker].at, ahead(room[attacker].facing), room.owner(attacker));
    let mut struck: Vec<(f32, Id<Fighter>)> = room
        .each::<Fighter>()
        .filter(|(id, fighter)| *id != attacker && fighter.is_alive())
        .filter_map(|(id, fighter)| {
            let seen = player.map_or(Some(fighter.at), |player| room.position_seen_by(player, id))?;
            let distance = seen.distance(from);
            let in_reach = distance <= rules.reach && covers(rules.sweep, forward, seen - from);
            (in_reach && sight::is_clear(room, from, seen)).then_some((distance, id))
        })
        .collect();
    if let Sweep::Line { .. } = rules.sweep {
        struck.sort_by(|a, b| a.0.total_cmp(&b.0));
        struck.truncate(1);
    }
    for (_, victim) in struck {
        fighters::hurt(room, attacker, victim);
    }
}

/// Plays the swing, if the fighter is free to, and says whether it was.
pub fn begin_swing(room: &mut Room<Brawl>, id: Id<Fighter>) -> bool {
    let (now, ends_at) = (room.now(), from_now(room, room.state().rules.swing_time));
    let fighter = &mut room[id];
    let is_free = fighter.is_alive() && fighter.hands == Hands::Sword && now >= fighter.ready_at;
    if is_free {
        fighter.ready_at = ends_at;
        fighter.pose.restart(Pose::Attack, now);
    }
    is_free
}

fn covers(sweep: Sweep, forward: Vec2, offset: Vec2) -> bool {
    // Fighters walk through each other, and one who shares the attacker's spot is on no side of them.
    offset.length() < BODY
        || match sweep {
            Sweep::Arc { spread } => forward.dot(offset) >= offset.length() * spread.cos(),
            Sweep::Line { spread } => forward.dot(offset) > 0.0 && forward.perp_dot(offset).abs() <= spread,
        }
}
