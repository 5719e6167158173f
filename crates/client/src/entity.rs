use std::cell::Cell;
use std::mem;
use std::sync::Arc;

use tickwire_protocol::derive_support::struct_fields;
use tickwire_protocol::{
    Data, DecodeError, EntityId, Field, Flags, Header, Kind, Part, PlayerId, Reader, Transform3, Type,
};

use crate::history::Teleports;
use crate::interpolation::Moment;
use crate::layout::{FieldLayout, KindLayout, Named, PartLayout};
use crate::matching::{Edit, amend, translate};
use crate::owner_fade::OwnerFade;
use crate::part::HeldPart;
use crate::value::Value;

thread_local! {
    /// Room to spell out a field, so that reading an entity needs neither an allocation nor `&mut`.
    static SCRATCH: Cell<(Vec<u8>, Vec<f64>)> = Cell::default();
}

pub(crate) type Parts = [Option<Box<HeldPart>>; 3];

/// An entity that the client can see, read by field name.
#[derive(Debug)]
pub struct Entity {
    id: EntityId,
    layout: Arc<KindLayout>,
    parts: Parts,
    owner: Option<PlayerId>,
    epoch: u32,
    avatar: bool,
    placed: String,
    teleport_count: u8,
    teleports: Teleports,
    /// The server has it in this client's view, and has since the tick `born`.
    visible: bool,
    born: u64,
    /// `Added` has been reported.
    listed: bool,
    /// What `Authority` last reported.
    held: bool,
    destroyed: bool,
    /// The tick at which its watched fields were last noted.
    noted: u64,
    local: Option<Box<Local>>,
    /// The tick in which this client gained authority over it while it was being drawn.
    gained: Option<u64>,
    owner_fade: Option<Box<OwnerFade>>,
    /// Present if a step of this client spawned it.
    origin: Option<Box<Origin>>,
}

/// How an entity was predicted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Origin {
    /// Its id until it is confirmed.
    pub predicted: EntityId,
    pub input: u64,
    /// The room's tick in which the server spawned it, once it is confirmed.
    pub tick: Option<u64>,
}

impl Origin {
    /// The steps from its newest values, as of the room's `tick`, to the input numbered `last`.
    pub fn steps(self, last: u64, tick: u64) -> i64 {
        let taken = self.tick.map_or(0, |born| tick.wrapping_sub(born).wrapping_add(1));
        last.wrapping_add(1).wrapping_sub(self.input).wrapping_sub(taken) as i64
    }
}

/// What its owner shows in place of the server's values.
#[derive(Debug, Default)]
struct Local {
    predicted: Option<Overlay>,
    written: Option<Overlay>,
    /// The last write as it was sent, and the layout that it was encoded by.
    write: Vec<u8>,
    sent: Option<Arc<KindLayout>>,
}

/// The values of `fields`, one after another. Those marked `true` count.
#[derive(Debug, Default)]
struct Overlay {
    fields: Arc<[(Field, bool)]>,
    bytes: Vec<u8>,
}

impl Entity {
    pub(crate) fn new(id: EntityId, layout: Arc<KindLayout>) -> Self {
        Self {
            id,
            layout,
            parts: Default::default(),
            owner: None,
            epoch: 0,
            avatar: false,
            placed: String::new(),
            teleport_count: 0,
            teleports: Teleports::default(),
            visible: false,
            born: 0,
            listed: false,
            held: false,
            destroyed: false,
            noted: 0,
            local: None,
            gained: None,
            owner_fade: None,
            origin: None,
        }
    }

    /// One that a step has spawned, still without its parts.
    pub(crate) fn predicted(origin: Origin, layout: Arc<KindLayout>, owner: Option<PlayerId>) -> Self {
        Self { owner, held: true, origin: Some(Box::new(origin)), ..Self::new(origin.predicted, layout) }
    }

    pub(crate) fn set_parts(&mut self, parts: Parts) {
        self.parts = parts;
    }

    pub(crate) fn origin(&self) -> Option<Origin> {
        self.origin.as_deref().copied()
    }

    pub(crate) fn set_origin(&mut self, origin: Origin) {
        self.origin = Some(Box::new(origin));
    }

    /// The server's id for it, or one of this client's own while it is a predicted spawn.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The name of its kind in the server's schema.
    pub fn kind(&self) -> &str {
        &self.layout.name
    }

    /// The player who has authority over it, or `None` if nobody has.
    pub fn owner(&self) -> Option<PlayerId> {
        self.owner
    }

    /// Rises when the owner changes or is corrected.
    pub fn authority_epoch(&self) -> u32 {
        self.epoch
    }

    /// Whether it is its owner's avatar.
    pub fn is_avatar(&self) -> bool {
        self.avatar
    }

    /// The id of the scene object that it stands for.
    pub fn placed_as(&self) -> Option<&str> {
        Some(self.placed.as_str()).filter(|placed| !placed.is_empty())
    }

    /// The server's newest value for a field, unless this client is not sent it.
    pub fn field(&self, name: &str) -> Option<Value> {
        self.value(self.layout.fields.iter().find(|named| *named.name == *name)?)
    }

    /// The newest value of each field that this client is sent.
    pub fn fields(&self) -> impl Iterator<Item = (&str, Value)> {
        self.layout.fields.iter().filter_map(|named| Some((&*named.name, self.value(named)?)))
    }

    fn value(&self, named: &Named) -> Option<Value> {
        let (part, layout, field) = self.source(named)?;
        let mut bytes = Vec::new();
        part.write_latest(layout, field, &mut bytes);
        Some(Value::new(field.ty.clone(), bytes))
    }

    pub(crate) fn layout(&self) -> &Arc<KindLayout> {
        &self.layout
    }

    /// Takes a layout that differs from its own only in the fields that are watched.
    pub(crate) fn set_watched(&mut self, layout: Arc<KindLayout>) {
        self.layout = layout;
    }

    /// Takes the layout of a state. If the server's schema changed while the client was away, the parts that it kept go.
    pub(crate) fn adopt(&mut self, layout: &Arc<KindLayout>) -> Result<(), DecodeError> {
        if !Arc::ptr_eq(&self.layout, layout) {
            if self.parts.iter().flatten().any(|part| part.has_slot()) {
                return Err(DecodeError::new("an entity changed its kind"));
            }
            (self.layout, self.parts) = (layout.clone(), Parts::default());
        }
        Ok(())
    }

    pub(crate) fn has_part(&self, part: Part) -> bool {
        self.parts[part as usize].is_some()
    }

    #[inline]
    pub(crate) fn part_mut(&mut self, part: Part) -> Option<(&mut HeldPart, &PartLayout)> {
        Some((self.parts[part as usize].as_deref_mut()?, &self.layout.parts[part as usize]))
    }

    pub(crate) fn add_part(&mut self, part: Part, held: Box<HeldPart>) {
        self.parts[part as usize] = Some(held);
    }

    pub(crate) fn into_parts(self) -> Parts {
        self.parts
    }

    /// Lets go of the parts that a reset left without slots, and returns whether it had any.
    pub(crate) fn stop_keeping(&mut self) -> bool {
        self.parts.iter_mut().flatten().fold(false, |any, part| part.stop_keeping() | any)
    }

    /// For each part, whether the entity is without it at the end of this frame.
    fn lacks(&self) -> [bool; 3] {
        self.parts.each_ref().map(|part| part.as_ref().is_none_or(|part| !part.stays()))
    }

    fn leaves_view(&self) -> bool {
        let lacks = self.lacks();
        // Without a public part at all, it is between the pieces of a new schema's snapshot.
        self.visible && lacks[0] && (self.has_part(Part::Public) || lacks == [true; 3])
    }

    /// Whether it loses a part at the end of this frame, and stays in view.
    pub(crate) fn loses_fields(&self) -> bool {
        !self.leaves_view() && self.parts.iter().flatten().any(|part| !part.stays())
    }

    /// Ends a frame. If that takes it out of view it returns the entity as it was, and else the parts that have no slot.
    pub(crate) fn sweep(&mut self) -> (Option<Self>, Parts) {
        let (lacks, leaves) = (self.lacks(), self.leaves_view());
        let dropped = [0, 1, 2].map(|part| self.parts[part].take_if(|_| lacks[part]));
        if !leaves {
            self.destroyed = false;
            return (None, dropped);
        }
        let remains = Self { parts: mem::take(&mut self.parts), ..Self::new(self.id, self.layout.clone()) };
        (Some(Self { parts: dropped, visible: false, ..mem::replace(self, remains) }), Parts::default())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.parts.iter().all(Option::is_none)
    }

    pub(crate) fn is_visible(&self) -> bool {
        self.visible
    }

    /// Returns whether it has come into view in this tick.
    pub(crate) fn enter_view(&mut self, tick: u64) -> bool {
        let enters = self.has_part(Part::Public) && !mem::replace(&mut self.visible, true);
        if enters {
            self.born = tick;
        }
        enters
    }

    pub(crate) fn is_listed(&self) -> bool {
        self.listed
    }

    pub(crate) fn list(&mut self) {
        self.listed = true;
    }

    /// The tick that must be drawn before `Added` is reported, if it has not been.
    pub(crate) fn waits_for(&self) -> Option<u64> {
        (!self.listed).then_some(self.born)
    }

    /// The last tick in which it moved or arrived.
    pub(crate) fn last_move(&self) -> u64 {
        self.parts.iter().flatten().map(|part| part.last_change()).fold(self.born, u64::max)
    }

    pub(crate) fn is_destroyed(&self) -> bool {
        self.destroyed
    }

    pub(crate) fn destroy(&mut self) {
        self.destroyed = true;
    }

    /// Returns whether its watched fields have yet to be noted in this tick.
    #[inline]
    pub(crate) fn start_noting(&mut self, tick: u64) -> bool {
        !self.layout.watched.is_empty() && self.visible && mem::replace(&mut self.noted, tick) != tick
    }

    pub(crate) fn teleport_count(&self) -> u8 {
        self.teleport_count
    }

    /// Whether this client has authority over it.
    pub(crate) fn is_held(&self) -> bool {
        self.held
    }

    pub(crate) fn gained_in(&self, tick: u64) -> bool {
        self.gained == Some(tick)
    }

    /// Takes in who owns it, and returns whether `player` gained or lost authority.
    pub(crate) fn update_authority(&mut self, player: Option<PlayerId>, moment: Moment) -> bool {
        let held = self.visible && self.owner.is_some() && self.owner == player;
        let changed = mem::replace(&mut self.held, held) != held;
        if changed {
            self.change_hands(moment);
        }
        changed
    }

    /// Ends this client's authority over an entity that has gone but is still drawn.
    pub(crate) fn end_authority(&mut self) {
        self.held = false;
    }

    /// An empty buffer for the values of `fields`, of which the marked ones show in place of the server's.
    pub(crate) fn show_predicted(&mut self, fields: &Arc<[(Field, bool)]>) -> &mut Vec<u8> {
        Overlay::refill(&mut self.local.get_or_insert_default().predicted, fields)
    }

    /// As [`show_predicted`](Self::show_predicted), for values that are sent as `write`.
    pub(crate) fn show_written(&mut self, fields: &Arc<[(Field, bool)]>, write: &[u8]) -> &mut Vec<u8> {
        let local = self.local.get_or_insert_default();
        local.sent = Some(self.layout.clone());
        write.clone_into(&mut local.write);
        Overlay::refill(&mut local.written, fields)
    }

    /// The write that it still shows, in the server's present schema.
    pub(crate) fn last_write(&self) -> Option<Vec<u8>> {
        let local = self.local.as_ref().filter(|local| local.written.is_some())?;
        let (from, to) = (&local.sent.as_ref()?.writes, &self.layout.writes);
        if from == to {
            return Some(local.write.clone());
        }
        let (whole, mut before, mut write) = (self.latest_as_write(), Vec::new(), Vec::new());
        translate(to, &whole, from, &mut before).ok()?;
        amend(from, Edit { whole: &whole, before: &before, after: &local.write }, to, &mut write).ok()?;
        Some(write)
    }

    /// The write that would change nothing that the server last sent.
    pub(crate) fn latest_as_write(&self) -> Vec<u8> {
        let mut write = Vec::new();
        for field in struct_fields(&self.layout.writes).unwrap_or_default() {
            let named = self.layout.fields.iter().find(|named| *named.name == field.name);
            match named.and_then(|named| self.source(named)) {
                Some((part, layout, field)) => part.write_latest(layout, field, &mut write),
                None => translate(&Type::Unit, &[], &field.ty, &mut write).unwrap_or_default(),
            }
        }
        write
    }

    /// The highest part held that has the field.
    #[inline]
    pub(crate) fn source(&self, named: &Named) -> Option<(&HeldPart, &PartLayout, &FieldLayout)> {
        (0..3).rev().find_map(|part| self.in_part(named, part))
    }

    #[inline]
    fn in_part(&self, named: &Named, part: usize) -> Option<(&HeldPart, &PartLayout, &FieldLayout)> {
        let (index, layout) = (named.in_part[part]?, &self.layout.parts[part]);
        Some((self.parts[part].as_deref()?, layout, &layout.fields[index]))
    }

    pub(crate) fn set_header(&mut self, header: Header<'_>, tick: u64) {
        if self.parts[Part::Public as usize].is_some() && header.teleports != self.teleport_count {
            self.teleports.record(tick);
            self.owner_fade = None;
        }
        if let Some(local) =
            self.local.as_mut().filter(|_| header.authority != self.epoch && header.owner == self.owner)
        {
            local.written = None;
        }
        (self.owner, self.epoch, self.avatar) = (header.owner, header.authority, header.avatar);
        self.teleport_count = header.teleports;
        header.placed.clone_into(&mut self.placed);
    }

    /// Whether it comes and goes without waiting for render time, as it has no motion or `player` runs it in the present.
    pub(crate) fn is_immediate(&self, player: Option<PlayerId>) -> bool {
        !self.layout.moves
            || (self.owner.is_some() && self.owner == player && (self.avatar || self.layout.steerable))
    }

    /// Starts or stops showing this client's own values, from where the entity is drawn at `moment`.
    fn change_hands(&mut self, moment: Moment) {
        let smooth = self.listed && !self.teleports.at(moment.latest);
        self.gained = (smooth && self.held && self.born < moment.latest).then_some(moment.latest);
        let Some(local) = self.local.take() else { return };
        self.owner_fade = None;
        let mut owner_fade = OwnerFade::new(moment);
        for (name, before) in
            [&local.predicted, &local.written].into_iter().flatten().flat_map(Overlay::numbers)
        {
            if let Some((field, after)) = self.interpolated(name, moment).filter(|_| smooth) {
                owner_fade.add(field, before, &after);
            }
        }
        self.owner_fade = Some(Box::new(owner_fade));
    }

    /// The numbers of a smoothed field, as a client with no authority draws them.
    pub(crate) fn interpolated(&self, name: &str, moment: Moment) -> Option<(&FieldLayout, Vec<f64>)> {
        let named = self.layout.fields.iter().find(|named| *named.name == *name)?;
        let (part, layout, field) = (0..3).find_map(|part| self.in_part(named, part))?;
        let mut numbers = Vec::new();
        self.draw((part, layout, field), moment, &mut numbers);
        (!field.flags.contains(Flags::SNAP)).then_some((field, numbers))
    }

    #[inline]
    fn draw(
        &self,
        (part, layout, field): (&HeldPart, &PartLayout, &FieldLayout),
        moment: Moment,
        numbers: &mut Vec<f64>,
    ) {
        // No frame is to come for an entity that has gone.
        part.draw(
            layout,
            field,
            Moment { moving: moment.moving && self.visible, ..moment },
            self.teleports,
            numbers,
        );
        if let Some(owner_fade) = &self.owner_fade {
            owner_fade.apply(field, moment, numbers);
        }
    }

    /// What it rides on, as last sent.
    pub(crate) fn parent(&self) -> Option<EntityId> {
        let (part, layout, field) = self.source(&self.layout.fields[self.layout.parent?])?;
        let (mut bytes, numbers) = SCRATCH.take();
        bytes.clear();
        part.write_latest(layout, field, &mut bytes);
        let parent = Option::decode(&field.ty, &mut Reader::new(&bytes));
        SCRATCH.set((bytes, numbers));
        parent.ok()?
    }

    /// Whether this client predicts or writes its position, which is then drawn in the present.
    pub(crate) fn is_steered(&self) -> bool {
        let is_predicted = self.local.as_ref().is_some_and(|local| local.predicted.is_some());
        let flags = self.layout.position.map(|at| self.layout.parts[0].fields[at].flags).unwrap_or_default();
        (self.held && flags.contains(Flags::OWNER_WRITES))
            || (is_predicted && flags.contains(Flags::PREDICTED))
    }

    /// Its position field as drawn at `moment`, or without one as last sent.
    pub(crate) fn local_pose(&self, moment: Option<Moment>) -> Option<Transform3> {
        let (part, layout, field) = self.source(&self.layout.fields[self.layout.position?])?;
        let (is_steered, (bytes, mut numbers)) = (self.is_steered(), SCRATCH.take());
        let own = self.local.iter().flat_map(|local| [&local.predicted, &local.written]).flatten();
        match moment {
            Some(moment) if !is_steered => self.draw((part, layout, field), moment, &mut numbers),
            Some(_) if own.clone().any(|overlay| overlay.read_field(&field.name, &mut numbers)) => {}
            _ => part.draw(layout, field, Moment::LATEST, self.teleports, &mut numbers),
        }
        let pose = field.pose(&numbers);
        SCRATCH.set((bytes, numbers));
        pose
    }

    /// The entity as drawn at `moment`, or without one as last sent. A field whose type has changed beyond recognition
    /// stays blank.
    pub(crate) fn read<K: Kind>(&self, moment: Option<Moment>) -> K {
        self.read_noting(moment, &mut Ok(()))
    }

    /// As [`read`](Self::read), but it fails at a variant that `K` lacks, since a blank would pass for one that it has.
    pub(crate) fn try_read<K: Kind>(&self, moment: Option<Moment>) -> Result<K, DecodeError> {
        let mut known = Ok(());
        let entity = self.read_noting(moment, &mut known);
        known.map(|()| entity)
    }

    fn read_noting<K: Kind>(&self, moment: Option<Moment>, known: &mut Result<(), DecodeError>) -> K {
        let mut entity = K::blank();
        let (mut bytes, mut numbers) = SCRATCH.take();
        for (part, layout, field) in self.layout.fields.iter().filter_map(|named| self.source(named)) {
            bytes.clear();
            // An owner writes on from the server's newest values, and so must not see older ones.
            let own = self.held && field.flags.contains(Flags::OWNER_WRITES);
            let ty = if let Some(moment) = moment.filter(|_| !own) {
                self.draw((part, layout, field), moment, &mut numbers);
                part.write_drawn(field, moment, &mut numbers, &mut bytes);
                &field.smooth
            } else {
                part.write_latest(layout, field, &mut bytes);
                &field.ty
            };
            if let Err(error) = entity.decode_field(&field.name, ty, &mut Reader::tolerant(&bytes))
                && error.is_unknown_variant()
            {
                *known = Err(error.within(&field.name).within(K::NAME));
            }
        }
        SCRATCH.set((bytes, numbers));
        if let Some(local) = self.local.as_ref().filter(|_| moment.is_some()) {
            [&local.predicted, &local.written]
                .into_iter()
                .flatten()
                .for_each(|overlay| overlay.apply(&mut entity));
        }
        entity
    }
}

impl Overlay {
    fn refill<'a>(overlay: &'a mut Option<Self>, fields: &Arc<[(Field, bool)]>) -> &'a mut Vec<u8> {
        let overlay = overlay.get_or_insert_with(|| Self { fields: fields.clone(), bytes: Vec::new() });
        overlay.bytes.clear();
        &mut overlay.bytes
    }

    /// The floats of each field that counts.
    fn numbers(&self) -> impl Iterator<Item = (&str, Vec<f64>)> {
        let mut reader = Reader::new(&self.bytes);
        self.fields.iter().filter_map(move |(field, counts)| {
            let mut numbers = Vec::new();
            read_floats(&field.ty, &mut reader, &mut numbers).ok()?;
            counts.then_some((field.name.as_str(), numbers))
        })
    }

    /// Sets `numbers` to a field's floats, and returns whether that field counts.
    fn read_field(&self, name: &str, numbers: &mut Vec<f64>) -> bool {
        let mut reader = Reader::new(&self.bytes);
        self.fields.iter().any(|(field, counts)| {
            numbers.clear();
            read_floats(&field.ty, &mut reader, numbers).is_ok() && *counts && field.name == name
        })
    }

    fn apply<K: Kind>(&self, entity: &mut K) {
        let reader = &mut Reader::new(&self.bytes);
        for (field, counts) in &*self.fields {
            let read = if *counts {
                entity.decode_field(&field.name, &field.ty, reader)
            } else {
                field.ty.skip(reader)
            };
            debug_assert!(read.is_ok(), "an overlay is written by the type that reads it");
        }
    }
}

fn read_floats(ty: &Type, reader: &mut Reader<'_>, floats: &mut Vec<f64>) -> Result<(), DecodeError> {
    match ty {
        Type::F32(_) => floats.push(reader.f32()?.into()),
        Type::F64(_) => floats.push(reader.f64()?),
        Type::Struct { fields, .. } => {
            fields.iter().try_for_each(|field| read_floats(&field.ty, reader, floats))?
        }
        _ => ty.skip(reader)?,
    }
    Ok(())
}
