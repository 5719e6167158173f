//! What only the types of stored values have: markers, `migrate` steps and values saved through serde.

use std::sync::Arc;

use super::{Field, Type};
use crate::{DecodeError, Reader};

/// A marker's name is this and then the number of the record's last `migrate` step.
const VERSION: &str = "$version ";
const UNSAVED: &str = "$unsaved";
const SERDE: &str = "$serde";

/// How a decoder treats a field. None of it is written with the type.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Reading {
    Plain,
    /// A value of the field fails to decode, for this reason.
    Refused(Box<str>),
    /// A bool comes first, and says whether there is a value.
    IfPresent,
    /// On the version marker of one of this build's records.
    Steps(Arc<[Step]>),
    /// On the version marker of an older build's record.
    Migrated(Arc<Migration>),
}

/// One of the functions in a `#[net(migrate(..))]`.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    /// Steps run in the order of their numbers.
    pub number: u32,
    /// The function's name, for errors.
    pub name: &'static str,
    /// The types that it takes and gives. They are made on demand, since a step may give the type that it is on.
    pub types: fn() -> [Type; 2],
    /// Decodes what it takes, and encodes what it gives.
    pub run: fn(&Type, &mut Reader<'_>, &mut Vec<u8>) -> Result<(), DecodeError>,
}

impl PartialEq for Step {
    fn eq(&self, other: &Self) -> bool {
        (self.number, self.name) == (other.number, other.name)
    }
}

impl Step {
    /// The records that it takes and gives. Their own markers are left out, as the step alone decides what runs.
    pub(crate) fn records(&self) -> [(String, Vec<Field>); 2] {
        (self.types)().map(|ty| match ty {
            Type::Struct { name, fields, .. } => {
                (name, fields.into_iter().filter(|field| !field.is_marker()).collect())
            }
            _ => (String::new(), Vec::new()),
        })
    }
}

/// How an older build's record goes through steps. Values are numbered: the stored fields', and then what each step gives.
#[derive(Debug, PartialEq)]
pub(crate) struct Migration {
    pub steps: Vec<BoundStep>,
    /// The values that are left at the end.
    pub kept: Vec<usize>,
    /// Describes those, in this build's names.
    pub fields: Vec<Field>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct BoundStep {
    pub step: Step,
    pub takes: Vec<usize>,
    /// Describes those, in the step's names.
    pub input: Type,
    pub gives: Vec<Type>,
}

impl Migration {
    /// Reads a record that has the `stored` fields, and returns one that has [`fields`](Self::fields).
    pub fn apply(&self, stored: &[Field], reader: &mut Reader<'_>) -> Result<Vec<u8>, DecodeError> {
        let stored = stored.iter().map(|field| field.ty.take(reader).map(<[u8]>::to_vec));
        let mut values = stored.collect::<Result<Vec<_>, _>>()?;
        let joined = |values: &[Vec<u8>], numbers: &[usize]| -> Vec<u8> {
            numbers.iter().flat_map(|&number| &values[number]).copied().collect()
        };
        for BoundStep { step, takes, input, gives } in &self.steps {
            let mut given = Vec::new();
            (step.run)(input, &mut Reader::new(&joined(&values, takes)), &mut given)?;
            let reader = &mut Reader::new(&given);
            for ty in gives {
                values.push(ty.take(reader)?.to_vec());
            }
        }
        Ok(joined(&values, &self.kept))
    }
}

impl Field {
    /// The first field of a record that has steps.
    pub fn version_marker(steps: &[Step]) -> Self {
        let version = steps.last().map_or(0, |step| step.number);
        Self { reading: Reading::Steps(steps.into()), ..Self::new(format!("{VERSION}{version}"), Type::Unit) }
    }

    /// In a record that has `#[net(unsaved)]` fields.
    pub fn unsaved_marker() -> Self {
        Self::new(UNSAVED, Type::Unit)
    }

    /// Whether it takes no bytes and is there to say something of its record. No Rust field can have such a name.
    pub fn is_marker(&self) -> bool {
        self.name.starts_with('$')
    }

    /// The number of the last step that a record with these fields has been through, or zero.
    pub(crate) fn version(fields: &[Self]) -> u32 {
        fields.first().and_then(|first| first.name.strip_prefix(VERSION)?.parse().ok()).unwrap_or(0)
    }

    /// The steps that take a value from the `stored` version to that of this build's record.
    pub(crate) fn steps_since(own: &[Self], stored: u32) -> Result<&[Step], DecodeError> {
        let steps = match own.first() {
            Some(Self { reading: Reading::Steps(steps), .. }) => &steps[..],
            _ => &[],
        };
        let pending = &steps[steps.partition_point(|step| step.number <= stored)..];
        if stored > Self::version(own) {
            Err(DecodeError::with_cure(
                format!("a newer build stored it, after a `migrate` step {stored} that this build lacks"),
                "run a build that has that step",
            ))
        } else if pending.first().is_some_and(|step| step.number != stored + 1) {
            Err(DecodeError::with_cure(
                format!("it has yet to go through the `migrate` step {}, which this build lacks", stored + 1),
                "put that step back",
            ))
        } else {
            Ok(pending)
        }
    }
}

impl Type {
    /// The type of a `#[net(serde)]` field: a length and then bytes, laid out as a string is.
    pub fn serde() -> Self {
        Self::record(SERDE, vec![Field::new("bytes", Self::String { limit: 0 })])
    }

    /// Whether this is the type that [`serde`](Self::serde) gives.
    pub fn is_serde(&self) -> bool {
        matches!(self, Self::Struct { name, .. } if name == SERDE)
    }

    /// Whether a field at any depth inside it is `#[net(serde)]`.
    pub fn holds_serde(&self) -> bool {
        self.any_field(&|field| field.ty.is_serde())
    }

    /// Whether a field at any depth inside it is `#[net(unsaved)]`.
    pub fn holds_unsaved(&self) -> bool {
        self.any_field(&|field| field.name == UNSAVED)
    }

    fn any_field(&self, wanted: &dyn Fn(&Field) -> bool) -> bool {
        let any = |fields: &[Field]| fields.iter().any(|field| wanted(field) || field.ty.any_field(wanted));
        match self {
            Self::Option(item) | Self::List { item, .. } | Self::Map { value: item, .. } => {
                item.any_field(wanted)
            }
            Self::Struct { fields, .. } => any(fields),
            Self::Enum { variants, .. } => variants.iter().any(|variant| any(&variant.fields)),
            _ => false,
        }
    }

    /// A copy with no markers at any depth.
    #[must_use]
    pub fn without_markers(&self) -> Self {
        let mut copy = self.clone();
        copy.edit_deep(&|ty| ty.edit_records(|fields| fields.retain(|field| !field.is_marker())));
        copy
    }

    /// Edits each type inside this one, and then this one. A value saved through serde has none inside.
    pub(crate) fn edit_deep(&mut self, edit: &dyn Fn(&mut Self)) {
        match self {
            _ if self.is_serde() => return,
            Self::Option(item) | Self::List { item, .. } | Self::Set { item, .. } => item.edit_deep(edit),
            Self::Map { key, value, .. } => [key, value].into_iter().for_each(|ty| ty.edit_deep(edit)),
            _ => self.edit_records(|fields| fields.iter_mut().for_each(|field| field.ty.edit_deep(edit))),
        }
        edit(self);
    }

    /// Edits a struct's fields, or those of each variant of an enum.
    pub(crate) fn edit_records(&mut self, edit: impl Fn(&mut Vec<Field>)) {
        match self {
            Self::Struct { fields, .. } => edit(fields),
            Self::Enum { variants, .. } => variants.iter_mut().for_each(|variant| edit(&mut variant.fields)),
            _ => {}
        }
    }
}
