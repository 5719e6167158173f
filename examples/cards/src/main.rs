//! Crazy Eights: a turn-based game with hidden hands, a lobby and spectators.

mod deck;
mod game;
#[cfg(test)]
mod tests;

use tickwire::prelude::*;

fn main() -> ExitCode {
    let pages = include!(concat!(env!("OUT_DIR"), "/site.rs"));
    Server::new().game::<game::Eights>("eights").site(pages).run()
}
