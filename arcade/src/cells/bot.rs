use tickwire::bots::{Bot, Client, Rng};
use tickwire::prelude::Vec2;

use super::{Action, Cell, Cells};
use crate::chat::Join;

/// Plays Cells for `bots`: it steers for a waypoint that changes every two to five seconds, splits and
/// ejects now and then, and respawns at once.
pub struct Grazer {
    waypoint: Vec2,
    /// Calls of `act`, ten to the second, until the next waypoint.
    patience: u32,
}

impl Bot for Grazer {
    type Game = Cells;

    fn new(number: usize) -> (Self, Join) {
        (Grazer { waypoint: Vec2::ZERO, patience: 0 }, Join::named(format!("Bot {number}")))
    }

    fn act(&mut self, client: &mut Client<Cells>, rng: &mut Rng) {
        let Some(cell) = client.owned::<Cell>().into_iter().find_map(|id| client.latest(id)) else {
            client.send(Action::Respawn).ok();
            return;
        };
        if self.patience == 0 {
            self.waypoint = rng.point(Vec2::ZERO, Vec2::splat(client.state().side as f32));
            self.patience = rng.range(20..50);
        }
        self.patience -= 1;
        client.send(Action::Aim { offset: (self.waypoint - cell.at).clamp_length_max(500.0) }).ok();
        match rng.range(0..200) {
            0 => client.send(Action::Split).ok(),
            1 => client.send(Action::Eject).ok(),
            _ => None,
        };
    }
}
