//! The messages that open and close a connection.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::{DecodeError, PlayerId, Put, Reader, Schema, Tick};

/// The version of the protocol that this build speaks.
pub const PROTOCOL: u32 = 2;

/// A client's first message, sent as JSON.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "docs/protocol.md specifies it, and games do not see it")]
pub struct Hello {
    pub protocol: u32,
    pub game: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub private: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub filter: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<Queue>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub spectate: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation: Option<String>,
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub options: serde_json::Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resume: Option<Resume>,
    /// Whose seat `resume` is for. With it, the resume is refused if `auth` signs in somebody else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub redirected: bool,
    /// Asks for the room list, and for no seat.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub watch_rooms: bool,
}

impl Hello {
    /// Asks for any room of the game.
    pub fn new(game: impl Into<String>) -> Self {
        Self { protocol: PROTOCOL, game: game.into(), ..Self::default() }
    }
}

/// Leaves out the tokens, so that none reaches a log.
impl fmt::Debug for Hello {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hello").field("game", &self.game).field("room", &self.room).finish_non_exhaustive()
    }
}

/// Asks to wait for a group.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "docs/protocol.md specifies it, and games do not see it")]
pub struct Queue {
    pub size: u32,
    #[serde(default)]
    pub rating: f64,
}

/// Asks for a seat back.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    /// The seat's secret, from the last welcome.
    pub token: String,
    /// From the last welcome. It changes when the room goes back to a checkpoint.
    #[serde(default)]
    pub timeline: u64,
    /// How far the client has got in the seat's sequence of calls, so that none is delivered twice.
    #[serde(default)]
    pub calls: u64,
}

/// Seats a client, and tells it where the room's sequences stand.
#[derive(Clone, PartialEq)]
#[allow(missing_docs, reason = "docs/protocol.md specifies it, and games do not see it")]
pub struct Welcome {
    pub room: String,
    pub token: String,
    pub player: PlayerId,
    pub epoch: u64,
    pub timeline: u64,
    /// Of the last frame. On the wire, time is counted in frames: one for every `send_every` of the room's ticks.
    pub tick: Tick,
    pub seconds_per_tick: f64,
    pub send_every: u32,
    pub commands_applied: u64,
    pub calls_delivered: u64,
    pub last_input: u64,
    pub scene: u64,
    pub scene_name: String,
    /// Who the server takes the player for.
    pub user: String,
    pub schema: std::sync::Arc<Schema>,
}

impl Welcome {
    /// The time from one frame to the next.
    pub fn seconds_per_frame(&self) -> f64 {
        self.seconds_per_tick * f64::from(self.send_every)
    }
}

/// Leaves out the token, so that it reaches no log.
impl fmt::Debug for Welcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Welcome")
            .field("room", &self.room)
            .field("player", &self.player)
            .finish_non_exhaustive()
    }
}

macro_rules! close_codes {
    ($($(#[$doc:meta])* $variant:ident = $code:literal, $name:literal;)*) => {
        /// Why a connection ended. The number is also the WebSocket close code.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum CloseCode {
            $($(#[$doc])* $variant = $code,)*
        }

        impl CloseCode {
            /// Every code, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The code's name in the protocol, such as `room_full`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

close_codes! {
    /// The player asked to leave.
    Left = 4000, "left";
    /// The player was kicked, or the game refused their join.
    Kicked = 4001, "kicked";
    /// The room has ended, or is ending.
    RoomClosed = 4002, "room_closed";
    /// The room has no free seat of the sort that was asked for.
    RoomFull = 4003, "room_full";
    /// The room is locked against new joins.
    RoomLocked = 4004, "room_locked";
    /// There is no such game, room or recording.
    NotFound = 4005, "not_found";
    /// Authentication refused the client.
    Unauthorized = 4006, "unauthorized";
    /// The game cannot read the join's options.
    BadOptions = 4007, "bad_options";
    /// A message was malformed, or held a value past its bounds.
    BadMessage = 4008, "bad_message";
    /// A message was over the limit of size.
    TooBig = 4009, "too_big";
    /// The client sent too much, too fast.
    Flood = 4010, "flood";
    /// The seat that the client asked to have back is no longer kept.
    SeatGone = 4011, "seat_gone";
    /// Another connection took the seat.
    Replaced = 4012, "replaced";
    /// Too many calls went unacknowledged.
    Overflow = 4013, "overflow";
    /// The room hit an error on the server.
    RoomFailed = 4014, "room_failed";
    /// The client and the server have versions that do not fit.
    WrongProtocol = 4015, "wrong_protocol";
    /// The player is sent to the room that the reason names.
    Transferred = 4016, "transferred";
    /// The reservation is another user's, or is used, expired or unreadable.
    BadReservation = 4017, "bad_reservation";
    /// The user's stored profile cannot be used.
    BadProfile = 4018, "bad_profile";
    /// The user is banned.
    Banned = 4019, "banned";
    /// The room is moving, or going back to its checkpoint. The client resumes at once.
    Moving = 4100, "moving";
    /// The connection was silent for too long. The client resumes.
    Timeout = 4101, "timeout";
    /// The server cannot take the client just now. The client tries again after a pause.
    Unavailable = 4102, "unavailable";
}

impl CloseCode {
    /// The WebSocket close code, which is 4000 or more.
    pub fn number(self) -> u16 {
        self as u16
    }

    /// `None` for a number that is not one of this build's codes.
    pub fn from_number(number: u64) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| u64::from(code.number()) == number)
    }

    /// Whether the client should connect again and ask for the same thing.
    pub fn is_temporary(self) -> bool {
        self.number() >= 4100
    }
}

/// The end of a connection, or the refusal of one, with a reason fit to show a player.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{reason} ({})", code.name())]
pub struct Close {
    /// What a program should go by.
    pub code: CloseCode,
    /// Text for a player, except with [`CloseCode::Transferred`], where it is the transfer as JSON.
    pub reason: String,
}

impl Close {
    /// A close whose `reason` may be shown to a player.
    pub fn new(code: CloseCode, reason: impl Into<String>) -> Self {
        Self { code, reason: reason.into() }
    }
}

/// A server message that is not a frame.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "docs/protocol.md specifies it, and games do not see it")]
pub enum Control {
    Welcome(Box<Welcome>),
    Close(Close),
    Redirect {
        url: String,
        room: String,
    },
    Waiting {
        players: u64,
    },
    /// The token that later hellos give as `guest`. An empty one says to forget the last.
    Guest {
        token: String,
    },
    /// The whole room list, for a hello with `watch_rooms`.
    Rooms {
        json: String,
    },
}

impl Control {
    /// The whole message, as it is sent.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![0];
        match self {
            Self::Welcome(welcome) => {
                out.push(1);
                out.put_str(&welcome.room);
                out.put_str(&welcome.token);
                out.put_uint(welcome.player.0.into());
                out.put_uint(welcome.epoch);
                out.put_uint(welcome.timeline);
                out.put_uint(welcome.tick.0);
                out.put_f64(welcome.seconds_per_tick);
                out.put_uint(welcome.send_every.into());
                out.put_uint(welcome.commands_applied);
                out.put_uint(welcome.calls_delivered);
                out.put_uint(welcome.last_input);
                out.put_uint(welcome.scene);
                out.put_str(&welcome.scene_name);
                out.put_str(&welcome.user);
                welcome.schema.write(&mut out);
            }
            Self::Close(close) => {
                out.push(2);
                out.put_uint(close.code.number().into());
                out.put_str(&close.reason);
            }
            Self::Redirect { url, room } => {
                out.push(3);
                out.put_str(url);
                out.put_str(room);
            }
            Self::Waiting { players } => {
                out.push(4);
                out.put_uint(*players);
            }
            Self::Guest { token } => {
                out.push(5);
                out.put_str(token);
            }
            Self::Rooms { json } => {
                out.push(6);
                out.put_str(json);
            }
        }
        out
    }

    /// Reads a server message. `None` means that it is a frame.
    pub fn decode(message: &[u8]) -> Result<Option<Self>, DecodeError> {
        let mut reader = Reader::new(message);
        if reader.byte()? != 0 {
            return Ok(None);
        }
        Ok(Some(match reader.byte()? {
            1 => Self::Welcome(Box::new(Welcome {
                room: reader.str()?.to_owned(),
                token: reader.str()?.to_owned(),
                player: PlayerId(reader.narrow()?),
                epoch: reader.uint()?,
                timeline: reader.uint()?,
                tick: Tick(reader.uint()?),
                seconds_per_tick: reader.f64()?,
                send_every: reader.narrow()?,
                commands_applied: reader.uint()?,
                calls_delivered: reader.uint()?,
                last_input: reader.uint()?,
                scene: reader.uint()?,
                scene_name: reader.str()?.to_owned(),
                user: reader.str()?.to_owned(),
                schema: Schema::read(&mut reader)?.into(),
            })),
            2 => {
                let number = reader.uint()?;
                let code = CloseCode::from_number(number)
                    .ok_or_else(|| DecodeError::new(format!("{number} is not a close code")))?;
                Self::Close(Close::new(code, reader.str()?))
            }
            3 => Self::Redirect { url: reader.str()?.to_owned(), room: reader.str()?.to_owned() },
            4 => Self::Waiting { players: reader.uint()? },
            5 => Self::Guest { token: reader.str()?.to_owned() },
            6 => Self::Rooms { json: reader.str()?.to_owned() },
            other => return Err(DecodeError::new(format!("{other} is not a control message"))),
        }))
    }
}
