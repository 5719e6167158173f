//! A frame is the ticks since the last one, the motion bits of each page held, and then records.

use crate::{DecodeError, EntityId, Part, PlayerId, Put, Reader};

/// The tag that starts a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Record {
    Patch,
    State,
    Enter,
    Leave,
    Destroy,
    Watch,
    Unwatch,
    Reset,
    Complete,
    Scene,
    Call,
    Reply,
    Applied,
    Input,
    Pong,
    Prompt,
    /// The player's whole profile. Its argument is its body's length, and it counts as a call.
    Profile,
    /// A [`Spawn`]. Its argument is its body's length.
    Spawn,
    /// An extended record that this build does not know, to be passed over. Its argument is its body's length.
    Unknown,
}

/// The last tag. With the argument 0 it is a prompt. Any other argument numbers an extended record, whose length follows.
const ESCAPE: u64 = Record::Prompt as u64;

impl Record {
    #[inline]
    pub fn write(self, argument: u64, out: &mut Vec<u8>) {
        if self as u64 > ESCAPE {
            out.put_uint((self as u64 - ESCAPE) << 4 | ESCAPE);
            out.put_uint(argument);
        } else {
            out.put_uint(argument << 4 | self as u64);
        }
    }

    /// Reads a record's tag and argument.
    #[inline]
    pub fn read(reader: &mut Reader<'_>) -> Result<(Self, u64), DecodeError> {
        use Record::*;
        const BY_TAG: [Record; 16] = [
            Patch, State, Enter, Leave, Destroy, Watch, Unwatch, Reset, Complete, Scene, Call, Reply,
            Applied, Input, Pong, Prompt,
        ];
        let head = reader.uint()?;
        Ok(match (head & 15, head >> 4) {
            (ESCAPE, 1) => (Profile, reader.uint()?),
            (ESCAPE, 2) => (Spawn, reader.uint()?),
            (ESCAPE, 3..) => (Unknown, reader.uint()?),
            (tag, argument) => (BY_TAG[tag as usize], argument),
        })
    }
}

/// Writes the record that carries a profile, given in its wire form.
pub fn write_profile(body: &[u8], out: &mut Vec<u8>) {
    Record::Profile.write(body.len() as u64, out);
    out.extend_from_slice(body);
}

/// Tells a player which entity one of their inputs spawned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Spawn {
    pub input: u64,
    /// How many of its kind that input had spawned before it.
    pub ordinal: u64,
    pub entity: EntityId,
    /// The room's ticks from the one that spawned it to the frame's.
    pub age: u64,
}

impl Spawn {
    /// Writes the whole record.
    pub fn write(self, out: &mut Vec<u8>) {
        let mut body = Vec::new();
        [self.input, self.ordinal, self.entity.0, self.age]
            .into_iter()
            .for_each(|number| body.put_uint(number));
        Record::Spawn.write(body.len() as u64, out);
        out.extend_from_slice(&body);
    }

    pub fn read(body: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self {
            input: body.uint()?,
            ordinal: body.uint()?,
            entity: EntityId(body.uint()?),
            age: body.uint()?,
        })
    }
}

/// Names one part of the entity at an index.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartKey(u32);

impl PartKey {
    #[inline]
    pub fn new(index: u32, part: Part) -> Self {
        Self(index << 2 | part as u32)
    }

    #[inline]
    pub fn index(self) -> u32 {
        self.0 >> 2
    }

    #[inline]
    pub fn part(self) -> Part {
        match self.0 & 3 {
            0 => Part::Public,
            1 => Part::Team,
            _ => Part::Owner,
        }
    }

    #[inline]
    pub fn to_wire(self) -> u64 {
        self.0.into()
    }

    /// Writes it as a page's slots are named: by its difference from the key before.
    #[inline]
    pub fn write_after(self, previous: Self, out: &mut Vec<u8>) {
        out.put_int(i64::from(self.0) - i64::from(previous.0));
    }

    pub fn read_after(previous: Self, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Self::from_wire(previous.to_wire().wrapping_add_signed(reader.int()?))
    }

    pub fn from_wire(key: u64) -> Result<Self, DecodeError> {
        if key >> 2 < crate::EntityId::INDEXES.into() && key & 3 != 3 {
            Ok(Self(key as u32))
        } else {
            Err(DecodeError::new(format!("{key} is not a part's key")))
        }
    }
}

/// How a part's state starts. It says which of the usual things the rest leaves out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StateHead {
    pub kind: u16,
    pub generation: u32,
    /// Otherwise all of each lane but its value is 0.
    pub has_steps: bool,
    /// Otherwise a public part's header is blank.
    pub has_header: bool,
}

impl StateHead {
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) {
        let has_generation = self.generation != 1;
        let flags =
            u64::from(has_generation) | u64::from(self.has_steps) << 1 | u64::from(self.has_header) << 2;
        out.put_uint(u64::from(self.kind) << 3 | flags);
        if has_generation {
            out.put_uint(self.generation.into());
        }
    }

    pub fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let head: u32 = reader.narrow()?;
        Ok(Self {
            kind: u16::try_from(head >> 3).map_err(|_| DecodeError::new("a state names no kind"))?,
            generation: if head & 1 == 0 { 1 } else { reader.narrow()? },
            has_steps: head & 2 != 0,
            has_header: head & 4 != 0,
        })
    }
}

/// What every viewer is told about an entity besides its fields.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Header<'a> {
    pub owner: Option<PlayerId>,
    /// Rises when the owner changes or is corrected.
    pub authority: u32,
    pub avatar: bool,
    /// Counts teleports, in seven bits.
    pub teleports: u8,
    /// The id of the scene object that it stands for, or empty.
    pub placed: &'a str,
}

impl<'a> Header<'a> {
    /// The bytes of the default.
    pub const BLANK: &'static [u8] = &[0; 4];

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        out.put_uint(self.owner.map_or(0, |owner| owner.0.into()));
        out.put_uint(self.authority.into());
        out.push(self.teleports << 1 | u8::from(self.avatar));
        out.put_str(self.placed);
    }

    pub fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        let owner = Some(PlayerId(reader.narrow()?)).filter(|owner| owner.0 != 0);
        let authority = reader.narrow()?;
        let flags = reader.byte()?;
        Ok(Self { owner, authority, avatar: flags & 1 == 1, teleports: flags >> 1, placed: reader.str()? })
    }
}
