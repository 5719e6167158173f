use tickwire::bots::{Bot, Client, Rng};
use tickwire::prelude::*;

use super::MAPS;
use crate::games::town::{Order, Party, Stroll, Town, Trade, Visit, Visitor};
use crate::hero::{Hero, PACK_SIZE};
use crate::items::ItemKind;
use crate::maps::Dungeon;

/// A bot has ten turns a second. It gives an order in one of this many.
const ORDER_EVERY: u32 = 4;
/// It shops, trades and invites for this many turns, and then sets out if it leads.
const STAY: u32 = 60;

/// Sells its loot, buys, trades with strangers, joins whoever invites it, and sets out.
pub struct Shopper {
    turns: u32,
    goal: Vec2,
}

impl Bot for Shopper {
    type Game = Town;

    fn new(number: usize) -> (Self, Visit) {
        (Self { turns: 0, goal: MAPS.town.entrance() }, Visit { name: format!("Bot {number}") })
    }

    fn act(&mut self, client: &mut Client<Town>, rng: &mut Rng) {
        let (Some(me), Some(visitor)) = (client.player(), client.avatar::<Visitor>()) else { return };
        if rng.chance(0.03) {
            self.goal = MAPS.town.entrance() + rng.point(Vec2::new(-7.0, -4.0), Vec2::new(7.0, 3.0));
        }
        client.set_input(Stroll { heading: (self.goal - visitor.at).clamp_length_max(0.6) }).ok();

        self.turns += 1;
        if self.turns.is_multiple_of(ORDER_EVERY)
            && let Some(hero) = client.profile()
            && let Some(order) = self.choose(client, me, &hero, rng)
        {
            client.request(order).ok();
        }
    }
}

impl Shopper {
    fn choose(&self, client: &Client<Town>, me: PlayerId, hero: &Hero, rng: &mut Rng) -> Option<Order> {
        let party = client.all::<Party>().find(|party| party.members.contains(&me))?;
        if self.turns > STAY && party.members[0] == me && party.bound_for.is_none() && rng.chance(0.7) {
            return Some(Order::SetOut {
                dungeon: if rng.chance(0.7) { Dungeon::Crypt } else { Dungeon::Forge },
            });
        }
        if self.turns > STAY * 3 && party.members[0] != me && party.bound_for.is_none() {
            return Some(Order::LeaveParty);
        }
        if let Some((inviting, _)) = client.each::<Party>().find(|(_, party)| party.invited.contains(&me)) {
            return Some(Order::Answer { party: inviting, accept: party.members.len() == 1 });
        }
        if let Some(trade) = client.all::<Trade>().next() {
            return haggle(&trade, me, hero, rng);
        }
        let everyone: Vec<PlayerId> =
            client.ids::<Visitor>().into_iter().filter_map(|id| client.owner(id)).collect();
        let stranger = *rng.pick(&everyone)?;
        let item = rng.pick(&hero.stash).map(|item| item.id.clone());
        Some(match rng.range(0..8) {
            0 => Order::Invite { guest: stranger },
            1 => Order::Trade { with: stranger },
            2 if hero.pack.len() < PACK_SIZE => {
                Order::Buy { kind: *rng.pick(&[ItemKind::Potion, ItemKind::Bow])? }
            }
            3 => Order::Unpack { item: rng.pick(&hero.pack)?.id.clone() },
            4 => Order::Pack { item: item? },
            _ if hero.stash.len() > 4 => Order::Sell { item: item? },
            _ => return None,
        })
    }
}

fn haggle(trade: &Trade, me: PlayerId, hero: &Hero, rng: &mut Rng) -> Option<Order> {
    let side = trade.side_of(me)?;
    let mine = &trade.sides[side];
    if rng.chance(0.05) {
        Some(Order::CancelTrade)
    } else if !trade.open {
        (side == 1).then(|| Order::Trade { with: trade.sides[0].player })
    } else if mine.items.is_empty() && mine.gold == 0 && (hero.gold > 0 || !hero.stash.is_empty()) {
        let items = rng.pick(&hero.stash).map(|item| item.id.clone()).into_iter().collect();
        Some(Order::Offer { items, gold: hero.gold.min(5) })
    } else {
        (!mine.agreed).then_some(Order::Agree { revision: trade.revision })
    }
}
