//! Parties, from the invitation to the way out of the gate.

use std::mem;

use tickwire::prelude::*;

use super::{Outcome, Party, Town, Visitor, hero_of};
use crate::games::raid::{RAIDERS, Raid};
use crate::games::{Home, Kit};
use crate::maps::Dungeon;

fn party_of(room: &Room<Town>, player: PlayerId) -> Result<Id<Party>, &'static str> {
    let found = room.each::<Party>().find(|(_, party)| party.members.contains(&player));
    found.map(|(id, _)| id).ok_or("You are in no party.")
}

/// Moves a player to a new party of their own.
pub fn found(room: &mut Room<Town>, player: PlayerId, number: u32) {
    quit(room, player);
    room.spawn(Party { number, members: vec![player], ..Party::default() });
}

/// Moves a player to the party with this number, which is founded again if they are the first one home.
pub fn enter(room: &mut Room<Town>, player: PlayerId, number: u32) -> Outcome {
    let Some((id, party)) = room.each::<Party>().find(|(_, party)| party.number == number) else {
        found(room, player, number);
        return Ok(());
    };
    if party.members.len() >= RAIDERS {
        return Err("That party is full.");
    }
    if party.bound_for.is_some() {
        return Err("That party is setting out.");
    }
    quit(room, player);
    room[id].members.push(player);
    Ok(())
}

pub fn quit(room: &mut Room<Town>, player: PlayerId) {
    let Ok(id) = party_of(room, player) else { return };
    stay_home(room, player);
    room[id].members.retain(|&member| member != player);
    if room[id].members.is_empty() {
        room.despawn(id);
    }
}

pub fn invite(room: &mut Room<Town>, player: PlayerId, guest: PlayerId) -> Outcome {
    let id = party_of(room, player)?;
    if room.avatar::<Visitor>(guest).is_none() || room[id].members.contains(&guest) {
        return Err("There is nobody to invite.");
    }
    room[id].invited.insert(guest);
    Ok(())
}

pub fn answer(room: &mut Room<Town>, player: PlayerId, id: Id<Party>, accept: bool) -> Outcome {
    let party = room.get_mut(id).ok_or("That party has gone.")?;
    if !party.invited.remove(&player) || party.members.contains(&player) {
        return Err("You have no such invitation.");
    }
    let number = party.number;
    if accept { enter(room, player, number) } else { Ok(()) }
}

pub fn set_out(room: &mut Room<Town>, player: PlayerId, dungeon: Dungeon) -> Outcome {
    let id = party_of(room, player)?;
    let members = room[id].members.clone();
    if members[0] != player {
        return Err("Only the leader can set out.");
    }
    if members.iter().any(|&member| room.profile(member).is_some_and(|hero| hero.free_slots() == 0)) {
        return Err("Someone's stash is full. They must sell something first.");
    }
    room.enqueue::<Raid>(&members, dungeon).or(Err("The party cannot set out just now."))?;
    room[id].bound_for = Some(dungeon);
    Ok(())
}

/// Any member can call the raid off.
pub fn stay_home(room: &mut Room<Town>, player: PlayerId) {
    if let Ok(id) = party_of(room, player)
        && room[id].bound_for.take().is_some()
    {
        room.dequeue(player);
    }
}

/// Each hero's pack leaves their profile and goes with them, in one transaction.
pub fn depart(room: &mut Room<Town>, found: &Matched) {
    let Some(raid) = found.destination::<Raid>() else { return };
    for &player in found.players() {
        let Ok(id) = party_of(room, player) else { continue };
        let home = Home { town: room.id().to_owned(), party: room[id].number };
        let Ok(hero) = hero_of(room, player) else { continue };
        let kit = Kit { items: mem::take(&mut hero.pack), home };
        room.transfer::<Raid>(player, raid.clone(), kit);
    }
}
