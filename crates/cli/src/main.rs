//! `tickwire new DIR` starts a game.

mod project;
mod source;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Command, arg, value_parser};

use source::Source;

fn main() -> ExitCode {
    let new = Command::new("new")
        .about("Make a small, playable game to build on")
        .arg(
            arg!(<DIR> "A new or empty directory; it names the package").value_parser(value_parser!(PathBuf)),
        )
        .arg(arg!(--source <PATH_OR_GIT_URL> "Where Tickwire is [default: where this command came from]"));
    let matches = Command::new("tickwire")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Authoritative real-time multiplayer game servers")
        .arg_required_else_help(true)
        .subcommand(new)
        .get_matches();
    let options = matches.subcommand_matches("new").expect("it is the only command");
    let directory: &PathBuf = options.get_one("DIR").expect("it is required");

    let source = options
        .get_one::<String>("source")
        .map_or_else(Source::of_this_command, |given| Source::parse(given));
    match source.and_then(|source| project::create(directory, &source)) {
        Ok(()) => {
            println!("Made a game in {}. To play it, run `cargo run` there.", directory.display());
            ExitCode::SUCCESS
        }
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}
