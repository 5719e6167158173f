//! A room that is driven by a journal's steps, and by no host or client. Nothing that it does leaves it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::packet::{Claim, Item};
use tickwire_protocol::{Close, CloseCode, Control, Hello, PlayerId, Reader};

use super::hooks::{Hooks, failed, panic_message};
use super::{Machine, NoConnections, Status, join, journaling, profiles, tick};
use crate::checkpoint;
use crate::dyn_game::Hook;
use crate::journal::{Joiner, Step};
use crate::lasting::{Lease, Leases};
use crate::seat::{ConnectionId, Contact, Identity, Outbox, OwnerWrite, Seat, Token};

/// A replay's only connection.
const VIEWER: ConnectionId = ConnectionId(0);

/// What came of a step.
pub(crate) enum Played {
    AsRecorded,
    OtherDigest,
    Panicked(String),
    /// A profile has passed its limit, which ends a run and is no fault of the game's.
    Overflowed,
}

/// Who watches a replay.
pub struct Viewer<'a> {
    /// The name of the room that they asked for.
    pub room: &'a str,
    pub user: &'a str,
    /// Unlike any that they have had, so that their client starts afresh.
    pub timeline: u64,
}

/// How a viewer's client is keeping up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Viewing {
    /// It has no seat to look from.
    Nowhere,
    Loading,
    /// It would be reset if it were sent much more before it answers.
    Behind,
    Ready,
}

/// A seat of a replay's, as a client that is to take it over needs it.
pub struct OpenSeat {
    pub identity: Identity,
    pub token: String,
}

/// A machine that only steps and a viewer may reach.
pub(crate) struct ReplayedRoom(Machine);

impl ReplayedRoom {
    /// The machine is one that a blueprint has made or read for a replay.
    pub fn new(machine: Machine) -> Self {
        Self(machine)
    }

    pub fn machine(&self) -> &Machine {
        &self.0
    }

    /// Readies a room that was read from a recorded state. `profiles` are by stamp.
    pub fn rebuild(&mut self, profiles: Vec<(String, String)>) -> Played {
        match self.play(Step::Profiles(profiles), Duration::ZERO, &mut NoConnections) {
            Played::AsRecorded => self.play(Step::Loaded, Duration::ZERO, &mut NoConnections),
            failure => failure,
        }
    }

    /// `clock` serves only to answer a viewer's pings.
    pub fn play(&mut self, step: Step, clock: Duration, out: &mut dyn Outbox) -> Played {
        if self.0.status == Status::Failed {
            return Played::AsRecorded;
        }
        catch_unwind(AssertUnwindSafe(|| self.apply(step, clock, out))).unwrap_or_else(|panic| {
            self.0.status = Status::Failed;
            if panic.is::<Close>() {
                Played::Overflowed
            } else {
                Played::Panicked(panic_message(&*panic).to_owned())
            }
        })
    }

    fn apply(&mut self, step: Step, clock: Duration, out: &mut dyn Outbox) -> Played {
        let hooks = &mut self.0.hooks;
        match step {
            Step::Begin => tick::begin(hooks),
            Step::Simulate => tick::simulate(hooks),
            Step::Send { digest } => {
                let is_same = journaling::has_digest(hooks, digest);
                tick::send(hooks, clock, out);
                self.suppress_effects();
                return if is_same { Played::AsRecorded } else { Played::OtherDigest };
            }
            Step::Pass { ticks } => {
                self.0.pass_ticks(ticks);
                // A viewer who has just come needs frames, which the players of the time did not.
                let core = self.0.hooks.core();
                if core.seats.connected() > 0 && core.record.now.0.is_multiple_of(core.send_every()) {
                    core.broadcast(clock, out);
                }
            }
            Step::Input { player, skipped, scenes_ago, seen_ago, value } => {
                tick::replay_input(hooks, player, (skipped, scenes_ago, seen_ago), &value);
            }
            Step::Command { player, item } => tick::replay_command(hooks, player, &item),
            Step::Write { player, scene, entity, authority, value } => {
                let write = OwnerWrite { scene, claim: Claim { entity, authority }, value: value.to_vec() };
                tick::replay_write(hooks, player, &write);
            }
            Step::Contact { player, contact } => {
                hooks.core().seats.get_mut(player).into_iter().for_each(|seat| seat.set_contact(contact));
            }
            Step::Ready { player } => tick::tell_ready(hooks, player),
            Step::Away { player, since } => tick::tell_away(hooks, player, since),
            Step::Back { player } => join::tell_back(hooks, player),
            Step::Join(joiner) => replay_join(hooks, joiner),
            Step::TakeOver { player, identity } => join::give_seat(hooks.core(), player, identity),
            Step::End { player, code, reason } => {
                let close =
                    CloseCode::from_number(code.into()).map_or_else(failed, |code| Close::new(code, reason));
                hooks.core().seats.end(player, &close);
            }
            Step::Vacate { player } => drop(hooks.core().vacate(player)),
            Step::FollowUps => hooks.run_follow_ups(),
            Step::Sweep => self.0.sweep(out),
            Step::Create => hooks.run(Hook::Create),
            Step::Profiles(stored) => {
                let find = |wanted: &str| stored.iter().find(|(stamp, _)| stamp == wanted);
                profiles::restore(hooks, |stamp| find(stamp).map(|(_, json)| Arc::from(json.as_str())));
            }
            Step::Loaded => hooks.tell_loaded(),
            Step::SetProfile { player, json } => drop(profiles::edit(hooks, player, &json)),
            Step::WorkDone { id, event } => {
                let output = event.and_then(|event| hooks.game.read_work_output(&event));
                hooks.game.finish_work(id, output);
            }
            Step::Announcement { topic, payload } => hooks.game.deliver(&topic, &payload),
            Step::Event { json } => drop(hooks.run_event(&json)),
            Step::OutsideEvents => hooks.run_outside_events(),
            Step::Expect { users } => self.0.expect(users),
            Step::Settle { ticket, settlement } => self.0.settle(ticket, settlement),
            Step::KeepSeats { ticket, users } => _ = self.0.keep_seats(&ticket, users),
            Step::Release => hooks.core().release_seats(),
            Step::Close { reason } => {
                hooks.close(reason);
                self.0.status = Status::Closed;
            }
            Step::KeepLeft => tick::keep_left(hooks),
            Step::Closing { reason } => hooks.core().close_after_next_tick(reason),
            Step::Panicked => {}
        }
        Played::AsRecorded
    }

    /// Drops the work, the announcements and the outputs that a host would act on, and the calls that no client awaits.
    fn suppress_effects(&mut self) {
        let core = self.0.hooks.core();
        let (mark, _) = core.tasks.take_mark();
        self.0.stored(mark);
        while self.0.poll_task().is_some() {}
        let core = self.0.hooks.core();
        core.lasting.outputs.clear();
        core.lasting.partings.clear();
        let unwatched = core.seats.iter_mut().filter(|seat| seat.connection().is_none());
        unwatched
            .filter(|seat| seat.record.calls.has_unsent())
            .for_each(|seat| seat.record.calls = Default::default());
    }

    /// The room's value as a recording would hold it. A room that has closed has one too.
    pub fn recorded_value(&self) -> Option<Vec<u8>> {
        let saved = (self.0.status != Status::Failed).then(|| checkpoint::save(&*self.0.hooks.game))?;
        checkpoint::without_secrets(&saved, &self.0.core().definition.checkpoint_header)
    }

    /// Sends the viewer, from now on, what this player was sent. Returns whether the player has a seat.
    pub fn show(&mut self, player: PlayerId, viewer: &Viewer<'_>, out: &mut dyn Outbox) -> bool {
        self.hide();
        let core = self.0.hooks.core();
        let Some(seat) = core.seats.get_mut(player) else { return false };
        seat.record.calls = Default::default();
        let Ok(mut welcome) = core.attach(VIEWER, player, 0) else { return false };
        core.seats.get_mut(player).into_iter().for_each(Seat::attach_as_viewer);
        (welcome.room, welcome.user) = (viewer.room.to_owned(), viewer.user.to_owned());
        (welcome.timeline, welcome.epoch, welcome.commands_applied, welcome.last_input) =
            (viewer.timeline, 0, 0, 0);
        out.send(VIEWER, &Control::Welcome(Box::new(welcome)).encode());
        true
    }

    /// Sends the viewer nothing more.
    pub fn hide(&mut self) {
        self.0.disconnect(VIEWER);
    }

    pub fn viewing(&self) -> Viewing {
        let core = self.0.core();
        match core.seats.iter().find_map(Seat::connection) {
            None => Viewing::Nowhere,
            Some(connection) if connection.is_loading() => Viewing::Loading,
            Some(connection) if connection.is_falling_behind(&core.definition.intervals.frames) => {
                Viewing::Behind
            }
            Some(_) => Viewing::Ready,
        }
    }

    /// Takes a viewer's packet, of which no game code hears. An error ends the viewing.
    pub fn hear_viewer(&mut self, packet: &[u8], clock: Duration) -> Result<(), Close> {
        let core = self.0.hooks.core();
        core.receive(VIEWER, packet, clock).map_or(Ok(()), |(_, close)| Err(close))?;
        let commands = core.seats.on_connection(VIEWER).map(Seat::drain_viewer).unwrap_or_default();
        if commands.iter().any(|item| matches!(Item::read(&mut Reader::new(item)), Ok((Item::Leave, _)))) {
            return Err(Close::new(CloseCode::Left, "left the room"));
        }
        Ok(())
    }

    /// Makes it an ordinary room, whose work is interrupted. With it come the seats of those who had a connection.
    pub fn into_live(mut self) -> (Machine, Vec<OpenSeat>) {
        self.suppress_effects();
        self.0.hooks.game.interrupt_work();
        let core = self.0.hooks.core();
        core.journal.is_replay = false;
        core.set_empty_for(0);
        core.release_seats();
        let mut open = Vec::new();
        for seat in core.seats.iter_mut().filter(|seat| seat.is_seated()) {
            seat.set_contact(Contact::Lost);
            if !seat.record.is_away() {
                let token = Token { player: seat.record.player, secret: seat.record.secret, epoch: 0 };
                open.push(OpenSeat { identity: seat.record.identity.clone(), token: token.to_string() });
            }
        }
        (self.0, open)
    }
}

fn replay_join(hooks: &mut Hooks, joiner: Joiner) {
    let Joiner { identity, spectator, options, is_reserved, team, profile, arrival } = joiner;
    let hello = Hello {
        spectate: spectator,
        options: serde_json::from_str(&options).unwrap_or_default(),
        reservation: is_reserved.then(String::new),
        ..Hello::default()
    };
    let lease = |(stamp, json): (String, String)| Lease { stamp, json: json.into() };
    let reservation = arrival.map(|json| lease((String::new(), json)));
    let mut leases = Leases { profile: profile.map(lease), reservation, team };
    drop(join::enter(hooks, join::Newcomer { hello: &hello, identity, secret: 0 }, &mut leases));
}
