//! What a client sends once it is seated: an acknowledgement, then items.

use crate::{DecodeError, EntityId, Put, Reader, Tick};

/// The largest packet, in bytes.
pub const MAX_BYTES: usize = 64 * 1024;
/// How many commands may be sent and not yet applied.
pub const WINDOW_COMMANDS: usize = 256;
/// How many bytes of their bodies.
pub const WINDOW_BYTES: usize = 256 * 1024;
/// Render times are sent in these fractions of a tick.
pub const SEEN_PER_TICK: u64 = 32;

/// The start of every packet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Acknowledgement {
    pub tick: Tick,
    pub calls: u64,
}

impl Acknowledgement {
    pub fn write(self, out: &mut Vec<u8>) {
        out.put_uint(self.tick.0);
        out.put_uint(self.calls);
    }

    #[inline]
    pub fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self { tick: Tick(reader.uint()?), calls: reader.uint()? })
    }
}

/// What the client had on screen when it made an item.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp {
    pub scene: u64,
    /// Render time, in [`SEEN_PER_TICK`]ths of a tick.
    pub seen: u64,
}

/// An entity, and the authority epoch under which the client acted on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    pub entity: EntityId,
    pub authority: u32,
}

/// One item of a packet. Each `value` is encoded by the server's schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Item<'a> {
    Input { stamp: Stamp, number: u64, value: &'a [u8] },
    Command { stamp: Stamp, value: &'a [u8] },
    EntityCommand { stamp: Stamp, claim: Claim, value: &'a [u8] },
    Request { stamp: Stamp, value: &'a [u8] },
    Leave,
    Write { scene: u64, claim: Claim, value: &'a [u8] },
    Ready { scene: u64 },
    Ping { id: u32 },
}

impl<'a> Item<'a> {
    /// Whether the item is numbered, counts against the window, and is applied exactly once.
    pub fn is_command(&self) -> bool {
        matches!(self, Self::Command { .. } | Self::EntityCommand { .. } | Self::Request { .. } | Self::Leave)
    }

    /// Appends the item, and returns the length of its body.
    pub fn write(&self, out: &mut Vec<u8>) -> usize {
        let (tag, numbers, value): (u8, &[u64], &[u8]) = match *self {
            Self::Input { stamp, number, value } => (1, &[stamp.scene, stamp.seen, number], value),
            Self::Command { stamp, value } => (2, &[stamp.scene, stamp.seen], value),
            Self::EntityCommand { stamp, claim, value } => {
                (3, &[stamp.scene, stamp.seen, claim.entity.0, claim.authority.into()], value)
            }
            Self::Request { stamp, value } => (4, &[stamp.scene, stamp.seen], value),
            Self::Leave => (5, &[], &[]),
            Self::Write { scene, claim, value } => {
                (6, &[scene, claim.entity.0, claim.authority.into()], value)
            }
            Self::Ready { scene } => (7, &[scene], &[]),
            Self::Ping { id } => (8, &[id.into()], &[]),
        };
        let uint_length = |number: &u64| (number | 1).ilog2() as usize / 7 + 1;
        let length = numbers.iter().map(uint_length).sum::<usize>() + value.len();
        out.push(tag);
        out.put_uint(length as u64);
        numbers.iter().for_each(|&number| out.put_uint(number));
        out.extend_from_slice(value);
        length
    }

    /// Reads an item, and gives the length of its body.
    #[inline]
    pub fn read(packet: &mut Reader<'a>) -> Result<(Self, usize), DecodeError> {
        let tag = packet.byte()?;
        let bytes = packet.bytes()?;
        let body = &mut Reader::new(bytes);
        let stamp = |body: &mut Reader<'_>| Ok(Stamp { scene: body.uint()?, seen: body.uint()? });
        let claim =
            |body: &mut Reader<'_>| Ok(Claim { entity: EntityId(body.uint()?), authority: body.narrow()? });
        let item = match tag {
            1 => Self::Input { stamp: stamp(body)?, number: body.uint()?, value: body.rest() },
            2 => Self::Command { stamp: stamp(body)?, value: body.rest() },
            3 => Self::EntityCommand { stamp: stamp(body)?, claim: claim(body)?, value: body.rest() },
            4 => Self::Request { stamp: stamp(body)?, value: body.rest() },
            5 => Self::Leave,
            6 => Self::Write { scene: body.uint()?, claim: claim(body)?, value: body.rest() },
            7 => Self::Ready { scene: body.uint()? },
            8 => Self::Ping { id: body.narrow()? },
            _ => return Err(DecodeError::new(format!("{tag} is not an item's tag"))),
        };
        Ok((item, bytes.len()))
    }
}
