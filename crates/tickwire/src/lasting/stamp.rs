use std::fmt;

use crate::store::RoomKey;

/// What a profile's or a reservation's stamp says. No `id` is used twice, so an equal stamp means that nobody else has written.
#[derive(Debug, PartialEq)]
pub(crate) enum Stamp {
    Free {
        id: String,
    },
    Held {
        id: String,
        room: RoomKey,
    },
    /// A reservation that can no longer be used, and whose load is on its way to a profile.
    Unclaimed {
        id: String,
    },
}

impl Stamp {
    /// Any other text, such as an operator may put in a row of their own, is free.
    pub fn parse(text: &str) -> Self {
        let mut words = text.splitn(4, ' ').map(str::to_owned);
        match (words.next().as_deref(), words.next(), words.next(), words.next()) {
            (Some("held"), Some(id), Some(game), Some(room)) => {
                Self::Held { id, room: RoomKey { game, id: room } }
            }
            (Some("unclaimed"), Some(id), ..) => Self::Unclaimed { id },
            (_, id, ..) => Self::Free { id: id.unwrap_or_default() },
        }
    }

    pub fn into_id(self) -> String {
        let (Self::Free { id } | Self::Held { id, .. } | Self::Unclaimed { id }) = self;
        id
    }

    pub fn into_holder(self) -> Option<RoomKey> {
        if let Self::Held { room, .. } = self { Some(room) } else { None }
    }

    /// The stamp that follows a lease, which ends only once.
    pub fn after(lease: &str) -> String {
        Self::Free { id: Self::parse(lease).into_id() }.to_string()
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Free { id } => write!(formatter, "free {id}"),
            Self::Held { id, room } => write!(formatter, "held {id} {} {}", room.game, room.id),
            Self::Unclaimed { id } => write!(formatter, "unclaimed {id}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_names_its_room_whatever_the_room_is_called() {
        for room in ["main", " two  words ", "held a b c"] {
            let stamp =
                Stamp::Held { id: "7".into(), room: RoomKey { game: "town".into(), id: room.into() } };
            assert_eq!(Stamp::parse(&stamp.to_string()), stamp);
        }
    }
}
