//! Writes typed bindings for the clients. They hold no codec: clients follow the schema that the server sends.

mod csharp;
mod typescript;

use std::path::PathBuf;
use std::{fs, io};

use tickwire_protocol::Schema;

use crate::ServerError;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Language {
    Typescript,
    Csharp,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// The client's language
    #[arg(long)]
    lang: Language,
    /// The directory to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

/// Writes each game's bindings, and prints their paths.
pub(crate) fn run<'a>(
    options: &Options,
    games: impl IntoIterator<Item = (&'a str, &'a Schema)>,
) -> Result<(), ServerError> {
    let files = match options.lang {
        Language::Typescript => typescript::files,
        Language::Csharp => csharp::files,
    };
    for (name, text) in games.into_iter().flat_map(|(game, schema)| files(game, schema)) {
        let path = options.out.join(name);
        let write = || -> io::Result<()> {
            fs::create_dir_all(&options.out)?;
            // An untouched file wakes no watcher and causes no rebuild.
            if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
                Ok(())
            } else {
                fs::write(&path, &text)
            }
        };
        write()
            .map_err(|error| ServerError(format!("cannot write {}: {error}; check --out", path.display())))?;
        println!("{}", path.display());
    }
    Ok(())
}

/// `my-game` as `MyGame`.
fn pascal_case(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric());
    let joined: String = words
        .flat_map(|word| {
            let mut letters = word.chars();
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters)
        })
        .collect();
    if joined.starts_with(char::is_alphabetic) { joined } else { format!("_{joined}") }
}
