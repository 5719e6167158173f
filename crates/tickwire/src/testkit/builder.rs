use std::sync::Arc;

use tickwire_protocol::Contract;
use tickwire_room::host::{AppState, Blueprint, Recording, RecordingError, Setup, Verdict};
use tickwire_room::{Game, Settings};

use super::recorder::judge;
use super::test_room::{Rules, TestRoom};
use super::{Link, TestReplay};

/// Sets up a [`TestRoom`].
#[must_use]
pub struct Builder<G> {
    make: Arc<dyn Fn() -> G + Send + Sync>,
    settings: Settings,
    setup: Setup,
    rules: Rules,
    app: AppState,
}

impl<G: Game> Builder<G> {
    pub(super) fn new(make: impl Fn() -> G + Send + Sync + 'static) -> Self {
        let setup = Setup { id: "test".to_owned(), seed: 1, epoch: 1, ..Setup::default() };
        Self {
            make: Arc::new(make),
            settings: G::settings(),
            setup,
            rules: Rules::default(),
            app: AppState::default(),
        }
    }

    /// Sets the room's id, which is `test` by default.
    pub fn id(mut self, id: &str) -> Self {
        self.setup.id = id.to_owned();
        self
    }

    /// Seeds the room's generator, the network and the bots.
    pub fn seed(mut self, seed: u64) -> Self {
        self.setup.seed = seed;
        self
    }

    /// Adds an entry to the metadata that the room starts with, in place of any with that key.
    pub fn metadata(mut self, key: &str, value: &str) -> Self {
        self.setup.metadata.insert(key.to_owned(), value.to_owned());
        self
    }

    /// Changes the game's own settings.
    pub fn settings(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    /// As [`Server::app`](crate::Server::app).
    #[track_caller]
    pub fn app<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.app.add(value);
        self
    }

    /// The link that each client starts with.
    pub fn link(mut self, link: Link) -> Self {
        self.rules.link = link;
        self
    }

    /// Lets game code panic without failing the test.
    pub fn allow_failure(mut self) -> Self {
        self.rules.allow_failure = true;
        self
    }

    /// Checks what [`TestRoom::assert_converged`] does after every tick, for each client that is keeping up.
    pub fn check_every_tick(mut self) -> Self {
        self.rules.check_every_tick = true;
        self
    }

    /// Records the room, for [`TestRoom::recording`] and [`TestRoom::assert_replays`].
    pub fn record(mut self) -> Self {
        self.rules.records = true;
        self
    }

    /// Opens a recording, in place of making a room. Of the builder, its settings, app state and links count.
    pub fn replay(self, recording: Vec<u8>) -> Result<TestReplay<G>, RecordingError> {
        let (recording, rules) = (Recording::read(recording)?, self.rules);
        TestReplay::new(self.blueprint(recording.game()), recording, rules)
    }

    /// What the `replay` command would say of a recording.
    pub fn verify(self, recording: Vec<u8>) -> Result<Verdict, RecordingError> {
        judge(recording, |name| self.blueprint(name))
    }

    fn blueprint(&self, name: &str) -> Blueprint {
        let make = self.make.clone();
        let blueprint = Blueprint::with_settings(name, self.settings.clone(), move || make());
        blueprint.set_app(&self.app);
        blueprint
    }

    /// Creates the room, with nobody in it.
    pub fn build(self) -> TestRoom<G> {
        self.build_for()
    }

    /// With clients of another version of the game.
    pub fn build_for<C: Contract>(self) -> TestRoom<G, C> {
        TestRoom::start(self.blueprint("test"), self.setup, self.rules)
    }
}
