//! New bytes, told as parts of some old ones and what is not in those.
//!
//! A delta is a run of steps. Each has bytes to append, then the start and the length of a part of the base to append.

use std::ops::Range;

use tickwire_protocol::{DecodeError, Put, Reader};

/// The shortest match that is searched for.
const BLOCK: usize = size_of::<u128>();
/// In less than this, only a common start and a common end are looked for.
const MIN_SEARCHED: usize = 256;

/// Writes a delta, from the start of the new bytes to their end.
pub(crate) struct Delta<'a> {
    base: &'a [u8],
    steps: Vec<u8>,
    /// The two halves of the step that is still growing.
    literal: Vec<u8>,
    copied: Range<usize>,
}

impl<'a> Delta<'a> {
    pub fn new(base: &'a [u8]) -> Self {
        Self { base, steps: Vec::new(), literal: Vec::new(), copied: 0..0 }
    }

    /// The new bytes go on with this part of the base.
    pub fn copy(&mut self, part: Range<usize>) {
        if part.is_empty() {
            return;
        }
        if self.copied.is_empty() {
            self.copied = part;
        } else if self.copied.end == part.start {
            self.copied.end = part.end;
        } else {
            self.end_step();
            self.copied = part;
        }
    }

    /// The new bytes go on with these.
    pub fn insert(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() && !self.copied.is_empty() {
            self.end_step();
        }
        self.literal.extend_from_slice(bytes);
    }

    /// The new bytes go on with `new`, which is likely to resemble the `old` part of the base. Returns whether they differ.
    pub fn replace(&mut self, old: Range<usize>, new: &[u8]) -> bool {
        let start = common_start(&self.base[old.clone()], new);
        let end = common_end(&self.base[old.start + start..old.end], &new[start..]);
        let (old_middle, new_middle) = (old.start + start..old.end - end, &new[start..new.len() - end]);
        self.copy(old.start..old_middle.start);
        if old_middle.len().min(new_middle.len()) < MIN_SEARCHED {
            self.insert(new_middle);
        } else {
            self.search(old_middle.clone(), new_middle);
        }
        self.copy(old_middle.end..old.end);
        !old_middle.is_empty() || !new_middle.is_empty()
    }

    /// As `replace`, finding the parts that `new` shares with `old` wherever they have moved to. It takes linear time.
    fn search(&mut self, old: Range<usize>, new: &[u8]) {
        let (offset, old) = (old.start, &self.base[old]);
        let bits = (old.len() / BLOCK).ilog2() + 2;
        let mut blocks = vec![0; 1 << bits];
        for (number, block) in old.as_chunks().0.iter().enumerate().rev() {
            blocks[slot(block, bits)] = number as u32;
        }
        // `new[..told]` has been written, and its last match ended at `old[matched]`.
        let (mut at, mut told, mut matched) = (0, 0, 0);
        while let Some(block) = new[at..].first_chunk() {
            let holds_block = |&from: &usize| old.get(from..).and_then(<[u8]>::first_chunk) == Some(block);
            // Most changes move nothing, and in bytes that repeat the table knows only the first place.
            let in_line = Some(matched + (at - told)).filter(holds_block);
            let Some(from) =
                in_line.or_else(|| Some(blocks[slot(block, bits)] as usize * BLOCK).filter(holds_block))
            else {
                at += 1;
                continue;
            };
            let before = common_end(&old[..from], &new[told..at]);
            let after = common_start(&old[from..], &new[at..]);
            self.insert(&new[told..at - before]);
            self.copy(offset + from - before..offset + from + after);
            (at, told, matched) = (at + after, at + after, from + after);
        }
        self.insert(&new[told..]);
    }

    fn end_step(&mut self) {
        self.steps.put_bytes(&self.literal);
        self.steps.put_uint(self.copied.start as u64);
        self.steps.put_uint(self.copied.len() as u64);
        self.literal.clear();
        self.copied = 0..0;
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.end_step();
        self.steps
    }
}

/// The new bytes that a delta's `steps` make of its base.
pub(crate) fn apply(base: &[u8], steps: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let (mut out, mut reader) = (Vec::with_capacity(base.len() + steps.len()), Reader::new(steps));
    while !reader.is_empty() {
        out.extend_from_slice(reader.bytes()?);
        let (start, length): (usize, usize) = (reader.narrow()?, reader.narrow()?);
        let part = base.get(start..).and_then(|rest| rest.get(..length));
        out.extend_from_slice(part.ok_or_else(|| DecodeError::new("a part lies outside its base"))?);
    }
    Ok(out)
}

fn slot(block: &[u8; BLOCK], bits: u32) -> usize {
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    let block = u128::from_le_bytes(*block);
    let folded = (block as u64).wrapping_mul(SPREAD).rotate_left(32) ^ (block >> 64) as u64;
    (folded.wrapping_mul(SPREAD) >> (64 - bits)) as usize
}

fn common_start(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<BLOCK>().0.iter().zip(b.as_chunks::<BLOCK>().0);
    let length = blocks.take_while(|(a, b)| a == b).count() * BLOCK;
    length + a[length..].iter().zip(&b[length..]).take_while(|(a, b)| a == b).count()
}

fn common_end(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_rchunks::<BLOCK>().1.iter().rev().zip(b.as_rchunks::<BLOCK>().1.iter().rev());
    let length = blocks.take_while(|(a, b)| a == b).count() * BLOCK;
    let bytes = a[..a.len() - length].iter().rev().zip(b[..b.len() - length].iter().rev());
    length + bytes.take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delta_rebuilds_the_new_bytes_and_its_size_follows_the_edits() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let base: Vec<u8> = (0..rng.usize(..6000)).map(|_| rng.u8(..)).collect();
            let (mut new, edits) = (base.clone(), rng.usize(..8));
            for _ in 0..edits {
                let at = rng.usize(..=new.len());
                let removed = at..new.len().min(at + rng.usize(..40));
                new.splice(removed, (0..rng.usize(..20)).map(|_| rng.u8(..)));
            }
            let mut delta = Delta::new(&base);
            assert_eq!(delta.replace(0..base.len(), &new), new != base, "seed {seed}");
            let steps = delta.finish();
            assert!(apply(&base, &steps).unwrap() == new, "seed {seed}");
            assert!(steps.len() <= MIN_SEARCHED + 80 * edits, "seed {seed}: {} bytes", steps.len());
        }
    }

    #[test]
    fn a_few_changes_among_bytes_that_repeat_cost_a_few_bytes_each() {
        let (base, mut new) = (vec![0; 100_000], vec![0; 100_000]);
        (1..10).for_each(|change| new[change * 9_999] = 1);
        let mut delta = Delta::new(&base);
        delta.replace(0..base.len(), &new);
        let steps = delta.finish();
        assert!(steps.len() < 100 && apply(&base, &steps).unwrap() == new, "{} bytes", steps.len());
    }
}
