//! A game's public rooms, kept up to date by the server.

use std::collections::BTreeMap;

use serde::Deserialize;
use tickwire_protocol::{Close, CloseCode};

use crate::connect::Connection;
use crate::game::Untyped;
use crate::join::Join;
use crate::session::Status;
use crate::transport::Transport;

/// One room in a [`RoomList`].
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct RoomListing {
    /// Give it to [`Join::room`] to join this room.
    pub id: String,
    /// The name that the server hosts its game under.
    pub game: String,
    /// Players' seats that are taken, or are kept for someone who is on the way.
    pub players: u32,
    /// The most players that it seats. Spectators do not count.
    pub capacity: u32,
    /// Spectators' seats that are taken.
    pub spectators: u32,
    /// Whether the game has locked it, or it is closing.
    pub locked: bool,
    /// What [`Join::filter`] is matched against.
    pub metadata: BTreeMap<String, String>,
}

/// Watches the rooms that a join's game and filter could lead to. It takes no seat, and connects again by itself.
///
/// ```no_run
/// # async fn show() -> Result<(), tickwire_client::Close> {
/// use tickwire_client::{Join, RoomList};
///
/// let mut list = RoomList::open("ws://127.0.0.1:3000/ws", Join::new("brawl").filter("mode", "duel"));
/// loop {
///     println!("{} rooms", list.next().await?.len());
/// }
/// # }
/// ```
pub struct RoomList {
    connection: Connection<Untyped>,
    rooms: Option<Vec<RoomListing>>,
}

impl RoomList {
    /// Starts to watch, and returns at once. It needs no async runtime.
    pub fn open(url: &str, join: Join) -> Self {
        Self { connection: Connection::open(url, join.watch_rooms()), rooms: None }
    }

    /// As [`open`](Self::open), over a transport of your choice.
    pub fn over(transport: impl Transport + 'static, url: &str, join: Join) -> Self {
        Self { connection: Connection::over(transport, url, join.watch_rooms()), rooms: None }
    }

    /// The last list that came, with the fullest open room first.
    pub fn rooms(&self) -> &[RoomListing] {
        self.rooms.as_deref().unwrap_or_default()
    }

    /// For a game loop: returns whether the list has come or changed, or why it never will again. It never blocks.
    pub fn poll(&mut self) -> Result<bool, Close> {
        self.connection.poll();
        self.take_news()
    }

    /// Waits for the first list, and after that for a change. It is safe to cancel.
    #[cfg(not(target_family = "wasm"))]
    pub async fn next(&mut self) -> Result<&[RoomListing], Close> {
        while !self.take_news()? {
            self.connection.changed().await;
        }
        Ok(self.rooms())
    }

    fn take_news(&mut self) -> Result<bool, Close> {
        while self.connection.poll_event().is_some() {}
        match (self.connection.take_rooms(), self.connection.status()) {
            (Some(json), _) => {
                let rooms = serde_json::from_str(&json).map_err(|error| {
                    Close::new(CloseCode::BadMessage, format!("cannot read the room list: {error}"))
                })?;
                Ok(self.rooms.replace(rooms) != self.rooms)
            }
            (None, Status::Closed(close)) => Err(close.clone()),
            (None, _) => Ok(false),
        }
    }
}
