//! One part of an entity, as the client holds it.

use std::collections::VecDeque;
use std::mem;

use smallvec::SmallVec;
use tickwire_protocol::{BitReader, Capture, DecodeError, Flags, Lane, LaneType, Put, Reader, Type, patch};

use crate::history::{History, Span, Teleports};
use crate::interpolation::{self, Moment};
use crate::layout::{FieldLayout, Leaf, Number, PartLayout};

/// The frame being applied.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FrameTime {
    pub tick: u64,
    /// How many ticks of history to keep: a power of two, or 0 for a client that draws nothing.
    pub depth: u64,
}

#[derive(Debug, Default)]
pub(crate) struct HeldPart {
    lanes: SmallVec<[Lane; 4]>,
    /// Each plain leaf, as it is on the wire.
    plain: Vec<Vec<u8>>,
    /// The number of slots that hold it.
    slots: u32,
    /// It lost its slots to a reset, and waits for the next *complete*.
    kept: bool,
    moved: u64,
    /// The length of its last move, which other slots repeat.
    move_bits: usize,
    /// The last tick in which it was given a patch or a state.
    written: u64,
    history: History,
    /// What in-step leaves held before recent ticks, oldest first.
    earlier: VecDeque<Earlier>,
}

#[derive(Debug)]
struct Earlier {
    until: u64,
    leaf: usize,
    bytes: Vec<u8>,
}

impl HeldPart {
    /// A part of a value that this client made.
    pub fn captured(layout: &PartLayout, capture: &Capture) -> Result<Self, DecodeError> {
        let lanes = capture.lanes.iter().map(|&value| Lane { value, ..Lane::default() }).collect();
        let mut reader = Reader::new(&capture.plain);
        let plain = layout.plain.iter().map(|leaf| leaf.ty.take(&mut reader).map(<[u8]>::to_vec));
        Ok(Self { lanes, plain: plain.collect::<Result<_, _>>()?, ..Self::default() })
    }

    pub fn has_slot(&self) -> bool {
        self.slots > 0
    }

    /// Whether it stays at the end of this frame.
    pub fn stays(&self) -> bool {
        self.has_slot() || self.kept
    }

    pub fn gain_slot(&mut self) {
        (self.slots, self.kept) = (self.slots + 1, false);
    }

    /// With `keep`, it stays without a slot until [`stop_keeping`](Self::stop_keeping).
    pub fn lose_slot(&mut self, keep: bool) {
        (self.slots, self.kept) = (self.slots - 1, keep);
    }

    /// Returns whether it was kept.
    pub fn stop_keeping(&mut self) -> bool {
        mem::take(&mut self.kept)
    }

    /// Returns `false` if it has had this tick's patch or state through another slot.
    pub fn start_patch(&mut self, tick: u64) -> bool {
        mem::replace(&mut self.written, tick) != tick
    }

    /// Reads the lanes of a state. It starts the part afresh, keeping only its memory.
    pub fn read_lanes(
        &mut self,
        layout: &PartLayout,
        has_steps: bool,
        tick: u64,
        reader: &mut Reader<'_>,
    ) -> Result<(), DecodeError> {
        (self.slots, self.kept, self.moved, self.written) = (0, false, tick, tick);
        self.history.clear();
        self.earlier.clear();
        self.lanes.clear();
        for _ in &layout.lanes {
            self.lanes.push(Lane::read_state(has_steps, reader)?);
        }
        Ok(())
    }

    /// Reads the plain leaves of a state.
    pub fn read_plain(&mut self, layout: &PartLayout, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        self.plain.resize_with(layout.plain.len(), Vec::new);
        for (bytes, leaf) in self.plain.iter_mut().zip(&layout.plain) {
            leaf.ty.take(reader)?.clone_into(bytes);
        }
        Ok(())
    }

    /// Takes the values of a state that was read into `state`, and keeps its own past.
    pub fn overwrite(&mut self, layout: &PartLayout, state: &mut Self, time: FrameTime) {
        let moves =
            !numbers(layout, &self.lanes, &self.plain).eq(numbers(layout, &state.lanes, &state.plain));
        if moves {
            self.hold(layout, time);
        }
        mem::swap(&mut self.lanes, &mut state.lanes);
        for (leaf, bytes) in state.plain.iter_mut().enumerate() {
            self.replace(layout, leaf, bytes, time);
        }
        if moves {
            self.record(layout, time);
        }
        (self.moved, self.written) = (time.tick, time.tick);
    }

    #[inline]
    pub fn read_move(
        &mut self,
        layout: &PartLayout,
        time: FrameTime,
        bits: &mut BitReader<'_>,
    ) -> Result<(), DecodeError> {
        if self.moved == time.tick {
            return bits.skip(self.move_bits);
        }
        self.hold(layout, time);
        let (start, rested) = (bits.position(), self.moved + 1 != time.tick);
        let read = self.lanes.iter_mut().zip(&layout.lanes).try_for_each(|(lane, &ty)| {
            if rested {
                lane.step = 0;
            }
            lane.read_move(ty, bits)
        });
        (self.moved, self.move_bits) = (time.tick, bits.position() - start);
        self.record(layout, time);
        read
    }

    /// Call this before changing a number, and `record` after.
    #[inline]
    fn hold(&mut self, layout: &PartLayout, time: FrameTime) {
        if time.depth > 0 && !layout.numbers.is_empty() {
            self.history.hold(numbers(layout, &self.lanes, &self.plain), time.tick, time.depth);
        }
    }

    #[inline]
    fn record(&mut self, layout: &PartLayout, time: FrameTime) {
        if time.depth > 0 && !layout.numbers.is_empty() {
            self.history.record(numbers(layout, &self.lanes, &self.plain), time.tick);
        }
    }

    /// The last tick in which a number changed, or 0.
    pub fn last_change(&self) -> u64 {
        self.history.last()
    }

    /// Reads one change of a patch.
    pub fn read_change(
        &mut self,
        layout: &PartLayout,
        leaf: usize,
        time: FrameTime,
        change: &mut Reader<'_>,
        scratch: &mut Vec<u8>,
    ) -> Result<(), DecodeError> {
        let ty = &layout.plain.get(leaf).ok_or_else(|| DecodeError::new("a patch names no leaf"))?.ty;
        scratch.clear();
        patch::apply(ty, &self.plain[leaf], change, scratch)?;
        let moves = matches!(ty, Type::F64(_));
        if moves {
            self.hold(layout, time);
        }
        self.replace(layout, leaf, scratch, time);
        if moves {
            self.record(layout, time);
        }
        Ok(())
    }

    fn replace(&mut self, layout: &PartLayout, leaf: usize, bytes: &[u8], time: FrameTime) {
        if layout.plain[leaf].in_step && time.depth > 0 && self.plain[leaf] != bytes {
            let mut spare = Vec::new();
            while let Some(old) = self.earlier.pop_front_if(|old| old.until + time.depth < time.tick) {
                spare = old.bytes;
            }
            let bytes = mem::replace(&mut self.plain[leaf], spare);
            self.earlier.push_back(Earlier { until: time.tick, leaf, bytes });
        }
        bytes.clone_into(&mut self.plain[leaf]);
    }

    /// Appends a field's newest value, in its type on the wire.
    pub fn write_latest(&self, layout: &PartLayout, field: &FieldLayout, out: &mut Vec<u8>) {
        for &leaf in &field.leaves {
            match leaf {
                Leaf::Number(number) => match layout.numbers[number] {
                    Number::Lane(lane) if layout.lanes[lane] == LaneType::Float => {
                        out.extend_from_slice(&self.lanes[lane].value.to_le_bytes());
                    }
                    Number::Lane(lane) => out.put_int(self.lanes[lane].value.into()),
                    Number::Double(leaf) => out.extend_from_slice(&self.plain[leaf]),
                },
                Leaf::Plain(leaf) => out.extend_from_slice(&self.plain[leaf]),
            }
        }
    }

    /// Sets `out` to a field's numbers at `moment`.
    pub fn draw(
        &self,
        layout: &PartLayout,
        field: &FieldLayout,
        moment: Moment,
        teleports: Teleports,
        out: &mut Vec<f64>,
    ) {
        let (snaps, count) = (field.flags.contains(Flags::SNAP), field.numbers.len());
        let waits = count > 0 && (!snaps || field.flags.contains(Flags::IN_STEP));
        out.clear();
        match waits.then(|| self.history.span(moment, teleports)).flatten() {
            Some(Span::Between { from, to, fraction }) => {
                [from, to].iter().for_each(|row| out.extend_from_slice(&row[field.numbers.clone()]));
                let (from, to) = out.split_at_mut(count);
                interpolation::blend(&field.blends, from, to, if snaps { 0.0 } else { fraction });
            }
            Some(Span::Beyond { rows, ticks }) if !snaps => {
                rows.iter().for_each(|row| out.extend_from_slice(&row[field.numbers.clone()]));
                let (last, rest) = out.split_at_mut(count);
                let (before, earlier) = rest.split_at_mut(count);
                interpolation::extrapolate(&field.blends, [last, before, earlier], ticks);
            }
            _ => out.extend(field.numbers.clone().map(|at| number(layout, &self.lanes, &self.plain, at))),
        }
        out.truncate(count);
    }

    /// Appends a field's value at `moment`, in its smooth type, with these for its numbers.
    pub fn write_drawn(&self, field: &FieldLayout, moment: Moment, numbers: &mut [f64], out: &mut Vec<u8>) {
        interpolation::normalize(&field.blends, numbers);
        for &leaf in &field.leaves {
            match leaf {
                Leaf::Number(number) => out.put_f64(numbers[number - field.numbers.start]),
                Leaf::Plain(leaf) => {
                    let earlier =
                        self.earlier.iter().find(|old| old.leaf == leaf && moment.render < old.until as f64);
                    out.extend_from_slice(earlier.map_or(&self.plain[leaf], |old| &old.bytes));
                }
            }
        }
    }
}

#[inline]
fn number(layout: &PartLayout, lanes: &[Lane], plain: &[Vec<u8>], at: usize) -> f64 {
    layout.number(at, |lane| lanes[lane].value, |leaf| &plain[leaf])
}

#[inline]
fn numbers(
    layout: &PartLayout,
    lanes: &[Lane],
    plain: &[Vec<u8>],
) -> impl ExactSizeIterator<Item = f64> + Clone {
    (0..layout.numbers.len()).map(move |at| number(layout, lanes, plain, at))
}
