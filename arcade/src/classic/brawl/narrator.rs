//! Decides what to tell a client next. There is no queue: each message closes one gap between the room and
//! what the client has been told, so a slow client gets the newest news and never a backlog.

use std::collections::BTreeMap;

use tickwire::client::Client;
use tickwire::prelude::*;

use super::RECORD;
use super::numbers::write;
use crate::brawl::{Brawl, Fighter, Pose};

/// A destination that moved less than this is not worth a message.
const NEAR_ENOUGH: f32 = 0.005;

/// What the client believes about another fighter.
struct Belief {
    goal: Vec2,
    swung: Option<Tick>,
    dead: bool,
    /// The number of the last message about this fighter. Whoever has waited longest goes next.
    told: u64,
}

#[derive(Default)]
pub struct Narrator {
    /// The id that the client calls itself by. It is used only to tell it of its own death.
    pub own_id: String,
    beliefs: BTreeMap<Id<Fighter>, Belief>,
    mourned: bool,
    /// A `List` is owed. One asked for before entering is answered at once, and again from the room.
    owes_list: bool,
    owes_early_list: bool,
    messages: u64,
}

fn alias(id: Id<Fighter>) -> u64 {
    id.entity().0
}

fn last_swing(fighter: &Fighter) -> Option<Tick> {
    (fighter.pose.state == Pose::Attack).then_some(fighter.pose.since)
}

fn place(at: Vec2) -> String {
    format!("{},0,{}", write(at.x), write(at.y))
}

fn yaw(fighter: &Fighter) -> String {
    write(fighter.facing.to_degrees().round().rem_euclid(360.0))
}

impl Narrator {
    pub fn list(&mut self) {
        (self.owes_list, self.owes_early_list) = (true, true);
    }

    /// The fighter that the client knows by this id.
    pub fn fighter(&self, alias: &str) -> Option<Id<Fighter>> {
        Some(EntityId(alias.parse().ok()?).of()).filter(|id| self.beliefs.contains_key(id))
    }

    pub fn next(&mut self, room: Option<&Client<Brawl>>) -> Option<String> {
        let Some(room) = room else {
            return std::mem::take(&mut self.owes_early_list).then(|| "List|".into());
        };
        let own = room.avatar_id::<Fighter>().filter(|_| room.is_complete())?;
        let is_dead = !room.latest(own)?.is_alive();
        if !std::mem::replace(&mut self.mourned, is_dead) && is_dead {
            return Some(format!("Die|{}", self.own_id));
        }
        let everyone = room.ids::<Fighter>().into_iter().filter(|&id| id != own);
        let others: BTreeMap<_, _> = everyone.filter_map(|id| Some((id, room.latest(id)?))).collect();
        self.messages += 1;
        self.departure(&others).or_else(|| self.arrivals(&others)).or_else(|| self.action(&others))
    }

    /// The tutorial's own client ignores `Die`, so `Leave` follows to take the body away.
    fn departure(&mut self, others: &BTreeMap<Id<Fighter>, Fighter>) -> Option<String> {
        let is_alive = |id| others.get(id).is_some_and(Fighter::is_alive);
        let (&id, belief) = self.beliefs.iter_mut().find(|(id, belief)| belief.dead || !is_alive(*id))?;
        if others.contains_key(&id) && !std::mem::replace(&mut belief.dead, true) {
            return Some(format!("Die|{}", alias(id)));
        }
        self.beliefs.remove(&id);
        Some(format!("Leave|{},", alias(id)))
    }

    /// Introduces each fighter once: a second time would throw in the client.
    fn arrivals(&mut self, others: &BTreeMap<Id<Fighter>, Fighter>) -> Option<String> {
        let mut list = std::mem::take(&mut self.owes_list).then(|| String::from("List|"));
        for (&id, fighter) in others {
            if !fighter.is_alive() || self.beliefs.contains_key(&id) {
                continue;
            }
            let entry = format!("{},{},{},", alias(id), place(fighter.at), yaw(fighter));
            let belief = Belief { goal: fighter.at, swung: last_swing(fighter), dead: false, told: 0 };
            let Some(list) = &mut list else {
                self.beliefs.insert(id, belief);
                return Some(format!("Enter|{entry}"));
            };
            let entry = format!("{entry}{},", fighter.health);
            if list.len() + entry.len() > RECORD {
                self.owes_list = true;
                break;
            }
            self.beliefs.insert(id, belief);
            *list += &entry;
        }
        list
    }

    fn action(&mut self, others: &BTreeMap<Id<Fighter>, Fighter>) -> Option<String> {
        let news = self.beliefs.iter_mut().filter_map(|(id, belief)| {
            let fighter = others.get(id)?;
            let swings = last_swing(fighter) > belief.swung;
            (swings || fighter.goal.distance(belief.goal) > NEAR_ENOUGH)
                .then_some((*id, fighter, belief, swings))
        });
        let (id, fighter, belief, swings) =
            news.min_by_key(|(_, _, belief, swings)| (!swings, belief.told))?;
        if swings {
            belief.swung = last_swing(fighter);
            return Some(format!("Attack|{},{},", alias(id), yaw(fighter)));
        }
        (belief.goal, belief.told) = (fighter.goal, self.messages);
        Some(format!("Move|{},{},", alias(id), place(fighter.goal)))
    }
}
