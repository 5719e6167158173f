//! Which profiles have yet to be stored or sent. Their typed values are in the game's `Room`.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickwire_protocol::{PlayerId, Tick};

use super::{Output, ProfileChange};

/// The JSON of a profile that is leased and has never been written. It stands for the type's default.
pub const UNWRITTEN: &str = "null";

#[derive(Default)]
pub(crate) struct Profiles {
    /// By stamp, each one's JSON as of the last checkpoint. A checkpoint holds no profiles, so a panic goes back to these.
    saved: FxHashMap<String, Arc<str>>,
    unsaved: BTreeSet<PlayerId>,
    unsent: BTreeSet<PlayerId>,
    /// The users whose profiles have lately passed the limit, and until when. That takes the room back to its checkpoint, which
    /// a player must not be able to do again at will.
    barred: Vec<(String, Tick)>,
}

impl Profiles {
    pub fn saved(&self, stamp: &str) -> Option<&Arc<str>> {
        self.saved.get(stamp)
    }

    pub fn all_saved(&self) -> Vec<(String, Arc<str>)> {
        self.saved.iter().map(|(stamp, json)| (stamp.clone(), json.clone())).collect()
    }

    pub fn bar(&mut self, user: String, now: Tick, ticks: u64) {
        self.barred.retain(|(_, until)| *until > now);
        self.barred.push((user, now + ticks));
    }

    pub fn is_barred(&self, user: &str, now: Tick) -> bool {
        self.barred.iter().any(|(barred, until)| barred == user && *until > now)
    }

    /// For a room that takes the place of `failed`.
    pub fn inherit_barred(&mut self, failed: &Self) {
        self.barred.clone_from(&failed.barred);
    }

    pub fn note_loaded(&mut self, stamp: String, json: Arc<str>) {
        self.saved.insert(stamp, json);
    }

    pub fn note_unsaved(&mut self, player: PlayerId) {
        self.unsaved.insert(player);
    }

    pub fn note_unsent(&mut self, player: PlayerId) {
        self.unsent.insert(player);
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub fn pop_unsaved(&mut self) -> Option<PlayerId> {
        self.unsaved.pop_first()
    }

    #[inline]
    pub fn pop_unsent(&mut self) -> Option<PlayerId> {
        self.unsent.pop_first()
    }

    /// Returns whether the player's profile may have changed since the last checkpoint.
    pub fn forget(&mut self, player: PlayerId) -> bool {
        self.unsent.remove(&player);
        self.unsaved.remove(&player)
    }

    pub fn note_checkpoint(&mut self, outputs: &[Output]) {
        for output in outputs {
            let Output::Profile { stamp, change, .. } = output else { continue };
            match (change, self.saved.get_mut(stamp)) {
                (ProfileChange::Changed(json), Some(saved)) => *saved = json.clone(),
                _ => drop(self.saved.remove(stamp)),
            }
        }
    }
}
