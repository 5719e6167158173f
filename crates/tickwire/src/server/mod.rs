//! The server: its builder, its command line, and the wiring of its parts. Only the test kit imports it.

mod boards;
mod cli;
mod drain;
mod effects;
mod events;
mod handle;
mod hosting;
mod lasting;
mod listener;
mod peers;
mod routes;
mod start;
mod users;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::pin::Pin;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use clap::{ArgMatches, Args, Command};

use tickwire_room::boards::Board;
use tickwire_room::host::{AppState, Blueprint};
use tickwire_room::{Game, Identity};

use self::effects::EffectHandlers;
pub use self::effects::{Attempt, EffectHandler};
pub use self::handle::{Handle, Running};
use crate::accounts::Merges;
use crate::bots::{Behaviour, Bot};
use crate::error::ServerError;
use crate::http::Site;
use crate::join::{Hook, Login};
use crate::new_build::Build;
use crate::options::Options;

type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// What a [task](Server::task) returns, whose error stops the server; and an [effect's handler](Server::effects), whose error
/// has it tried again.
pub type TaskResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

type Task = Box<dyn FnOnce(Handle) -> BoxFuture<TaskResult> + Send>;
type TaskMaker = Box<dyn FnOnce(&ArgMatches) -> Result<Task, clap::Error> + Send>;

/// A server for any number of games, with their pages.
///
/// ```
/// use tickwire::prelude::*;
///
/// #[derive(Data, Default)]
/// struct Lobby;
///
/// #[game]
/// impl Game for Lobby {}
///
/// // A game's `main` ends in `.run()` instead, which reads the command line.
/// let server = Server::new().game::<Lobby>("lobby").start(tickwire::Options::ephemeral())?;
/// println!("clients connect to {}", server.socket_url());
/// server.stop()?;
/// # Ok::<(), tickwire::ServerError>(())
/// ```
#[derive(Default)]
pub struct Server {
    games: BTreeMap<String, Blueprint>,
    app: AppState,
    bots: BTreeMap<String, Behaviour>,
    boards: BTreeMap<&'static str, Board>,
    config_file: Option<PathBuf>,
    site: Option<Site>,
    hook: Option<Hook>,
    merges: Merges,
    effects: EffectHandlers,
    routers: Vec<axum::Router<Handle>>,
    task_options: Vec<fn(Command) -> Command>,
    tasks: Vec<TaskMaker>,
}

impl Server {
    /// A server that hosts no games yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says how the `bots` command plays the game called `name`.
    pub fn bot<B: Bot>(mut self, name: &str) -> Self {
        self.bots.insert(name.to_owned(), Behaviour::of::<B>());
        self
    }

    /// Hosts a game under `name`. Each room starts from `G::default()`.
    pub fn game<G: Game + Default>(self, name: &str) -> Self {
        self.game_with(name, G::default)
    }

    /// Hosts a game under `name`. Each room starts from what `make` returns.
    ///
    /// # Panics
    /// If the name is taken, or is not made of ASCII letters, digits, `-` and `_`.
    pub fn game_with<G: Game>(mut self, name: &str, make: impl Fn() -> G + Send + Sync + 'static) -> Self {
        let plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        assert!(
            !name.is_empty() && name.chars().all(plain),
            "the game name {name:?} may use only a-z, A-Z, 0-9, - and _"
        );
        let taken = self.games.insert(name.to_owned(), Blueprint::new::<G>(name, make)).is_some();
        assert!(!taken, "two games are named {name:?}");
        self.effects.note_game::<G>(name);
        self
    }

    /// Shares a value, such as the game's maps or a pool of connections, with every hook: see
    /// [`Room::app`](crate::Room::app).
    ///
    /// # Panics
    /// If a value of this type has been given already.
    #[track_caller]
    pub fn app<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.app.add(value);
        self
    }

    /// Serves pages beside the games.
    pub fn site(mut self, site: impl Into<Site>) -> Self {
        self.site = Some(site.into());
        self
    }

    /// Decides who each new player is, or refuses them with a reason that they will see. Without a
    /// hook, players are guests, or are checked against `--jwks`, `--jwt-secret` or `--jwt-public-key`.
    pub fn auth<F>(mut self, hook: impl Fn(Login) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Identity, String>> + Send + 'static,
    {
        self.hook = Some(Arc::new(move |login| Box::pin(hook(login))));
        self
    }

    /// Runs `task` on the server's async runtime once it is listening. The fields of `A` become options
    /// of `serve`, and like the others can come from the environment or the configuration file. Use
    /// `()` for none.
    pub fn task<A, F>(mut self, task: impl FnOnce(A, Handle) -> F + Send + 'static) -> Self
    where
        A: Args + Send + 'static,
        F: Future<Output = TaskResult> + Send + 'static,
    {
        self.task_options.push(A::augment_args);
        self.tasks.push(Box::new(|matches| {
            let options = A::from_arg_matches(matches)?;
            Ok(Box::new(move |handle| Box::pin(task(options, handle))))
        }));
        self
    }

    /// Does what the command line says; by default, serves until Ctrl-C or SIGTERM.
    pub fn run(self) -> ExitCode {
        cli::run(self)
    }

    /// Starts serving on threads of its own, for a program that does other things too. It reads no
    /// command line, so [tasks](Self::task) get their options' defaults.
    pub fn start(self, options: Options) -> Result<Running, ServerError> {
        let defaults = self.add_task_options(Command::new("tickwire")).try_get_matches_from(["tickwire"]);
        self.start_with(options, &defaults.map_err(|error| ServerError(error.to_string()))?)
    }

    fn start_with(mut self, options: Options, matches: &ArgMatches) -> Result<Running, ServerError> {
        let tasks: Result<Vec<Task>, _> = self.tasks.drain(..).map(|make| make(matches)).collect();
        let tasks = tasks.map_err(|error| ServerError(error.to_string()))?;
        let (started, handle) = mpsc::channel();
        // A thread of its own, so that the caller may be inside another runtime.
        let thread = thread::Builder::new().name("tickwire".into()).spawn(move || {
            let runtime =
                tokio::runtime::Builder::new_multi_thread().thread_name("tickwire").enable_all().build()?;
            let outcome =
                runtime.block_on(start::run_node(self, options, tasks, |handle| drop(started.send(handle))));
            runtime.shutdown_timeout(Duration::from_secs(1));
            outcome
        })?;
        match handle.recv() {
            Ok(handle) => Ok(Running::new(handle, thread)),
            Err(_) => Err(handle::join(thread).err().unwrap_or(ServerError("the server stopped".into()))),
        }
    }

    pub(crate) fn into_games(self) -> Result<(Build, Vec<Blueprint>), ServerError> {
        Ok((self.build()?, self.games.into_values().collect()))
    }

    /// Completes the games, by giving them the app state, and says what they store.
    fn build(&self) -> Result<Build, ServerError> {
        self.games.values().for_each(|game| game.set_app(&self.app));
        Build::new(self.games.values(), self.effects.types())
    }

    fn add_task_options(&self, command: Command) -> Command {
        self.task_options.iter().fold(command, |command, add| add(command))
    }
}
