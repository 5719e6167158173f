use tickwire::bots::{Bot, Client, Rng};

use super::tactics::{Mind, Situation, nearest};
use super::{Arrow, Brawl, Entry, Fighter, Loose, Order, map};

/// The seconds between a bot's decisions.
const ELAPSED: f32 = 0.1;

/// Plays Brawl for `bots`: it hunts with sword and bow, and respawns at once.
#[derive(Default)]
pub struct Brawler {
    mind: Mind,
}

impl Bot for Brawler {
    type Game = Brawl;

    fn new(number: usize) -> (Self, Entry) {
        (Self::default(), Entry::named(format!("Bot {number}")))
    }

    fn act(&mut self, client: &mut Client<Brawl>, rng: &mut Rng) {
        let Some(id) = client.avatar_id::<Fighter>() else { return };
        let Some(me) = client.get(id).filter(Fighter::is_alive) else {
            client.send(Order::Respawn).ok();
            return;
        };
        let others = client.each::<Fighter>().filter(|(other, fighter)| *other != id && fighter.is_alive());
        let (rules, arrow) = (client.state().rules, client.owned::<Arrow>().into_iter().next());
        let situation = Situation {
            at: me.at,
            rival: nearest(me.at, others.map(|(_, other)| other.at)),
            is_drawing: arrow.is_some(),
            rules: &rules,
            level: map(client.scene()),
            elapsed: ELAPSED,
        };
        let (stride, order) = self.mind.decide(&situation, rng);
        client.set_input(stride).ok();
        if let Some(order) = order {
            client.send(order).ok();
        }

        let (Some(arrow), Some(bow)) = (arrow, rules.bow) else { return };
        let aim = stride.look.unwrap_or(me.facing);
        let draw = client.get(arrow).map_or(0.0, |arrow| arrow.draw) + ELAPSED / bow.draw_time;
        if draw < 1.0 {
            client.write(arrow, |arrow| (arrow.aim, arrow.draw) = (aim, draw)).ok();
        } else {
            client.send_to(arrow, Loose { aim }).ok();
        }
    }
}
