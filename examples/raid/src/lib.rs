//! An extraction game. Heroes trade and form parties in a [`Town`], are matched into a [`Raid`], and keep what they carry out.

pub mod bots;
pub mod games;
pub mod hero;
pub mod items;
pub mod ledger;
pub mod maps;
mod webhook;

use tickwire::prelude::*;

pub use crate::games::raid::Raid;
pub use crate::games::town::Town;
pub use crate::ledger::Ledger;
pub use crate::webhook::WebhookSecret;

/// The whole game but for its pages. Without a secret there is no webhook.
pub fn server(ledger: Ledger, secret: Option<WebhookSecret>) -> Server {
    Server::new()
        .app(maps::Maps::load())
        .game::<Town>("town")
        .game::<Raid>("raid")
        .bot::<bots::Shopper>("town")
        .bot::<bots::Looter>("raid")
        .board(games::raid::HAULS)
        .effects(move |entry, attempt| ledger.clone().record(attempt.key().to_owned(), entry))
        .routes(secret.map(webhook::routes).unwrap_or_default())
}

/// Compiles the examples of the guide to physics and assets.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/physics.md")]
struct PhysicsGuide;
