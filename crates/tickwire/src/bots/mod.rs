//! Load for a running server, from real clients that decode all that they are sent.

mod random;
mod report;
mod swarm;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

pub use tickwire_client::{Client, Event};
use tickwire_protocol::Contract;
pub use tickwire_room::Rng;

pub use self::report::{Percentiles, Report};
pub use self::swarm::{Behaviour, measure};

pub(crate) const ACT_EVERY: Duration = Duration::from_millis(100);

/// How one bot plays a game. Give it to [`Server::bot`](crate::Server::bot), or to a test room's `add_bot`.
pub trait Bot: Sized + Send + 'static {
    /// The game that it plays.
    type Game: Contract;

    /// The bot with this number, and its join options. One that is transferred goes on as a new bot of the game that it is sent
    /// to, and as the same user.
    fn new(number: usize) -> (Self, <Self::Game as Contract>::Options);

    /// Runs ten times a second while the bot is in a room.
    fn act(&mut self, client: &mut Client<Self::Game>, rng: &mut Rng);

    /// Gets each of the client's events.
    fn event(&mut self, _client: &mut Client<Self::Game>, _event: Event<Self::Game>) {}
}

/// How bots reach the server.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// Datagrams while they work, as players do
    #[default]
    Auto,
    /// WebSocket alone
    Websocket,
    /// As auto, but a bot has not joined until it is on datagrams
    Datagram,
}

/// The options of the `bots` command.
#[derive(Debug, Clone, clap::Args)]
pub struct Options {
    /// A server, such as ws://127.0.0.1:3000/ws. With several, bots spread over them and try the others when one is gone
    #[arg(long = "url", value_name = "URL", required = true, value_parser = socket_url)]
    pub urls: Vec<String>,
    /// The game to join
    #[arg(long, value_name = "NAME")]
    pub game: String,
    /// How many bots
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub count: u32,
    /// How long to play, from when the last bot has joined
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    pub seconds: Duration,
    /// Join this room, and not whichever is open
    #[arg(long, value_name = "NAME")]
    pub room: Option<String>,
    /// A token for the server's authentication hook
    #[arg(long, value_name = "TOKEN", env = "TICKWIRE_BOTS_AUTH", hide_env_values = true)]
    pub auth: Option<String>,
    /// How bots reach the server
    #[arg(long, value_enum, default_value_t)]
    pub transport: Transport,
    /// End with the results as one line of JSON
    #[arg(long)]
    pub json: bool,
}

/// Also takes the address that the server prints.
fn socket_url(text: &str) -> Result<String, String> {
    let uri: hyper::Uri = text.parse().map_err(|error| format!("{error}"))?;
    let (scheme, authority) = match (uri.scheme_str(), uri.authority()) {
        (Some("ws" | "http"), Some(authority)) => ("ws", authority),
        (Some("wss" | "https"), Some(authority)) => ("wss", authority),
        _ => return Err("it must look like ws://127.0.0.1:3000/ws".to_owned()),
    };
    let path = uri.path_and_query().map(|path| path.as_str()).filter(|&path| path != "/");
    Ok(format!("{scheme}://{authority}{}", path.unwrap_or("/ws")))
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| "it must be a number of seconds above zero".to_owned())
}

/// Runs the `bots` command. It fails if no bot got in.
pub(crate) fn run(options: &Options, behaviours: BTreeMap<String, Behaviour>) -> io::Result<ExitCode> {
    // Each bot takes a descriptor. If the limit cannot be raised, the bots past it say why they failed.
    rlimit::increase_nofile_limit(u64::MAX).ok();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let interrupted = async { tokio::signal::ctrl_c().await.unwrap_or_default() };
    let report =
        runtime.block_on(swarm::measure_across(options, behaviours, report::progress_printer(), interrupted));
    let json = if options.json { serde_json::to_string(&report)? + "\n" } else { String::new() };
    io::stdout().write_all(format!("{report}{json}").as_bytes())?;
    match report.problems.keys().next() {
        Some(problem) if report.joined == 0 => {
            crate::output::eprint(format!("error: no bot got in: {}", problem.escape_debug()))
        }
        _ => return Ok(ExitCode::SUCCESS),
    }
    Ok(ExitCode::FAILURE)
}
