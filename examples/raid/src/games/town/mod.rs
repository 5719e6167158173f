//! The town: a persistent room in which heroes shop, trade and form parties.

mod kinds;
mod parties;
mod shop;
mod trading;

pub use kinds::*;
use tickwire::prelude::*;

use super::{Haul, Outcome};
use crate::hero::Hero;
use crate::ledger::Entry;
use crate::maps::Maps;

#[derive(Data, Default)]
pub struct Town {
    parties_made: u32,
}

#[game]
impl Game for Town {
    type Kinds = (Visitor, Party, Trade);
    type State = Market;
    type Options = Visit;
    type Input = Stroll;
    type Request = Order;
    type Profile = Hero;
    type Arrival = Haul;
    type Effect = Entry;

    fn settings() -> Settings {
        Settings { persistent: true, send_profile: true, capacity: 200, ..Settings::default() }
    }

    fn create(&mut self, room: &mut Room<Self>) {
        *room.state_mut() = shop::market();
    }

    /// A new build may have new prices.
    fn loaded(&mut self, room: &mut Room<Self>, _why: Loaded) {
        *room.state_mut() = shop::market();
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, visit: Visit) {
        let haul = room.take_arrival(player);
        let party = haul.as_ref().map(|haul| haul.party).unwrap_or_else(|| self.new_party_number());
        let Some(hero) = room.profile_mut(player) else { return };
        match haul {
            Some(haul) => unpack(haul, hero),
            None => rename(hero, &visit.name),
        }
        let name = hero.name.clone();
        room.set_label(player, &name);
        let at =
            room.app::<Maps>().town.entrance() + room.rng().point(Vec2::new(-2.5, 0.0), Vec2::new(2.5, 1.5));
        room.spawn(Visitor { at, name }).avatar_of(player);
        if parties::enter(room, player, party).is_err() {
            parties::found(room, player, self.new_party_number());
        }
    }

    /// The hero closed the page on the way home, or the town had no room for them.
    fn unclaimed(haul: Haul, hero: &mut Hero) {
        unpack(haul, hero);
    }

    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
        trading::cancel(room, player);
        parties::quit(room, player);
        for party in room.all_mut::<Party>() {
            party.invited.remove(&player);
        }
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, stroll: Stroll) {
        let (maps, delta) = (room.app::<Maps>(), room.delta());
        if let Some(visitor) = room.avatar_mut::<Visitor>(player) {
            visitor.at = maps.town.walk(visitor.at, stroll.heading, delta);
        }
    }

    /// The reply waits until the town is stored, so whatever a player is told has happened stays so.
    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, order: Order) {
        let outcome = self.obey(room, ticket.player(), order);
        room.reply(ticket, outcome.map_err(str::to_owned));
    }

    fn matched(&mut self, room: &mut Room<Self>, found: Matched) {
        parties::depart(room, &found);
    }

    fn dequeued(&mut self, room: &mut Room<Self>, party: Vec<PlayerId>) {
        party.into_iter().for_each(|member| parties::stay_home(room, member));
    }

    fn sees(&self, room: &Room<Self>, viewer: PlayerId, entity: EntityId) -> bool {
        room.get(entity.of::<Trade>()).is_some_and(|trade| trade.side_of(viewer).is_some())
    }
}

impl Town {
    fn obey(&mut self, room: &mut Room<Self>, player: PlayerId, order: Order) -> Outcome {
        match order {
            Order::Buy { kind } => shop::buy(room, player, kind)?,
            Order::Sell { item } => shop::sell(room, player, &item)?,
            Order::Pack { item } => shop::pack(room, player, &item)?,
            Order::Unpack { item } => shop::unpack(room, player, &item)?,
            Order::Trade { with } => trading::ask(room, player, with)?,
            Order::Offer { items, gold } => trading::offer(room, player, &items, gold)?,
            Order::Agree { revision } => trading::agree(room, player, revision)?,
            Order::CancelTrade => trading::cancel(room, player),
            Order::Invite { guest } => parties::invite(room, player, guest)?,
            Order::Answer { party, accept } => parties::answer(room, player, party, accept)?,
            Order::LeaveParty => parties::found(room, player, self.new_party_number()),
            Order::SetOut { dungeon } => parties::set_out(room, player, dungeon)?,
            Order::StayHome => parties::stay_home(room, player),
            Order::DismissReport => hero_of(room, player)?.report = None,
        }
        Ok(())
    }

    fn new_party_number(&mut self) -> u32 {
        self.parties_made = self.parties_made.wrapping_add(1);
        self.parties_made
    }
}

fn hero_of(room: &mut Room<Town>, player: PlayerId) -> Result<&mut Hero, &'static str> {
    room.profile_mut(player).ok_or("That hero has left.")
}

fn rename(hero: &mut Hero, wanted: &str) {
    let name: String = wanted.chars().filter(|letter| !letter.is_control()).take(16).collect();
    if !name.trim().is_empty() {
        hero.name = name.trim().to_owned();
    }
}

fn unpack(haul: Haul, hero: &mut Hero) {
    hero.pack.extend(haul.kept);
    hero.stash.extend(haul.found);
    hero.raids += 1;
    hero.report = Some(haul.report);
}
