//! Cells by other rules: a small world that everyone sees all of, with no bots or viruses, for a few friends.
//!
//! `cargo run --example pocket_cells`, then open `/cells`.

use tickwire::prelude::*;
use tickwire_arcade::cells::{Cells, Rules};

fn main() -> std::process::ExitCode {
    let rules = Rules {
        side: 1000.0,
        view: Vec2::new(2200.0, 2000.0),
        quorum: 0,
        viruses: 0,
        pellets: 100,
        pellets_per_join: 0,
        ..Rules::default()
    };
    Server::new().game_with("cells", move || Cells::new(rules.clone())).site(tickwire_arcade::site()).run()
}
