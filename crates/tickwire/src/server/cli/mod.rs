//! The command line that every game's binary gets.

mod check;
mod cluster;
mod config;
mod copy;
#[cfg(feature = "redis")]
mod local_redis;
mod logging;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod memory;
mod replay;
mod serve;

use std::ffi::OsString;
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};

use super::Server;
use crate::error::ServerError;
use crate::{bots, codegen, output};

/// How long an exit waits for a slow reader to take the last lines.
const EXIT_PATIENCE: Duration = Duration::from_secs(3);

pub(super) fn run(server: Server) -> ExitCode {
    let code = match dispatch(server, std::env::args_os().collect()) {
        Ok(code) => code,
        Err(CommandError::Usage(error)) if !error.use_stderr() => {
            let _ = error.print();
            ExitCode::SUCCESS
        }
        Err(CommandError::Usage(error)) => {
            let cure = serve::variable_at_fault(&error)
                .map_or("see --help".to_owned(), |variable| format!("correct or unset {variable}"));
            output::eprint(format!("error: {}; {cure}", one_line(&error)));
            ExitCode::from(2)
        }
        Err(CommandError::Server(error)) => {
            output::eprint(format!("error: {error}"));
            ExitCode::FAILURE
        }
    };
    output::flush(EXIT_PATIENCE);
    code
}

#[derive(Debug, thiserror::Error)]
enum CommandError {
    #[error(transparent)]
    Usage(#[from] clap::Error),
    #[error(transparent)]
    Server(#[from] ServerError),
}

/// What is wrong and clap's tip, without the usage summary.
fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines = text
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let line = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    line.trim_start_matches("error: ").replace(" tip:", ";").replace('\r', "\\r")
}

fn dispatch(server: Server, mut arguments: Vec<OsString>) -> Result<ExitCode, CommandError> {
    let program =
        arguments.first().and_then(|path| Path::new(path).file_stem()).unwrap_or("tickwire".as_ref());
    let command = Command::new(program.to_string_lossy().into_owned())
        .version(concat!("(Tickwire ", env!("CARGO_PKG_VERSION"), ")"))
        .about("A Tickwire game server. Without a command it serves; `serve --help` lists the options.")
        .subcommand(
            codegen::Options::augment_args(Command::new("codegen"))
                .about("Write the games' types for a client"),
        )
        .subcommand(
            bots::Options::augment_args(Command::new("bots")).about("Load a running server with bots"),
        )
        .subcommand(
            cluster::ClusterOptions::augment_args(Command::new("cluster"))
                .about("Run several nodes on this machine"),
        )
        .subcommand(
            copy::CopyOptions::augment_args(Command::new("copy"))
                .about("Copy everything from one store to another"),
        )
        .subcommand(
            replay::ReplayOptions::augment_args(Command::new("replay"))
                .about("Play a recording again, and fail unless it repeats exactly"),
        );

    let names_command = |first: &OsString| {
        let first = first.to_string_lossy();
        !first.starts_with('-') || ["-h", "--help", "-V", "--version"].contains(&&*first)
    };
    if !arguments.get(1).is_some_and(names_command) {
        arguments.insert(arguments.len().min(1), "serve".into());
    }
    let configured = |command: Command| match arguments.get(1) {
        Some(first) if first == command.get_name() => config::apply(command, &arguments[1..]),
        _ => Ok(command),
    };
    let (check, serve) = (configured(check::command(&server))?, configured(serve::command(&server))?);

    match command.subcommands([check, serve]).try_get_matches_from(arguments)?.subcommand() {
        Some(("codegen", matches)) => {
            let games = server.games.iter().map(|(name, game)| (name.as_str(), game.schema()));
            codegen::run(&codegen::Options::from_arg_matches(matches)?, games)?;
        }
        Some(("bots", matches)) => {
            let options = bots::Options::from_arg_matches(matches)?;

            return Ok(bots::run(&options, server.bots).map_err(ServerError::from)?);
        }
        Some(("cluster", matches)) => {
            cluster::run(&server, &cluster::ClusterOptions::from_arg_matches(matches)?)?
        }
        Some(("check", matches)) => return check::run(&server, matches),
        Some(("copy", matches)) => copy::run(&copy::CopyOptions::from_arg_matches(matches)?)?,
        Some(("replay", matches)) => {
            return Ok(replay::run(server, &replay::ReplayOptions::from_arg_matches(matches)?)?);
        }
        Some((_, matches)) => serve::run(server, matches)?,
        None => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// A process that `cluster` starts.
fn child(program: impl AsRef<std::ffi::OsStr>) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(program);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    // Ctrl-C must reach this process alone, which stops the others in order.
    #[cfg(unix)]
    command.process_group(0);
    command
}

/// Ctrl-C, and SIGTERM where there is one. They are caught from when this is made.
struct StopSignals {
    #[cfg(unix)]
    streams: [tokio::signal::unix::Signal; 2],
    #[cfg(windows)]
    streams: [tokio::signal::windows::CtrlC; 2],
}

impl StopSignals {
    fn new() -> Result<Self, ServerError> {
        #[cfg(unix)]
        let streams = {
            use tokio::signal::unix::{SignalKind, signal};
            [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
        };
        #[cfg(windows)]
        let streams = [tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_c()?];
        Ok(Self { streams })
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.streams;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv(), if cfg!(unix) => {}
        }
    }
}
