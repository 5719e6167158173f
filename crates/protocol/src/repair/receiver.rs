//! Puts pieces back in order, whichever path brought them, and joins them into messages.

use std::collections::VecDeque;
use std::mem;

use super::RepairError;
use super::bundle::{Piece, WINDOW};

/// How many pieces may wait for a reader who is busy. Later ones are ignored, and so sent again.
const MAX_UNREAD: u64 = 2 * WINDOW;

#[derive(Debug, Default)]
pub(super) struct Receiver {
    /// The number of the first in `pieces`.
    taken: u64,
    /// The number of the first that is missing.
    received: u64,
    /// Each with whether it is continued.
    pieces: VecDeque<Option<(bool, Vec<u8>)>>,
    message: Vec<u8>,
}

impl Receiver {
    pub fn received(&self) -> u64 {
        self.received
    }

    /// A bit for each piece after the first that is missing.
    pub fn held(&self) -> u128 {
        let later = self.pieces.iter().skip((self.received - self.taken) as usize + 1);
        later.rev().fold(0, |bits, piece| bits << 1 | u128::from(piece.is_some()))
    }

    pub fn insert_from_datagram(&mut self, piece: Piece<'_>) {
        if piece.number < (self.received + WINDOW).min(self.taken + MAX_UNREAD) {
            self.insert(piece);
        }
    }

    /// The stream loses nothing, and its sender skips only what has arrived.
    pub fn insert_from_stream(&mut self, piece: Piece<'_>) -> Result<(), RepairError> {
        if piece.number > self.received {
            return Err(RepairError::Malformed("the stream skipped a piece".into()));
        }
        self.insert(piece);
        Ok(())
    }

    fn insert(&mut self, piece: Piece<'_>) {
        if piece.number < self.received {
            return;
        }
        let index = (piece.number - self.taken) as usize;
        self.pieces.resize(self.pieces.len().max(index + 1), None);
        self.pieces[index].get_or_insert_with(|| (piece.is_continued, piece.bytes.to_vec()));
        while let Some(Some(_)) = self.pieces.get((self.received - self.taken) as usize) {
            self.received += 1;
        }
    }

    pub fn has_unread(&self) -> bool {
        self.taken < self.received
    }

    pub fn next_message(&mut self, limit: usize) -> Result<Option<Vec<u8>>, RepairError> {
        while self.has_unread()
            && let Some(Some((is_continued, bytes))) = self.pieces.pop_front()
        {
            self.taken += 1;
            if self.message.len() + bytes.len() > limit {
                return Err(RepairError::TooBig);
            }
            if self.message.is_empty() {
                self.message = bytes;
            } else {
                self.message.extend_from_slice(&bytes);
            }
            if !is_continued {
                return Ok(Some(mem::take(&mut self.message)));
            }
        }
        Ok(None)
    }
}
