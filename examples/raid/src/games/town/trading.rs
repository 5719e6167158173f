//! Trades. Both profiles are stored with the town, in one transaction, so a swap is plain moves between two structs.

use std::collections::BTreeSet;

use tickwire::prelude::*;

use super::{Outcome, Side, Town, Trade, Visitor, hero_of};
use crate::hero::Hero;
use crate::items::{Item, take};

fn trade_of(room: &Room<Town>, player: PlayerId) -> Option<(Id<Trade>, usize)> {
    room.each::<Trade>().find_map(|(id, trade)| Some((id, trade.side_of(player)?)))
}

fn open_trade_of(room: &Room<Town>, player: PlayerId) -> Result<(Id<Trade>, usize), &'static str> {
    trade_of(room, player).filter(|&(id, _)| room[id].open).ok_or("You are not trading.")
}

pub fn ask(room: &mut Room<Town>, player: PlayerId, other: PlayerId) -> Outcome {
    if other == player || room.avatar::<Visitor>(other).is_none() {
        return Err("There is nobody to trade with.");
    }
    match (trade_of(room, player), trade_of(room, other)) {
        (Some((mine, 1)), Some((theirs, 0))) if mine == theirs => room[mine].open = true,
        (Some(_), _) => return Err("Finish your other trade first."),
        (_, Some(_)) => return Err("They are busy with another trade."),
        (None, None) => {
            let sides =
                [player, other].map(|player| Side { player, items: Vec::new(), gold: 0, agreed: false });
            room.spawn(Trade { sides, open: false, revision: 0 }).visible_to(Visibility::Ruled);
        }
    }
    Ok(())
}

pub fn offer(room: &mut Room<Town>, player: PlayerId, ids: &BTreeSet<String>, gold: u32) -> Outcome {
    let (id, side) = open_trade_of(room, player)?;
    let hero = hero_of(room, player)?;
    let items: Vec<Item> = hero.stash.iter().filter(|item| ids.contains(&item.id)).cloned().collect();
    if items.len() < ids.len() || gold > hero.gold {
        return Err("You do not have that much.");
    }
    let trade = &mut room[id];
    trade.sides[side] = Side { player, items, gold, agreed: false };
    trade.sides[1 - side].agreed = false;
    trade.revision = trade.revision.wrapping_add(1);
    Ok(())
}

pub fn agree(room: &mut Room<Town>, player: PlayerId, revision: u32) -> Outcome {
    let (id, side) = open_trade_of(room, player)?;
    let trade = &room[id];
    if trade.revision != revision {
        return Err("The offer has changed. Look again.");
    }
    if !trade.sides[1 - side].agreed {
        room[id].sides[side].agreed = true;
        return Ok(());
    }
    let [first, second] = &trade.sides;
    let heroes = [(first.player, after(room, first, second)?), (second.player, after(room, second, first)?)];
    for (player, hero) in heroes {
        *hero_of(room, player)? = hero;
    }
    room.despawn(id);
    Ok(())
}

/// A hero as the trade would leave them. They may have sold or spent what they offered, so that is checked here.
fn after(room: &Room<Town>, gives: &Side, gets: &Side) -> Result<Hero, &'static str> {
    const GONE: &str = "Something on offer is no longer there.";
    let mut hero = room.profile(gives.player).ok_or(GONE)?.clone();
    if gets.items.len() > hero.free_slots() + gives.items.len() {
        return Err("That would not fit in the stash.");
    }
    for item in &gives.items {
        take(&mut hero.stash, &item.id).or(Err(GONE))?;
    }
    hero.stash.extend_from_slice(&gets.items);
    hero.gold = hero.gold.checked_sub(gives.gold).ok_or(GONE)?.saturating_add(gets.gold);
    hero.trades += 1;
    Ok(hero)
}

pub fn cancel(room: &mut Room<Town>, player: PlayerId) {
    if let Some((id, _)) = trade_of(room, player) {
        room.despawn(id);
    }
}
