//! Finds the fields in which two saved rooms differ.

use std::collections::BTreeMap;

use tickwire_protocol::derive_support::struct_fields;
use tickwire_protocol::{Data, DecodeError, EntityId, Field, Reader, Type, json};

/// The parts of a room that are compared, with the likeliest cause of a difference first. The rest is about what clients
/// were sent.
const COMPARED: [&str; 7] = ["world", "game", "pending", "params", "seats", "room", "rng"];
const LONGEST_VALUE: usize = 80;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldDifference {
    /// Such as "`at.x` of the Ball 4294967297".
    pub place: String,
    pub values: [String; 2],
}

/// A value that is compared whole, and the name of its place.
struct Leaf<'a> {
    /// An entity, or a part of the room.
    holder: String,
    /// Empty for the leaf that only shows an entity to exist.
    path: String,
    ty: &'a Type,
    bytes: &'a [u8],
}

impl Leaf<'_> {
    fn key(&self) -> (&str, &str) {
        (&self.holder, &self.path)
    }

    fn place(&self) -> String {
        if self.path.is_empty() { self.holder.clone() } else { format!("`{}` of {}", self.path, self.holder) }
    }

    fn text(&self) -> String {
        let text = json::read(self.ty, &mut Reader::new(self.bytes)).unwrap_or_default().to_string();
        match text.char_indices().nth(LONGEST_VALUE) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }
}

/// `None` if either is no value of the type `room`.
pub(super) fn differences(room: &Type, first: &[u8], second: &[u8]) -> Option<Vec<FieldDifference>> {
    let (first, second) = (parts(room, first).ok()?, parts(room, second).ok()?);
    let mut found = Vec::new();
    for name in COMPARED {
        let ((ty, one), (_, other)) = (*first.get(name)?, *second.get(name)?);
        if one != other {
            compare(&leaves(name, ty, one).ok()?, &leaves(name, ty, other).ok()?, &mut found);
        }
    }
    Some(found)
}

fn parts<'a>(
    record: &'a Type,
    bytes: &'a [u8],
) -> Result<BTreeMap<&'a str, (&'a Type, &'a [u8])>, DecodeError> {
    let reader = &mut Reader::new(bytes);
    let take = |Field { name, ty, .. }: &'a Field| Ok((name.as_str(), (ty, ty.take(reader)?)));
    struct_fields(record)?.iter().map(take).collect()
}

fn compare(first: &[Leaf<'_>], second: &[Leaf<'_>], found: &mut Vec<FieldDifference>) {
    let [in_first, in_second] =
        [first, second].map(|all| BTreeMap::from_iter(all.iter().map(|it| (it.key(), it))));
    let only_in_second = second.iter().filter(|leaf| !in_first.contains_key(&leaf.key()));
    for leaf in first.iter().chain(only_in_second) {
        let values = match [&in_first, &in_second].map(|all| all.get(&leaf.key())) {
            [Some(one), Some(other)] if one.bytes != other.bytes => [one.text(), other.text()],
            sides @ ([None, _] | [_, None]) if leaf.path.is_empty() => {
                sides.map(|side| if side.is_some() { "there" } else { "absent" }.to_owned())
            }
            _ => continue,
        };
        found.push(FieldDifference { place: leaf.place(), values });
    }
}

fn leaves<'a>(part: &str, ty: &'a Type, bytes: &'a [u8]) -> Result<Vec<Leaf<'a>>, DecodeError> {
    let (reader, mut out) = (&mut Reader::new(bytes), Vec::new());
    match (part, ty) {
        ("world", _) => {
            for Field { name, ty, .. } in struct_fields(ty)? {
                match name.as_str() {
                    "state" => flatten_rows("state", ty, reader, &mut out)?,
                    "kinds" => {
                        let mut kinds = struct_fields(ty)?.iter();
                        kinds.try_for_each(|kind| flatten_rows(&kind.name, &kind.ty, reader, &mut out))?;
                    }
                    _ => flatten("the world", name, ty, reader, &mut out)?,
                }
            }
        }
        ("seats", Type::List { item, .. }) => {
            for seat in 1..=reader.count()? {
                let holder = format!("seat {seat}");
                out.push(Leaf { holder: holder.clone(), path: String::new(), ty: &Type::Unit, bytes: &[] });
                flatten(&holder, "", item, reader, &mut out)?;
            }
        }
        ("game", _) => flatten("the game's own struct", "", ty, reader, &mut out)?,
        ("rng", _) => flatten("the room's random generator", "", ty, reader, &mut out)?,
        ("room", _) => flatten("the room", "", ty, reader, &mut out)?,
        _ => flatten("the room", part, ty, reader, &mut out)?,
    }
    Ok(out)
}

fn flatten_rows<'a>(
    kind: &str,
    rows: &'a Type,
    reader: &mut Reader<'a>,
    out: &mut Vec<Leaf<'a>>,
) -> Result<(), DecodeError> {
    let Type::List { item, .. } = rows else { return Err(rows.mismatch("a list")) };
    for _ in 0..reader.count()? {
        let mut holder = String::new();
        for Field { name, ty, .. } in struct_fields(item)? {
            if name == "id" {
                holder = match EntityId::decode(ty, reader)? {
                    EntityId::ROOM => "the room's state".to_owned(),
                    id => format!("the {kind} {}", id.0),
                };
                out.push(Leaf { holder: holder.clone(), path: String::new(), ty: &Type::Unit, bytes: &[] });
            } else {
                flatten(&holder, if name == "value" { "" } else { name }, ty, reader, out)?;
            }
        }
    }
    Ok(())
}

/// What holds a `serde` field is left out, since equal values may have unequal bytes.
fn flatten<'a>(
    holder: &str,
    path: &str,
    ty: &'a Type,
    reader: &mut Reader<'a>,
    out: &mut Vec<Leaf<'a>>,
) -> Result<(), DecodeError> {
    match ty {
        Type::Struct { fields, .. } if !ty.is_serde() => fields.iter().try_for_each(|field| {
            let path = if path.is_empty() { field.name.clone() } else { format!("{path}.{}", field.name) };
            flatten(holder, &path, &field.ty, reader, out)
        }),
        _ if ty.is_serde() || ty.holds_serde() => ty.skip(reader),
        _ => {
            out.push(Leaf { holder: holder.to_owned(), path: path.to_owned(), ty, bytes: ty.take(reader)? });
            Ok(())
        }
    }
}
