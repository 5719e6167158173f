//! Plays a recording again, and says whether it repeats.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use tickwire_room::host::{Blueprint, Recording, verify};

use crate::error::ServerError;
use crate::options::parse_path;
use crate::output;
use crate::recordings::Program;
use crate::server::Server;

#[derive(Args)]
pub(super) struct ReplayOptions {
    /// A recording, as `serve --record` or a panic has written
    #[arg(value_name = "FILE", value_parser = parse_path)]
    file: PathBuf,
}

pub(super) fn run(server: Server, ReplayOptions { file }: &ReplayOptions) -> Result<ExitCode, ServerError> {
    let refuse = |why: &dyn std::fmt::Display| ServerError(format!("cannot replay {file:?}: {why}"));
    let (_, games) = server.into_games()?;
    Blueprint::introduce(&Vec::from_iter(&games));
    let bytes = std::fs::read(file).map_err(|error| refuse(&error))?;
    let recording = Recording::read(bytes).map_err(|error| refuse(&error))?;
    let (game, room) = (recording.game(), recording.room());
    let Some(blueprint) = games.iter().find(|own| own.name() == game) else {
        return Err(refuse(&format!("it is from another build, since this one has no game {game:?}")));
    };
    output::print(format!("Replaying the room {room:?} of {game}."));
    if recording.is_of_other_build(Program::open().fingerprint()) {
        output::print("Note: the recording is from another build, so a change of code may make it differ.");
    }
    let verdict = verify(blueprint, recording).map_err(|error| refuse(&error))?;
    output::print(verdict.to_string());
    Ok(if verdict.is_exact() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
