//! A player between their hello and their seat, on this node or passed to another.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use tickwire_protocol::Hello;
use tickwire_room::Identity;

use crate::cluster::Wanted;
use crate::matchmaking::worlds;
use crate::store::{Creation, RoomKey};

/// How a player's room was chosen.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Via {
    #[default]
    Name,
    /// If the room has no seat after all, another will do.
    Match,
    /// The room is for a group, and so private.
    Queue,
}

/// An authenticated player on the way to a room.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PendingJoin {
    pub hello: Hello,
    /// The hello's options wait as text, since parsed JSON can take a hundred times the memory.
    pub options: String,
    #[serde(with = "IdentityFields")]
    pub identity: Identity,
    pub via: Via,
    pub address: Option<IpAddr>,
    /// The node that they reached cannot reach the store, and has passed them to another.
    pub passed_on: bool,
    /// The store has the hello's reservation, and it is theirs.
    #[serde(default)]
    pub is_reserved: bool,
    #[serde(skip)]
    pub fresh: bool,
    #[serde(skip)]
    pub may_redirect: bool,
    #[serde(skip)]
    pub origin: Option<String>,
    /// The rooms that they were matched to in vain, and how many of those had no open seat.
    pub refused_by: Vec<String>,
    pub bounces: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Identity")]
struct IdentityFields {
    user: String,
    guest: bool,
    admin: bool,
    claims: BTreeMap<String, String>,
}

impl PendingJoin {
    /// `None` until a room has been chosen.
    pub fn wanted(&self) -> Option<Wanted> {
        let Hello { game, room, resume, private, filter, reservation, .. } = &self.hello;
        let key = RoomKey { game: game.clone(), id: room.clone()? };
        let creation = match resume {
            Some(_) => Creation::Never,
            None if reservation.is_some() && !self.is_reserved => Creation::Never,
            None if !worlds::may_make(&key.id, filter) => Creation::Never,
            None if self.fresh => Creation::Fresh,
            None => Creation::IfAbsent,
        };
        let private = (*private || self.via == Via::Queue) && !worlds::is_world(&key.id);
        let token = resume.as_ref().map(|resume| resume.token.clone());
        Some(Wanted {
            key,
            creation,
            private,
            metadata: filter.clone(),
            maker: self.address.filter(|_| !self.is_reserved),
            is_by_server: self.is_reserved,
            token,
        })
    }

    /// Forgets the room that they were matched to, so that another is chosen.
    pub fn pass_over_room(&mut self) {
        self.refused_by.extend(self.hello.room.take());
    }
}
