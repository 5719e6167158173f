//! Resume tokens. To a client one is only text.

use std::fmt;

use tickwire_protocol::{Close, CloseCode, Data, PlayerId};

/// The unguessable part, as it is saved.
pub(crate) type Secret = (u64, u64);

pub(crate) fn split_secret(secret: u128) -> Secret {
    ((secret >> 64) as u64, secret as u64)
}

/// The token of the reservation that a seat gets if it is sent to another room. A player who missed the news can so be told
/// from their resume token alone, when the room that they were in has ended.
pub(crate) fn reservation_of_secret((high, low): Secret) -> String {
    format!("{high:016x}{low:016x}")
}

/// As `reservation_of_secret`, from a resume token.
pub fn reservation_of_token(token: &str) -> Option<String> {
    Token::parse(token).ok().map(|token| reservation_of_secret(token.secret))
}

pub(crate) struct Token {
    pub player: PlayerId,
    pub secret: Secret,
    /// That of the welcome that gave it.
    pub epoch: u64,
}

/// Why a seat ended or changed hands, kept for a player who was not there to hear it.
#[derive(Data)]
pub(crate) struct EndedSeat {
    pub player: PlayerId,
    pub secret: Secret,
    pub code: u16,
    pub reason: String,
}

pub(crate) fn seat_gone() -> Close {
    Close::new(CloseCode::SeatGone, "the seat is no longer held")
}

impl Token {
    pub fn parse(text: &str) -> Result<Self, Close> {
        let mut parts = text.splitn(3, '.');
        let mut parse = || {
            let player = PlayerId(parts.next()?.parse().ok()?);
            let secret = split_secret(u128::from_str_radix(parts.next()?, 16).ok()?);
            // A seat stored in version 1 has a token with no epoch.
            Some(Self { player, secret, epoch: parts.next().unwrap_or("0").parse().ok()? })
        };
        parse().ok_or_else(seat_gone)
    }

    /// Compares all the bits at once, so that the time taken says nothing of how near a guess was.
    pub fn opens(&self, player: PlayerId, secret: Secret) -> bool {
        let difference = (self.secret.0 ^ secret.0) | (self.secret.1 ^ secret.1);
        player == self.player && std::hint::black_box(difference) == 0
    }

    /// What to tell its holder if it opens no seat.
    pub fn refusal<'a>(&self, ended_seats: impl IntoIterator<Item = &'a EndedSeat>) -> Close {
        let ended = ended_seats.into_iter().find(|ended| self.opens(ended.player, ended.secret));
        let close = ended
            .and_then(|ended| Some(Close::new(CloseCode::from_number(ended.code.into())?, &ended.reason)));
        close.unwrap_or_else(seat_gone)
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { player, secret: (high, low), epoch } = self;
        write!(f, "{player}.{high:016x}{low:016x}.{epoch}")
    }
}
