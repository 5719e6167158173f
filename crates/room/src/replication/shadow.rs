//! What clients were last told about each part, and the difference from what it is now.

use smallvec::SmallVec;
use tickwire_protocol::{
    BitWriter, Capture, DecodeError, Header, Lane, Layout, Part, PartKey, Put, Reader, StateHead, Tick,
    cache, patch,
};

use crate::world::Entity;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct PageId(pub u32);

impl PageId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A place that a part has in a page.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub page: PageId,
    pub index: u16,
    /// The part is about to be hidden from this page's watchers, so they get none of this tick's changes.
    pub muted: bool,
}

#[derive(Default)]
pub(super) struct Shadow {
    /// 0 while no entity has this index.
    generation: u32,
    pub kind: u16,
    lanes: SmallVec<[Lane; 4]>,
    pub plain: SmallVec<[u8; 24]>,
    moved: Tick,
    /// Where that move's bits start in the tick's moves, and how many there are.
    pub motion: (u32, u32),
    pub slots: SmallVec<[Slot; 2]>,
}

impl Shadow {
    pub fn new(entity: &Entity, capture: &Capture) -> Self {
        Self {
            generation: entity.id.generation() as u32,
            kind: entity.kind,
            lanes: capture.lanes.iter().map(|&value| Lane { value, ..Lane::default() }).collect(),
            plain: SmallVec::from_slice(&capture.plain),
            ..Self::default()
        }
    }

    #[inline]
    pub fn is_vacant(&self) -> bool {
        self.generation == 0
    }

    /// The slots that hear of this tick's changes.
    #[inline]
    pub fn unmuted(&self) -> impl Iterator<Item = Slot> {
        self.slots.iter().copied().filter(|slot| !slot.muted)
    }

    /// Clears what its state says of how it has moved: the steps of this tick, and the scales and signs that earlier moves left.
    /// Returns whether there was any.
    pub fn forget_past(&mut self, now: Tick) -> bool {
        let telling = self.tells_of_past(now);
        if telling {
            self.lanes.iter_mut().for_each(|lane| *lane = Lane { value: lane.value, ..Lane::default() });
        }
        telling
    }

    #[inline]
    fn tells_of_past(&self, now: Tick) -> bool {
        self.lanes.iter().any(|lane| lane.scale != 0 || lane.fell || (self.moved == now && lane.step != 0))
    }

    pub fn write_state(&self, part: Part, now: Tick, out: &mut Vec<u8>) {
        let after_blank_header = self.plain.strip_prefix(Header::BLANK).filter(|_| part == Part::Public);
        let (has_steps, has_header) =
            (self.tells_of_past(now), part == Part::Public && after_blank_header.is_none());
        StateHead { kind: self.kind, generation: self.generation, has_steps, has_header }.write(out);
        for &lane in &self.lanes {
            Lane { step: if self.moved == now { lane.step } else { 0 }, ..lane }.write_state(has_steps, out);
        }
        out.extend_from_slice(after_blank_header.unwrap_or(&self.plain));
    }

    #[inline]
    pub fn has_moved(&self, capture: &Capture) -> bool {
        self.lanes.iter().zip(&capture.lanes).any(|(lane, &value)| lane.value != value)
    }

    /// Takes the captured numbers, and appends the move to them. `count` is told each field's bits.
    #[inline]
    pub fn write_move(
        &mut self,
        layout: &Layout,
        capture: &Capture,
        now: Tick,
        moves: &mut BitWriter,
        mut count: impl FnMut(usize, u64),
    ) {
        let (start, rested) = (moves.position(), self.moved + 1 != now);
        for ((lane, &value), leaf) in self.lanes.iter_mut().zip(&capture.lanes).zip(&layout.lanes) {
            let before = moves.position();
            if rested {
                lane.step = 0;
            }
            lane.write_move(leaf.ty, value, moves);
            count(leaf.field, (moves.position() - before) as u64);
        }
        (self.moved, self.motion) = (now, (start as u32, (moves.position() - start) as u32));
    }
}

/// By part, then by index.
#[derive(Default)]
pub(super) struct Shadows([Vec<Shadow>; 3]);

impl Shadows {
    #[inline]
    pub fn get(&self, key: PartKey) -> &Shadow {
        &self.0[key.part() as usize][key.index() as usize]
    }

    #[inline]
    pub fn get_mut(&mut self, key: PartKey) -> &mut Shadow {
        let (shadows, index) = (&mut self.0[key.part() as usize], key.index() as usize);
        if shadows.len() <= index {
            shadows.resize_with(index + 1, Shadow::default);
        }
        &mut shadows[index]
    }

    #[inline]
    pub fn prefetch(&self, index: u32) {
        self.0.iter().filter_map(|shadows| shadows.get(index as usize)).for_each(cache::fetch);
    }

    pub fn contains(&self, key: PartKey) -> bool {
        self.0[key.part() as usize].get(key.index() as usize).is_some_and(|shadow| !shadow.is_vacant())
    }
}

/// The buffers that a tick's comparisons use.
#[derive(Default)]
pub(super) struct Workspace {
    pub capture: Capture,
    pub patch: Vec<u8>,
    /// Each moved part's bits.
    pub moves: BitWriter,
}

/// Writes a change for each plain leaf that differs, and tells `count` the size of each, and its field unless it is the header.
pub(super) fn write_changes(
    layout: &Layout,
    part: Part,
    old: &[u8],
    new: &[u8],
    out: &mut Vec<u8>,
    mut count: impl FnMut(Option<usize>, usize),
) -> Result<(), DecodeError> {
    let (mut old, mut new) = (Reader::new(old), Reader::new(new));
    let has_header = part == Part::Public;
    if has_header {
        let header = Header::read(&mut new)?;
        if Header::read(&mut old)? != header {
            let start = out.len();
            out.put_uint(0);
            header.write(out);
            count(None, out.len() - start);
        }
    }
    for (position, leaf) in layout.plain.iter().enumerate() {
        let is_last = position + 1 == layout.plain.len();
        let before = if is_last { old.rest() } else { leaf.ty.take(&mut old)? };
        let after = if is_last {
            new.rest()
        } else if new.rest().starts_with(before) {
            // No value's bytes are a prefix of another's, so an unchanged leaf need not be walked twice.
            new.take(before.len())?
        } else {
            leaf.ty.take(&mut new)?
        };
        if before != after {
            let start = out.len();
            out.put_uint(position as u64 + u64::from(has_header));
            patch::diff(&leaf.ty, before, after, out)?;
            count(Some(leaf.field), out.len() - start);
        }
    }
    Ok(())
}
