//! A connection's first message: the wait for it, and what it may say.

use std::time::Duration;

use serde::Deserialize;
use tickwire_protocol::{Close, CloseCode, Hello, PROTOCOL};

use crate::runtime::Rooms;
use crate::transport::{Connection, Ended};

const HELLO_DEADLINE: Duration = Duration::from_secs(5);
const MAX_ROOM_ID: usize = 64;
const MAX_FILTER_PAIRS: usize = 16;
const MAX_FILTER_TEXT: usize = 128;

fn refuse(code: CloseCode, reason: impl Into<String>) -> Result<Hello, Close> {
    Err(Close::new(code, reason))
}

/// A connection counts as a player's only once its first message has come, so that silent ones take
/// no player's place.
pub(super) async fn receive_hello(connection: &mut Connection) -> Result<Vec<u8>, Ended> {
    let late = |_| Ended::refuse(CloseCode::Timeout, format!("no hello came in {HELLO_DEADLINE:?}"));
    tokio::time::timeout(HELLO_DEADLINE, connection.recv_first()).await.unwrap_or_else(late)
}

pub(super) fn read_hello(rooms: &Rooms, message: &[u8]) -> Result<Hello, Close> {
    #[derive(Deserialize)]
    struct Versioned {
        protocol: u64,
    }
    if let Ok(Versioned { protocol }) = serde_json::from_slice(message)
        && protocol != u64::from(PROTOCOL)
    {
        return refuse(
            CloseCode::WrongProtocol,
            format!(
                "this game is of another version than its server; reload the page, or update the game \
                (the server speaks protocol {PROTOCOL}, not {protocol})"
            ),
        );
    }
    // The parser's own message may quote the hello, tokens included, and reasons are logged.
    let hello: Hello = serde_json::from_slice(message).or_else(|error| {
        refuse(
            CloseCode::BadMessage,
            format!("the first message is not a valid hello, at column {}", error.column()),
        )
    })?;
    let Some(game) = rooms.games().get(&hello.game) else {
        let games = rooms.game_names();
        return refuse(CloseCode::NotFound, format!("there is no such game here; there is: {games}"));
    };
    let capacity = game.blueprint().settings().capacity;
    let bad_id =
        |id: &String| !(1..=MAX_ROOM_ID).contains(&id.chars().count()) || id.contains(char::is_control);
    let long = |text: &String| text.len() > MAX_FILTER_TEXT;
    let fault = if hello.room.as_ref().is_some_and(bad_id) {
        format!("a room's name has 1 to {MAX_ROOM_ID} printable characters")
    } else if hello.filter.len() > MAX_FILTER_PAIRS
        || hello.filter.iter().any(|(key, value)| long(key) || long(value))
    {
        format!(
            "a filter has up to {MAX_FILTER_PAIRS} keys, and each key or value up to {MAX_FILTER_TEXT} bytes"
        )
    } else if hello.queue.is_some_and(|queue| !(1..=capacity).contains(&queue.size)) {
        format!("a group has 1 to {capacity} players")
    } else if (hello.resume.is_some() || hello.reservation.is_some()) && hello.room.is_none() {
        "a resume must name its room, and so must a reservation".to_owned()
    } else if hello.resume.is_some() && hello.reservation.is_some() {
        "a hello has a resume or a reservation, and not both".to_owned()
    } else {
        return Ok(hello);
    };
    refuse(CloseCode::BadOptions, fault)
}
