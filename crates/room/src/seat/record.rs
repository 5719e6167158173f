use std::collections::BTreeMap;

use tickwire_protocol::{Data, PlayerId, Tick};

use super::token::Secret;
use crate::calls::CallLog;
use crate::definition::Settings;
use crate::interest::{Observer, Sight, View};

/// Who a player is, as the server's authentication hook decided. A client has no say in it.
#[derive(Data, Debug, Clone, Default, PartialEq, Eq)]
pub struct Identity {
    /// The id that their profile, scores and ban are kept under.
    pub user: String,
    /// They have no account, and the server made up their user.
    pub guest: bool,
    /// They came with the admin token, or the hook gave them its rights.
    pub admin: bool,
    /// Whatever else the hook or their token says of them.
    pub claims: BTreeMap<String, String>,
}

impl Identity {
    /// The user of everyone who joins with the server's admin token.
    pub const ADMIN: &str = "admin";

    /// Whether `user` is theirs alone. Holders of the admin token share one.
    pub(crate) fn has_own_name(&self) -> bool {
        let is_token_holder = self.admin && self.claims.is_empty() && self.user == Self::ADMIN;
        !self.user.is_empty() && !is_token_holder
    }

    /// The user, if they have signed in as one person.
    pub(crate) fn person(&self) -> Option<&str> {
        (!self.guest && self.has_own_name()).then_some(&self.user)
    }

    /// The user, if they may have only one seat in a room.
    pub(crate) fn seat_holder(&self, settings: &Settings) -> Option<&str> {
        if settings.several_seats { None } else { self.person() }
    }
}

/// What the game has been told about a seat's connection.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Presence {
    #[default]
    Connected,
    /// Cut off by the room's own move. The game hears of it only if the player is slow to follow.
    Following {
        since: Tick,
    },
    Away {
        since: Tick,
    },
}

/// How well a seat's client is in touch, as far as the game can tell.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Contact {
    /// It has no connection, or one that has gone quiet.
    #[default]
    Lost,
    Loading,
    Good,
}

/// The part of a seat that is saved.
#[derive(Data, Default)]
pub(crate) struct SeatRecord {
    pub player: PlayerId,
    pub presence: Presence,
    pub spectator: bool,
    pub team: Option<u8>,
    pub view: Option<View>,
    pub commands_applied: u64,
    pub last_input: u64,
    pub last_active: Tick,
    /// How far behind the room the player's screen was at their last input or command, in 32nds of a tick.
    pub lag: u64,
    pub calls: CallLog,
    /// The scene at their join, which they may act in before they have loaded it.
    pub first_scene: u64,
    /// The last scene for which the `ready` hook ran.
    pub ready_scene: Option<u64>,
    pub secret: Secret,
    /// The epoch of its last welcome.
    pub welcomed: u64,
    /// Above the room's timeline if this player alone saw something that has been lost.
    pub timeline: u64,
    pub identity: Identity,
    /// What the game calls the player, for operators and on leaderboards.
    pub label: String,
    /// The stamp under which it holds its user's profile, or empty.
    pub lease: String,
    /// The token of the reservation that it was taken with, or empty.
    pub reservation: String,
}

impl SeatRecord {
    #[inline]
    pub fn observer<'a>(&self, sight: &'a Sight) -> Observer<'a> {
        Observer { player: self.player, team: self.team, sight }
    }

    /// Whether something that the client made in `scene` still applies in the room's.
    #[inline]
    pub fn is_in_scene(&self, scene: u64, room_scene: u64) -> bool {
        scene.max(self.first_scene) >= room_scene
    }

    /// Whether the game has been told that the player has no connection.
    pub fn is_away(&self) -> bool {
        matches!(self.presence, Presence::Away { .. })
    }

    /// Notes that the room, and not the player, is ending the connection.
    pub fn follow_room(&mut self, now: Tick) {
        if self.presence == Presence::Connected {
            self.presence = Presence::Following { since: now };
        }
    }
}
