//! What a machine gives its journal besides steps: the state that a run or a segment starts from, and each tick's digest.

use std::cell::Cell;
use std::hash::Hasher;
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::hooks::Hooks;
use crate::buffers::kept_shared;
use crate::checkpoint;
use crate::journal::{Journal, Origin, Recorder, Run, State};
use crate::room_core::RoomCore;
use crate::seat::Seat;
use crate::stored_room::Checkpoint;

/// A game's own struct is in each digest until it is found to take more than this.
const DIGESTED_GAME_BYTES: usize = 1024;
/// A digest's bits: whether it covers the game's own struct, one that is always set, and the hash. They fit in two bytes.
const COVERS_GAME: u16 = 1;
const IS_TAKEN: u16 = 2;
const HASH: u16 = 0x3ffc;

thread_local! {
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Starts a run of the room as it is now, as the `number`th of its epoch.
pub(super) fn start_run(hooks: &mut Hooks, recorder: Arc<dyn Recorder>, origin: Origin, number: u64) {
    let record = &mut hooks.core().record;
    if record.recording == 0 {
        record.recording = recorder.unique_bits();
    }
    let state = (!matches!(origin, Origin::Made { .. })).then(|| {
        let held =
            Vec::from_iter(hooks.core().seats.iter().map(|it| (it.record.player, it.record.lease.clone())));
        let profile =
            |(player, stamp)| Some((stamp, hooks.game.stored_values().profile_json(player)?.into()));
        let profiles = held.into_iter().filter_map(profile).collect();
        State {
            checkpoint: Checkpoint { whole: checkpoint::save(&*hooks.game).into(), increment: None },
            profiles,
        }
    });
    let core = hooks.core();
    let run = Run {
        definition: core.definition.clone(),
        room: core.record.id.clone(),
        recording: core.record.recording,
        order: (core.epoch(), number),
        origin,
        is_stopped: false.into(),
    };
    core.journal = Journal::start(recorder, run, core.record.now, state);
    if core.record.is_recorded {
        core.journal.record();
    }
    core.repeat_unsaved_steps();
}

/// Starts a segment at a checkpoint that has just been committed, if one is due.
pub(super) fn note_checkpoint(core: &mut RoomCore, checkpoint: &Checkpoint) {
    // A checkpoint lacks the seats that are only owed a frame, and their removal decides the order of the others.
    if core.journal.wants_state() && core.seats.iter().all(Seat::is_seated) {
        let state = State { checkpoint: checkpoint.clone(), profiles: core.lasting.profiles.all_saved() };
        core.journal.start_segment(Some(state), core.can_sleep());
        core.repeat_unsaved_steps();
    }
}

/// The digest of this tick for a room that is recorded, and otherwise 0.
#[inline]
pub(super) fn take_digest(hooks: &mut Hooks) -> u16 {
    let journal = &hooks.game.core().journal;
    if !journal.is_recorded() {
        return 0;
    }
    let (digest, game_bytes) = digest(hooks, !journal.digest_omits_game);
    hooks.core().journal.digest_omits_game |= game_bytes > DIGESTED_GAME_BYTES;
    digest
}

/// Whether the room, in the same place in its tick, is as it was for a recorded digest.
pub(super) fn has_digest(hooks: &Hooks, recorded: u16) -> bool {
    recorded == 0 || digest(hooks, recorded & COVERS_GAME != 0).0 == recorded
}

/// Hashes what may have changed since the last frame, so that its cost follows the change and not the world. Also returns
/// the size of the game's own struct. What holds a `serde` field is left out, since equal values may have unequal bytes.
fn digest(hooks: &Hooks, with_game: bool) -> (u16, usize) {
    let (RoomCore { world, rng, definition, .. }, mut bytes) = (hooks.game.core(), SCRATCH.take());
    let hash = |number: u64, bytes: &[u8]| {
        let mut hasher = FxHasher::default();
        hasher.write(bytes);
        hasher.write_u64(number);
        hasher.finish()
    };
    let with_game = with_game && !definition.game_holds_serde;
    if with_game {
        hooks.game.save_game(&mut bytes);
    }
    let (mut sum, game_bytes) = (hash(rng.state(), &bytes), bytes.len());
    for entity in world.touched().iter().filter_map(|&index| world.at(index)) {
        bytes.clear();
        if !definition.kind(entity.kind).holds_serde {
            world.save_value(entity, &mut bytes);
        }
        sum = sum.wrapping_add(hash(entity.id.0, &bytes));
    }
    bytes.clear();
    bytes.shrink_to(kept_shared::<u8>());
    SCRATCH.set(bytes);
    let mixed = crc32fast::hash(&sum.to_le_bytes()) as u16;
    (mixed & HASH | IS_TAKEN | u16::from(with_game), game_bytes)
}
