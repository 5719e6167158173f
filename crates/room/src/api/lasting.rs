use tickwire_protocol::{Contract, PlayerId, json};

use super::Room;
use crate::lasting::Output;

impl<G: Contract> Room<G> {
    /// What the player keeps from room to room. It is there from `join` to the end of `leave`. A spectator has none.
    pub fn profile(&self, player: PlayerId) -> Option<&G::Profile> {
        self.core.lasting.touch();
        self.core.seats.get(player).and(self.profiles.get(&player))
    }

    /// A change is stored in one transaction with the room, so a crash takes both back or neither. The running hook's replies
    /// wait until then.
    pub fn profile_mut(&mut self, player: PlayerId) -> Option<&mut G::Profile> {
        let core = &mut self.core;
        let profile = core.seats.get(player).and(self.profiles.get_mut(&player))?;
        core.seats.get_mut(player)?.await_store(&core.tasks);
        core.lasting.touch();
        core.lasting.profiles.note_unsaved(player);
        if core.definition.settings.send_profile {
            core.lasting.profiles.note_unsent(player);
        }
        Some(profile)
    }

    /// Has the server's handler for this type act on the world outside. The effect is stored with the room, and is then tried,
    /// under one key, until it succeeds.
    ///
    /// # Panics
    /// If the game has no `type Effect`.
    #[track_caller]
    pub fn effect(&mut self, effect: G::Effect) {
        assert!(self.core.definition.effect.is_some(), "`room.effect` needs `type Effect` in the game");
        self.core.emit(Output::Effect { json: json::to_stored(&effect) });
    }
}
