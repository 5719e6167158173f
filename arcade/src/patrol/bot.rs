use tickwire::bots::{Bot, Client, Rng};
use tickwire::prelude::*;

use super::{KEEP, Patrol, Restart, Sneak, Thief};
use crate::chat::Join;

/// Plays Patrol for `bots`: it runs from the middle of one area to the next, and restarts at once.
#[derive(Default)]
pub struct Prowler {
    heading_for: Vec2,
}

impl Bot for Prowler {
    type Game = Patrol;

    fn new(number: usize) -> (Self, Join) {
        (Self::default(), Join::named(format!("Bot {number}")))
    }

    fn act(&mut self, client: &mut Client<Patrol>, rng: &mut Rng) {
        if client.state().over {
            client.send(Restart {}).ok();
        }
        let Some(thief) = client.avatar::<Thief>() else { return };
        if thief.out {
            *self = Self::default();
        } else if thief.ground().distance(self.heading_for) < 0.8 {
            // The line between two neighbours' centres runs through their doorway.
            let areas = KEEP.objects.iter().map(|area| area.footprint);
            let next_door = areas.filter(|area| area.at.distance(self.heading_for) == area.size.x);
            let centres: Vec<Vec2> = next_door.map(|area| area.at).collect();
            self.heading_for = rng.pick(&centres).copied().unwrap_or_default();
        }
        let heading = (self.heading_for - thief.ground()).normalize_or_zero();
        client.set_input(Sneak { heading, jump: rng.chance(0.05) }).ok();
    }
}
