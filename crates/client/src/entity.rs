use std::cell::Cell;
use std::sync::Arc;

use tickwire_protocol::{EntityId, Field, Flags, Header, Kind, Part, PlayerId, Reader};

use crate::Value;
use crate::interpolation::{Moment, Teleports};
use crate::part::HeldPart;
use crate::schema::{FieldPlan, KindPlan, Named, PartPlan};

thread_local! {
    /// Room to spell out a field, so that reading an entity needs neither an allocation nor `&mut`.
    static SCRATCH: Cell<(Vec<u8>, Vec<f64>)> = Cell::default();
}

/// An entity that the client can see, read by field name.
#[derive(Debug)]
pub struct Entity {
    pub(crate) id: EntityId,
    pub(crate) plan: Arc<KindPlan>,
    pub(crate) parts: [Option<Box<HeldPart>>; 3],
    pub(crate) owner: Option<PlayerId>,
    pub(crate) epoch: u32,
    pub(crate) avatar: bool,
    pub(crate) placed: String,
    pub(crate) teleport_count: u8,
    pub(crate) teleports: Teleports,
    /// `Added` has been reported, and `Removed` has not.
    pub(crate) visible: bool,
    /// What `Authority` last reported.
    pub(crate) held: bool,
    pub(crate) destroyed: bool,
    /// The tick at which its watched fields were last noted.
    pub(crate) noted: u64,
    pub(crate) local: Option<Box<Local>>,
}

/// What its owner shows in place of the server's values.
#[derive(Debug, Default)]
pub(crate) struct Local {
    pub predicted: Option<Overlay>,
    pub written: Option<Overlay>,
    /// The last write as it was sent, and the plan that it was encoded by.
    pub write: Vec<u8>,
    pub sent: Option<Arc<KindPlan>>,
}

/// The values of `fields`, one after another. Those marked `true` count.
#[derive(Debug, Default)]
pub(crate) struct Overlay {
    pub fields: Arc<[(Field, bool)]>,
    pub bytes: Vec<u8>,
}

impl Entity {
    pub(crate) fn new(id: EntityId, plan: Arc<KindPlan>) -> Self {
        Self {
            id,
            plan,
            parts: Default::default(),
            owner: None,
            epoch: 0,
            avatar: false,
            placed: String::new(),
            teleport_count: 0,
            teleports: Teleports::default(),
            visible: false,
            held: false,
            destroyed: false,
            noted: 0,
            local: None,
        }
    }

    pub fn id(&self) -> EntityId {
        self.id
    }

    pub fn kind(&self) -> &str {
        &self.plan.name
    }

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
        self.value(self.plan.fields.iter().find(|named| *named.name == *name)?)
    }

    /// The newest value of each field that this client is sent.
    pub fn fields(&self) -> impl Iterator<Item = (&str, Value)> {
        self.plan.fields.iter().filter_map(|named| Some((&*named.name, self.value(named)?)))
    }

    fn value(&self, named: &Named) -> Option<Value> {
        let (part, plan, field) = self.source(named)?;
        let mut bytes = Vec::new();
        part.write_latest(plan, field, &mut bytes);
        Some(Value { ty: field.ty.clone(), bytes })
    }

    /// The highest part held that has the field.
    #[inline]
    pub(crate) fn source(&self, named: &Named) -> Option<(&HeldPart, &PartPlan, &FieldPlan)> {
        (0..3).rev().find_map(|part| {
            let (index, plan) = (named.in_part[part]?, &self.plan.parts[part]);
            Some((self.parts[part].as_deref()?, plan, &plan.fields[index]))
        })
    }

    pub(crate) fn set_header(&mut self, header: Header<'_>, tick: u64) {
        if self.parts[Part::Public as usize].is_some() && header.teleports != self.teleport_count {
            self.teleports.record(tick);
        }
        if let Some(local) = self.local.as_mut().filter(|_| header.authority != self.epoch) {
            local.written = None;
        }
        (self.owner, self.epoch, self.avatar) = (header.owner, header.authority, header.avatar);
        self.teleport_count = header.teleports;
        header.placed.clone_into(&mut self.placed);
    }

    /// The entity as drawn at `moment`, or without one as last sent. A field whose type has changed beyond recognition
    /// stays blank.
    pub(crate) fn read<K: Kind>(&self, moment: Option<Moment>) -> K {
        let mut entity = K::blank();
        let (mut bytes, mut numbers) = SCRATCH.take();
        for (part, plan, field) in self.plan.fields.iter().filter_map(|named| self.source(named)) {
            bytes.clear();
            // An owner writes on from the server's newest values, and so must not see older ones.
            let own = self.held && field.flags.contains(Flags::OWNER_WRITES);
            let ty = if let Some(moment) = moment.filter(|_| !own) {
                part.write_drawn(plan, field, (moment, self.teleports), &mut numbers, &mut bytes);
                &field.smooth
            } else {
                part.write_latest(plan, field, &mut bytes);
                &field.ty
            };
            entity.decode_field(&field.name, ty, &mut Reader::tolerant(&bytes)).ok();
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
