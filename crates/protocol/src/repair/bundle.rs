//! What one datagram holds, or one WebSocket message once messages are numbered.
//!
//! ```text
//! byte    serial: counts the sender's datagrams
//! byte    flags: copies wanted (3 bits), hears, has loss, has held
//! byte    loss, in 256ths, if flagged
//! uint    pieces received without a gap
//! bytes   held: a bit for each piece after the first missing one, if flagged
//! pieces  until the end: uint numbers skipped, uint length × 2 + is continued, the bytes
//! ```

use crate::{DecodeError, Put, Reader};

/// The most of a message that one piece holds. With any header it fits [`super::MAX_DATAGRAM`].
pub(super) const MAX_PIECE: usize = 976;
/// The most that goes before a piece's bytes.
pub(super) const MAX_PIECE_HEAD: usize = 10;
/// How many pieces past the last acknowledged one may travel in datagrams.
pub(super) const WINDOW: u64 = 128;
pub(super) const MAX_COPIES: u8 = 4;

/// Every client counts exactly up to here.
const MAX_NUMBER: u64 = 1 << 53;
const HEARS: u8 = 8;
const HAS_LOSS: u8 = 16;
const HAS_HELD: u8 = 32;

/// What an end says about what it receives.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Receipt {
    pub copies: u8,
    /// Whether a datagram has reached it lately.
    pub hears: bool,
    pub loss: u8,
    pub received: u64,
    /// Bit n stands for piece `received` + 1 + n.
    pub held: u128,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Piece<'a> {
    pub number: u64,
    /// Whether the message goes on in the next piece.
    pub is_continued: bool,
    pub bytes: &'a [u8],
}

/// A bundle that is well formed to its end.
pub(super) struct Bundle<'a> {
    pub serial: u8,
    pub receipt: Receipt,
    pub pieces: Pieces<'a>,
}

impl<'a> Bundle<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(bytes);
        let (serial, flags) = (reader.byte()?, reader.byte()?);
        let loss = if flags & HAS_LOSS == 0 { 0 } else { reader.byte()? };
        let received = reader.uint()?;
        let held = if flags & HAS_HELD == 0 { &[] } else { reader.bytes()? };
        if flags & 7 > MAX_COPIES || flags >= 2 * HAS_HELD || held.len() > size_of::<u128>() {
            return Err(DecodeError::new("a bundle's header is malformed"));
        }
        let held = held.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let receipt = Receipt { copies: flags & 7, hears: flags & HEARS != 0, loss, received, held };
        let pieces = Pieces { reader, next: 0 };
        let mut rest = pieces.clone();
        while !rest.reader.is_empty() {
            rest.read()?;
        }
        Ok(Self { serial, receipt, pieces })
    }
}

#[derive(Clone)]
pub(super) struct Pieces<'a> {
    reader: Reader<'a>,
    next: u64,
}

impl<'a> Pieces<'a> {
    fn read(&mut self) -> Result<Piece<'a>, DecodeError> {
        let (number, head) = (self.next.saturating_add(self.reader.uint()?), self.reader.uint()?);
        if number >= MAX_NUMBER || !(1..=MAX_PIECE as u64).contains(&(head / 2)) {
            return Err(DecodeError::new("a bundle's piece is malformed"));
        }
        self.next = number + 1;
        Ok(Piece { number, is_continued: head % 2 == 1, bytes: self.reader.take(head as usize / 2)? })
    }
}

impl<'a> Iterator for Pieces<'a> {
    type Item = Piece<'a>;

    fn next(&mut self) -> Option<Piece<'a>> {
        if self.reader.is_empty() { None } else { self.read().ok() }
    }
}

/// Appends one bundle to a buffer.
pub(super) struct BundleWriter<'a> {
    out: &'a mut Vec<u8>,
    end: usize,
    next: u64,
}

impl<'a> BundleWriter<'a> {
    pub fn new(out: &'a mut Vec<u8>, limit: usize, serial: u8, receipt: Receipt) -> Self {
        let Receipt { copies, hears, loss, received, held } = receipt;
        let (end, flag) = (out.len() + limit, |flag, is_set| if is_set { flag } else { 0 });
        out.extend([
            serial,
            copies | flag(HEARS, hears) | flag(HAS_LOSS, loss > 0) | flag(HAS_HELD, held > 0),
        ]);
        out.extend((loss > 0).then_some(loss));
        out.put_uint(received);
        if held > 0 {
            out.put_bytes(&held.to_le_bytes()[..=held.ilog2() as usize / 8]);
        }
        Self { out, end, next: 0 }
    }

    /// Returns whether it fitted. Numbers must rise.
    pub fn add(&mut self, piece: Piece<'_>) -> bool {
        let fits = self.out.len() + MAX_PIECE_HEAD + piece.bytes.len() <= self.end;
        if fits {
            self.out.put_uint(piece.number - self.next);
            self.out.put_uint(piece.bytes.len() as u64 * 2 + u64::from(piece.is_continued));
            self.out.extend_from_slice(piece.bytes);
            self.next = piece.number + 1;
        }
        fits
    }
}
