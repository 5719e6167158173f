//! One part of an entity, as the client holds it.

use std::collections::VecDeque;
use std::mem;

use smallvec::SmallVec;
use tickwire_protocol::{BitReader, DecodeError, Flags, Lane, LaneType, Put, Reader, patch};

use crate::interpolation::{self, History, Moment, Teleports};
use crate::schema::{FieldPlan, Leaf, PartPlan};

/// The frame being applied.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Arrival {
    pub tick: u64,
    /// How many ticks of history to keep: a power of two, or 0 for a client that draws nothing.
    pub depth: u64,
}

#[derive(Debug, Default)]
pub(crate) struct HeldPart {
    pub lanes: SmallVec<[Lane; 4]>,
    /// Each plain leaf, as it is on the wire.
    plain: Vec<Vec<u8>>,
    /// The number of slots that hold it.
    pub slots: u32,
    /// It lost its slots to a reset, and waits for the next *complete*.
    pub kept: bool,
    pub moved: u64,
    /// The length of its last move, which other slots repeat.
    move_bits: usize,
    /// The last tick in which it was given a patch or a state.
    pub written: u64,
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
    /// Reads the lanes of a state. It starts the part afresh, keeping only its memory.
    pub fn read_lanes(
        &mut self,
        plan: &PartPlan,
        tick: u64,
        reader: &mut Reader<'_>,
    ) -> Result<(), DecodeError> {
        (self.slots, self.kept, self.moved, self.written) = (0, false, tick, tick);
        self.history.clear();
        self.earlier.clear();
        self.lanes.clear();
        for _ in &plan.lanes {
            self.lanes.push(Lane::read_state(reader)?);
        }
        Ok(())
    }

    /// Reads the plain leaves of a state.
    pub fn read_plain(&mut self, plan: &PartPlan, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        self.plain.resize_with(plan.plain.len(), Vec::new);
        for (bytes, leaf) in self.plain.iter_mut().zip(&plan.plain) {
            leaf.ty.take(reader)?.clone_into(bytes);
        }
        Ok(())
    }

    /// Takes the values of a state that was read into `state`, and keeps its own past.
    pub fn overwrite(&mut self, plan: &PartPlan, state: &mut Self, arrival: Arrival) {
        let differs = self.lanes.iter().zip(&state.lanes).any(|(old, new)| old.value != new.value);
        if differs && arrival.depth > 0 {
            self.history.hold(&self.lanes, arrival.tick, arrival.depth);
            self.history.record(&state.lanes, arrival.tick, false);
        }
        mem::swap(&mut self.lanes, &mut state.lanes);
        for (leaf, bytes) in state.plain.iter_mut().enumerate() {
            self.replace(plan, leaf, bytes, arrival);
        }
        (self.moved, self.written) = (arrival.tick, arrival.tick);
    }

    #[inline]
    pub fn read_move(
        &mut self,
        plan: &PartPlan,
        arrival: Arrival,
        bits: &mut BitReader<'_>,
    ) -> Result<(), DecodeError> {
        if self.moved == arrival.tick {
            return bits.skip(self.move_bits);
        }
        let remembers = arrival.depth > 0 && !self.lanes.is_empty();
        if remembers {
            self.history.hold(&self.lanes, arrival.tick, arrival.depth);
        }
        let (start, rested) = (bits.position(), self.moved + 1 != arrival.tick);
        let read = self.lanes.iter_mut().zip(&plan.lanes).try_for_each(|(lane, &ty)| {
            if rested {
                lane.step = 0;
            }
            lane.read_move(ty, bits)
        });
        (self.moved, self.move_bits) = (arrival.tick, bits.position() - start);
        if remembers {
            self.history.record(&self.lanes, arrival.tick, true);
        }
        read
    }

    /// Reads one change of a patch.
    pub fn read_change(
        &mut self,
        plan: &PartPlan,
        leaf: usize,
        arrival: Arrival,
        change: &mut Reader<'_>,
        scratch: &mut Vec<u8>,
    ) -> Result<(), DecodeError> {
        let ty = &plan.plain.get(leaf).ok_or_else(|| DecodeError::new("a patch names no leaf"))?.ty;
        scratch.clear();
        patch::apply(ty, &self.plain[leaf], change, scratch)?;
        self.replace(plan, leaf, scratch, arrival);
        Ok(())
    }

    fn replace(&mut self, plan: &PartPlan, leaf: usize, bytes: &[u8], arrival: Arrival) {
        if plan.plain[leaf].in_step && arrival.depth > 0 && self.plain[leaf] != bytes {
            let mut spare = Vec::new();
            while let Some(old) = self.earlier.pop_front_if(|old| old.until + arrival.depth < arrival.tick) {
                spare = old.bytes;
            }
            let bytes = mem::replace(&mut self.plain[leaf], spare);
            self.earlier.push_back(Earlier { until: arrival.tick, leaf, bytes });
        }
        bytes.clone_into(&mut self.plain[leaf]);
    }

    /// Appends a field's newest value, in its type on the wire.
    pub fn write_latest(&self, plan: &PartPlan, field: &FieldPlan, out: &mut Vec<u8>) {
        for &leaf in &field.leaves {
            match leaf {
                Leaf::Lane(lane) if plan.lanes[lane] == LaneType::Float => {
                    out.extend_from_slice(&self.lanes[lane].value.to_le_bytes());
                }
                Leaf::Lane(lane) => out.put_int(self.lanes[lane].value.into()),
                Leaf::Plain(leaf) => out.extend_from_slice(&self.plain[leaf]),
            }
        }
    }

    /// Appends a field's value at `moment`, in its smooth type.
    pub fn write_drawn(
        &self,
        plan: &PartPlan,
        field: &FieldPlan,
        (moment, teleports): (Moment, Teleports),
        numbers: &mut Vec<f64>,
        out: &mut Vec<u8>,
    ) {
        let snaps = field.flags.contains(Flags::SNAP);
        let waits = !field.lanes.is_empty() && (!snaps || field.flags.contains(Flags::IN_STEP));
        let span = waits.then(|| self.history.span(moment, teleports)).flatten();
        numbers.clear();
        if let Some(span) = span.filter(|span| !snaps || span.fraction < 1.0) {
            for row in [span.from, span.to] {
                field.lanes.clone().for_each(|lane| numbers.push(plan.lanes[lane].to_number(row[lane])));
            }
            let (from, to) = numbers.split_at_mut(field.lanes.len());
            interpolation::blend(&field.blends, from, to, if snaps { 0.0 } else { span.fraction });
        } else {
            field
                .lanes
                .clone()
                .for_each(|lane| numbers.push(plan.lanes[lane].to_number(self.lanes[lane].value)));
        }
        interpolation::normalize(&field.blends, numbers);
        for &leaf in &field.leaves {
            match leaf {
                Leaf::Lane(lane) => out.put_f64(numbers[lane - field.lanes.start]),
                Leaf::Plain(leaf) => {
                    let earlier =
                        self.earlier.iter().find(|old| old.leaf == leaf && moment.render < old.until as f64);
                    out.extend_from_slice(earlier.map_or(&self.plain[leaf], |old| &old.bytes));
                }
            }
        }
    }
}
