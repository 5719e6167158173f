//! Changes to a plain leaf, found by comparing its bytes with those last sent.
//!
//! Comparing, and not logging edits, is what lets games use the standard collections, and keeps the memory for change
//! tracking at one copy however long nobody watches.

use rustc_hash::FxHashMap;

use crate::{DecodeError, Put, Reader, Type};

/// One entry of a collection. In a list or a set, the key is the whole entry.
#[derive(Clone, Copy)]
struct Entry<'a> {
    bytes: &'a [u8],
    key_length: usize,
}

impl<'a> Entry<'a> {
    fn key(&self) -> &'a [u8] {
        &self.bytes[..self.key_length]
    }
}

#[derive(Clone, Copy)]
struct Collection<'t> {
    key: &'t Type,
    value: &'t Type,
    ordered: bool,
}

impl<'t> Collection<'t> {
    fn of(ty: &'t Type) -> Option<Self> {
        match ty {
            Type::List { item, .. } => Some(Self { key: item, value: &Type::Unit, ordered: true }),
            Type::Set { item, .. } => Some(Self { key: item, value: &Type::Unit, ordered: false }),
            Type::Map { key, value, .. } => Some(Self { key, value, ordered: false }),
            _ => None,
        }
    }

    #[inline]
    fn entry<'a>(self, reader: &mut Reader<'a>) -> Result<Entry<'a>, DecodeError> {
        let start = reader.rest();
        let key_length = self.key.take(reader)?.len();
        if !matches!(self.value, Type::Unit) {
            self.value.skip(reader)?;
        }
        Ok(Entry { bytes: &start[..start.len() - reader.rest().len()], key_length })
    }

    fn entries<'a>(self, reader: &mut Reader<'a>) -> Result<Vec<Entry<'a>>, DecodeError> {
        reader.list(|reader| self.entry(reader))
    }

    /// The number of entries that both start with, and what is left of each between that and the entries both end with.
    fn differing<'a>(
        self,
        old: &'a [u8],
        new: &'a [u8],
    ) -> Result<(usize, [Vec<Entry<'a>>; 2]), DecodeError> {
        let (mut old, mut new) = (Reader::new(old), Reader::new(new));
        old.count()?;
        new.count()?;
        let shared_tail = old.rest().len() - shared_prefix(old.rest(), new.rest());
        let mut same = 0;
        loop {
            let mut ahead = old.clone();
            if old.is_empty() || self.entry(&mut ahead).is_err() || ahead.rest().len() < shared_tail {
                break;
            }
            new.take(old.rest().len() - ahead.rest().len())?;
            old = ahead;
            same += 1;
        }
        let suffix = shared_suffix(old.rest(), new.rest());
        let mut middles = [Vec::new(), Vec::new()];
        // Stop once both sides are at the start of an entry, the same distance into the shared suffix.
        while old.rest().len() != new.rest().len() || old.rest().len() > suffix {
            let (side, reader) =
                if old.rest().len() >= new.rest().len() { (0, &mut old) } else { (1, &mut new) };
            middles[side].push(self.entry(reader)?);
        }
        Ok((same, middles))
    }
}

const BLOCK: usize = 64;

fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.chunks_exact(BLOCK).zip(b.chunks_exact(BLOCK)).take_while(|(a, b)| a == b).count() * BLOCK;
    blocks + a[blocks..].iter().zip(&b[blocks..]).take_while(|(a, b)| a == b).count()
}

fn shared_suffix(a: &[u8], b: &[u8]) -> usize {
    let blocks =
        a.rchunks_exact(BLOCK).zip(b.rchunks_exact(BLOCK)).take_while(|(a, b)| a == b).count() * BLOCK;
    blocks + a.iter().rev().skip(blocks).zip(b.iter().rev().skip(blocks)).take_while(|(a, b)| a == b).count()
}

/// Appends the change that turns the value `old` into `new`.
pub fn diff(ty: &Type, old: &[u8], new: &[u8], out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let Some(collection) = Collection::of(ty) else {
        out.extend_from_slice(new);
        return Ok(());
    };
    let (same, [old, new]) = collection.differing(old, new)?;
    if collection.ordered {
        let edits = list_edits(same, &old, &new);
        out.put_uint(edits.len() as u64);
        for edit in edits {
            out.put_uint(edit.keep as u64);
            out.put_uint(edit.remove as u64);
            put_all(new[edit.insert].iter().map(|entry| entry.bytes), out);
        }
    } else {
        let mut gone: FxHashMap<_, _> = old.iter().map(|entry| (entry.key(), entry.bytes)).collect();
        let set: Vec<_> = new.iter().filter(|entry| gone.remove(entry.key()) != Some(entry.bytes)).collect();
        let removed: Vec<_> = old.iter().map(Entry::key).filter(|key| gone.contains_key(key)).collect();
        put_all(removed.into_iter(), out);
        put_all(set.into_iter().map(|entry| entry.bytes), out);
    }
    Ok(())
}

fn put_all<'a>(values: impl ExactSizeIterator<Item = &'a [u8]>, out: &mut Vec<u8>) {
    out.put_uint(values.len() as u64);
    values.for_each(|value| out.extend_from_slice(value));
}

struct Edit {
    keep: usize,
    remove: usize,
    insert: std::ops::Range<usize>,
}

/// A greedy edit script, in time linear in the lists: after each mismatch it moves to the nearest place where they agree
/// again. It is the shortest for the ways that games change lists (writes, pushes, pops, inserts and removes), and right
/// for any other.
fn list_edits(mut keep: usize, old: &[Entry<'_>], new: &[Entry<'_>]) -> Vec<Edit> {
    let mut edits = Vec::new();
    let (mut from, mut to) = (0, 0);
    let mut seen = [FxHashMap::default(), FxHashMap::default()];
    while from < old.len() || to < new.len() {
        if matches!((old.get(from), new.get(to)), (Some(a), Some(b)) if a.bytes == b.bytes) {
            (keep, from, to) = (keep + 1, from + 1, to + 1);
            continue;
        }
        let (remove, insert) = next_agreement(&old[from..], &new[to..], &mut seen);
        edits.push(Edit { keep: std::mem::take(&mut keep), remove, insert: to..to + insert });
        (from, to) = (from + remove, to + insert);
    }
    edits
}

/// How many entries to pass in each list before two in a row agree. Two, because in a list of few distinct values one
/// agrees by chance.
fn next_agreement<'a>(
    old: &[Entry<'a>],
    new: &[Entry<'a>],
    [in_old, in_new]: &mut [FxHashMap<[&'a [u8]; 2], usize>; 2],
) -> (usize, usize) {
    let pair = |list: &[Entry<'a>], at: usize| {
        Some([list.get(at)?.bytes, list.get(at + 1).map_or(&[][..], |e| e.bytes)])
    };
    for seen in [&mut *in_old, &mut *in_new] {
        seen.clear();
        seen.shrink_to(16);
    }
    for at in 0..old.len().max(new.len()) {
        let (old_pair, new_pair) = (pair(old, at), pair(new, at));
        if old_pair == new_pair {
            return (at, at);
        }
        if let Some(&insert) = old_pair.and_then(|pair| in_new.get(&pair)) {
            return (at, insert);
        }
        if let Some(&remove) = new_pair.and_then(|pair| in_old.get(&pair)) {
            return (remove, at);
        }
        old_pair.map(|pair| in_old.entry(pair).or_insert(at));
        new_pair.map(|pair| in_new.entry(pair).or_insert(at));
    }
    (old.len(), new.len())
}

/// Reads a change and writes the value that it makes of `old`. New keys of a map or a set go last.
pub fn apply(ty: &Type, old: &[u8], change: &mut Reader<'_>, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let Some(collection) = Collection::of(ty) else {
        out.extend_from_slice(ty.take(change)?);
        return Ok(());
    };
    let old = collection.entries(&mut Reader::new(old))?;
    let mut new: Vec<&[u8]> = Vec::with_capacity(old.len());
    if collection.ordered {
        let past_the_end = || DecodeError::new("an edit goes past the end of a list");
        let mut rest = &old[..];
        for _ in 0..change.count()? {
            let (kept, after) = rest.split_at_checked(change.narrow()?).ok_or_else(past_the_end)?;
            rest = after.get(change.narrow::<usize>()?..).ok_or_else(past_the_end)?;
            new.extend(kept.iter().chain(&collection.entries(change)?).map(|entry| entry.bytes));
        }
        new.extend(rest.iter().map(|entry| entry.bytes));
    } else {
        let removed = change.list(|change| collection.key.take(change))?;
        let set = collection.entries(change)?;
        let mut changes: FxHashMap<_, _> = removed.into_iter().map(|key| (key, None)).collect();
        changes.extend(set.iter().map(|entry| (entry.key(), Some(entry.bytes))));
        new.extend(old.iter().filter_map(|entry| changes.remove(entry.key()).unwrap_or(Some(entry.bytes))));
        new.extend(set.iter().filter_map(|entry| changes.remove(entry.key()).flatten()));
    }
    put_all(new.into_iter(), out);
    Ok(())
}
