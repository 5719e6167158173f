//! What a room's bytes were spent on, counting every client that got them.
//!
//! Each figure is counted where its bytes are written, and none is worked out from the total. What a page's watchers share
//! is counted once and multiplied by their number.

use serde::Serialize;
use tickwire_protocol::{Part, Schema};

/// What a kind costs besides the changes to its fields.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Entering,
    Leaving,
    Crossing,
    Resending,
    Header,
    Addressing,
}

impl Cause {
    const NAMES: [&str; 6] = [
        "entering view",
        "leaving view",
        "crossing cells",
        "sent again whole",
        "owner and teleports",
        "saying which changed",
    ];
}

/// What belongs to no kind.
#[derive(Clone, Copy)]
pub(crate) enum Overhead {
    Calls,
    Welcomes,
    Framing,
    Motion,
    Views,
    Control,
}

impl Overhead {
    const NAMES: [&str; 6] = [
        "calls and replies",
        "welcomes",
        "frame headers",
        "saying which moved",
        "moving views",
        "acknowledgements and control",
    ];
}

/// The bytes sent for one purpose, counting every client that got them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FieldTraffic {
    /// Empty for what belongs to no kind, such as calls.
    pub kind: String,
    /// The field that changed, or else a few words such as "entering view".
    pub field: String,
    /// Since the room was made or loaded.
    pub bytes: u64,
}

/// In bits.
struct KindTraffic {
    /// By part and field.
    fields: [Vec<u64>; 3],
    causes: [u64; Cause::NAMES.len()],
}

#[derive(Default)]
pub(crate) struct Traffic {
    kinds: Vec<KindTraffic>,
    /// In bits.
    overheads: [u64; Overhead::NAMES.len()],
}

impl Traffic {
    pub(super) fn new(schema: &Schema) -> Self {
        let kinds = schema.kinds.iter().map(|kind| KindTraffic {
            fields: kind.parts.each_ref().map(|part| vec![0; part.len()]),
            causes: Default::default(),
        });
        Self { kinds: kinds.collect(), overheads: Default::default() }
    }

    /// The bits sent for changes to each of a part's fields.
    #[inline]
    pub(super) fn fields(&mut self, kind: u16, part: Part) -> &mut [u64] {
        &mut self.kinds[usize::from(kind)].fields[part as usize]
    }

    #[inline]
    pub(super) fn charge(&mut self, kind: u16, cause: Cause, bytes: usize, clients: u32) {
        self.kinds[usize::from(kind)].causes[cause as usize] += bytes as u64 * 8 * u64::from(clients);
    }

    #[inline]
    pub fn add(&mut self, overhead: Overhead, bytes: usize) {
        self.add_bits(overhead, bytes as u64 * 8);
    }

    #[inline]
    pub(super) fn add_bits(&mut self, overhead: Overhead, bits: u64) {
        self.overheads[overhead as usize] += bits;
    }

    /// Adds whatever `write` appends to `out`. Returns its size.
    #[inline]
    pub fn measure(
        &mut self,
        overhead: Overhead,
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut Vec<u8>),
    ) -> usize {
        let start = out.len();
        write(out);
        self.add(overhead, out.len() - start);
        out.len() - start
    }

    pub fn rows(&self, schema: &Schema) -> Vec<FieldTraffic> {
        let mut rows = Vec::<FieldTraffic>::new();
        let mut add = |kind: &str, field: &str, bits: u64| {
            // A field can be in two parts.
            match rows.iter_mut().find(|row| row.kind == kind && row.field == field) {
                Some(row) => row.bytes += bits / 8,
                None => rows.push(FieldTraffic { kind: kind.into(), field: field.into(), bytes: bits / 8 }),
            }
        };
        for (kind, traffic) in schema.kinds.iter().zip(&self.kinds) {
            let names = kind.parts.iter().flatten().map(|field| field.name.as_str()).chain(Cause::NAMES);
            let bits = traffic.fields.iter().flatten().chain(&traffic.causes);
            names.zip(bits).for_each(|(name, &bits)| add(&kind.name, name, bits));
        }
        Overhead::NAMES.into_iter().zip(self.overheads).for_each(|(name, bits)| add("", name, bits));
        rows
    }
}
