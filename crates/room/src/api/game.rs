use std::any::Any;

use tickwire_protocol::{Contract, Data, EntityId, Kind, PlayerId};

use super::{Applicant, Matched, Room};
use crate::calls::Ticket;
use crate::definition::Settings;
use crate::loaded::Loaded;
use crate::matchmaking::{Match, Waiting};
use crate::topics::Notice;

/// The rules of a game. Put `#[game]` above the `impl`, and write only the types and hooks that you need.
///
/// Each room has its own value of the type. It is saved with the room and never sent. Hooks run one at a time, and a panic
/// in one takes that room alone back to its last checkpoint.
#[allow(unused_variables)]
pub trait Game: Contract + Data {
    /// The settings of every room of this game.
    fn settings() -> Settings {
        Settings::default()
    }

    /// Refuses a join, with a reason that the player will see, before any room is found or made for it. It runs in no room,
    /// and perhaps more than once for a join, so it must be quick and change nothing. It is not asked about a resume or a
    /// transfer.
    fn admit(applicant: &Applicant<'_>) -> Result<(), String> {
        Ok(())
    }

    /// Forms matches from the parties that rooms have [queued](Room::enqueue) for this game. It runs in no room, on one node,
    /// ten times a second while anyone waits. Those whom it leaves out wait on. If it panics or any answer is invalid, none
    /// of that round's counts.
    ///
    /// By default, parties that want the same are grouped by `Grouping::default()`. Their room's parameters are what they
    /// wanted if `Params` and `Wanted` are one type, and otherwise blank.
    fn matchmake(waiting: &Waiting<'_, Self>) -> Vec<Match<Self>> {
        waiting.group_equals()
    }

    /// The room was made. It does not run again when the room is loaded.
    fn create(&mut self, room: &mut Room<Self>) {}

    /// The room came back from a checkpoint, and no other hook has run since. Rebuild `#[net(unsaved)]` fields here. A panic
    /// leaves the checkpoint as it is stored, and the room unloaded.
    fn loaded(&mut self, room: &mut Room<Self>, why: Loaded) {}

    /// A player or a spectator took a seat. Kick them here to refuse.
    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, options: Self::Options) {}

    /// A seat ended. It runs once for each `join`, while the player's entities are still there.
    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {}

    /// A player lost their connection and keeps their seat for now, or came back.
    fn connection(&mut self, room: &mut Room<Self>, player: PlayerId, connected: bool) {}

    /// A player has loaded the current scene. It runs once for each player and scene.
    fn ready(&mut self, room: &mut Room<Self>, player: PlayerId) {}

    /// One step of a player's continuous control. Move predicted entities here, and not in `tick`, so that a late input
    /// delays the step and does not change it.
    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, input: Self::Input) {}

    /// A command from a player. Each one's commands arrive exactly once, in the order that they were sent.
    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, command: Self::Command) {}

    /// A command on a living entity that the player owns.
    fn entity_command(
        &mut self,
        room: &mut Room<Self>,
        player: PlayerId,
        entity: EntityId,
        command: Self::EntityCommand,
    ) {
    }

    /// A command that awaits [`Room::reply`], now or later.
    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, request: Self::Request) {
        room.reply(ticket, Err("this game takes no requests".to_owned()));
    }

    /// An owner wrote to its entity. Amend the proposal, or return false to refuse it; either corrects the owner.
    fn check_write(&mut self, room: &Room<Self>, write: Write<'_>) -> bool {
        true
    }

    /// Something outside the room has changed a player's profile: `Handle::edit_profile`, or `unclaimed`.
    fn profile_edited(&mut self, room: &mut Room<Self>, player: PlayerId) {}

    /// Puts away what a player was sent to one of this game's rooms with, and that no `join` hook took: they were refused, or
    /// never came. It runs in no room, perhaps more than once, and the result of exactly one run is kept.
    fn unclaimed(arrival: Self::Arrival, profile: &mut Self::Profile) {}

    /// A room has been found for a party that this room queued, which has now left the queue. Send them there, each with what
    /// they carry. By default they carry nothing.
    fn matched(&mut self, room: &mut Room<Self>, found: Matched) {
        room.transfer_party(found);
    }

    /// A party has lost its place, other than by [`Room::dequeue`]: one of them left or queued elsewhere, or the matchmaker
    /// refused them. `party` is those who are still here.
    fn dequeued(&mut self, room: &mut Room<Self>, party: Vec<PlayerId>) {}

    /// A timer fired, slow work came back, or the server's own code sent this through its `Handle`.
    fn event(&mut self, room: &mut Room<Self>, event: Self::Event) {}

    /// Something was published to a topic that the room or one of its entities subscribes to.
    fn notice(&mut self, room: &mut Room<Self>, notice: Notice<Self::Event>) {}

    /// A game that leaves this out has rooms that sleep, at almost no cost, until a message or a timer is due.
    fn tick(&mut self, room: &mut Room<Self>) {
        room.core.allow_sleep();
    }

    /// Whether `viewer` may see an entity with [`Visibility::Ruled`](crate::Visibility::Ruled) that is in their view and
    /// not their own. Asked for each such pair on every tick.
    fn sees(&self, room: &Room<Self>, viewer: PlayerId, entity: EntityId) -> bool {
        false
    }

    /// The room is ending for good, and everyone has left. It does not run when the room moves.
    fn close(&mut self, room: &mut Room<Self>) {}
}

/// An owner's proposed values for its entity's `owner_writes` fields.
pub struct Write<'a> {
    /// The owner who made the write.
    pub player: PlayerId,
    /// The entity that it would change.
    pub entity: EntityId,
    /// Seconds since the last accepted write or correction, at most one: the time in which the owner made this move.
    pub elapsed: f32,
    pub(crate) current: &'a dyn Any,
    pub(crate) proposed: &'a mut dyn Any,
}

impl Write<'_> {
    /// The entity as it is, and as the owner would have it, if it is a `K`.
    pub fn get<K: Kind>(&mut self) -> Option<(&K, &mut K)> {
        self.current.downcast_ref().zip(self.proposed.downcast_mut())
    }
}
