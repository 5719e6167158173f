use crate::{Data, Tick};

/// The animation that an entity is in, and since when, so that a late joiner can show the right pose.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq)]
#[net(in_step)]
pub struct Animator<S> {
    /// What is playing.
    pub state: S,
    /// When that began.
    pub since: Tick,
}

impl<S: PartialEq> Animator<S> {
    /// Switches to `state`, unless it is playing already.
    pub fn play(&mut self, state: S, now: Tick) {
        if self.state != state {
            self.restart(state, now);
        }
    }

    /// Plays `state` from its start.
    pub fn restart(&mut self, state: S, now: Tick) {
        *self = Self { state, since: now };
    }
}

/// A one-off animation cue. It counts its firings, so none is lost when several fall in one tick, and a late joiner
/// replays none.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq, Eq)]
#[net(in_step)]
pub struct Trigger {
    /// How often it has fired. It wraps.
    pub count: u32,
}

impl Trigger {
    /// Adds one to the count, which wraps.
    pub fn fire(&mut self) {
        self.count = self.count.wrapping_add(1);
    }
}
