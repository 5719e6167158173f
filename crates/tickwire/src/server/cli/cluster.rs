//! Runs several nodes on one machine, each a process of its own, so that any can be killed to see what
//! happens.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, FromArgMatches};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::ChildStdin;
use tokio::task::JoinSet;

use super::{CommandError, StopSignals, child, config, serve};
use crate::error::ServerError;
use crate::options::{self, parse_address, parse_path};
use crate::output;
use crate::random::{hex, random};
use crate::server::Server;

#[derive(Args)]
pub(super) struct ClusterOptions {
    /// How many nodes to run
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=64))]
    nodes: u16,
    /// The first node's address; the others take the next ports
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:3000", value_parser = parse_address)]
    listen: SocketAddr,
    /// A Redis to use [default: start redis-server from PATH]
    #[arg(long, value_name = "URL", env = "TICKWIRE_REDIS", hide_env_values = true)]
    redis: Option<String>,
    /// A Postgres to use in place of Redis
    #[arg(long, value_name = "URL", env = "TICKWIRE_POSTGRES", hide_env_values = true)]
    postgres: Option<String>,
    /// Where recordings go, and the data of the Redis that this starts, or :memory: to keep none [default: as for `serve`]
    #[arg(long, value_name = "DIR", value_parser = parse_path)]
    data: Option<PathBuf>,

    /// Options for every node's `serve`
    #[arg(last = true, value_name = "OPTION")]
    serve: Vec<OsString>,
}

/// What each node will make of its options, the environment and the configuration file.
fn options_of_nodes(server: &Server, options: &ClusterOptions) -> Result<options::Options, CommandError> {
    let arguments = [&["serve".into()], &options.serve[..]].concat();
    let matches = config::apply(serve::command(server), &arguments)?.try_get_matches_from(arguments)?;
    Ok(options::Options::from_arg_matches(&matches)?)
}

pub(super) fn run(server: &Server, options: &ClusterOptions) -> Result<(), CommandError> {
    let options::Options { data, admin_token, redis, postgres, .. } = options_of_nodes(server, options)?;
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(ServerError::from)?;
    Ok(runtime.block_on(async {
        let mut signals = StopSignals::new()?;
        let (url, postgres) = (options.redis.clone().or(redis), options.postgres.clone().or(postgres));
        let (needs_store, _data) =
            (url.is_none() && postgres.is_none(), options.data.as_ref().unwrap_or(&data));
        #[cfg(feature = "redis")]
        let redis =
            if needs_store { Some(super::local_redis::LocalRedis::start(_data).await?) } else { None };
        #[cfg(feature = "redis")]
        let url = url.or(redis.as_ref().map(|redis| redis.url().to_owned()));
        #[cfg(not(feature = "redis"))]
        if needs_store {
            return Err(ServerError(
                "this program was built without Redis, so give --postgres URL".to_owned(),
            ));
        }
        let made_token = admin_token.is_none().then(|| hex(&random::<16>()));
        let shared = Shared {
            redis: url.as_deref(),
            postgres: postgres.as_deref(),
            made_token: made_token.as_deref(),
        };
        let (mut leashes, mut nodes) = (Vec::new(), JoinSet::new());
        let mut outcome = Ok(());
        for index in 0..options.nodes {
            outcome = start_node(options, index, &shared, &mut nodes).await.map(|leash| leashes.push(leash));
            if outcome.is_err() {
                break;
            }
        }
        if outcome.is_ok() {
            output::print("Kill a node to see the others take its rooms. Ctrl-C stops them all.");
            tokio::select! {
                () = signals.next() => {}
                () = terminal_closed() => {}
                () = async { while nodes.join_next().await.is_some() {} } => {}
            }
        }
        // Nodes stop when their input closes, and need Redis until they have.
        drop(leashes);
        tokio::select! {
            _ = nodes.join_all() => {}
            () = signals.next() => {}
        }
        #[cfg(feature = "redis")]
        if let Some(redis) = redis {
            redis.stop().await;
        }
        outcome
    })?)
}

/// The children are outside the terminal's process group, so its closing would leave Redis running.
async fn terminal_closed() {
    #[cfg(unix)]
    if let Ok(mut hangups) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()) {
        return hangups.recv().await.unwrap_or_default();
    }
    std::future::pending().await
}

/// What all the nodes are given.
struct Shared<'a> {
    redis: Option<&'a str>,
    postgres: Option<&'a str>,
    /// The admin token, unless the user has chosen one.
    made_token: Option<&'a str>,
}

/// Returns once the node is serving, with the pipe whose closing stops it.
async fn start_node(
    options: &ClusterOptions,
    index: u16,
    Shared { redis, postgres, made_token }: &Shared<'_>,
    nodes: &mut JoinSet<()>,
) -> Result<Option<ChildStdin>, ServerError> {
    let number = index + 1;
    let failed = |cause: &dyn std::fmt::Display| ServerError(format!("node {number} did not start: {cause}"));
    let mut address = options.listen;
    let mut command = child(std::env::current_exe().map_err(|error| failed(&error))?);
    command.args(["serve", "--supervised"]);
    command
        .envs(redis.map(|url| ("TICKWIRE_REDIS", url)))
        .envs(postgres.map(|url| ("TICKWIRE_POSTGRES", url)));
    command.envs(made_token.map(|token| ("TICKWIRE_ADMIN_TOKEN", token)));
    command.envs(options.data.as_ref().map(|data| ("TICKWIRE_DATA", data)));
    if address.port() != 0 {
        address
            .set_port(address.port().checked_add(index).ok_or_else(|| failed(&"there are no more ports"))?);
    }
    let mut node = command
        .arg(format!("--listen={address}"))
        .args(&options.serve)
        .spawn()
        .map_err(|error| failed(&error))?;

    let mut lines = BufReader::new(node.stdout.take().ok_or_else(|| failed(&"it has no output"))?).lines();
    let Ok(Some(banner)) = lines.next_line().await else { return Err(failed(&"see its message above")) };
    output::print(format!("{banner} (node {number}, process {})", node.id().unwrap_or_default()));
    let leash = node.stdin.take();
    // A node does not print a token that it was given.
    let fragment = made_token.map(|token| format!("#token={token}")).unwrap_or_default();
    nodes.spawn(async move {
        while let Ok(Some(line)) = lines.next_line().await {
            output::print(if line.ends_with("/admin") { line + &fragment } else { line });
        }
        match node.wait().await {
            Ok(status) if !status.success() => output::eprint(format!("Node {number} ended: {status}")),
            _ => {}
        }
    });
    Ok(leash)
}
