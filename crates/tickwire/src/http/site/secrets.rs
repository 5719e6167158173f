//! Files that no site gives out, whichever server they belong to. Backups such as `key.pem~` count too.

use std::path::Path;

use super::file::File;
use crate::recordings;
use crate::store::SqliteStore;

/// Far more than a key with its chain of certificates.
const MAX_KEY_FILE: u64 = 64 << 10;

/// Told by name alone, since closing the file after a look would drop SQLite's locks.
pub(super) fn names_checkpoints(name: &str) -> bool {
    let [database, ..] = SqliteStore::files(Path::new(""));
    file_name(name).starts_with(&*database.to_string_lossy())
}

pub(super) fn names_recording(name: &str) -> bool {
    recordings::is_file_name(&file_name(name))
}

pub(super) fn may_be_key(name: &str, file: &File) -> bool {
    let name = file_name(name);
    file.length() <= MAX_KEY_FILE && (name.contains(".pem") || name.contains(".key"))
}

/// Blocks. A file that cannot be read may hold one.
pub(super) fn holds_private_key(file: &File) -> bool {
    file.read().map_or(true, |bytes| String::from_utf8_lossy(&bytes).contains("PRIVATE KEY-----"))
}

/// In lower case, as some file systems ignore case.
fn file_name(name: &str) -> String {
    name.rsplit('/').next().unwrap_or_default().to_lowercase()
}
