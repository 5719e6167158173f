//! Reads a page of a leaderboard that the server publishes.

use std::fmt::Write;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::platform::Fetch;

/// Which ranks to read. The default is the top ten of the current period.
#[derive(Debug, Clone, Default)]
pub struct BoardQuery {
    /// How many entries to read, from 1 to 100. The default is 10.
    pub count: Option<u32>,
    /// How many to leave out from the top, up to 10,000. The server refuses any but 0 together with `around`.
    pub offset: Option<u32>,
    /// Centres the page on this user, as [`Client::user`](crate::Client::user) gives it, in place of `offset`.
    pub around: Option<String>,
    /// How many periods back: 1 is yesterday, or last week.
    pub ago: Option<u32>,
}

/// One page of a board, for one period.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Leaderboard {
    /// When the period starts and ends, in Unix seconds. An all-time board has neither.
    pub starts: Option<u64>,
    /// When the period ends, in Unix seconds. `None` on an all-time board.
    pub ends: Option<u64>,
    /// The best comes first.
    pub entries: Vec<BoardEntry>,
}

/// One user's place on a [`Leaderboard`].
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct BoardEntry {
    /// From 1. Ties share a rank.
    pub rank: u64,
    /// The user's name as it was when they last scored.
    pub name: String,
    /// Their highest, lowest, last or total score in the period, by the board's rule.
    pub score: i64,
    /// Whether it is the user of [`BoardQuery::around`].
    pub you: bool,
}

impl Leaderboard {
    /// Starts to read a board from the server whose WebSocket is at `url`.
    pub fn fetch(url: &str, board: &str, query: &BoardQuery) -> Fetch<Self> {
        let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let numbers = [("count", query.count), ("offset", query.offset), ("ago", query.ago)];
        let numbers = numbers.into_iter().filter_map(|(key, number)| Some((key, number?.to_string())));
        let mut path = format!("api/boards/{}?", encode(board));
        for (key, value) in numbers.chain(query.around.iter().map(|user| ("around", encode(user)))) {
            write!(path, "{key}={value}&").ok();
        }
        Fetch::start(url, path.trim_end_matches(['?', '&']))
    }
}
