//! The server against which each client's profiles, guests, transfers and leaderboards are tested.

mod games;

use tickwire::axum::extract::State;
use tickwire::axum::routing::post;
use tickwire::axum::{Json, Router};
use tickwire::bots::{Bot, Client};
use tickwire::client::Transfer;
use tickwire::prelude::*;
use tickwire::{Caller, Handle, HandleError};

use self::games::{Cave, Climb, EARNED, Errand, Town, Visitor};

/// Keeps a seat for the caller in a new cave.
async fn invite(State(handle): State<Handle>, caller: Caller) -> Result<Json<Transfer>, HandleError> {
    let cave = handle.make_room::<Cave>(9, [(caller.user.clone(), ())]).await?;
    Ok(Json(cave.reservations[&caller.user].clone()))
}

struct Descender;

impl Bot for Descender {
    type Game = Town;

    fn new(_: usize) -> (Self, Visitor) {
        (Self, Visitor::default())
    }

    fn act(&mut self, client: &mut Client<Town>, _: &mut Rng) {
        // A bot that came back as another guest would have no finds, and would go down for ever.
        if client.profile().is_some_and(|purse| purse.finds.is_empty()) {
            client.request(Errand::Descend).ok();
        }
    }
}

struct Climber;

impl Bot for Climber {
    type Game = Cave;

    fn new(_: usize) -> (Self, ()) {
        (Self, ())
    }

    fn act(&mut self, client: &mut Client<Cave>, _: &mut Rng) {
        client.send(Climb { find: "coal".into() }).ok();
    }
}

fn main() -> ExitCode {
    let games = Server::new().game::<Town>("town").game::<Cave>("cave").board(EARNED);
    games
        .bot::<Descender>("town")
        .bot::<Climber>("cave")
        .routes(Router::new().route("/invite", post(invite)))
        .run()
}
