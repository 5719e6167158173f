//! Bots that keep a lone player company.

use tickwire::prelude::*;

use super::tactics::{Mind, Situation, nearest};
use super::{
    Brawl, Driver, Fighter, Hands, Order, Pose, bow, fighters, map, rounds, seconds, sight, sword, walking,
};

const NAMES: [&str; 4] = ["Bot Ash", "Bot Birch", "Bot Cedar", "Bot Elm"];
const RISES_AFTER: f32 = 4.0;

impl Brawl {
    pub(super) fn keep_company(&mut self, room: &mut Room<Self>) {
        let rules = room.state().rules;
        let players = room.players().len();
        let has_bots = room.all::<Fighter>().any(|fighter| matches!(fighter.driver, Driver::Bot { .. }));
        if players != 1 {
            self.alone_since = room.now();
            if has_bots {
                end_sparring(room);
            }
        } else if !has_bots && room.now().since(self.alone_since) >= room.ticks(seconds(rules.sparring_after))
        {
            for name in NAMES.iter().cycle().take(rules.sparring_bots.into()) {
                let bot = fighters::enlist(room, name.to_string());
                room[bot].driver = Driver::Bot { mind: Mind::default() };
            }
        }
    }
}

/// Sparring is a warm-up: neither its wounds nor its kills count against a person.
fn end_sparring(room: &mut Room<Brawl>) {
    for id in room.ids::<Fighter>() {
        if let Driver::Bot { .. } = room[id].driver {
            fighters::discharge(room, id);
        } else if room[id].is_alive() {
            room[id].health = room.state().rules.health;
        }
    }
    rounds::clear_scores(room);
}

pub fn drive(room: &mut Room<Brawl>, id: Id<Fighter>, mut mind: Mind) {
    let Fighter { at, facing, hands, pose, .. } = room[id];
    if !room[id].is_alive() {
        // Its pose is a tick behind its health.
        if pose.state == Pose::Dead && room.now().since(pose.since) >= room.ticks(seconds(RISES_AFTER)) {
            fighters::respawn(room, id);
        }
        return;
    }
    let others = room.each::<Fighter>().filter(|(other, fighter)| *other != id && fighter.is_alive());
    let situation = Situation {
        at,
        rival: nearest(at, others.map(|(_, other)| other.at).filter(|&spot| sight::reaches(room, at, spot))),
        is_drawing: hands != Hands::Sword,
        rules: &room.state().rules.clone(),
        level: map(room.scene()),
        elapsed: room.delta(),
    };
    let (stride, order) = mind.decide(&situation, room.rng());
    room[id].driver = Driver::Bot { mind };
    walking::step(room, id, stride);
    match (hands, order) {
        (Hands::Bow { arrow }, _) => {
            (room[arrow].aim, room[arrow].draw) = (facing, bow::fullest_draw(room, &room[arrow]));
            if room[arrow].draw >= 1.0 {
                bow::loose(room, arrow, facing);
            }
        }
        (_, Some(Order::Swing)) => sword::swing(room, id),
        (_, Some(Order::Draw)) => bow::reach_for(room, id),
        _ => {}
    }
}
