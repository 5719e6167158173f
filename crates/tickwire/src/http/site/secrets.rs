//! Files that no site gives out, wherever its files come from: this server's own secrets, and what is plainly any server's.
//!
//! `tickwire-pages` keeps the second sort out of a binary by the same rules, in its own `secrets.rs`. The two crates share no
//! dependency that could hold the rules, so a change to one must be made in both.

use std::fs;
use std::path::{Path, PathBuf};

use super::file::{Content, File};
use super::format::Encoding;
use crate::recordings;
use crate::store::SqliteStore;

/// Far more than a key with its chain of certificates, or a configuration.
const MAX_SECRET_FILE: u64 = 64 << 10;
/// A name that has one of these may be a key's, a cloud account's or a configuration's. Backups such as `key.pem~` count too.
const SUSPECT_NAMES: [&str; 4] = [".pem", ".key", ".json", ".toml"];
/// How a key starts, whatever its name. Code that reads keys has the same words in it, but further on.
const KEY_START: &[u8] = b"-----BEGIN ";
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

    /// Whether it takes [`Self::is_secret`] to tell. This does not block.
    pub fn suspects(&self, name: &str, file: &File) -> bool {
        let is_on_disk = matches!(file.content(), Content::Disk(_));
        is_on_disk && is_small(file) || self.has_length_of(file) || may_hold_secret(name, file)
    }

    /// Blocks. A suspect file that cannot be read may be one.
    pub fn is_secret(&self, name: &str, file: &File) -> bool {
        let may_hold_secret = may_hold_secret(name, file);
        if !may_hold_secret && !self.has_length_of(file) {
            return false;
        }
        let Ok(bytes) = file.read() else { return true };
        self.contents.iter().any(|own| *own == bytes)
            || may_hold_secret && holds_secret(name, &String::from_utf8_lossy(&bytes))
    }

    fn has_length_of(&self, file: &File) -> bool {
        self.contents.iter().any(|own| own.len() as u64 == file.length())
    }
}

/// Told by name alone, since closing the database after a look would drop SQLite's locks.
pub(super) fn names_stored_data(name: &str) -> bool {
    let ([database, ..], name) = (SqliteStore::files(Path::new("")), file_name(name));
    name.starts_with(&*database.to_string_lossy()) || recordings::is_file_name(&name)
}

fn is_small(file: &File) -> bool {
    file.length() <= MAX_SECRET_FILE
}

/// Blocks if the file is small and on disk.
fn may_hold_secret(name: &str, file: &File) -> bool {
    let name = file_name(name);
    is_small(file)
        && (SUSPECT_NAMES.iter().any(|part| name.contains(part))
            || file.starts_with(KEY_START).unwrap_or(true))
}

fn holds_secret(name: &str, text: &str) -> bool {
    text.contains("PRIVATE KEY-----")
        || file_name(name).contains(".toml") && text.lines().any(sets_secret_option)
}

fn sets_secret_option(line: &str) -> bool {
    let key = line.split_once('=').map_or("", |(key, _)| key.trim().trim_matches(['"', '\'']));
    SECRET_OPTIONS.contains(&&*key.replace('_', "-"))
}

/// In lower case, as some file systems ignore case.
fn file_name(name: &str) -> String {
    name.rsplit('/').next().unwrap_or_default().to_lowercase()
}
