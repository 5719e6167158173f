//! What a node can be asked about itself, by its own dashboard or another node's.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::accounts::MAX_REASON_BYTES;
use crate::store::RoomKey;

#[derive(Serialize, Deserialize)]
#[serde(tag = "query", rename_all = "snake_case")]
pub(super) enum Query {
    Node(SearchText),
    Players(SearchText),
    Room(LookAtRoom),
    Kick(KickPlayer),
    Close(CloseRoom),
    Drain,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SearchText {
    #[serde(default)]
    pub search: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LookAtRoom {
    #[serde(flatten)]
    pub room: RoomKey,
    /// Their entities are listed however many others there are.
    pub player: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct KickPlayer {
    #[serde(flatten)]
    pub room: RoomKey,
    #[serde(default, deserialize_with = "reason")]
    pub reason: String,
    pub player: u32,
    /// With this, the order holds only for the player whom the admin was looking at.
    pub seat: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct CloseRoom {
    #[serde(flatten)]
    pub room: RoomKey,
    #[serde(default, deserialize_with = "reason")]
    pub reason: String,
    /// With this, the order holds only for the room that the admin was looking at.
    pub timeline: Option<u64>,
}

fn reason<'de, D: serde::Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let too_long = || serde::de::Error::custom(format!("a reason has at most {MAX_REASON_BYTES} bytes"));
    Some(String::deserialize(from)?).filter(|reason| reason.len() <= MAX_REASON_BYTES).ok_or_else(too_long)
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum QueryResult {
    Done(Value),
    NoRoom,
    NoPlayer,
    OtherRoom,
    OtherPlayer,
}
