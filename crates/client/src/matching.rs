//! Puts a value of this build's type into the server's. `docs/new-builds.md` gives the rules.

use std::mem;

use tickwire_protocol::derive_support::read_fields;
use tickwire_protocol::{DecodeError, Field, Member, Put, Reader, Schema, Type, Variant, json, pair};

/// The server's schema in this build's names.
pub(crate) fn adopt(sent: &Schema, own: &Schema) -> Schema {
    let mut schema = sent.clone();
    schema.adopt(own);
    for (kind, sent) in schema.kinds.iter_mut().zip(&sent.kinds) {
        let fields = kind.parts.iter_mut().flatten().zip(sent.parts.iter().flatten());
        fields.for_each(|(field, sent)| mark_merged(&mut field.ty, &sent.ty));
    }
    mark_merged(&mut schema.input, &sent.input);
    mark_merged(&mut schema.command, &sent.command);
    mark_merged(&mut schema.entity_command, &sent.entity_command);
    mark_merged(&mut schema.request, &sent.request);
    schema
}

/// Where this build has merged two of the server's variants, both now have its name. The one that has another name on the
/// server gets the new name among its former ones, by which [`translate`] knows to send the other.
fn mark_merged(adopted: &mut Type, sent: &Type) {
    let in_fields = |fields: &mut [Field], sent: &[Field]| {
        fields.iter_mut().zip(sent).for_each(|(field, sent)| mark_merged(&mut field.ty, &sent.ty));
    };
    match (adopted, sent) {
        (Type::Option(item), Type::Option(sent))
        | (Type::List { item, .. }, Type::List { item: sent, .. })
        | (Type::Set { item, .. }, Type::Set { item: sent, .. }) => mark_merged(item, sent),
        (Type::Map { key, value, .. }, Type::Map { key: sent_key, value: sent_value, .. }) => {
            mark_merged(key, sent_key);
            mark_merged(value, sent_value);
        }
        (Type::Struct { fields, .. }, Type::Struct { fields: sent, .. }) => in_fields(fields, sent),
        (Type::Enum { variants, .. }, Type::Enum { variants: all, .. }) => {
            for (variant, sent) in variants.iter_mut().zip(all) {
                if variant.name != sent.name && all.iter().any(|other| other.name == variant.name) {
                    variant.was.push(variant.name.clone());
                }
                in_fields(&mut variant.fields, &sent.fields);
            }
        }
        _ => {}
    }
}

/// Appends `bytes`, a value of type `from`, as a value of type `to`. A field that only `to` has is blank, and one that only
/// `from` has is left out. It fails, naming the field, at anything else that `to` cannot hold.
pub(crate) fn translate(from: &Type, bytes: &[u8], to: &Type, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    if from == to {
        out.extend_from_slice(bytes);
        return Ok(());
    }
    convert(from, &mut Reader::new(bytes), to, out)
}

fn convert(from: &Type, reader: &mut Reader<'_>, to: &Type, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let misfit =
        || DecodeError::new(format!("it is {} here, and {} on the server", from.describe(), to.describe()));
    match (from, to) {
        (_, Type::Unit) => from.skip(reader)?,
        (Type::Unit, _) => json::write(to, &serde_json::Value::Null, out)?,
        (Type::Option(item), Type::Option(to)) => {
            let present = reader.bool()?;
            out.push(present.into());
            if present {
                convert(item, reader, to, out)?;
            }
        }
        (_, Type::Option(to)) => {
            out.push(1);
            convert(from, reader, to, out)?;
        }
        (Type::Option(item), _) if reader.bool()? => convert(item, reader, to, out)?,
        (
            Type::List { item, .. } | Type::Set { item, .. },
            Type::List { item: to, .. } | Type::Set { item: to, .. },
        ) => {
            let count = reader.count()?;
            out.put_uint(count as u64);
            (0..count).try_for_each(|_| convert(item, reader, to, out))?;
        }
        (Type::Map { key, value, .. }, Type::Map { key: to_key, value: to_value, .. }) => {
            let count = reader.count()?;
            out.put_uint(count as u64);
            for _ in 0..count {
                convert(key, reader, to_key, out)?;
                convert(value, reader, to_value, out)?;
            }
        }
        (Type::Struct { fields, .. }, Type::Struct { fields: to, .. }) => {
            convert_fields(fields, reader, to, out)?
        }
        (Type::Enum { variants, .. }, Type::Enum { name, variants: all, .. }) => {
            let variant = Variant::read(variants, reader)?;
            let found = variant.find_in(all).map(|found| &found.name);
            let named = all.iter().enumerate().filter(|(_, to)| Some(&to.name) == found);
            let index = named.min_by_key(|(_, to)| to.was.contains(&to.name)).map(|(index, _)| index);
            let index = index
                .ok_or_else(|| DecodeError::new(format!("`{name}` has no variant {:?}", variant.name)))?;
            out.put_uint(index as u64);
            convert_fields(&variant.fields, reader, &all[index].fields, out)?;
        }
        _ if from.is_integer() && to.is_integer() => {
            let number = from.read_integer(reader)?;
            let misfit = |_| DecodeError::new(format!("{number} is outside what the server takes"));
            match to {
                Type::Signed(_) | Type::I64 => out.put_int(number.try_into().map_err(misfit)?),
                _ => out.put_uint(number.try_into().map_err(misfit)?),
            }
        }
        _ if (from.is_integer() || from.is_float()) && to.is_float() => {
            json::write(to, &from.read_number(reader)?.into(), out)?;
        }
        _ if mem::discriminant(from) == mem::discriminant(to) => out.extend_from_slice(from.take(reader)?),
        _ => return Err(misfit()),
    }
    Ok(())
}

fn convert_fields(
    from: &[Field],
    reader: &mut Reader<'_>,
    to: &[Field],
    out: &mut Vec<u8>,
) -> Result<(), DecodeError> {
    let values = take_fields(from, reader)?;
    for (field, place) in to.iter().zip(places(to, from)) {
        let (ty, bytes) = place.map_or((&Type::Unit, &[][..]), |place| (&from[place].ty, values[place]));
        translate(ty, bytes, &field.ty, out).map_err(|error| error.within(&field.name))?;
    }
    Ok(())
}

fn take_fields<'a>(fields: &[Field], reader: &mut Reader<'a>) -> Result<Vec<&'a [u8]>, DecodeError> {
    fields.iter().map(|field| field.ty.take(reader)).collect()
}

/// For each field of `to`, its place in `from`.
fn places(to: &[Field], from: &[Field]) -> impl Iterator<Item = Option<usize>> {
    let place = |source: &Field| from.iter().position(|field| field.name == source.name);
    pair(to, from).into_iter().map(move |source| source.and_then(place))
}

/// A change that the program made to one of the server's values.
#[derive(Clone, Copy)]
pub(crate) struct Edit<'a> {
    /// The value in the server's type.
    pub whole: &'a [u8],
    /// What the program was shown of it, and what it made of that, in this build's type.
    pub before: &'a [u8],
    pub after: &'a [u8],
}

/// As [`translate`] for the edited value, except that what the program did not change stays as the server has it. That covers
/// all that this build cannot see.
pub(crate) fn amend(from: &Type, edit: Edit<'_>, to: &Type, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let Edit { whole, before, after } = edit;
    if before == after {
        out.extend_from_slice(whole);
        return Ok(());
    }
    match (from, to) {
        _ if from == to => {}
        (Type::Struct { fields, .. }, Type::Struct { fields: to, .. }) => {
            return amend_fields(fields, edit, to, out);
        }
        (Type::Option(_), _) | (_, Type::Option(_)) => {
            if let (Some((inner, whole)), Some((from, before)), Some((_, after))) =
                (if_present(to, whole), if_present(from, before), if_present(from, after))
            {
                out.extend(matches!(to, Type::Option(_)).then_some(1));
                return amend(from, Edit { whole, before, after }, inner, out);
            }
        }
        (Type::Enum { variants, .. }, Type::Enum { variants: all, .. }) => {
            let (theirs, fields) = variant_of(all, whole)?;
            let ((was, before), (ours, after)) =
                (variant_of(variants, before)?, variant_of(variants, after)?);
            if was.name == ours.name && ours.name == theirs.name {
                out.extend_from_slice(&whole[..whole.len() - fields.len()]);
                return amend_fields(
                    &ours.fields,
                    Edit { whole: fields, before, after },
                    &theirs.fields,
                    out,
                );
            }
        }
        (Type::List { .. } | Type::Set { .. } | Type::Map { .. }, _) => {
            return amend_entries(from, edit, to, out);
        }
        _ => {}
    }
    translate(from, after, to, out)
}

fn if_present<'a>(ty: &'a Type, bytes: &'a [u8]) -> Option<(&'a Type, &'a [u8])> {
    match ty {
        Type::Option(item) => Some((item, bytes.strip_prefix(&[1])?)),
        _ => Some((ty, bytes)),
    }
}

/// A value's variant, and the bytes of its fields.
fn variant_of<'a>(variants: &'a [Variant], bytes: &'a [u8]) -> Result<(&'a Variant, &'a [u8]), DecodeError> {
    let mut reader = Reader::new(bytes);
    Ok((Variant::read(variants, &mut reader)?, reader.rest()))
}

fn amend_fields(from: &[Field], edit: Edit<'_>, to: &[Field], out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let before = take_fields(from, &mut Reader::new(edit.before))?;
    let after = take_fields(from, &mut Reader::new(edit.after))?;
    let wholes = take_fields(to, &mut Reader::new(edit.whole))?;
    for ((field, place), whole) in to.iter().zip(places(to, from)).zip(wholes) {
        match place {
            Some(at) => {
                amend(&from[at].ty, Edit { whole, before: before[at], after: after[at] }, &field.ty, out)
                    .map_err(|error| error.within(&field.name))?
            }
            None => out.extend_from_slice(whole),
        }
    }
    Ok(())
}

/// The types of a collection's keys and values. Only a map has keys.
fn entry_types(ty: &Type) -> Option<[&Type; 2]> {
    static NO_KEY: Type = Type::Unit;
    match ty {
        Type::List { item, .. } | Type::Set { item, .. } => Some([&NO_KEY, item]),
        Type::Map { key, value, .. } => Some([key, value]),
        _ => None,
    }
}

/// An entry's key and its value.
type Entry<'a> = (&'a [u8], &'a [u8]);

fn entries<'a>([key, value]: [&Type; 2], bytes: &'a [u8]) -> Result<Vec<Entry<'a>>, DecodeError> {
    let reader = &mut Reader::new(bytes);
    (0..reader.count()?).map(|_| Ok((key.take(reader)?, value.take(reader)?))).collect()
}

fn amend_entries(from: &Type, edit: Edit<'_>, to: &Type, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let are_lists = matches!((from, to), (Type::List { .. }, Type::List { .. }));
    let are_maps = matches!((from, to), (Type::Map { .. }, Type::Map { .. }));
    let Some((ours, theirs)) = entry_types(from).zip(entry_types(to)) else {
        return translate(from, edit.after, to, out);
    };
    let (wholes, before) = (entries(theirs, edit.whole)?, entries(ours, edit.before)?);
    if wholes.len() != before.len() {
        return Err(DecodeError::new(
            "it has entries that this build cannot read, which a change would erase",
        ));
    }
    // A set's entries have no fields to keep.
    if !are_lists && !are_maps {
        return translate(from, edit.after, to, out);
    }
    let after = entries(ours, edit.after)?;
    let origins = if are_lists { origins(&before, &after) } else { Vec::new() };
    out.put_uint(after.len() as u64);
    for (place, (key, after)) in after.into_iter().enumerate() {
        let start = out.len();
        translate(ours[0], key, theirs[0], out)?;
        let old = if are_lists {
            origins[place].map(|at| (&wholes[at], &before[at]))
        } else {
            wholes
                .iter()
                .find(|entry| entry.0 == &out[start..])
                .zip(before.iter().find(|entry| entry.0 == key))
        };
        match old {
            Some((&(_, whole), &(_, before))) => {
                amend(ours[1], Edit { whole, before, after }, theirs[1], out)?
            }
            None => translate(ours[1], after, theirs[1], out)?,
        }
    }
    Ok(())
}

/// For each entry of an edited list, the place of the one that it was. That is an equal one, or else the one whose place it has.
/// In a list of the same length, those that have not moved are paired first, so that equal entries do not swap.
fn origins(before: &[Entry<'_>], after: &[Entry<'_>]) -> Vec<Option<usize>> {
    let (mut origins, mut is_free) = (vec![None; after.len()], vec![true; before.len()]);
    let rules: [&dyn Fn(usize, usize) -> bool; 3] = [
        &|old, new| before.len() == after.len() && old == new && before[old] == after[new],
        &|old, new| before[old] == after[new],
        &|old, new| old == new,
    ];
    for rule in rules {
        for (new, origin) in origins.iter_mut().enumerate().filter(|(_, origin)| origin.is_none()) {
            *origin = (0..before.len()).find(|&old| is_free[old] && rule(old, new));
            origin.inspect(|&old| is_free[old] = false);
        }
    }
    origins
}

/// Checks the bounds of a value as the server will, and passes over it.
pub(crate) fn check(ty: &Type, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
    let fields =
        |fields, reader: &mut Reader<'_>| read_fields(fields, reader, |_, ty, reader| check(ty, reader));
    match ty {
        Type::String { limit } => {
            reader.count_within(*limit).and_then(|length| reader.take(length)).map(drop)
        }
        Type::Option(item) => (0..u8::from(reader.bool()?)).try_for_each(|_| check(item, reader)),
        Type::List { limit, item } | Type::Set { limit, item } => {
            (0..reader.count_within(*limit)?).try_for_each(|_| check(item, reader))
        }
        Type::Map { limit, key, value } => (0..reader.count_within(*limit)?)
            .try_for_each(|_| check(key, reader).and_then(|()| check(value, reader))),
        Type::Struct { fields: all, .. } => fields(all, reader),
        Type::Enum { variants, .. } => {
            let variant = Variant::read(variants, reader)?;
            fields(&variant.fields, reader).map_err(|error| error.within(&variant.name))
        }
        _ if ty.is_integer() || ty.is_float() => ty.read_number(reader).map(drop),
        _ => ty.skip(reader),
    }
}
