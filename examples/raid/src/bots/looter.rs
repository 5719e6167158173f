use tickwire::bots::{Bot, Client, Rng};
use tickwire::prelude::*;

use super::MAPS;
use crate::games::raid::{Action, BAG_SIZE, Chest, Controls, Loot, Monster, Raid, Raider};

/// Shoots what it sees, opens the nearest chests for a while, and makes for a waystone.
pub struct Looter {
    /// The turns that it has left for looting, once it has chosen.
    patience: Option<u32>,
}

fn nearest(to: Vec2, places: impl Iterator<Item = Vec2>) -> Option<Vec2> {
    places.min_by(|a, b| to.distance(*a).total_cmp(&to.distance(*b)))
}

impl Bot for Looter {
    type Game = Raid;

    fn new(_number: usize) -> (Self, ()) {
        (Self { patience: None }, ())
    }

    fn act(&mut self, client: &mut Client<Raid>, rng: &mut Rng) {
        let Some(me) = client.avatar_id::<Raider>().and_then(|id| client.latest(id)) else { return };
        let map = MAPS.dungeon(client.state().dungeon);
        let patience = self.patience.get_or_insert_with(|| rng.range(30..120));
        *patience = patience.saturating_sub(1);
        let is_looting = *patience > 0 && me.bag.len() < BAG_SIZE;

        let is_for_me = |loot: &Loot| loot.share_of.is_none_or(|owner| client.is_local_avatar(owner));
        let loot = client.all::<Loot>().filter(is_for_me).map(|loot| loot.body.at);
        let chests = client.all::<Chest>().filter(|chest| !chest.open).map(|chest| chest.at);
        let prize = nearest(me.at, loot.chain(chests)).filter(|_| is_looting);
        let goal = prize.or_else(|| nearest(me.at, map.places(b'X')));
        let next = goal.and_then(|goal| map.next_towards(me.at, goal)).unwrap_or(me.at);

        let monsters = client.all::<Monster>().map(|monster| monster.body.at);
        let target =
            nearest(me.at, monsters.filter(|&at| at.distance(me.at) < 7.0 && map.is_clear(me.at, at)));
        let aim = (target.unwrap_or(next) - me.at).to_angle();
        let heading = (next - me.at).clamp_length_max(1.0);
        client.set_input(Controls { heading, aim, shoot: target.is_some() }).ok();
        if me.health < 50 && rng.chance(0.3) {
            client.send(Action::Drink).ok();
        }
    }
}
