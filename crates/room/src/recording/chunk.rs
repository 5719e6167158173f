//! A recording is chunks, end to end. Each stands alone, so several nodes can append to one file in any order, files can be
//! joined, and a reader finds its way on after damage.
//!
//! ```text
//! "TKWP"  version byte  the body's length  the body's CRC-32  CRC-32 of these 13 bytes       all little-endian
//! body    a Label, and then, in an LZ4 block, a Heading or a Content
//! ```
//!
//! Values are in their saved form.

use tickwire_protocol::compression::{compress, decompress};
use tickwire_protocol::{Data, Form, Reader, TypeSpec};

use crate::calls::Blob;
use crate::journal::{Origin, Span};

pub(super) const MAGIC: [u8; 4] = *b"TKWP";
const VERSION: u8 = 1;
pub(super) const PREFIX: usize = 17;

#[derive(Data)]
pub(super) struct Label {
    /// Runs are played in this order.
    pub run: (u64, u64),
    /// A segment's, with whether its content has a state. A run's heading has none.
    pub segment: Option<(Span, bool)>,
}

/// What all of a run's segments share.
#[derive(Data, Clone)]
pub(super) struct Heading {
    pub game: String,
    pub room: String,
    pub recording: u64,
    /// Tells one program from another, or is 0.
    pub build: u64,
    /// The checksum of the types that its steps are written in.
    pub step_types: u32,
    pub checkpoint_header: Blob,
    pub origin: Origin,
    /// The type's name and the served name of each of the server's games.
    pub neighbours: Vec<(String, String)>,
}

#[derive(Data)]
pub(super) struct Content {
    /// The room's value from a checkpoint, and the stamp and the JSON of each profile.
    pub state: Option<(Blob, Vec<(String, String)>)>,
    pub steps: Blob,
}

/// Why no chunk starts at a place.
pub(super) enum NoChunk {
    /// The bytes end before it does.
    Short,
    Version(u8),
    Damaged,
}

pub(super) fn write(label: &Label, value: &impl Data, out: &mut Vec<u8>) {
    let (start, mut body, mut bytes) = (out.len(), Vec::new(), Vec::new());
    label.encode(Form::Saved, &mut body);
    value.encode(Form::Saved, &mut bytes);
    body.extend(compress(&bytes));
    out.extend_from_slice(&MAGIC);
    out.push(VERSION);
    out.extend_from_slice(&(body.len() as u32).to_le_bytes());
    out.extend_from_slice(&crc32fast::hash(&body).to_le_bytes());
    out.extend_from_slice(&crc32fast::hash(&out[start..]).to_le_bytes());
    out.extend(body);
}

/// The length and the checksum of the body that follows a prefix.
pub(super) fn read_prefix(bytes: &[u8]) -> Result<(usize, u32), NoChunk> {
    if !bytes.iter().zip(MAGIC).all(|(&byte, magic)| byte == magic) {
        return Err(NoChunk::Damaged);
    }
    let prefix: &[u8; PREFIX] = bytes.first_chunk().ok_or(NoChunk::Short)?;
    let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|index| prefix[at + index]));
    match prefix[4] {
        _ if crc32fast::hash(&prefix[..13]) != word(13) => Err(NoChunk::Damaged),
        VERSION => Ok((word(5) as usize, word(9))),
        version => Err(NoChunk::Version(version)),
    }
}

/// The body of the chunk that `bytes` start with.
pub(super) fn read(bytes: &[u8]) -> Result<&[u8], NoChunk> {
    let (length, checksum) = read_prefix(bytes)?;
    let body = bytes[PREFIX..].get(..length).ok_or(NoChunk::Short)?;
    if crc32fast::hash(body) == checksum { Ok(body) } else { Err(NoChunk::Damaged) }
}

/// A body's label, and its compressed rest.
pub(super) fn split(body: &[u8]) -> Option<(Label, &[u8])> {
    let reader = &mut Reader::new(body);
    Some((Label::decode(&Label::ty(TypeSpec::SAVED), reader).ok()?, reader.rest()))
}

pub(super) fn unpack<T: Data>(compressed: &[u8]) -> Option<T> {
    T::decode(&T::ty(TypeSpec::SAVED), &mut Reader::new(&decompress(compressed)?)).ok()
}
