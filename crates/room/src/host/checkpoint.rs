//! A room as bytes.
//!
//! ```text
//! "TKWR"  version byte  CRC-32 of the rest, little-endian
//! string  the game's name
//! type    of its calls, and type of its replies, as they are on the wire
//! type    of the room, a struct
//! value   of the room
//! ```
//!
//! Types and values are as in the wire protocol, unrounded and with server-only fields. Everything is read by field name, so
//! the game and the framework can both add and remove fields without a new version.

use tickwire_protocol::derive_support::{field, read_fields, struct_fields};
use tickwire_protocol::{Data, DecodeError, Field, Form, Put, Reader, Shape, Type};

use super::play::Play;
use super::witnesses::Witnesses;
use super::{Definition, Restore};
use crate::Rng;
use crate::calls::CallLog;
use crate::seat::{Seat, SeatRecord};
use crate::stage::StageRecord;
use crate::world::World;

const MAGIC: [u8; 4] = *b"TKWR";
const VERSION: u8 = 1;
const BODY: usize = MAGIC.len() + 1 + size_of::<u32>();

/// Why a checkpoint was not loaded.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    #[error("it is not a checkpoint, or it is damaged")]
    Damaged,
    #[error("it has format version {0}, and this build reads version {VERSION}; run a newer build")]
    Version(u8),
    #[error("it belongs to the game {0:?}")]
    OtherGame(String),
    #[error("it does not fit this build's types: {0}")]
    Incompatible(#[from] DecodeError),
    #[error("game code panicked while it was loading")]
    Panicked,
}

pub(super) fn header(definition: &Definition, game_fields: [Field; 2]) -> Vec<u8> {
    let mut fields = vec![
        field("room", StageRecord::ty(Shape::SAVED)),
        field("rng", u64::ty(Shape::SAVED)),
        field("seats", Vec::<SeatRecord>::ty(Shape::SAVED)),
        field("world", World::saved_type(definition)),
        field("witnesses", Witnesses::ty(Shape::SAVED)),
    ];
    fields.extend(game_fields);
    let mut out = Vec::new();
    out.put_str(&definition.name);
    definition.schema.call.write(&mut out);
    definition.schema.reply.write(&mut out);
    Type::Struct { name: String::new(), fields }.write(&mut out);
    // Found now, when the game starts, and not when its first checkpoint is needed.
    let reader = &mut Reader::new(&out);
    let readable = reader.str().and_then(|_| (0..3).try_for_each(|_| Type::read(reader).map(drop)));
    readable.unwrap_or_else(|error| panic!("`{}` cannot be saved: {error}", definition.name));
    out
}

pub(super) fn save(play: &dyn Play) -> Vec<u8> {
    let stage = play.stage();
    let header = &stage.definition.checkpoint_header;
    let mut out = Vec::with_capacity(header.len() + 4096);
    out.extend_from_slice(&MAGIC);
    out.push(VERSION);
    out.resize(BODY, 0);
    out.extend_from_slice(header);
    stage.record.encode(Form::Saved, &mut out);
    stage.rng.state().encode(Form::Saved, &mut out);
    let seated = || stage.seats.iter().filter(|seat| seat.is_seated());
    out.put_uint(seated().count() as u64);
    seated().for_each(|seat| seat.record.encode(Form::Saved, &mut out));
    stage.world.save(&mut out);
    Witnesses::of(stage).encode(Form::Saved, &mut out);
    play.save(&mut out);
    let checksum = crc32fast::hash(&out[BODY..]);
    out[MAGIC.len() + 1..BODY].copy_from_slice(&checksum.to_le_bytes());
    out
}

fn body(saved: &[u8]) -> Result<&[u8], LoadError> {
    let (&[version, a, b, c, d], body) =
        saved.strip_prefix(&MAGIC).and_then(|rest| rest.split_first_chunk()).ok_or(LoadError::Damaged)?;
    if version != VERSION {
        return Err(LoadError::Version(version));
    }
    if crc32fast::hash(body) == u32::from_le_bytes([a, b, c, d]) { Ok(body) } else { Err(LoadError::Damaged) }
}

/// Fills a room that has run no hook. After an error it must be thrown away.
pub(super) fn load(play: &mut dyn Play, saved: &[u8], restore: Restore) -> Result<(), LoadError> {
    let reader = &mut Reader::new(body(saved)?);
    let game = reader.str()?;
    if game != play.stage().definition.name {
        return Err(LoadError::OtherGame(game.to_owned()));
    }
    let (call, reply, room) = (Type::read(reader)?, Type::read(reader)?, Type::read(reader)?);
    let mut seats: Vec<SeatRecord> = Vec::new();
    let mut witnesses = Witnesses::default();
    read_fields(struct_fields(&room)?, reader, |name, ty, reader| match name {
        "room" => Data::decode(ty, reader).map(|record| play.stage_mut().record = record),
        "rng" => Data::decode(ty, reader).map(|state| play.stage_mut().rng = Rng::new(state)),
        "seats" => Data::decode(ty, reader).map(|records| seats = records),
        "world" => play.stage_mut().world.load(ty, reader),
        "witnesses" => Data::decode(ty, reader).map(|saved| witnesses = saved),
        _ => play.load_field(name, ty, reader),
    })?;
    reader.finish()?;
    let translate = play.translate();
    let stage = play.stage_mut();
    if stage.world.columns[0].ids().is_empty() {
        return Err(LoadError::Damaged);
    }
    if restore.crashed {
        // Clients may have had these calls already, and which ones is not known. They forget their counts on a new timeline.
        stage.record.timeline = restore.epoch;
        stage.record.outgoing.clear();
        seats.iter_mut().for_each(|seat| seat.calls = CallLog::default());
    }
    if (&call, &reply) != (&stage.definition.schema.call, &stage.definition.schema.reply) {
        let logged = seats.iter_mut().flat_map(|seat| &mut seat.calls.messages);
        let outgoing = stage.record.outgoing.iter_mut().map(|outgoing| &mut outgoing.message);
        logged.chain(outgoing).for_each(|message| translate(message, &call, &reply));
    }
    for mut record in seats {
        if stage.seats.get(record.player).is_some() || record.player > stage.record.last_player {
            return Err(LoadError::Damaged);
        }
        record.follow_room(stage.record.now);
        let seat = Seat::new(record, stage.record.now);
        stage.crowding.note(&seat, &stage.definition.settings.limits);
        stage.seats.add(seat);
    }
    // Clients hold these entities already, so the first tick is compared with them: one that dies in it has observers for its
    // last call, and one that the game moves in it corrects its owner.
    stage.look();
    stage.replicator.encode(&stage.world, &mut stage.seats, stage.record.now);
    witnesses.restore(stage);
    stage.replicator.arrange(&stage.world, &mut stage.seats);
    Ok(())
}
