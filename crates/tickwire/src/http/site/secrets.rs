//! Files that no site gives out, wherever its files come from: this server's own secrets, and what is plainly any server's.
//!
//! `tickwire-pages` keeps the second sort out of a binary by the same rules.

use std::fs;
use std::path::{Path, PathBuf};

use super::file::File;
use super::format::Encoding;
use crate::recordings;
use crate::store::SqliteStore;

/// Far more than a key with its chain of certificates, or a configuration.
const MAX_SECRET_FILE: u64 = 64 << 10;
/// A name that has one of these may be a key's, a cloud account's or a configuration's. Backups such as `key.pem~` count too.
const SUSPECT_NAMES: [&str; 4] = [".pem", ".key", ".json", ".toml"];
/// The options whose values are, or may hold, a password.
const SECRET_OPTIONS: [&str; 4] = ["admin-token", "jwt-secret", "redis", "postgres"];

/// The files that this server was given as its configuration and its TLS key.
#[derive(Default)]
pub(super) struct OwnSecrets {
    /// Absolute, and in lower case.
    paths: Vec<PathBuf>,
    contents: Vec<Vec<u8>>,
}

impl OwnSecrets {
    pub fn read(files: &[PathBuf]) -> Self {
        let paths = files.iter().flat_map(|file| [std::path::absolute(file), file.canonicalize()]).flatten();
        // A pipe cannot be read a second time.
        let contents = files.iter().filter(|file| file.is_file()).filter_map(|file| fs::read(file).ok());
        Self {
            paths: paths.map(|path| path.to_string_lossy().to_lowercase().into()).collect(),
            contents: contents.filter(|content| !content.is_empty()).collect(),
        }
    }

    /// Whether one's path ends in this name, or in that of the file which it is a compressed copy of. That is all that shows an
    /// earlier or a later version of it, in a site whose folder is not known.
    pub fn may_be_named(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let original = Encoding::split(&name).map_or(&*name, |(original, _)| original);
        self.paths.iter().any(|path| path.ends_with(original))
    }

    /// Whether the file must be read to tell if it is a secret.
    pub fn suspects(&self, name: &str, file: &File) -> bool {
        has_suspect_name(name, file) || self.contents.iter().any(|own| own.len() as u64 == file.length())
    }

    /// Blocks. A file that cannot be read may be one.
    pub fn is_secret(&self, name: &str, file: &File) -> bool {
        let Ok(bytes) = file.read() else { return true };
        let text = String::from_utf8_lossy(&bytes);
        self.contents.iter().any(|own| *own == bytes)
            || has_suspect_name(name, file) && text.contains("PRIVATE KEY-----")
            || file_name(name).contains(".toml") && text.lines().any(sets_secret_option)
    }
}

/// Told by name alone, since closing the database after a look would drop SQLite's locks.
pub(super) fn names_stored_data(name: &str) -> bool {
    let ([database, ..], name) = (SqliteStore::files(Path::new("")), file_name(name));
    name.starts_with(&*database.to_string_lossy()) || recordings::is_file_name(&name)
}

fn has_suspect_name(name: &str, file: &File) -> bool {
    let name = file_name(name);
    file.length() <= MAX_SECRET_FILE && SUSPECT_NAMES.iter().any(|part| name.contains(part))
}

fn sets_secret_option(line: &str) -> bool {
    let key = line.split_once('=').map_or("", |(key, _)| key.trim().trim_matches(['"', '\'']));
    SECRET_OPTIONS.contains(&&*key.replace('_', "-"))
}

/// In lower case, as some file systems ignore case.
fn file_name(name: &str) -> String {
    name.rsplit('/').next().unwrap_or_default().to_lowercase()
}
