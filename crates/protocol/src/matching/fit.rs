//! Tells from two builds' types alone that no stored value can fail to load.

use super::Member;
use crate::types::Reading;
use crate::{Field, Range, Type};

impl Type {
    /// Whether every value of this type, which has [adopted](Self::adopt) `own`, decodes as an `own`. False means only that
    /// the values themselves must be tried. Game code is taken to work: `migrate` steps, and serde's `Deserialize`.
    pub fn always_fits(&self, own: &Self) -> bool {
        let within = |theirs: &Range, own: &Range| own.min <= theirs.min && theirs.max <= own.max;
        match (self, own) {
            (Self::Option(item), Self::Option(own)) => item.always_fits(own),
            (theirs, Self::Option(own)) => theirs.always_fits(own),
            (Self::List { limit, item }, Self::List { limit: own_limit, item: own })
            | (Self::Set { limit, item }, Self::List { limit: own_limit, item: own }) => {
                limit <= own_limit && item.always_fits(own)
            }
            (Self::Set { item, .. }, Self::Set { item: own, .. }) => item.always_fits_as_key(own),
            (Self::Map { key, value, .. }, Self::Map { key: own_key, value: own_value, .. }) => {
                key.always_fits_as_key(own_key) && value.always_fits(own_value)
            }
            (Self::Struct { fields, .. }, Self::Struct { fields: own_fields, .. }) => {
                self.is_serde() == own.is_serde() && fields_always_fit(fields, own_fields)
            }
            (Self::Enum { variants, .. }, Self::Enum { variants: own, .. }) => {
                variants.iter().all(|variant| {
                    variant.find_in(own).is_some_and(|own| fields_always_fit(&variant.fields, &own.fields))
                })
            }
            (Self::Unsigned(range), Self::Unsigned(own) | Self::Signed(own))
            | (Self::Signed(range), Self::Signed(own))
            | (Self::F32(range) | Self::F64(range), Self::F64(own)) => within(range, own),
            (Self::Unsigned(_), Self::U64)
            | (Self::Signed(_), Self::I64)
            | (Self::F32(_), Self::F32(_))
            | (Self::String { .. }, Self::String { .. }) => true,
            _ => self == own,
        }
    }

    /// Two variants that have become one would be the same key.
    fn always_fits_as_key(&self, own: &Self) -> bool {
        let merges = matches!(self, Self::Enum { variants, .. }
            if (1..variants.len()).any(|at| variants[..at].iter().any(|other| other.name == variants[at].name)));
        !merges && self.always_fits(own)
    }
}

fn fields_always_fit(fields: &[Field], own: &[Field]) -> bool {
    if let Some(Field { reading: Reading::Migrated(migration), .. }) = fields.first() {
        let inputs_fit = migration.steps.iter().all(|bound| {
            let [(name, wanted), _] = bound.step.records();
            bound.input.always_fits(&Type::record(&name, wanted))
        });
        return inputs_fit && fields_always_fit(&migration.fields, own);
    }
    fields.iter().all(|field| {
        let own = own.iter().find(|own| own.name == field.name);
        !matches!(field.reading, Reading::Refused(_)) && own.is_none_or(|own| field.ty.always_fits(&own.ty))
    })
}
