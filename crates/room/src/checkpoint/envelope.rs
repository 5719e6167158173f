//! The checksums around a whole checkpoint and an increment, and putting the two together.

use std::borrow::Cow;

use crate::delta;

const MAGIC: [u8; 4] = *b"TKWR";
pub(super) const VERSION: u8 = 1;
/// Where a whole checkpoint's body starts.
pub(super) const BODY: usize = MAGIC.len() + 1 + size_of::<u32>();

pub(super) enum Unreadable {
    Damaged,
    Version(u8),
}

/// Appends what comes before a whole checkpoint's body, which [`seal`] completes.
pub(super) fn open(out: &mut Vec<u8>) {
    out.extend_from_slice(&MAGIC);
    out.push(VERSION);
    out.resize(BODY, 0);
}

pub(super) fn seal(mut whole: Vec<u8>) -> Vec<u8> {
    let checksum = crc32fast::hash(&whole[BODY..]);
    whole[MAGIC.len() + 1..BODY].copy_from_slice(&checksum.to_le_bytes());
    whole
}

/// Makes an increment of the steps of a delta on `whole`.
pub(super) fn seal_increment(mut steps: Vec<u8>, whole: &[u8]) -> Vec<u8> {
    steps.extend_from_slice(&(whole.len() as u64).to_le_bytes());
    let checksum = increment_checksum(whole, &steps);
    steps.extend_from_slice(&checksum.to_le_bytes());
    steps
}

/// It covers the whole one's checksum, so an increment fits no other.
fn increment_checksum(whole: &[u8], increment: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&whole[..BODY]);
    hasher.update(increment);
    hasher.finalize()
}

/// The body of a whole checkpoint, with the increment that follows it, if one does, applied.
pub(super) fn body(saved: &[u8]) -> Result<Cow<'_, [u8]>, Unreadable> {
    match whole_body(saved) {
        Err(Unreadable::Damaged) => with_increment(saved).map(Cow::Owned).ok_or(Unreadable::Damaged),
        whole => whole.map(Cow::Borrowed),
    }
}

fn whole_body(whole: &[u8]) -> Result<&[u8], Unreadable> {
    let (&[version, a, b, c, d], body) =
        whole.strip_prefix(&MAGIC).and_then(|rest| rest.split_first_chunk()).ok_or(Unreadable::Damaged)?;
    if version != VERSION {
        return Err(Unreadable::Version(version));
    }
    if crc32fast::hash(body) == u32::from_le_bytes([a, b, c, d]) {
        Ok(body)
    } else {
        Err(Unreadable::Damaged)
    }
}

fn with_increment(saved: &[u8]) -> Option<Vec<u8>> {
    let (checked, &checksum) = saved.split_last_chunk()?;
    let (rest, &length) = checked.split_last_chunk()?;
    let (whole, steps) = rest.split_at_checked(u64::from_le_bytes(length).try_into().ok()?)?;
    whole_body(whole).ok()?;
    let fits = increment_checksum(whole, &checked[whole.len()..]) == u32::from_le_bytes(checksum);
    fits.then(|| delta::apply(whole, steps).ok())?
}
