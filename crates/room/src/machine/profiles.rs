//! A seat's profile, from the lease that it comes with to its release.

use std::panic::resume_unwind;
use std::sync::Arc;

use tickwire_protocol::{Close, CloseCode, PlayerId};

use super::hooks::Hooks;
use crate::dyn_game::Hook;
use crate::journal::Step;
use crate::lasting::{Lease, Output, ProfileChange, UNWRITTEN};
use crate::room_core::RoomCore;

const BARRED_SECONDS: u64 = 60;

fn too_large(core: &RoomCore, json: &str) -> Option<Close> {
    let limit = core.definition.settings.limits.profile_bytes;
    let reason = || format!("your profile would take {} bytes, and the limit is {limit}", json.len());
    (json.len() > limit as usize).then(|| Close::new(CloseCode::BadProfile, reason()))
}

/// Gives a seat this value of its profile, unless it cannot be used.
fn set(hooks: &mut Hooks, player: PlayerId, json: &str) -> Result<(), Close> {
    too_large(hooks.core(), json).map_or(Ok(()), Err)?;
    hooks.game.stored_values().set_profile(player, json).map_err(|error| {
        let core = hooks.game.core();
        let user = core.seats.get(player).map(|seat| &seat.record.identity.user);
        tracing::error!(room = ?core.record.id, ?user, "cannot read a profile, so it is kept as it is: {error}");
        Close::new(CloseCode::BadProfile, "this server cannot read your profile")
    })
}

/// Changes a seat's profile from outside, and tells the game.
pub(super) fn edit(hooks: &mut Hooks, player: PlayerId, json: &str) -> Result<(), Close> {
    hooks.core().journal.note(|| Step::SetProfile { player, json: json.to_owned() });
    set(hooks, player, json).map(|()| hooks.run(Hook::ProfileEdited(player)))
}

/// From here the seat holds the lease, and its end releases it.
pub(super) fn hold(hooks: &mut Hooks, player: PlayerId, Lease { stamp, json }: Lease) -> Result<(), Close> {
    let core = hooks.core();
    core.seats.get_mut(player).into_iter().for_each(|seat| seat.record.lease.clone_from(&stamp));
    core.lasting.profiles.note_loaded(stamp, json.clone());
    set(hooks, player, &json)
}

/// Gives each seat of a loaded room its profile, which `stored` finds by stamp. A seat whose profile has moved on ends.
pub(super) fn restore(hooks: &mut Hooks, stored: impl Fn(&str) -> Option<Arc<str>>) {
    let seats = hooks.core().seats.iter_mut().filter(|seat| !seat.record.lease.is_empty());
    let leases: Vec<_> =
        seats.map(|seat| (seat.record.player, std::mem::take(&mut seat.record.lease))).collect();
    let found = leases.iter().filter_map(|(_, stamp)| Some((stamp.clone(), stored(stamp)?.to_string())));
    hooks.core().journal.note(|| Step::Profiles(found.collect()));
    for (player, stamp) in leases {
        let lease = stored(&stamp).map(|json| Lease { stamp, json }).ok_or_else(replaced);
        if let Err(close) = lease.and_then(|lease| hold(hooks, player, lease)) {
            hooks.core().end_seat(player, &close);
        }
    }
}

pub(super) fn replaced() -> Close {
    Close::new(CloseCode::Replaced, "you are playing elsewhere")
}

/// The profile's JSON, if that is not what was last saved.
///
/// One past the limit is as a panic of its player's. Storing the rest of the room without it would lose or copy whatever has
/// moved between the two.
fn changed_json(hooks: &mut Hooks, player: PlayerId) -> Option<Arc<str>> {
    let (json, core) = (hooks.game.stored_values().profile_json(player)?, hooks.game.core());
    if let Some(close) = too_large(core, &json) {
        let user = core.seats.even_if_left(player)?.record.identity.user.clone();
        let RoomCore { lasting, record, definition, .. } = hooks.core();
        lasting.profiles.bar(user, record.now, BARRED_SECONDS * definition.intervals.second);
        hooks.acting = Some(player);
        resume_unwind(Box::new(close));
    }
    let saved = core.lasting.profiles.saved(&core.seats.even_if_left(player)?.record.lease)?;
    (**saved != *json).then(|| json.into())
}

fn output(core: &RoomCore, player: PlayerId, change: ProfileChange) -> Option<Output> {
    let seat = &core.seats.even_if_left(player)?.record;
    Some(Output::Profile { user: seat.identity.user.clone(), stamp: seat.lease.clone(), change })
}

/// Adds the profiles that have changed to the next checkpoint's transaction.
pub(super) fn save_changed(hooks: &mut Hooks) {
    while let Some(player) = hooks.core().lasting.profiles.pop_unsaved() {
        if let Some(json) = changed_json(hooks, player) {
            let output = output(hooks.core(), player, ProfileChange::Changed(json));
            hooks.core().lasting.outputs.extend(output);
        }
    }
}

/// Gives up the lease of a seat that is being removed, in the first checkpoint that lacks the seat.
pub(super) fn release(hooks: &mut Hooks, player: PlayerId) {
    let core = hooks.core();
    let saved =
        core.seats.even_if_left(player).and_then(|seat| core.lasting.profiles.saved(&seat.record.lease));
    let Some(saved) = saved.cloned() else { return };
    let changed = if core.lasting.profiles.forget(player) { changed_json(hooks, player) } else { None };
    hooks.game.stored_values().drop_profile(player);
    let change = if changed.is_some() { ProfileChange::Released(changed) } else { unchanged(&saved) };
    if let Some(output) = output(hooks.core(), player, change) {
        hooks.core().emit(output);
    }
    hooks.core().seats.get_mut(player).into_iter().for_each(|seat| seat.record.lease.clear());
}

/// The release of a profile that is stored as `json`.
pub(super) fn unchanged(json: &str) -> ProfileChange {
    if json == UNWRITTEN { ProfileChange::Unused } else { ProfileChange::Released(None) }
}

pub(super) fn send(hooks: &mut Hooks, player: PlayerId) {
    if let Some(message) = hooks.game.stored_values().profile_message(player) {
        hooks.core().send_profile(player, message);
    }
}

/// A player who is away gets theirs with their next welcome.
#[inline]
pub(super) fn send_changed(hooks: &mut Hooks) {
    while let Some(player) = hooks.core().lasting.profiles.pop_unsent() {
        if hooks.core().seats.even_if_left(player).is_some_and(|seat| seat.connection().is_some()) {
            send(hooks, player);
        }
    }
}
