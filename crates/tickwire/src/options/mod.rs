//! The options of `serve`, and how their values are read.

pub(crate) mod origin_pattern;

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::http::{HeaderName, Uri};
use clap::builder::BoolishValueParser;
use clap::{Args, Command, FromArgMatches};
use humantime::parse_duration;
use ipnet::IpNet;

/// The options of `serve`. [`Default`] gives those of an empty command line.
#[derive(Args, Clone)]
#[command(about = None, long_about = None)]
#[allow(rustdoc::bare_urls, reason = "the comments are also the text of --help")]
pub struct Options {
    /// Address to listen on; 0.0.0.0:3000 opens the server to the network, as does a PORT variable
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:3000", value_parser = parse_address)]
    pub listen: SocketAddr,
    /// Directory for rooms, profiles and recordings, or :memory: to keep none; only for recordings with --redis or --postgres
    #[arg(long, value_name = "DIR", default_value = "tickwire-data", value_parser = parse_path)]
    pub data: PathBuf,
    /// Serve pages from this directory instead of the built-in ones
    #[arg(long, value_name = "DIR", value_parser = parse_path)]
    pub site: Option<PathBuf>,
    /// Threads that run rooms [default: one for each core]
    #[arg(long, value_name = "N")]
    pub workers: Option<NonZeroUsize>,
    /// Add this much to every player's round trip, such as 150ms
    #[arg(long, value_name = "TIME", default_value = "0ms", value_parser = parse_short)]
    pub lag: Duration,
    /// Vary the added round trip by up to this much either way
    #[arg(long, value_name = "TIME", default_value = "0ms", value_parser = parse_short)]
    pub jitter: Duration,
    /// Lose this share of every player's packets each way, such as 2%
    #[arg(long, value_name = "PERCENT", default_value = "0%", value_parser = parse_percent)]
    pub loss: f64,
    /// Lose datagrams in runs of this mean length
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub loss_burst: u16,
    /// Deliver this share of datagrams twice
    #[arg(long, value_name = "PERCENT", default_value = "0%", value_parser = parse_percent)]
    pub duplication: f64,
    /// Hold this share of datagrams back by up to 100 ms
    #[arg(long, value_name = "PERCENT", default_value = "0%", value_parser = parse_percent)]
    pub reordering: f64,
    /// How long a stored room waits for a player to come back, unless it is persistent
    #[arg(long, value_name = "TIME", default_value = "15min", value_parser = parse_long)]
    pub room_expiry: Duration,

    /// Record every room, in this directory [default: only panics and the rooms that a game asks for, under --data]
    #[arg(long, value_name = "DIR", value_parser = parse_path, help_heading = "Recordings")]
    pub record: Option<PathBuf>,
    /// Delete a recording this long after it was started
    #[arg(long, value_name = "TIME", default_value = "7days", value_parser = parse_age, help_heading = "Recordings")]
    pub recordings_age: Duration,
    /// Delete the oldest recordings past this many megabytes in all; with 0, nothing is recorded, even of a panic
    #[arg(long, value_name = "MB", default_value_t = 1000, help_heading = "Recordings")]
    pub recordings_size: u64,

    /// Address to listen on for datagrams [default: that of --listen]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address, help_heading = "Datagrams")]
    pub udp_listen: Option<SocketAddr>,
    /// Where players' datagrams reach this very node [default: the WebSocket's host, and its port or that of --udp-listen]
    #[arg(long, value_name = "HOST:PORT", value_parser = parse_authority, help_heading = "Datagrams")]
    pub udp_public: Option<String>,
    /// Open no UDP port, and serve WebSocket alone
    #[arg(long, value_parser = BoolishValueParser::new(), help_heading = "Datagrams")]
    pub no_udp: bool,

    /// Token for the dashboard; a player who joins with it is an admin [default: a new one at each start]
    #[arg(long, value_name = "TOKEN", value_parser = parse_text, help_heading = "Access")]
    pub admin_token: Option<String>,
    /// Require players to bring a JWT signed with a key of this set, such as a sign-in provider's JWKS URL
    #[arg(long, value_name = "URL|FILE", value_parser = parse_text, help_heading = "Access")]
    pub jwks: Option<String>,
    /// Require players to bring a JWT signed with this secret (HS256, HS384 or HS512)
    #[arg(long, value_name = "SECRET", value_parser = parse_secret, help_heading = "Access")]
    pub jwt_secret: Option<String>,
    /// Require players to bring a JWT signed for one of the PEM public keys in this file (RSA, EC or Ed25519)
    #[arg(long, value_name = "FILE", value_parser = parse_path, help_heading = "Access")]
    pub jwt_public_key: Option<PathBuf>,
    /// The `iss` that a JWT must have
    #[arg(long, value_name = "ISSUER", value_parser = parse_text, help_heading = "Access")]
    pub jwt_issuer: Option<String>,
    /// The `aud` that a JWT must have
    #[arg(long, value_name = "AUDIENCE", value_parser = parse_text, help_heading = "Access")]
    pub jwt_audience: Option<String>,
    /// With JWTs, also let in players who bring none, as guests
    #[arg(long, value_parser = BoolishValueParser::new(), help_heading = "Access")]
    pub allow_guests: bool,
    /// Other sites whose pages may connect, such as https://example.com, https://*.example.com, app://game or *
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',', value_parser = origin_pattern::parse, help_heading = "Access")]
    pub allow_origin: Vec<String>,
    /// Proxies whose X-Forwarded-For and X-Forwarded-Host are believed, as addresses or CIDR ranges
    #[arg(long, value_name = "RANGE", value_delimiter = ',', value_parser = parse_range, help_heading = "Access")]
    pub trusted_proxy: Vec<IpNet>,
    /// The header in which those proxies give a player's address, if not X-Forwarded-For, such as Fly-Client-IP
    #[arg(long, value_name = "NAME", value_parser = parse_header, help_heading = "Access")]
    pub address_header: Option<String>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", value_parser = parse_path, help_heading = "Access")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", value_parser = parse_path, help_heading = "Access")]
    pub tls_key: Option<PathBuf>,

    /// Rooms that this node may run
    #[arg(long, value_name = "N", default_value_t = 50_000, help_heading = "Limits")]
    pub max_rooms: usize,
    /// Rooms that each persistent game may have in the store; past it, no new one is made
    #[arg(long, value_name = "N", default_value_t = 100_000, help_heading = "Limits")]
    pub max_persistent_rooms: usize,
    /// Players' connections that this node may hold
    #[arg(long, value_name = "N", default_value_t = 100_000, help_heading = "Limits")]
    pub max_connections: usize,
    /// Connections from one public address; loopback and private addresses have no limit
    #[arg(long, value_name = "N", default_value_t = 256, help_heading = "Limits")]
    pub max_connections_per_address: usize,

    /// Join the cluster that shares this Redis or Valkey: redis://HOST or rediss://:PASSWORD@HOST
    #[arg(long, value_name = "URL", help_heading = "Cluster")]
    pub redis: Option<String>,
    /// Starts every key and channel, so that clusters can share a Redis
    #[arg(long, value_name = "NAME", default_value = "tickwire", value_parser = parse_text, help_heading = "Cluster")]
    pub redis_prefix: String,
    /// Join the cluster that shares this Postgres: postgres://USER:PASSWORD@HOST/DATABASE?sslmode=require
    #[arg(long, value_name = "URL", help_heading = "Cluster")]
    pub postgres: Option<String>,
    /// Holds every table, so that clusters and other programs can share a database
    #[arg(long, value_name = "NAME", default_value = "tickwire", value_parser = parse_text, help_heading = "Cluster")]
    pub postgres_schema: String,
    /// Where players can reach this very node; without it, other nodes relay them here
    #[arg(long, value_name = "URL", value_parser = parse_url, help_heading = "Cluster")]
    pub public_url: Option<String>,
    /// Where other nodes reach this one [default: the listening address, or the one that leads to the store]
    #[arg(long, value_name = "HOST:PORT", value_parser = parse_authority, help_heading = "Cluster")]
    pub advertise: Option<String>,
    /// How long a silent node keeps its rooms
    #[arg(long, value_name = "TIME", default_value = "2500ms", value_parser = parse_long, help_heading = "Cluster")]
    pub lease: Duration,
    /// On SIGTERM, go on serving for this long while load balancers notice
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = parse_short, help_heading = "Stopping")]
    pub drain_delay: Duration,
    /// After the delay, give up storing rooms when this much time has passed
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = parse_long, help_heading = "Stopping")]
    pub drain_timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let matches = Self::augment_args(Command::new("tickwire")).get_matches_from(["tickwire"]);
        Self::from_arg_matches(&matches).expect("every option has a default")
    }
}

impl Options {
    /// A free port on loopback and nothing on disk: for tests, and for a player who hosts.
    pub fn ephemeral() -> Self {
        Self { listen: (Ipv4Addr::LOCALHOST, 0).into(), data: ":memory:".into(), ..Self::default() }
    }

    /// Whether other nodes may use the same store.
    pub(crate) fn is_in_cluster(&self) -> bool {
        self.redis.is_some() || self.postgres.is_some()
    }
}

/// A value from a file or a variable often brings a line break along, which nobody can see.
fn parse_text(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("it is empty")
}

/// Not trimmed, as another program holds the same bytes.
fn parse_secret(text: &str) -> Result<String, &'static str> {
    parse_text(text).map(|_| text.to_owned())
}

/// No shell has seen a path from a file or a variable, and one written for a shell must not be taken as it stands.
pub(crate) fn parse_path(text: &str) -> Result<PathBuf, &'static str> {
    let text = parse_text(text)?;
    if let Ok(rest) = Path::new(&text).strip_prefix("~") {
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        return Ok(home.ok_or("the home folder is not known; write the whole path")?.join(rest));
    }
    if text.starts_with(['~', '$', '%']) {
        return Err("only ~/ is expanded; write the whole path, or start with ./ if that is its real name");
    }
    Ok(text.into())
}

pub(crate) fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let addresses = text.trim().to_socket_addrs().ok();
    addresses
        .and_then(|all| all.min_by_key(SocketAddr::is_ipv6))
        .ok_or("write an address and a port, as in 127.0.0.1:3000")
}

fn parse_time(text: &str, least: Duration, most: Duration) -> Result<Duration, String> {
    let time = parse_duration(text.trim()).map_err(|_| "write a number and a unit, as in 150ms or 30s")?;
    let (from, to) = (humantime::format_duration(least), humantime::format_duration(most));
    (least..=most).contains(&time).then_some(time).ok_or_else(|| format!("it must be from {from} to {to}"))
}

fn parse_short(text: &str) -> Result<Duration, String> {
    parse_time(text, Duration::ZERO, Duration::from_secs(600))
}

fn parse_long(text: &str) -> Result<Duration, String> {
    parse_time(text, Duration::from_millis(500), Duration::from_secs(30 * 24 * 3600))
}

fn parse_age(text: &str) -> Result<Duration, String> {
    parse_time(text, Duration::from_secs(60), Duration::from_secs(100 * 31_557_600))
}

/// Gives a share from 0 to 1. The sign is required, since 0.5 could mean either of two things.
fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let percent = percent.filter(|percent| (0.0..=100.0).contains(percent));
    percent.map(|percent| percent / 100.0).ok_or("write a share from 0% to 100%, as in 2%")
}

fn parse_range(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let single = |_| text.parse::<IpAddr>().map(IpNet::from);
    text.parse().or_else(single).map_err(|_| "write an address or a range, as in 10.0.0.0/8")
}

fn parse_header(text: &str) -> Result<String, &'static str> {
    let name = text.trim().parse::<HeaderName>();
    name.map(|name| name.to_string()).map_err(|_| "write a header's name, as in X-Real-IP")
}

fn parse_url(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let valid =
        |url: Uri| matches!(url.scheme_str(), Some("http" | "https" | "ws" | "wss")) && url.query().is_none();
    if !text.parse().is_ok_and(valid) {
        return Err("write a URL with no query, as in https://one.example.com");
    }
    Ok(text.trim_end_matches('/').to_owned())
}

/// An IPv4 address may be in brackets too, so that one template serves both families.
fn parse_authority(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    if let Ok(address) = text.replace(['[', ']'], "").parse::<std::net::SocketAddrV4>() {
        return Ok(address.to_string());
    }
    let valid = text.parse::<axum::http::uri::Authority>().is_ok_and(|authority| authority.port().is_some());
    valid.then(|| text.to_owned()).ok_or("write a host and a port, as in 10.0.0.5:3000 or [fd00::5]:3000")
}
