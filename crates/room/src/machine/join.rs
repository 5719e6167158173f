//! Joining and resuming.

use tickwire_protocol::{Close, CloseCode, Hello, PlayerId, Resume};

use super::hooks::Hooks;
use super::profiles;
use crate::dyn_game::Hook;
use crate::journal::{Joiner, Step};
use crate::lasting::{Leases, Output};
use crate::room_core::RoomCore;
use crate::seat::{Identity, Outbox, Presence, Seat, SeatRecord, Token, seat_gone, split_secret};

/// A client asking for a seat.
pub struct Newcomer<'a> {
    pub hello: &'a Hello,
    /// Not used for a resume, where the token is the credential.
    pub identity: Identity,
    /// Unguessable bits for the resume token of a new seat, or of one that is taken over.
    pub secret: u128,
}

/// What a host is to do with a client who asks for a seat.
#[derive(Debug, PartialEq)]
pub enum Admission {
    /// Pass them to `Machine::connect` as they are.
    Direct,
    /// First lease their profile, if `has_profile`, and their reservation if they name one.
    Leased { has_profile: bool },
    /// Their token opens no seat here. If it is that of a reservation, they were sent to another room.
    Gone,
}

pub(super) fn admission(core: &RoomCore, hello: &Hello, identity: &Identity) -> Admission {
    if let Some(resume) = &hello.resume {
        let refusal = seat_of_token(core, &resume.token).err();
        return if refusal == Some(seat_gone()) { Admission::Gone } else { Admission::Direct };
    }
    let has_profile = has_profile(core, identity, hello.spectate);
    let is_direct = match &hello.reservation {
        Some(token) => seat_of_reservation(core, token).is_some(),
        // A lease would end the user's other seat, so none is taken for a join that is sure to be refused.
        None => {
            !has_profile
                || seat_of(core, identity, false).is_some()
                || check_entry(core, hello, identity).is_err()
        }
    };
    if is_direct { Admission::Direct } else { Admission::Leased { has_profile } }
}

/// Finds or makes a client's seat. Returns the player, and how many calls the client has handled.
pub(super) fn admit(
    hooks: &mut Hooks,
    newcomer: Newcomer<'_>,
    mut leases: Leases,
    out: &mut dyn Outbox,
) -> Result<(PlayerId, u64), Close> {
    let (hello, user) = (newcomer.hello, newcomer.identity.user.clone());
    let admitted = match &hello.resume {
        Some(resume_from) => resume(hooks, resume_from, out),
        None => seat(hooks, newcomer, &mut leases, out).map(|player| (player, 0)),
    };
    if let Some(lease) = leases.profile {
        hooks.core().emit(Output::Profile {
            user,
            change: profiles::unchanged(&lease.json),
            stamp: lease.stamp,
        });
    }
    if let (Some(lease), Some(token)) = (leases.reservation, hello.reservation.clone()) {
        hooks.core().emit(Output::Arrival { token, stamp: lease.stamp, is_taken: false });
    }
    admitted
}

fn seat(
    hooks: &mut Hooks,
    newcomer: Newcomer<'_>,
    leases: &mut Leases,
    out: &mut dyn Outbox,
) -> Result<PlayerId, Close> {
    let (core, Newcomer { hello, identity, .. }) = (hooks.core(), &newcomer);
    let own_seat = seat_of(core, identity, hello.spectate);
    let taken_over = match (&hello.reservation, &leases.reservation) {
        (None, _) => own_seat,
        (Some(_), Some(_)) => {
            own_seat.into_iter().for_each(|player| hooks.end_seat(player, &profiles::replaced()));
            None
        }
        // The welcome was lost, or the page was loaded again before it had the scene.
        (Some(token), None) => {
            let is_unused =
                |seat: &&SeatRecord| seat.ready_scene.is_none() && seat.identity.user == identity.user;
            Some(seat_of_reservation(core, token).filter(is_unused).ok_or_else(bad_reservation)?.player)
        }
    };
    match taken_over {
        Some(player) => take_over(hooks, player, newcomer, out).map(|()| player),
        None => join(hooks, newcomer, leases),
    }
}

/// The one answer to a reservation that is forged, expired, used or someone else's.
pub fn bad_reservation() -> Close {
    Close::new(CloseCode::BadReservation, "this reservation is not yours, or has been used, or has expired")
}

fn seat_of_reservation<'a>(core: &'a RoomCore, token: &str) -> Option<&'a SeatRecord> {
    core.seats.iter().map(|seat| &seat.record).find(|seat| !token.is_empty() && seat.reservation == token)
}

fn seat_of_token(core: &RoomCore, token: &str) -> Result<Token, Close> {
    let token = Token::parse(token)?;
    if core
        .seats
        .even_if_left(token.player)
        .is_some_and(|seat| token.opens(seat.record.player, seat.record.secret))
    {
        return Ok(token);
    }
    match token.refusal(&core.record.farewells) {
        refusal if refusal == seat_gone() && !core.tasks.is_stored(core.lasting.last_transfer) => {
            Err(Close::new(CloseCode::Unavailable, "the room has yet to store where its players went"))
        }
        refusal => Err(refusal),
    }
}

fn has_profile(core: &RoomCore, identity: &Identity, spectator: bool) -> bool {
    core.definition.profile.is_some() && !spectator && identity.has_own_name()
}

/// The seat that a new login of this user's takes over: a person's only one, or the one that holds their profile.
pub(super) fn seat_of(core: &RoomCore, identity: &Identity, spectator: bool) -> Option<PlayerId> {
    let holds_profile = |seat: &&Seat| {
        seat.is_seated() && !seat.record.lease.is_empty() && seat.record.identity.user == identity.user
    };
    let seat = match identity.seat_holder(&core.definition.settings) {
        Some(user) => core.seats.of_person(user, spectator),
        None => core.seats.iter().take_while(|_| has_profile(core, identity, spectator)).find(holds_profile),
    };
    seat.map(|seat| seat.record.player)
}

/// A reservation opens a locked room, and a seat that is kept for its user.
fn check_entry(core: &RoomCore, hello: &Hello, identity: &Identity) -> Result<(), Close> {
    let (spectator, is_reserved) = (hello.spectate, hello.reservation.is_some());
    if let Some(reason) = &core.record.closing {
        return Err(Close::new(CloseCode::RoomClosed, reason));
    }
    if core.lasting.profiles.is_barred(&identity.user, core.record.now) {
        return Err(Close::new(
            CloseCode::BadProfile,
            "your profile has just passed its limit; try again in a minute",
        ));
    }
    if core.record.locked && !spectator && !is_reserved {
        return Err(Close::new(CloseCode::RoomLocked, "the room is locked"));
    }
    let is_expected = is_reserved && !spectator && core.record.expected.contains_key(&identity.user);
    if !(is_expected || core.has_free_seat(spectator)) || core.record.last_player.0 == u32::MAX {
        let reason = if spectator { "the room has no seat for a spectator" } else { "the room is full" };
        return Err(Close::new(CloseCode::RoomFull, reason));
    }
    Ok(())
}

fn join(hooks: &mut Hooks, newcomer: Newcomer<'_>, leases: &mut Leases) -> Result<PlayerId, Close> {
    let (core, hello) = (hooks.core(), newcomer.hello);
    check_entry(core, hello, &newcomer.identity)?;
    if leases.profile.is_none() && has_profile(core, &newcomer.identity, hello.spectate) {
        return Err(Close::new(CloseCode::Unavailable, "your profile has yet to be loaded"));
    }
    core.journal.note(|| {
        Step::Join(Joiner {
            identity: newcomer.identity.clone(),
            spectator: hello.spectate,
            options: hello.options.to_string(),
            is_reserved: hello.reservation.is_some(),
            team: leases.team,
            profile: leases.profile.as_ref().map(|lease| (lease.stamp.clone(), lease.json.to_string())),
            arrival: leases.reservation.as_ref().map(|lease| lease.json.to_string()),
        })
    });
    enter(hooks, newcomer, leases)
}

/// Makes a seat for a newcomer who has been let in, and runs the `join` hook.
pub(super) fn enter(
    hooks: &mut Hooks,
    newcomer: Newcomer<'_>,
    leases: &mut Leases,
) -> Result<PlayerId, Close> {
    let (core, hello) = (hooks.core(), newcomer.hello);
    if hello.reservation.is_some() {
        core.record.expected.remove(&newcomer.identity.user);
    }
    let (player, now) = (PlayerId(core.record.last_player.0 + 1), core.record.now);
    core.record.last_player = player;
    let record = SeatRecord {
        player,
        spectator: hello.spectate,
        team: leases.team,
        reservation: hello.reservation.clone().unwrap_or_default(),
        last_active: now,
        first_scene: core.record.scene,
        secret: split_secret(newcomer.secret),
        identity: newcomer.identity,
        ..SeatRecord::default()
    };
    core.seats.add(record, now, &core.definition.settings.limits);
    hooks.acting = Some(player);
    if let Err(close) = run_join_hook(hooks, player, hello, leases) {
        profiles::release(hooks, player);
        hooks.core().seats.remove(player);
        return Err(close);
    }
    hooks.run_follow_ups();
    let core = hooks.core();
    core.stats.joins += 1;
    if let Some(seat) = core.seats.get_mut(player) {
        seat.record.first_scene = core.record.scene;
    }
    Ok(player)
}

/// Takes from `leases` what the seat keeps or spends.
fn run_join_hook(
    hooks: &mut Hooks,
    player: PlayerId,
    hello: &Hello,
    leases: &mut Leases,
) -> Result<(), Close> {
    if let Some(lease) = leases.profile.take() {
        profiles::hold(hooks, player, lease)?;
        // The client starts with what is stored, since the hook's changes must wait.
        if hooks.core().definition.settings.send_profile {
            profiles::send(hooks, player);
        }
    }
    if let Some(lease) = &leases.reservation {
        hooks.game.stored_values().offer_arrival(player, &lease.json).map_err(|error| {
            tracing::error!(room = ?hooks.game.core().record.id, "cannot read what a player carries: {error}");
            Close::new(CloseCode::BadReservation, "this server cannot read what you carry")
        })?;
    }
    let joined = hooks.game.join(player, &hello.options);
    if let (Some(lease), Some(token)) = (leases.reservation.take(), hello.reservation.clone()) {
        let is_taken = hooks.game.stored_values().arrival_was_taken();
        let core = hooks.core();
        core.emit(Output::Arrival { token, stamp: lease.stamp, is_taken });
        core.seats.get_mut(player).into_iter().for_each(|seat| seat.await_store(&core.tasks));
    }
    joined.map_err(|error| Close::new(CloseCode::BadOptions, format!("bad join options: {error}")))
}

fn resume(hooks: &mut Hooks, resume: &Resume, out: &mut dyn Outbox) -> Result<(PlayerId, u64), Close> {
    let core = hooks.core();
    let (token, epoch) = (seat_of_token(core, &resume.token)?, core.epoch());
    let seat = &mut core.seats.get_mut(token.player).ok_or_else(seat_gone)?.record;
    let mut calls_handled = 0;
    if resume.timeline == core.record.timeline.max(seat.timeline) {
        if token.epoch > seat.welcomed {
            // The client has played in a run that this room knows nothing of, so the store has gone back in time.
            (seat.timeline, seat.calls) = (epoch.max(resume.timeline + 1), Default::default());
        } else {
            calls_handled = resume.calls;
        }
    }
    let close = Close::new(CloseCode::Replaced, "this seat was resumed elsewhere");
    reconnect(hooks, token.player, &close, out);
    Ok((token.player, calls_handled))
}

/// Gives a user's seat to their newer login, with a new token.
fn take_over(
    hooks: &mut Hooks,
    player: PlayerId,
    newcomer: Newcomer<'_>,
    out: &mut dyn Outbox,
) -> Result<(), Close> {
    let core = hooks.core();
    let close = Close::new(CloseCode::Replaced, "you have joined this room from elsewhere");
    let seat = &mut core.seats.get_mut(player).ok_or_else(seat_gone)?.record;
    let old_secret = std::mem::replace(&mut seat.secret, split_secret(newcomer.secret));
    give_seat(core, player, newcomer.identity);
    core.remember_ending(player, old_secret, close.clone());
    reconnect(hooks, player, &close, out);
    Ok(())
}

pub(super) fn give_seat(core: &mut RoomCore, player: PlayerId, identity: Identity) {
    core.journal.note(|| Step::TakeOver { player, identity: identity.clone() });
    if let Some(Seat { record: seat, .. }) = core.seats.get_mut(player) {
        (seat.identity, seat.first_scene, seat.last_active) = (identity, core.record.scene, core.record.now);
    }
}

/// Readies a seat for a new connection. One that it still has is closed with `close`.
fn reconnect(hooks: &mut Hooks, player: PlayerId, close: &Close, out: &mut dyn Outbox) {
    let core = hooks.core();
    let Some(seat) = core.seats.get_mut(player) else { return };
    // The client sends again whatever the welcome says was not applied.
    seat.clear_inbox();
    core.close_connection(player, close, out);
    core.stats.resumes += 1;
    tell_back(hooks, player);
}

/// Notes that a player has a connection again, and tells the game if it had heard that they were away.
pub(super) fn tell_back(hooks: &mut Hooks, player: PlayerId) {
    let core = hooks.core();
    core.journal.note(|| Step::Back { player });
    let Some(seat) = core.seats.get_mut(player) else { return };
    if matches!(std::mem::take(&mut seat.record.presence), Presence::Away { .. }) && seat.is_seated() {
        hooks.acting = Some(player);
        hooks.run(Hook::Connection(player, true));
    }
}
