//! Tries this build against a store.

use std::process::ExitCode;

use clap::{ArgMatches, Command, FromArgMatches};

use super::{CommandError, serve};
use crate::error::ServerError;
use crate::options::Options;
use crate::server::Server;
use crate::store::Location;
use crate::{new_build, output};

const STORE_OPTIONS: [&str; 6] = ["data", "redis", "redis-prefix", "postgres", "postgres-schema", "config"];

/// It takes every option of `serve`, so that a deployment's arguments, environment and file do for both.
pub(super) fn command(server: &Server) -> Command {
    let command = serve::command(server).name("check");
    command.about("Try this build on everything in a store, and change nothing").mut_args(|option| {
        let is_for_store = option.get_long().is_some_and(|name| STORE_OPTIONS.contains(&name));
        option.required(false).hide(!is_for_store).help_heading(None)
    })
}

pub(super) fn run(server: &Server, matches: &ArgMatches) -> Result<ExitCode, CommandError> {
    let location = Location::of(&Options::from_arg_matches(matches)?).map_err(ServerError::from)?;
    let build = server.build()?;
    let check = || -> Result<_, ServerError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(runtime.block_on(async { new_build::check(location.inspect()?.store(), &build).await })?)
    };
    let report = check()?;
    output::print(report.text());
    Ok(if report.is_clear() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
