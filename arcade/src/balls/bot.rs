use tickwire::bots::{Bot, Client, Rng};

use super::{Ball, Balls, FIELD, Steer};
use crate::chat::Join;

/// Plays Balls for `bots`: it rolls about, turning at random.
pub struct Roller;

impl Bot for Roller {
    type Game = Balls;

    fn new(number: usize) -> (Self, Join) {
        (Roller, Join::named(format!("Bot {number}")))
    }

    fn act(&mut self, client: &mut Client<Balls>, rng: &mut Rng) {
        let Some(ball) = client.avatar::<Ball>() else { return };
        // The nearer a wall is, the likelier the turn is away from it.
        let steer = match rng.range(0..10) {
            0 if rng.range(0.0..FIELD) < ball.at.x => Steer::Left,
            0 => Steer::Right,
            1 if rng.range(0.0..FIELD) < ball.at.y => Steer::Up,
            1 => Steer::Down,
            _ => return,
        };
        client.send(steer).ok();
    }
}
