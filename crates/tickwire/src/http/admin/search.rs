//! Finding rooms and players by what an operator typed.

use serde::Serialize;
use serde_json::{Value, json};
use tickwire_room::Identity;
use tickwire_room::host::PlayerReport;

use crate::runtime::{HostedRoom, Rooms};

const MAX_PLAYERS: usize = 200;

/// Matches any text that contains it, in either case. Space around it does not count.
#[derive(Clone)]
pub(super) struct Search(String);

/// The best come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Whole,
    Start,
    Inside,
}

impl Search {
    pub fn new(typed: &str) -> Self {
        Self(typed.trim().to_lowercase())
    }

    pub fn fit(&self, text: &str) -> Option<Fit> {
        let text = text.to_lowercase();
        text.find(&self.0).map(|at| match at {
            0 if text.len() == self.0.len() => Fit::Whole,
            0 => Fit::Start,
            _ => Fit::Inside,
        })
    }

    /// A guest's user is random, so a few letters would match it by chance, and only the whole of it counts.
    fn fit_player(&self, label: &str, user: &str, guest: bool) -> Option<Fit> {
        let by_user = self.fit(user).filter(|&fit| !guest || fit == Fit::Whole);
        self.fit(label).into_iter().chain(by_user).min()
    }
}

#[derive(Serialize)]
struct FoundPlayer {
    game: String,
    room: String,
    #[serde(flatten)]
    player: PlayerReport,
}

/// This node's players whose label or user matches. A name that many others contain still comes first.
pub(super) async fn find_players(rooms: &Rooms, search: Search) -> Value {
    let wanted = search.clone();
    let find = move |room: &mut HostedRoom| {
        let fits = |label: &str, who: &Identity| wanted.fit_player(label, &who.user, who.guest).is_some();
        (room.handle().clone(), room.machine().inspect().find_players(fits))
    };
    let mut found = Vec::new();
    for (room, players) in rooms.workers().each_room(find).await {
        let place =
            |player| FoundPlayer { game: room.key().game.clone(), room: room.key().id.clone(), player };
        found.extend(players.into_iter().map(place));
    }
    let matching = found.len();
    found.sort_by_cached_key(|FoundPlayer { room, player, .. }| {
        (search.fit_player(&player.label, &player.user, player.guest), room.clone())
    });
    found.truncate(MAX_PLAYERS);
    json!({ "matching": matching, "players": found })
}
