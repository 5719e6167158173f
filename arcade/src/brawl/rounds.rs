//! A round ends on kills, on time or by vote. After an intermission the next starts on the other map.

use tickwire::prelude::*;

use super::maps::{self, ROTATION};
use super::{Brawl, CLASSIC_ROOM, Fighter, fighters, from_now};

pub fn begin(room: &mut Room<Brawl>) {
    let turn = room.state().round as usize % ROTATION.len();
    maps::load(room, if room.id() == CLASSIC_ROOM { CLASSIC_ROOM } else { ROTATION[turn] });
    for fighter in room.ids::<Fighter>() {
        fighters::respawn(room, fighter);
    }
    clear_scores(room);
    let ends_at = from_now(room, room.state().rules.rounds.map_or(0.0, |rounds| rounds.length));
    let arena = room.state_mut();
    (arena.round, arena.intermission, arena.ends_at) = (arena.round + 1, false, ends_at);
    arena.votes.clear();
}

pub fn clear_scores(room: &mut Room<Brawl>) {
    for score in room.state_mut().scores.values_mut() {
        (score.kills, score.deaths) = (0, 0);
    }
}

pub fn count_kill(room: &mut Room<Brawl>, killer: Id<Fighter>, victim: Id<Fighter>) {
    let scores = &mut room.state_mut().scores;
    scores.entry(killer).and_modify(|score| score.kills += 1);
    scores.entry(victim).and_modify(|score| score.deaths += 1);
}

pub fn vote(room: &mut Room<Brawl>, player: PlayerId) {
    room.state_mut().votes.insert(player);
}

pub fn keep_time(room: &mut Room<Brawl>) {
    let arena = room.state();
    let Some(rounds) = arena.rules.rounds else { return };
    let is_due = room.now() >= arena.ends_at;
    if arena.intermission {
        if is_due {
            begin(room);
        }
        return;
    }
    let is_won = arena.scores.values().any(|score| score.kills >= rounds.kills_to_win);
    let is_outvoted = !arena.votes.is_empty() && arena.votes.len() * 2 > room.players().len();
    if is_due || is_won || is_outvoted {
        room.state_mut().ends_at = from_now(room, rounds.intermission);
        room.state_mut().intermission = true;
    }
}
