//! A recording, played in a test.

use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use tickwire_protocol::Tick;
use tickwire_room::host::{Blueprint, Finding, Progress, Recording, RecordingError, Replay};
use tickwire_room::{Game, Room};

use super::test_room::{Rules, TestRoom};

/// A recorded room of the game `G`, run by this build's code. Its effects and its work go nowhere.
///
/// It is not held to the recorded states, so mended code may take it elsewhere. A panic in the game fails the test.
pub struct TestReplay<G: Game> {
    replay: Replay,
    blueprint: Blueprint,
    rules: Rules,
    game: PhantomData<G>,
}

impl<G: Game> TestReplay<G> {
    /// For a game that needs app state or other settings, use [`Builder::replay`](super::Builder::replay).
    ///
    /// # Panics
    /// If the file cannot be read or played.
    #[track_caller]
    pub fn open(path: impl AsRef<Path>) -> Self
    where
        G: Default,
    {
        let path = path.as_ref();
        let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("cannot read {path:?}: {error}"));
        let replay = TestRoom::builder(G::default).replay(bytes);
        replay.unwrap_or_else(|error| panic!("cannot replay {path:?}: {error}"))
    }

    pub(super) fn new(
        blueprint: Blueprint,
        recording: Recording,
        rules: Rules,
    ) -> Result<Self, RecordingError> {
        if recording.flaws().iter().any(|flaw| flaw.is_damage()) {
            return Err(RecordingError::Damaged);
        }
        let replay = Replay::open(&blueprint, Arc::new(recording.for_build(&blueprint, false)), false)?;
        let mut test = Self { replay, blueprint, rules, game: PhantomData };
        test.fail_on_panic();
        Ok(test)
    }

    /// The game's value, as far as the replay has played.
    pub fn game(&self) -> &G {
        self.replay.machine().game::<G>().expect("the room is of this game").0
    }

    /// The room, as far as the replay has played.
    pub fn room(&self) -> &Room<G> {
        self.replay.machine().game::<G>().expect("the room is of this game").1
    }

    #[track_caller]
    fn fail_on_panic(&mut self) {
        for finding in self.replay.findings() {
            if let (Finding::Panic { message, .. }, false) = (finding, self.rules.allow_failure) {
                panic!("game code panicked at tick {}: {message}", self.room().now().0);
            }
        }
    }

    /// Plays one tick, or the room's next load. Returns `false` at the recording's end.
    #[track_caller]
    pub fn step(&mut self) -> bool {
        let progress = self.replay.advance_unseen();
        self.fail_on_panic();
        progress.unwrap_or_else(|error| panic!("the recording cannot be played further: {error}"))
            != Progress::Ended
    }

    /// Plays until the condition holds, checking before each tick.
    ///
    /// # Panics
    /// If the recording ends first.
    #[track_caller]
    pub fn run_until(&mut self, mut condition: impl FnMut(&Self) -> bool) {
        while !condition(self) {
            assert!(self.step(), "the recording ends at tick {}", self.room().now().0);
        }
    }

    /// Plays until the room has run this tick.
    ///
    /// # Panics
    /// If the room is past it already, or the recording ends first.
    #[track_caller]
    pub fn run_to(&mut self, tick: Tick) {
        assert!(self.room().now() <= tick, "the replay is at tick {} already", self.room().now().0);
        self.run_until(|replay| replay.room().now() >= tick);
    }

    /// Plays all that is left of the recording.
    ///
    /// # Panics
    /// If it cannot be played further, or if game code panics and failure is not allowed.
    #[track_caller]
    pub fn run_to_end(&mut self) {
        while self.step() {}
    }

    /// Leaves the recording here, and goes on as a test room with a client on each seat that had one.
    pub fn into_room(self) -> TestRoom<G> {
        let (machine, seats) = self.replay.into_live();
        TestRoom::take_over(self.blueprint, machine, seats, self.rules)
    }
}
