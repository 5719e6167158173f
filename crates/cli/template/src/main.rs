mod game;

use tickwire::prelude::*;

fn main() -> ExitCode {
    let pages = include!(concat!(env!("OUT_DIR"), "/site.rs"));
    Server::new().game::<game::Coins>("coins").site(pages).run()
}
