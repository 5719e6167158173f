//! Writes a room, whole or as an increment, and chooses between the two.

use std::ops::Range;
use std::sync::Arc;

use tickwire_protocol::{Data, Form, Put};

use super::continuity::Continuity;
use super::envelope::{self, BODY};
use super::observers::SavedObservers;
use crate::delta::Delta;
use crate::dyn_game::DynGame;
use crate::room_core::RoomCore;
use crate::stored_room::Checkpoint;
use crate::world::saving::{self, Offsets};

/// A store writes a checkpoint below this size about as fast as it would an increment.
const MIN_BASE_BYTES: usize = 16 << 10;
/// An increment holds all that changed since its whole checkpoint, so they grow. A new whole one is due once a single
/// increment is this part of the last one's size,
const LARGE_INCREMENT: usize = 4;
/// or once all of them together have been this many times its size. Whole ones are then a ninth of the bytes at most,
/// and rare among the checkpoints that replies wait for.
const INCREMENTS_PER_WHOLE: usize = 8;

/// The whole checkpoint that increments are made on.
struct Base {
    bytes: Arc<[u8]>,
    world: Range<usize>,
    /// The size of all its increments so far.
    spent: usize,
}

/// Takes one room's checkpoints.
#[derive(Default)]
pub(crate) struct Saver {
    base: Option<Base>,
    offsets: Offsets,
}

impl Saver {
    pub fn take(&mut self, game: &mut dyn DynGame) -> Checkpoint {
        let Some(mut base) = self.base.take() else { return self.take_whole(game) };
        let increment = write_increment(game, &base, &self.offsets);
        let (whole, size) = (base.bytes.clone(), base.bytes.len());
        base.spent += increment.len();
        if increment.len() < size / LARGE_INCREMENT && base.spent / INCREMENTS_PER_WHOLE < size {
            self.base = Some(base);
        }
        Checkpoint { whole, increment: Some(increment.into()) }
    }

    fn take_whole(&mut self, game: &mut dyn DynGame) -> Checkpoint {
        let (bytes, world) = write_whole(game, &mut self.offsets);
        let whole: Arc<[u8]> = bytes.into();
        if whole.len() < MIN_BASE_BYTES {
            return Checkpoint { whole, increment: None };
        }
        saving::mark_saved(&mut game.core_mut().world);
        self.base = Some(Base { bytes: whole.clone(), world, spent: 0 });
        Checkpoint { whole, increment: Some(Arc::default()) }
    }

    /// Makes the next checkpoint a whole one.
    pub fn restart(&mut self) {
        self.base = None;
    }
}

/// A whole checkpoint that no increment will follow.
pub(crate) fn save(game: &dyn DynGame) -> Vec<u8> {
    write_whole(game, &mut Offsets::default()).0
}

/// Also returns where the world is in it.
fn write_whole(game: &dyn DynGame, offsets: &mut Offsets) -> (Vec<u8>, Range<usize>) {
    let core = game.core();
    let mut out = Vec::with_capacity(core.definition.checkpoint_header.len() + 4096);
    envelope::open(&mut out);
    write_before_world(game, &mut out);
    let start = out.len();
    saving::save(
        &core.world,
        &|world, entity| core.owner_writes.is_mistaken(world, entity),
        &mut out,
        offsets,
    );
    let world = start..out.len();
    write_after_world(game, &mut out);
    (envelope::seal(out), world)
}

/// Nothing notes changes outside the world, so those parts are written out and compared.
fn write_increment(game: &mut dyn DynGame, base: &Base, offsets: &Offsets) -> Vec<u8> {
    let (mut delta, mut part) = (Delta::new(&base.bytes), Vec::new());
    write_before_world(game, &mut part);
    delta.replace(BODY..base.world.start, &part);
    let RoomCore { world, owner_writes, .. } = game.core_mut();
    saving::save_changes(
        world,
        &|world, entity| owner_writes.is_mistaken(world, entity),
        offsets,
        &mut delta,
    );
    part.clear();
    write_after_world(game, &mut part);
    delta.replace(base.world.end..base.bytes.len(), &part);
    envelope::seal_increment(delta.finish(), &base.bytes)
}

fn write_before_world(game: &dyn DynGame, out: &mut Vec<u8>) {
    let core = game.core();
    out.extend_from_slice(&core.definition.checkpoint_header);
    core.record.encode(Form::Saved, out);
    core.rng.state().encode(Form::Saved, out);
    let seated = || core.seats.iter().filter(|seat| seat.is_seated());
    out.put_uint(seated().count() as u64);
    seated().for_each(|seat| seat.record.encode(Form::Saved, out));
}

fn write_after_world(game: &dyn DynGame, out: &mut Vec<u8>) {
    let core = game.core();
    SavedObservers::of(&core.record.outgoing, &core.world, &core.seats).encode(Form::Saved, out);
    game.save(out);
    Continuity::of(core).encode(Form::Saved, out);
}
