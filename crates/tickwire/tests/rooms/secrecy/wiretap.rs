//! Reads frames as a cheat would: a client drops a part that leaves its sight, and this misses nothing said of it.

use std::collections::BTreeMap;

use tickwire_protocol::{
    BitReader, Control, DecodeError, EntityId, Header, Lane, Layout, Part, PartKey, PlayerId, Reader, Record,
    StateHead, Tick,
};

/// A frame said what a part was like at a tick.
#[derive(Debug, Clone, Copy)]
pub struct Mention {
    pub to: PlayerId,
    pub entity: EntityId,
    pub part: Part,
    pub frame: Tick,
    /// It gave a step, and so the part's place in the tick before the frame's.
    pub of_the_past: bool,
}

struct Held {
    entity: EntityId,
    kind: usize,
    lanes: Vec<Lane>,
    /// The tick of its last move, and how many bits that took.
    moved: (Tick, usize),
}

#[derive(Default)]
pub struct Wiretap {
    player: PlayerId,
    tick: Tick,
    layouts: Vec<[Layout; 3]>,
    pages: Vec<(u64, Vec<PartKey>)>,
    parts: BTreeMap<PartKey, Held>,
    mentions: Vec<Mention>,
}

impl Wiretap {
    pub fn read(&mut self, message: &[u8]) -> Vec<Mention> {
        match Control::decode(message).unwrap() {
            Some(Control::Welcome(welcome)) => {
                let layouts = welcome.schema.kinds.iter().map(|kind| Part::ALL.map(|part| kind.layout(part)));
                *self = Self {
                    player: welcome.player,
                    tick: welcome.tick,
                    layouts: layouts.collect(),
                    ..Self::default()
                };
            }
            Some(_) => {}
            None => self.read_frame(&mut Reader::new(message)).unwrap(),
        }
        std::mem::take(&mut self.mentions)
    }

    fn mention(&mut self, key: PartKey, of_the_past: bool) {
        let (to, entity, frame) = (self.player, self.parts[&key].entity, self.tick);
        self.mentions.push(Mention { to, entity, part: key.part(), frame, of_the_past });
    }

    fn read_frame(&mut self, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        self.tick = self.tick + reader.uint()?;
        let mut bits = BitReader::new(reader.rest());
        for page in 0..self.pages.len() {
            if !bits.bit()? {
                continue;
            }
            let (all, mut slot, slots) = (bits.bit()?, 0, self.pages[page].1.clone());
            while slot < slots.len() {
                slot += if all { 0 } else { bits.magnitude(0)?.0 as usize };
                if let Some(&key) = slots.get(slot) {
                    self.read_move(key, &mut bits)?;
                }
                slot += 1;
            }
        }
        let reader = &mut Reader::new(bits.rest());
        while !reader.is_empty() {
            self.read_record(reader)?;
        }
        Ok(())
    }

    /// Only the scales matter here, since they decide how many bits a move takes.
    fn read_move(&mut self, key: PartKey, bits: &mut BitReader<'_>) -> Result<(), DecodeError> {
        self.mention(key, false);
        let (held, start) = (self.parts.get_mut(&key).unwrap(), bits.position());
        if held.moved.0 == self.tick {
            return bits.skip(held.moved.1);
        }
        for (lane, leaf) in held.lanes.iter_mut().zip(&self.layouts[held.kind][key.part() as usize].lanes) {
            lane.read_move(leaf.ty, bits)?;
        }
        held.moved = (self.tick, bits.position() - start);
        Ok(())
    }

    fn read_record(&mut self, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        let (record, argument) = Record::read(reader)?;
        let page = self.pages.iter().position(|(id, _)| *id == argument);
        match record {
            Record::Patch => {
                reader.bytes()?;
                self.mention(PartKey::from_wire(argument)?, false);
            }
            Record::State => _ = self.read_state(PartKey::from_wire(argument)?, reader)?,
            Record::Enter => self.pages[page.unwrap()].1.push(PartKey::from_wire(reader.uint()?)?),
            Record::Leave | Record::Destroy => _ = self.pages[page.unwrap()].1.swap_remove(reader.narrow()?),
            Record::Watch => {
                let mut key = PartKey::default();
                let slots = reader.list(|reader| {
                    key = PartKey::read_after(key, reader)?;
                    self.read_state(key, reader)
                })?;
                self.pages.push((argument, slots));
            }
            Record::Unwatch => _ = self.pages.remove(page.unwrap()),
            Record::Reset => self.pages.clear(),
            Record::Scene => reader.str().map(|_| self.pages.clear())?,
            Record::Call | Record::Reply | Record::Profile | Record::Spawn | Record::Unknown => {
                _ = reader.take(argument as usize)?
            }
            Record::Pong => _ = reader.uint()?,
            Record::Complete | Record::Applied | Record::Input | Record::Prompt => {}
        }
        Ok(())
    }

    fn read_state(&mut self, key: PartKey, reader: &mut Reader<'_>) -> Result<PartKey, DecodeError> {
        let head = StateHead::read(reader)?;
        let (entity, kind) = (EntityId::new(key.index(), head.generation), usize::from(head.kind));
        let layout = &self.layouts[kind][key.part() as usize];
        let lanes = layout
            .lanes
            .iter()
            .map(|_| Lane::read_state(head.has_steps, reader))
            .collect::<Result<Vec<_>, _>>()?;
        if head.has_header {
            Header::read(reader)?;
        }
        layout.plain.iter().try_for_each(|leaf| leaf.ty.take(reader).map(drop))?;
        let stepped = lanes.iter().any(|lane| lane.step != 0);
        self.parts.insert(key, Held { entity, kind, lanes, moved: (self.tick, 0) });
        self.mention(key, false);
        if stepped {
            self.mention(key, true);
        }
        Ok(key)
    }
}
