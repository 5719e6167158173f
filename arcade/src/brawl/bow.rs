//! The archer has authority over an arrow while it is on the string. The server takes it back to fly it.

use tickwire::prelude::*;

use super::{Arrow, Bow, Brawl, Fighter, Hands, News, fighters, from_now, sight};
use crate::level::{ahead, free_share};

/// An honest client's draw may be this many ticks ahead of the server's clock, through rounding alone.
const LEEWAY: u64 = 2;

pub fn reach_for(room: &mut Room<Brawl>, id: Id<Fighter>) {
    if room.state().rules.bow.is_some() && room[id].is_alive() && room[id].hands == Hands::Sword {
        room[id].hands = Hands::Reaching;
    }
}

/// Nocks an arrow for a fighter who wants one, and keeps it with them as they walk.
pub fn hold(room: &mut Room<Brawl>, archer: Id<Fighter>) {
    let Fighter { at, facing, hands, ready_at, .. } = room[archer];
    match hands {
        Hands::Reaching if room.now() >= ready_at => {
            let arrow = Arrow { at, aim: facing, archer, nocked_at: room.now(), ..Arrow::default() };
            let arrow = room.spawn(arrow).visible_to(Visibility::Ruled).id();
            if let Some(player) = room.owner(archer) {
                room.entity(arrow).owned_by(player);
            }
            room[archer].hands = Hands::Bow { arrow };
        }
        Hands::Bow { arrow } => room[arrow].at = at,
        _ => {}
    }
}

/// Puts the bow away, with any arrow that is on it.
pub fn lower(room: &mut Room<Brawl>, archer: Id<Fighter>) {
    if let Hands::Bow { arrow } = std::mem::take(&mut room[archer].hands) {
        room.despawn(arrow);
    }
}

/// The furthest that the arrow can have been drawn by now.
pub fn fullest_draw(room: &Room<Brawl>, arrow: &Arrow) -> f32 {
    let held = (room.now().since(arrow.nocked_at) + LEEWAY) as f32 * room.delta();
    room.state().rules.bow.map_or(0.0, |bow| (held / bow.draw_time).min(1.0))
}

pub fn loose(room: &mut Room<Brawl>, id: Id<Arrow>, aim: f32) {
    let (Some(&Arrow { archer, draw, .. }), Some(bow)) = (room.get(id), room.state().rules.bow) else {
        return;
    };
    if draw < bow.least_draw {
        return lower(room, archer);
    }
    room.entity(id).unowned();
    (room[id].aim, room[id].flying) = (aim, true);
    (room[archer].hands, room[archer].ready_at) = (Hands::Sword, from_now(room, bow.recovery));
}

pub fn fly_arrows(room: &mut Room<Brawl>) {
    let Some(bow) = room.state().rules.bow else { return };
    for id in room.ids::<Arrow>() {
        // A hit can kill an archer, and so take an arrow that is still to come in this loop.
        let Some(&Arrow { archer, flying, .. }) = room.get(id) else { continue };
        if !room.exists(archer) || (flying && !fly(room, id, bow)) {
            room.despawn(id);
        }
    }
}

/// Moves an arrow for one tick, and says whether it is still in the air.
fn fly(room: &mut Room<Brawl>, id: Id<Arrow>, bow: Bow) -> bool {
    let Arrow { at, aim, draw, archer, flown, .. } = room[id];
    let power = 0.4 + 0.6 * draw;
    let (forward, step) = (ahead(aim), bow.speed * power * room.delta());
    let free = free_share(sight::obstacles(room, 0.0), at, at + forward * step) * step;

    let victim = room
        .each::<Fighter>()
        .filter(|(id, fighter)| *id != archer && fighter.is_alive())
        .map(|(id, fighter)| (id, forward.dot(fighter.at - at), forward.perp_dot(fighter.at - at)))
        .filter(|&(_, along, aside)| along > -bow.spread && along <= free && aside.abs() <= bow.spread)
        .min_by(|a, b| a.1.total_cmp(&b.1));
    if let Some((victim, ..)) = victim {
        fighters::hurt(room, archer, victim);
        return false;
    }
    if free < step {
        room.call_on(id, Audience::Observers, News::Splintered { at: at + forward * free });
        return false;
    }
    (room[id].at, room[id].flown) = (at + forward * step, flown + step);
    flown + step < bow.range * power
}
