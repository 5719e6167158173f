//! Why a room was loaded from a checkpoint.

use tickwire_protocol::Data;

/// What [`Game::loaded`](crate::Game::loaded) is told. A room has either moved or rolled back, and may be upgraded as well.
#[derive(Data, Debug, Clone, Copy, PartialEq, Eq)]
pub struct Loaded {
    cause: Cause,
    upgraded: bool,
}

#[derive(Data, Debug, Clone, Copy, PartialEq, Eq)]
enum Cause {
    Move,
    Crash,
    Panic,
}

impl Loaded {
    pub(crate) fn new(crashed: bool, upgraded: bool) -> Self {
        Self { cause: if crashed { Cause::Crash } else { Cause::Move }, upgraded }
    }

    pub(crate) fn after_panic(self) -> Self {
        Self { cause: Cause::Panic, ..self }
    }

    /// The room is just as it was when it stopped: for a deploy, a restart or a hand-over, or to sleep in the store.
    pub fn moved(self) -> bool {
        self.cause == Cause::Move
    }

    /// A crash or a panic has undone whatever the room did after the checkpoint.
    pub fn rolled_back(self) -> bool {
        !self.moved()
    }

    /// It rolled back because a hook panicked, and so is still in the same process.
    pub fn panicked(self) -> bool {
        self.cause == Cause::Panic
    }

    /// The build that saved it had other types or another tick length. A change of code alone does not count.
    pub fn upgraded(self) -> bool {
        self.upgraded
    }
}
