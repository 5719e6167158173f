//! The Tickwire arcade: small, complete games that use only the framework's public API.

pub mod balls;
pub mod brawl;
pub mod cells;
pub mod chat;
pub mod classic;
pub mod level;
pub mod patrol;
pub mod presence;

use tickwire::prelude::*;

/// Every game with its page, its bot and its leaderboard.
pub fn server() -> Server {
    Server::new()
        .game::<cells::Cells>("cells")
        .bot::<cells::Grazer>("cells")
        .board(cells::BOARD)
        .game::<balls::Balls>("balls")
        .bot::<balls::Roller>("balls")
        .game::<brawl::Brawl>("brawl")
        .bot::<brawl::Brawler>("brawl")
        .board(brawl::BOARD)
        .game::<patrol::Patrol>("patrol")
        .bot::<patrol::Prowler>("patrol")
        .board(patrol::BOARD)
        .site(site())
        .task(classic::Gateways::open)
}

/// The pages, which the build script bundles from `web/`.
pub fn site() -> Site {
    Site::embedded(include!(concat!(env!("OUT_DIR"), "/site.rs")))
}
