//! The pages that the server has this client watch, and the entities whose parts are in their slots.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickwire_protocol::{
    BitReader, DecodeError, EntityId, Flags, Header, Part, PartKey, Reader, Record, Schema, StateHead, Type,
};

use crate::entity::{Entity, Parts};
use crate::events::Change;
use crate::layout::KindLayout;
use crate::part::{FrameTime, HeldPart};
use crate::value::Value;

/// How many emptied parts and pages are kept for their memory.
const SPARES: usize = 256;

#[derive(Debug, Clone, Copy)]
struct Slot {
    place: u32,
    part: Part,
}

#[derive(Debug, Default)]
pub(crate) struct Pages {
    kinds: Vec<Arc<KindLayout>>,
    entities: Vec<Option<Entity>>,
    vacant: Vec<u32>,
    /// From an id's index to its place in `entities`.
    places: FxHashMap<u32, u32>,
    /// By the server's id for each.
    pages: FxHashMap<u64, Vec<Slot>>,
    page_order: Vec<u64>,
    spare_pages: Vec<Vec<Slot>>,
    #[allow(clippy::vec_box, reason = "entities hold their parts in these boxes")]
    spare_parts: Vec<Box<HeldPart>>,
    /// The places of entities whose parts, slots or header this frame changed.
    touched: Vec<u32>,
    before: Before,
    scratch: Vec<u8>,
}

/// What watched fields held before this frame.
#[derive(Debug, Default)]
struct Before {
    fields: Vec<OldField>,
    bytes: Vec<u8>,
}

#[derive(Debug)]
struct OldField {
    place: u32,
    layout: Arc<KindLayout>,
    field: usize,
    value: Option<(Arc<Type>, Range<usize>)>,
}

impl Before {
    /// Call this before changing an entity.
    #[inline]
    fn note(&mut self, place: u32, entity: &mut Entity, tick: u64) {
        if entity.start_noting(tick) {
            self.note_watched(place, entity);
        }
    }

    fn note_watched(&mut self, place: u32, entity: &Entity) {
        let kind = entity.layout();
        for &field in &kind.watched {
            let value = entity.source(&kind.fields[field]).map(|(part, layout, field)| {
                let start = self.bytes.len();
                part.write_latest(layout, field, &mut self.bytes);
                (field.ty.clone(), start..self.bytes.len())
            });
            self.fields.push(OldField { place, layout: kind.clone(), field, value });
        }
    }
}

impl Pages {
    pub fn set_schema(&mut self, schema: &Schema) {
        self.kinds = schema.kinds.iter().map(|kind| Arc::new(KindLayout::new(kind))).collect();
    }

    pub fn has_layout(&self, layout: &Arc<KindLayout>) -> bool {
        self.kinds.iter().any(|kind| Arc::ptr_eq(kind, layout))
    }

    /// Chooses, by the names of kind and field, the fields whose changes are reported.
    pub fn set_watched(&mut self, is_watched: impl Fn(&str, &str) -> bool) {
        for kind in &mut self.kinds {
            let watched: Vec<_> = (0..kind.fields.len())
                .filter(|&field| is_watched(&kind.name, &kind.fields[field].name))
                .collect();
            if watched != kind.watched {
                let layout = Arc::new(KindLayout { watched, ..KindLayout::clone(kind) });
                let entities =
                    self.entities.iter_mut().flatten().filter(|entity| Arc::ptr_eq(entity.layout(), kind));
                entities.for_each(|entity| entity.set_watched(layout.clone()));
                *kind = layout;
            }
        }
    }

    /// Every entity in view as of the last frame.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.entities.iter().flatten().filter(|entity| entity.is_visible())
    }

    #[inline]
    pub fn get(&self, id: EntityId) -> Option<&Entity> {
        let entity = self.entities[*self.places.get(&id.index())? as usize].as_ref();
        entity.filter(|entity| entity.id() == id && entity.is_visible())
    }

    pub fn get_mut(&mut self, id: EntityId) -> Option<&mut Entity> {
        let entity = self.entities[*self.places.get(&id.index())? as usize].as_mut();
        entity.filter(|entity| entity.id() == id && entity.is_visible())
    }

    /// Also finds an entity whose index another generation has taken in this frame.
    pub fn search(&mut self, id: EntityId) -> Option<&mut Entity> {
        if self.get(id).is_some() {
            return self.get_mut(id);
        }
        self.entities.iter_mut().flatten().find(|entity| entity.id() == id)
    }

    /// Sets `moving` if any page has motion.
    pub fn read_motion(
        &mut self,
        time: FrameTime,
        bits: &mut BitReader<'_>,
        moving: &mut bool,
    ) -> Result<(), DecodeError> {
        for id in &self.page_order {
            if !bits.bit()? {
                continue;
            }
            let (page, all) = (&self.pages[id], bits.bit()?);
            *moving = true;
            let mut at = 0;
            while at < page.len() {
                if !all {
                    at = at.saturating_add(bits.magnitude(0)?.0 as usize);
                }
                let Some(slot) = page.get(at) else { break };
                let entity = self.entities[slot.place as usize].as_mut().ok_or_else(not_held)?;
                self.before.note(slot.place, entity, time.tick);
                let (part, layout) = entity.part_mut(slot.part).ok_or_else(not_held)?;
                part.read_move(layout, time, bits)?;
                at += 1;
            }
        }
        Ok(())
    }

    pub fn read_patch(&mut self, key: PartKey, time: FrameTime, changes: &[u8]) -> Result<(), DecodeError> {
        let Slot { place, part } = self.find(key)?;
        let entity = self.entities[place as usize].as_mut().ok_or_else(not_held)?;
        self.before.note(place, entity, time.tick);
        let (held, layout) = entity.part_mut(part).ok_or_else(not_held)?;
        if !held.start_patch(time.tick) {
            return Ok(());
        }
        let (changes, mut header) = (&mut Reader::new(changes), None);
        while !changes.is_empty() {
            match changes.narrow::<usize>()?.checked_sub(usize::from(part == Part::Public)) {
                None => header = Some(Header::read(changes)?),
                Some(leaf) => held.read_change(layout, leaf, time, changes, &mut self.scratch)?,
            }
        }
        if let Some(header) = header {
            entity.set_header(header, time.tick);
            self.touched.push(place);
        }
        Ok(())
    }

    pub fn read_state(
        &mut self,
        key: PartKey,
        time: FrameTime,
        reader: &mut Reader<'_>,
    ) -> Result<(), DecodeError> {
        self.read_part(key, time, reader).map(drop)
    }

    fn read_part(
        &mut self,
        key: PartKey,
        time: FrameTime,
        reader: &mut Reader<'_>,
    ) -> Result<Slot, DecodeError> {
        let head = StateHead::read(reader)?;
        let (part, id) = (key.part(), EntityId::new(key.index(), head.generation));
        let kind = self
            .kinds
            .get(usize::from(head.kind))
            .ok_or_else(|| DecodeError::new("a state names no kind"))?;
        let layout = &kind.parts[part as usize];
        let mut state = self.spare_parts.pop().unwrap_or_default();
        state.read_lanes(layout, head.has_steps, time.tick, reader)?;
        let mut read_header = || if head.has_header { Header::read(reader) } else { Ok(Header::default()) };
        let header = (part == Part::Public).then(&mut read_header).transpose()?;
        state.read_plain(layout, reader)?;

        let known = self.places.get(&key.index()).copied();
        let place = match known.and_then(|place| Some((place, self.entities[place as usize].as_mut()?))) {
            Some((place, entity)) if entity.id() == id && entity.kind() == kind.name => place,
            other => {
                if let Some((place, replaced)) = other {
                    replaced.destroy();
                    replaced.stop_keeping();
                    self.touched.push(place);
                }
                let place = self.vacant.pop().unwrap_or_else(|| {
                    self.entities.push(None);
                    self.entities.len() as u32 - 1
                });
                self.places.insert(key.index(), place);
                place
            }
        };
        let entity = self.entities[place as usize].get_or_insert_with(|| Entity::new(id, kind.clone()));
        self.before.note(place, entity, time.tick);
        self.touched.push(place);
        entity.adopt(kind)?;
        if let Some(header) = header {
            entity.set_header(header, time.tick);
        }
        match entity.part_mut(part) {
            Some((held, layout)) => {
                held.overwrite(layout, &mut state, time);
                self.spare_parts.push(state);
            }
            None => entity.add_part(part, state),
        }
        Ok(Slot { place, part })
    }

    pub fn enter(&mut self, page: u64, key: PartKey) -> Result<(), DecodeError> {
        self.hold(page, self.find(key)?)
    }

    pub fn leave(&mut self, page: u64, at: usize, cause: Record) -> Result<(), DecodeError> {
        let slots = self.pages.get_mut(&page).ok_or_else(|| no_page(page))?;
        if at >= slots.len() {
            return Err(DecodeError::new(format!("page {page} has no slot {at}")));
        }
        let slot = slots.swap_remove(at);
        self.release(slot, cause);
        Ok(())
    }

    pub fn watch(&mut self, page: u64, time: FrameTime, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        if self.pages.contains_key(&page) {
            return Err(DecodeError::new(format!("page {page} is watched twice")));
        }
        self.pages.insert(page, self.spare_pages.pop().unwrap_or_default());
        self.page_order.push(page);
        let mut key = PartKey::default();
        for _ in 0..reader.count()? {
            key = PartKey::read_after(key, reader)?;
            let slot = self.read_part(key, time, reader)?;
            self.hold(page, slot)?;
        }
        Ok(())
    }

    pub fn unwatch(&mut self, page: u64) -> Result<(), DecodeError> {
        let at = self.page_order.iter().position(|&id| id == page).ok_or_else(|| no_page(page))?;
        self.remove_page(at, Record::Unwatch);
        Ok(())
    }

    /// Removes all pages. Their parts stay until [`complete`](Self::complete), so that entities do not blink.
    pub fn reset(&mut self) {
        (0..self.pages.len()).rev().for_each(|at| self.remove_page(at, Record::Reset));
    }

    pub fn complete(&mut self) {
        for (place, entity) in (0..).zip(&mut self.entities) {
            if entity.as_mut().is_some_and(Entity::stop_keeping) {
                self.touched.push(place);
            }
        }
    }

    fn find(&self, key: PartKey) -> Result<Slot, DecodeError> {
        let place = *self.places.get(&key.index()).ok_or_else(not_held)?;
        let held = self.entities[place as usize].as_ref().is_some_and(|entity| entity.has_part(key.part()));
        held.then_some(Slot { place, part: key.part() }).ok_or_else(not_held)
    }

    fn hold(&mut self, page: u64, slot: Slot) -> Result<(), DecodeError> {
        self.pages.get_mut(&page).ok_or_else(|| no_page(page))?.push(slot);
        if let Some((part, _)) =
            self.entities[slot.place as usize].as_mut().and_then(|entity| entity.part_mut(slot.part))
        {
            part.gain_slot();
        }
        Ok(())
    }

    fn release(&mut self, slot: Slot, cause: Record) {
        let Some(entity) = &mut self.entities[slot.place as usize] else { return };
        if cause == Record::Destroy {
            entity.destroy();
        }
        if let Some((part, _)) = entity.part_mut(slot.part) {
            part.lose_slot(cause == Record::Reset);
        }
        self.touched.push(slot.place);
    }

    fn remove_page(&mut self, at: usize, cause: Record) {
        let mut page = self.pages.remove(&self.page_order.remove(at)).unwrap_or_default();
        page.drain(..).for_each(|slot| self.release(slot, cause));
        if self.spare_pages.len() < SPARES {
            self.spare_pages.push(page);
        }
    }

    /// Puts the entities that this frame touched in order, and returns how many there are.
    pub fn order_touched(&mut self) -> usize {
        self.touched.sort_unstable();
        self.touched.dedup();
        self.touched.len()
    }

    pub fn touched_mut(&mut self, index: usize) -> Option<&mut Entity> {
        self.entities[self.touched[index] as usize].as_mut()
    }

    /// Ends a frame: drops the parts that are in no slot, and gives `left_view` each entity that goes with them.
    pub fn sweep(&mut self, tick: u64, mut left_view: impl FnMut(Entity)) {
        let mut touched = mem::take(&mut self.touched);
        for place in touched.drain(..) {
            let Some(entity) = &mut self.entities[place as usize] else { continue };
            if entity.loses_fields() {
                self.before.note(place, entity, tick);
            }
            let (gone, dropped) = entity.sweep();
            if entity.is_empty() {
                if self.places.get(&entity.id().index()) == Some(&place) {
                    self.places.remove(&entity.id().index());
                }
                self.entities[place as usize] = None;
                self.vacant.push(place);
            }
            gone.into_iter().for_each(&mut left_view);
            self.recycle(dropped);
        }
        self.touched = touched;
    }

    /// Gives `changed` each watched field that the frame changed, with its entity and whether it is in step.
    pub fn take_changes(&mut self, mut changed: impl FnMut(&Entity, Change, bool)) {
        for before in self.before.fields.drain(..) {
            let Some(entity) =
                self.entities[before.place as usize].as_ref().filter(|entity| entity.is_visible())
            else {
                continue;
            };
            let (name, fields) = (&before.layout.fields[before.field].name, &entity.layout().fields);
            let named = if Arc::ptr_eq(&before.layout, entity.layout()) {
                Some(&fields[before.field])
            } else {
                fields.iter().find(|named| named.name == *name)
            };
            let source = named.and_then(|named| entity.source(named));
            self.scratch.clear();
            source.inspect(|(part, layout, field)| part.write_latest(layout, field, &mut self.scratch));
            let old = before.value.as_ref().map(|(ty, range)| (ty, &self.before.bytes[range.clone()]));
            let new = source.map(|(_, _, field)| (&field.ty, &self.scratch[..]));
            if old == new {
                continue;
            }
            let [old, new] =
                [old, new].map(|value| value.map(|(ty, bytes)| Value::new(ty.clone(), bytes.to_vec())));
            // Different bytes may be one set or map in two orders.
            if old != new {
                let in_step = source.is_some_and(|(_, _, field)| field.flags.contains(Flags::IN_STEP));
                changed(entity, Change { entity: entity.id(), field: name.clone(), old, new }, in_step);
            }
        }
        self.before.bytes.clear();
    }

    pub fn recycle(&mut self, parts: Parts) {
        let room = SPARES.saturating_sub(self.spare_parts.len());
        self.spare_parts.extend(parts.into_iter().flatten().take(room));
    }
}

#[cold]
fn no_page(page: u64) -> DecodeError {
    DecodeError::new(format!("there is no page {page}"))
}

#[cold]
fn not_held() -> DecodeError {
    DecodeError::new("a frame names a part that the client does not hold")
}
