//! The world in a checkpoint. Rows and free ids keep their order, so a loaded room iterates and spawns as the saved one would.

use std::borrow::Cow;

use tickwire_protocol::derive_support::{field, read_fields, struct_fields};
use tickwire_protocol::{Data, DecodeError, EntityId, Form, KindSchema, Member, Put, Reader, Type, TypeSpec};

use super::column::Row;
use super::{Entity, Traits, World};
use crate::definition::Definition;
use crate::delta::Delta;

const NO_SUCH_KIND: &str = "this build has no such kind, and the room has some; name it in #[net(was)] on a new kind that \
    takes its place, as two kinds cannot merge, or else in #[net(dropped)] on the game's struct to despawn them";

/// All that is needed of an entity whose kind is gone.
#[derive(Data)]
struct DroppedRow {
    id: EntityId,
}

pub(crate) fn saved_type(definition: &Definition) -> Type {
    let record = |fields| Type::record("", fields);
    let rows = |value: &Type| {
        let (id, traits) = (field("id", Type::Entity), field("traits", Traits::ty(TypeSpec::SAVED)));
        Type::List { limit: 0, item: Box::new(record(vec![id, traits, field("value", value.clone())])) }
    };
    let kind_field = |schema: &KindSchema, value: &Type| {
        let mut kind = field(&schema.name, rows(value));
        kind.was.clone_from(&schema.was);
        kind
    };
    let kinds = definition.schema.kinds.iter().zip(&definition.kinds).skip(1);
    record(vec![
        field("state", rows(&definition.kinds[0].saved)),
        field("kinds", record(kinds.map(|(schema, kind)| kind_field(schema, &kind.saved)).collect())),
        field("free", Vec::<EntityId>::ty(TypeSpec::SAVED)),
        field("despawned", Vec::<EntityId>::ty(TypeSpec::SAVED)),
    ])
}

/// Where the world is in a whole checkpoint. Each list has the start of every entry, and then the end of the last.
#[derive(Default)]
pub(crate) struct Offsets {
    /// By kind.
    rows: Vec<Vec<usize>>,
    free: Vec<usize>,
}

/// Whether an entity's owner believes something of its fields that is not so.
pub(crate) type IsMistaken<'a> = &'a dyn Fn(&World, &Entity) -> bool;

pub(crate) fn save(world: &World, is_mistaken: IsMistaken<'_>, out: &mut Vec<u8>, offsets: &mut Offsets) {
    offsets.rows.resize_with(world.columns.len(), Vec::new);
    for (column, rows) in world.columns.iter().zip(&mut offsets.rows) {
        save_list(column.ids().iter(), out, rows, |id, out| save_row(world, is_mistaken, id.index(), out));
    }
    save_list(world.free.iter(), out, &mut offsets.free, |id, out| id.encode(Form::Saved, out));
    world.despawned.encode(Form::Saved, out);
}

fn save_list<T>(
    entries: impl ExactSizeIterator<Item = T>,
    out: &mut Vec<u8>,
    offsets: &mut Vec<usize>,
    save: impl Fn(T, &mut Vec<u8>),
) {
    out.put_uint(entries.len() as u64);
    offsets.clear();
    offsets.reserve(entries.len() + 1);
    for entry in entries {
        offsets.push(out.len());
        save(entry, out);
    }
    offsets.push(out.len());
}

fn save_row(world: &World, is_mistaken: IsMistaken<'_>, index: u32, out: &mut Vec<u8>) {
    let entity = world.at(index).expect("every row has its entity");
    entity.id.encode(Form::Saved, out);
    let mut traits = Cow::Borrowed(&entity.traits);
    if is_mistaken(world, entity) {
        // What the owner believes is not saved, so the loaded room could not tell that it is mistaken.
        traits.to_mut().raise_authority();
    }
    Traits::encode(&traits, Form::Saved, out);
    world.save_value(entity, out);
}

/// Counts changes from the world as it is now, which a whole checkpoint has.
pub(crate) fn mark_saved(world: &mut World) {
    world.changes.mark_all_saved();
    world.reused = 0;
}

/// Gives `delta` what [`save`] would write. Its base is the checkpoint of `offsets`, taken when the world was last
/// [marked](mark_saved), and only the entities that were touched or moved since then are read.
pub(crate) fn save_changes(
    world: &mut World,
    is_mistaken: IsMistaken<'_>,
    offsets: &Offsets,
    delta: &mut Delta<'_>,
) {
    let place = |index| match *world.at(index)? {
        Entity { kind, row: Row::Living(row), .. } => Some((usize::from(kind), row as usize, index)),
        _ => None,
    };
    let mut unsaved: Vec<_> = world.changes.unsaved().filter_map(place).collect();
    unsaved.sort_unstable();
    let (mut unsaved, mut bytes) = (unsaved.into_iter().peekable(), Vec::new());
    for (kind, rows) in offsets.rows.iter().enumerate() {
        let count = world.columns[kind].ids().len();
        bytes.clear();
        bytes.put_uint(count as u64);
        delta.insert(&bytes);
        // The rows past the base's last are all unsaved, and have nothing there to copy or compare with.
        let start = |row: usize| rows[row.min(rows.len() - 1)];
        let mut next = 0;
        while let Some((_, row, index)) = unsaved.next_if(|unsaved| unsaved.0 == kind) {
            delta.copy(start(next)..start(row));
            next = row + 1;
            bytes.clear();
            save_row(world, is_mistaken, index, &mut bytes);
            if !delta.replace(start(row)..start(next), &bytes) {
                world.changes.mark_saved(index);
            }
        }
        delta.copy(start(next)..start(count));
    }
    let still_free = &offsets.free[world.reused.min(offsets.free.len() - 1)..];
    bytes.clear();
    bytes.put_uint(world.free.len() as u64);
    delta.insert(&bytes);
    delta.copy(still_free[0]..still_free[still_free.len() - 1]);
    bytes.clear();
    world.free.range(still_free.len() - 1..).for_each(|id| id.encode(Form::Saved, &mut bytes));
    world.despawned.encode(Form::Saved, &mut bytes);
    delta.insert(&bytes);
}

/// Fills an empty world. The entities of `dropped` kinds are despawned, and returned.
pub(crate) fn load(
    world: &mut World,
    ty: &Type,
    dropped: &[String],
    reader: &mut Reader<'_>,
) -> Result<Vec<EntityId>, DecodeError> {
    let mut gone = Vec::new();
    read_fields(struct_fields(ty)?, reader, |name, ty, reader| match name {
        "state" => load_rows(world, Some(0), ty, reader),
        "kinds" => struct_fields(ty)?.iter().try_for_each(|saved| {
            let read = match world.kind_named(&saved.name) {
                None if dropped.iter().any(|name| saved.answers_to(name)) => {
                    Vec::<DroppedRow>::decode(&saved.ty, reader)
                        .map(|rows| gone.extend(rows.iter().map(|row| row.id)))
                }
                kind => load_rows(world, kind, &saved.ty, reader),
            };
            read.map_err(|error| error.within(&saved.name))
        }),
        "free" => Data::decode(ty, reader).map(|free| world.free = free),
        "despawned" => Data::decode(ty, reader).map(|despawned| world.despawned = despawned),
        _ => ty.skip(reader),
    })?;
    world.despawned.extend(&gone);
    let mut unused: Vec<u32> = world.free.iter().chain(&world.despawned).map(|id| id.index()).collect();
    unused.sort_unstable();
    world.make_room_for(unused.last().copied().unwrap_or(0));
    let vacant = (0..world.entities.len() as u32).filter(|&index| world.at(index).is_none());
    if !vacant.eq(unused) || world.columns[0].ids() != [EntityId::ROOM] {
        return Err(DecodeError::new("the entities' ids do not add up"));
    }
    Ok(gone)
}

fn load_rows(
    world: &mut World,
    kind: Option<u16>,
    ty: &Type,
    reader: &mut Reader<'_>,
) -> Result<(), DecodeError> {
    let Type::List { item, .. } = ty else { return Err(ty.mismatch("a list")) };
    for _ in 0..reader.count()? {
        let kind = kind.ok_or_else(|| DecodeError::cured(NO_SUCH_KIND))?;
        let column = &mut world.columns[usize::from(kind)];
        let (row, mut id, mut traits) = (column.ids().len(), EntityId::NONE, Traits::default());
        read_fields(struct_fields(item)?, reader, |name, ty, reader| match name {
            "id" => Data::decode(ty, reader).map(|value| id = value),
            "traits" => Data::decode(ty, reader).map(|value| traits = value),
            "value" => column.load(id, ty, reader),
            _ => ty.skip(reader),
        })?;
        if column.ids()[row..] != [id]
            || world.at(id.index()).is_some()
            || world.placed(&traits.placed).is_some()
        {
            return Err(DecodeError::new("an entity is saved twice, or without its value"));
        }
        if reader.retiming().is_some() && world.definition.kind(kind).owner_writes {
            // Its owner would otherwise write again what it last wrote, with ticks of the old length.
            traits.raise_authority();
        }
        world.insert(Entity::new(id, kind, row, traits));
    }
    Ok(())
}
