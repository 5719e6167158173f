//! A game's profiles, parameters and arrivals, to and from the JSON that a store keeps.

use tickwire_protocol::{Contract, Data, DecodeError, PlayerId, json};

use crate::api::{Game, Room};
use crate::calls::Message;
use crate::definition::is_unit;
use crate::lasting::UNWRITTEN;

pub(crate) trait StoredValues {
    fn set_params(&mut self, json: &str) -> Result<(), DecodeError>;

    fn set_profile(&mut self, player: PlayerId, json: &str) -> Result<(), DecodeError>;
    fn profile_json(&self, player: PlayerId) -> Option<String>;
    fn profile_message(&self, player: PlayerId) -> Option<Message>;
    fn drop_profile(&mut self, player: PlayerId);

    fn offer_arrival(&mut self, player: PlayerId, json: &str) -> Result<(), DecodeError>;
    /// Ends the offer. Returns whether there is nothing left to be unclaimed.
    fn arrival_was_taken(&mut self) -> bool;
}

pub fn read_profile<P: Data>(json: &str) -> Result<P, DecodeError> {
    if json == UNWRITTEN { Ok(P::blank()) } else { json::from_stored(json) }
}

/// Runs [`Game::unclaimed`], and gives the new profile.
pub(crate) fn put_away<G: Game>(arrival: &str, profile: &str) -> Result<String, DecodeError> {
    let mut profile = read_profile(profile)?;
    G::unclaimed(json::from_stored(arrival)?, &mut profile);
    Ok(json::to_stored(&profile))
}

impl<G: Contract> StoredValues for Room<G> {
    fn set_params(&mut self, json: &str) -> Result<(), DecodeError> {
        json::from_stored(json).map(|params| self.params = params)
    }

    fn set_profile(&mut self, player: PlayerId, json: &str) -> Result<(), DecodeError> {
        read_profile(json).map(|profile| drop(self.profiles.insert(player, profile)))
    }

    fn profile_json(&self, player: PlayerId) -> Option<String> {
        self.profiles.get(&player).map(json::to_stored)
    }

    fn profile_message(&self, player: PlayerId) -> Option<Message> {
        self.profiles.get(&player).map(Message::profile)
    }

    fn drop_profile(&mut self, player: PlayerId) {
        self.profiles.remove(&player);
    }

    fn offer_arrival(&mut self, player: PlayerId, json: &str) -> Result<(), DecodeError> {
        json::from_stored(json).map(|arrival| self.arrival = Some((player, arrival)))
    }

    fn arrival_was_taken(&mut self) -> bool {
        self.arrival.take().is_none() || is_unit::<G::Arrival>()
    }
}
