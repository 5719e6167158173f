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
//! That is a whole checkpoint. One increment may follow it, which makes a later room of it:
//!
//! ```text
//! steps   of a delta, from the whole checkpoint to what would follow the later one's CRC
//! the whole checkpoint's length, in 8 bytes, little-endian
//! CRC-32 of the whole checkpoint's first 9 bytes and of the increment so far
//! ```
//!
//! Types and values are as in the wire protocol, unrounded and with server-only fields. Everything is read by field name, so
//! the game and the framework can both add and remove fields without a new version. `docs/new-builds.md` gives the rules.

mod continuity;
mod envelope;
mod fit;
mod header;
mod observers;
mod saver;
mod secrets;

use tickwire_protocol::derive_support::{field, read_fields, struct_fields};
use tickwire_protocol::{
    Close, Data, DecodeError, Field, Member, PlayerId, Put, Reader, Retiming, Tick, Type, TypeSpec,
};

use self::continuity::Continuity;
use self::envelope::{Unreadable, VERSION, body};
pub(crate) use self::fit::always_fits;
pub use self::fit::header_of;
use self::header::Header;
pub(crate) use self::header::dropped;
use self::observers::SavedObservers;

pub(crate) use self::saver::{Saver, save};
pub(crate) use self::secrets::{assemble, without_secrets};
use crate::calls::CallLog;
use crate::definition::Definition;
use crate::dyn_game::DynGame;
use crate::loaded::Loaded;
use crate::rng::Rng;
use crate::room_core::{RoomCore, RoomRecord};
use crate::seat::{EndedSeat, SeatRecord, Secret, Token};
use crate::world::saving;

/// How a saved room comes back.
#[derive(Debug, Clone, Copy)]
pub struct Restore {
    /// Higher than any that the room has had.
    pub epoch: u64,
    /// Whether the room may have run on after this save, so that clients know of things that now never happened.
    pub crashed: bool,
}

/// Why a checkpoint was not loaded.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    /// The bytes are not a whole checkpoint.
    #[error("it is not a checkpoint, or it is damaged")]
    Damaged,
    /// A later version of Tickwire wrote it, in this format.
    #[error("it has format version {0}, and this build reads version {VERSION}; run a newer build")]
    Version(u8),
    /// It is of the game with this name.
    #[error("it belongs to the game {0:?}")]
    OtherGame(String),
    /// A stored value cannot be read as this build's type. The error names the field, and the cure.
    #[error("it does not fit this build's types: {0}")]
    Incompatible(#[from] DecodeError),
    /// A migration or the `loaded` hook panicked.
    #[error("game code panicked while it was loading")]
    Panicked,
}

impl From<Unreadable> for LoadError {
    fn from(unreadable: Unreadable) -> Self {
        match unreadable {
            Unreadable::Damaged => Self::Damaged,
            Unreadable::Version(version) => Self::Version(version),
        }
    }
}

pub(crate) fn saved_type(definition: &Definition, game_fields: impl IntoIterator<Item = Field>) -> Type {
    let mut fields = vec![
        field("room", RoomRecord::ty(TypeSpec::SAVED)),
        field("rng", u64::ty(TypeSpec::SAVED)),
        field("seats", Vec::<SeatRecord>::ty(TypeSpec::SAVED)),
        field("world", saving::saved_type(definition)),
        field("witnesses", SavedObservers::ty(TypeSpec::SAVED)),
    ];
    fields.extend(game_fields);
    fields.push(field("continuity", Continuity::ty(TypeSpec::SAVED)));
    Type::record("", fields)
}

pub(crate) fn header(definition: &Definition) -> Vec<u8> {
    let mut out = Vec::new();
    Header::write(definition, &mut out);
    // Found now, when the game starts, and not when its first checkpoint is needed.
    let readable = Header::read(&mut Reader::new(&out));
    readable.unwrap_or_else(|error| panic!("`{}` cannot be saved: {error}", definition.name));
    out
}

/// A whole copy of a checkpoint that belongs to the game with this name.
pub(crate) fn renamed(saved: &[u8], game: &str) -> Result<Vec<u8>, LoadError> {
    let body = body(saved)?;
    let reader = &mut Reader::new(&body);
    reader.str()?;
    let mut out = Vec::new();
    envelope::open(&mut out);
    out.put_str(game);
    out.extend_from_slice(reader.rest());
    Ok(envelope::seal(out))
}

/// What the stored room would tell the token's holder, if it would refuse them, found without loading it. A checkpoint that
/// cannot be read refuses only what is no token at all; loading it will say what is wrong.
pub fn refusal_of_token(checkpoint: &[u8], token: &str) -> Option<Close> {
    #[derive(Data)]
    struct RoomPart {
        farewells: Vec<EndedSeat>,
    }
    #[derive(Data)]
    struct SeatPart {
        player: PlayerId,
        secret: Secret,
    }
    let token = match Token::parse(token) {
        Ok(token) => token,
        Err(refusal) => return Some(refusal),
    };
    let body = body(checkpoint).ok()?;
    let reader = &mut Reader::new(&body);
    let header = Header::read(reader).ok()?;
    let room: RoomPart = header.peek(reader.rest(), "room").ok()?;
    let seats: Vec<SeatPart> = header.peek(reader.rest(), "seats").ok()?;
    (!seats.iter().any(|seat| token.opens(seat.player, seat.secret))).then(|| token.refusal(&room.farewells))
}

/// How to keep the meaning of the ticks in `value`, a room that `header` describes, if ticks have another length now.
fn retiming(header: &Header, value: &[u8], definition: &Definition) -> Result<Option<Retiming>, DecodeError> {
    #[derive(Data)]
    struct Clock {
        now: Tick,
    }
    let tick = definition.settings.tick;
    let Some(saved_tick) = header.tick.filter(|&saved| saved != tick) else { return Ok(None) };
    Ok(Retiming::new(saved_tick, tick, header.peek::<Clock>(value, "room")?.now))
}

/// Fills a room that has run no hook. After an error it must be thrown away.
///
/// With no `restore`, it is a replay's room, which has not stopped: its work is in flight, and its players are connected.
pub(crate) fn load(game: &mut dyn DynGame, saved: &[u8], restore: Option<Restore>) -> Result<(), LoadError> {
    let (body, definition) = (body(saved)?, game.core().definition.clone());
    let reader = &mut Reader::new(&body);
    let mut header = Header::read(reader)?;
    if header.game != definition.name {
        return Err(LoadError::OtherGame(header.game));
    }
    let upgraded = !body.starts_with(&definition.checkpoint_header);
    if upgraded {
        header.adopt(&definition);
    }
    game.core_mut().replace_loaded(restore.map(|restore| Loaded::new(restore.crashed, upgraded)));
    let retiming = retiming(&header, reader.rest(), &definition)?;
    let reader = &mut Reader::retimed(reader.rest(), retiming.as_ref());
    let Header { call, reply, room, .. } = &header;
    let mut dropped = Vec::new();
    let mut seats: Vec<SeatRecord> = Vec::new();
    let mut observers = SavedObservers::default();
    let mut continuity: Option<Continuity> = None;
    read_fields(struct_fields(room)?, reader, |name, ty, reader| match name {
        "room" => Data::decode(ty, reader).map(|record| game.core_mut().record = record),
        "rng" => Data::decode(ty, reader).map(|state| game.core_mut().rng = Rng::new(state)),
        "seats" => Data::decode(ty, reader).map(|records| seats = records),
        "world" => {
            saving::load(&mut game.core_mut().world, ty, header.dropped(), reader).map(|ids| dropped = ids)
        }
        "witnesses" => Data::decode(ty, reader).map(|saved| observers = saved),
        "continuity" => Data::decode(ty, reader).map(|saved| continuity = Some(saved)),
        _ => game.load_field(name, ty, reader),
    })
    .map_err(DecodeError::or_migrate)?;
    reader.finish()?;
    if restore.is_some() {
        game.interrupt_work();
    }
    let translate = game.translate();
    let core = game.core_mut();
    if core.world.ids(0).is_empty() {
        return Err(LoadError::Damaged);
    }
    dropped.into_iter().for_each(|id| core.record.topics.forget(id));
    let kinds = header.type_at(&["world", "kinds"]).map_or(Ok(&[][..]), struct_fields)?;
    let present_name = |name: &str| kinds.iter().find(|kind| kind.answers_to(name)).map(Member::name);
    core.record.topics.rename_kinds(present_name);
    if let Some(restore) = restore.filter(|restore| restore.crashed) {
        // Clients may have had these calls already, and which ones is not known. They forget their counts on a new timeline.
        core.record.timeline = restore.epoch;
        core.record.outgoing.clear();
        seats.iter_mut().for_each(|seat| seat.calls = CallLog::default());
    }
    seats.iter_mut().for_each(|seat| seat.calls.after_load());
    if retiming.is_some() || (call, reply) != (&definition.schema.call, &definition.schema.reply) {
        let logged = seats.iter_mut().flat_map(|seat| seat.calls.messages_mut());
        let outgoing = core.record.outgoing.iter_mut().map(|outgoing| &mut outgoing.message);
        logged.chain(outgoing).for_each(|message| translate(message, call, reply, retiming.as_ref()));
    }
    for mut record in seats {
        if core.seats.get(record.player).is_some() || record.player > core.record.last_player {
            return Err(LoadError::Damaged);
        }
        record.lag = retiming.map_or(record.lag, |retiming| (record.lag as f64 * retiming.ratio()) as u64);
        if restore.is_some() {
            record.follow_room(core.record.now);
        }
        core.seats.add(record, core.record.now, &definition.settings.limits);
    }
    observers.address(&mut core.record.outgoing);
    core.set_empty_for(0);
    let assume_sent =
        |core: &mut RoomCore| core.assume_sent(|seats, world| observers.restore_shown(seats, world));
    // It is counted in ticks, so is of no use if those have another length now.
    match continuity.filter(|_| retiming.is_none()) {
        Some(continuity) => continuity.restore(core, assume_sent),
        None => assume_sent(core),
    }
    Ok(())
}
