//! Buying, selling and packing.

use tickwire::prelude::*;

use super::{Market, Outcome, Town, hero_of};
use crate::hero::{FULL, PACK_SIZE};
use crate::items::{ItemKind, take};
use crate::ledger::{self, Cause};

pub fn market() -> Market {
    Market {
        prices: ItemKind::ALL.into_iter().filter_map(|kind| Some((kind, kind.price()?))).collect(),
        worth: ItemKind::ALL.into_iter().map(|kind| (kind, kind.worth())).collect(),
    }
}

pub fn buy(room: &mut Room<Town>, player: PlayerId, kind: ItemKind) -> Outcome {
    let price = kind.price().ok_or("That is not for sale.")?;
    let hero = hero_of(room, player)?;
    if hero.free_slots() == 0 {
        return Err(FULL);
    }
    hero.gold = hero.gold.checked_sub(price).ok_or("You cannot afford that.")?;
    let item = ledger::make(room, kind, Cause::Bought);
    let hero = hero_of(room, player)?;
    // The shop sells only what is of use on a raid.
    if hero.pack.len() < PACK_SIZE { &mut hero.pack } else { &mut hero.stash }.push(item);
    Ok(())
}

pub fn sell(room: &mut Room<Town>, player: PlayerId, id: &str) -> Outcome {
    let hero = hero_of(room, player)?;
    let item = take(&mut hero.stash, id)?;
    hero.gold = hero.gold.saturating_add(item.kind.worth());
    ledger::destroy(room, item, Cause::Sold);
    Ok(())
}

pub fn pack(room: &mut Room<Town>, player: PlayerId, id: &str) -> Outcome {
    let hero = hero_of(room, player)?;
    if hero.pack.len() >= PACK_SIZE {
        return Err("Your pack is full.");
    }
    hero.pack.push(take(&mut hero.stash, id)?);
    Ok(())
}

pub fn unpack(room: &mut Room<Town>, player: PlayerId, id: &str) -> Outcome {
    let hero = hero_of(room, player)?;
    hero.stash.push(take(&mut hero.pack, id)?);
    Ok(())
}
