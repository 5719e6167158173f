//! A round ends on kills, on time or by vote. After an intermission the next starts on the other map.

use tickwire::prelude::*;

use super::maps::{self, ROTATION};
use super::{BOARD, Brawl, CLASSIC_ROOM, Fighter, RoundReplay, Score, fighters, from_now};
use crate::presence;

pub fn begin(room: &mut Room<Brawl>) {
    let turn = room.state().round as usize % ROTATION.len();
    maps::load(room, if room.id() == CLASSIC_ROOM { CLASSIC_ROOM } else { ROTATION[turn] });
    for fighter in room.ids::<Fighter>() {
        fighters::respawn(room, fighter);
    }
    let ends_at = from_now(room, room.state().rules.rounds.map_or(0.0, |rounds| rounds.length));
    room.state_mut().began_at = room.now();
    let arena = room.state_mut();
    (arena.round, arena.intermission, arena.ends_at) = (arena.round + 1, false, ends_at);
    arena.votes.clear();
    for score in arena.scores.values_mut() {
        *score = Score { name: score.name.clone(), ..Score::default() };
    }
}

pub fn count_kill(room: &mut Room<Brawl>, killer: Id<Fighter>, victim: Id<Fighter>) {
    // Server bots have no owner, and classic clients say for themselves where they are.
    if let Some(player) = room.owner(killer).filter(|_| room.id() != CLASSIC_ROOM) {
        room.score(BOARD, player, 1);
    }
    let sparring = u32::from(room[killer].is_bot() || room[victim].is_bot());
    let scores = &mut room.state_mut().scores;
    if let Some(score) = scores.get_mut(&killer) {
        score.kills += 1;
        score.sparring_kills += sparring;
    }
    if let Some(score) = scores.get_mut(&victim) {
        score.deaths += 1;
        score.sparring_deaths += sparring;
    }
}

pub fn vote(room: &mut Room<Brawl>, player: PlayerId) {
    room.state_mut().votes.insert(player);
}

/// Those who are away or have left neither vote nor hold a vote up.
fn count_voters(room: &mut Room<Brawl>) {
    let voters = presence::awaited(room);
    let (arena, needed) = (room.state(), voters.len() as u32 / 2 + 1);
    if arena.votes_needed != needed || !arena.votes.iter().all(|player| voters.contains(player)) {
        let arena = room.state_mut();
        arena.votes.retain(|player| voters.contains(player));
        arena.votes_needed = needed;
    }
}

pub fn keep_time(room: &mut Room<Brawl>) {
    count_voters(room);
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
    let is_outvoted = arena.votes.len() as u32 >= arena.votes_needed;
    if is_due || is_won || is_outvoted {
        room.state_mut().ends_at = from_now(room, rounds.intermission);
        room.state_mut().intermission = true;
        let replay = RoundReplay { recording: room.share_recording(), from: room.state().began_at };
        room.state_mut().replay = Some(replay);
    }
}
