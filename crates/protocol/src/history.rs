//! The former and dropped names in a type (`was` and `dropped`), as bytes.
//!
//! They are written after the types that they belong to, so a reader that does not know of them can stop before them. The
//! lists of names are numbered in the order that the types are written. The bytes are a count of names, and then each name
//! after the number of its list.

use crate::{DecodeError, Put, Reader, Type};

/// Defines a function that collects the lists of names in a type, by shared or by mutable reference.
macro_rules! collector {
    ($of_type:ident $(, $mutable:tt)?) => {
        /// Only checkpoints have the lists of what was dropped.
        pub(crate) fn $of_type<'a>(ty: &'a $($mutable)? Type, saved: bool, lists: &mut Vec<&'a $($mutable)? Vec<String>>) {
            let of_fields = |fields: &'a $($mutable)? [crate::Field], lists: &mut Vec<_>| {
                for field in fields {
                    lists.push(&$($mutable)? field.was);
                    $of_type(&$($mutable)? field.ty, saved, lists);
                }
            };
            match ty {
                Type::Option(item) | Type::List { item, .. } | Type::Set { item, .. } => $of_type(item, saved, lists),
                Type::Map { key, value, .. } => [key, value].into_iter().for_each(|ty| $of_type(ty, saved, lists)),
                Type::Struct { fields, dropped, .. } => {
                    lists.extend(saved.then_some(dropped));
                    of_fields(fields, lists);
                }
                Type::Enum { variants, dropped, .. } => {
                    lists.extend(saved.then_some(dropped));
                    for variant in variants {
                        lists.push(&$($mutable)? variant.was);
                        lists.extend(saved.then_some(&$($mutable)? variant.dropped));
                        of_fields(&$($mutable)? variant.fields, lists);
                    }
                }
                _ => {}
            }
        }
    };
}

collector!(of_type);
collector!(of_type_mut, mut);

pub(crate) fn write_lists(lists: &[&Vec<String>], out: &mut Vec<u8>) {
    out.put_uint(lists.iter().map(|names| names.len() as u64).sum());
    for (number, names) in (0..).zip(lists) {
        for name in *names {
            out.put_uint(number);
            out.put_str(name);
        }
    }
}

pub(crate) fn read_lists(
    mut lists: Vec<&mut Vec<String>>,
    reader: &mut Reader<'_>,
) -> Result<(), DecodeError> {
    (0..reader.count()?).try_for_each(|_| {
        let names = lists.get_mut(reader.narrow::<usize>()?);
        names
            .ok_or_else(|| DecodeError::new("a former name belongs to nothing"))?
            .push(reader.str()?.to_owned());
        Ok(())
    })
}

/// Writes the history of stored types.
pub fn write<'a>(types: impl IntoIterator<Item = &'a Type>, out: &mut Vec<u8>) {
    let mut lists = Vec::new();
    types.into_iter().for_each(|ty| of_type(ty, true, &mut lists));
    write_lists(&lists, out);
}

/// Reads what [`write()`] wrote, into the same types as they were read back.
pub fn read<'a>(
    types: impl IntoIterator<Item = &'a mut Type>,
    reader: &mut Reader<'_>,
) -> Result<(), DecodeError> {
    let mut lists = Vec::new();
    types.into_iter().for_each(|ty| of_type_mut(ty, true, &mut lists));
    read_lists(lists, reader)
}
