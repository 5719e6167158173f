use tickwire_protocol::Contract;

use super::Room;
use crate::journal::recording_name;

impl<G: Contract> Room<G> {
    /// Records this room for the rest of its life, as `serve --record` does every room. Called later than `create`, the
    /// recording starts a second or two before the call.
    pub fn record(&mut self) {
        self.core.record.is_recorded = true;
        self.core.journal.record();
    }

    /// As [`record`](Self::record), and lets anyone who has the returned name watch the recording up to this tick, through
    /// any player's eyes, and see players' labels. What comes later stays hidden until the next call. Without this, only an admin may watch.
    pub fn share_recording(&mut self) -> String {
        self.record();
        self.core.journal.share();
        self.core.tasks.hurry();
        recording_name(&self.core.definition.name, self.core.record.recording)
    }
}
