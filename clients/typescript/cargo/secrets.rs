//! Files that belong to a server, and must not go into a binary with the pages that they were left among.
//!
//! The server keeps them from visitors by the same rules, in `http/site/secrets.rs`.

use std::path::Path;
use std::{fs, io};

/// Far more than a key with its chain of certificates, or a configuration.
const MAX_SECRET_FILE: u64 = 64 << 10;
/// A name that has one of these may be a key's, a cloud account's or a configuration's. Backups such as `key.pem~` count too.
const SUSPECT_NAMES: [&str; 4] = [".pem", ".key", ".json", ".toml"];
/// The server's options whose values are, or may hold, a password.
const SECRET_OPTIONS: [&str; 4] = ["admin-token", "jwt-secret", "redis", "postgres"];

/// Whether it is a server's database or a recording. It is told by name alone, since a server that reads its own database as a
/// file drops SQLite's locks.
pub(crate) fn is_stored_data(path: &Path) -> bool {
    let name = file_name(path);
    let is_bits = |bits: &str| bits.len() == 16 && bits.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_recording = name.split_once('.').is_some_and(|(stem, rest)| {
        rest.starts_with("replay") && stem.rsplit_once('-').is_some_and(|(_, bits)| is_bits(bits))
    });
    name.starts_with("rooms.sqlite") || is_recording
}

/// Whether it holds a private key, or is a server's configuration with a password in it.
pub(crate) fn holds_secret(path: &Path) -> io::Result<bool> {
    if fs::metadata(path)?.len() > MAX_SECRET_FILE {
        return Ok(false);
    }
    let (name, bytes) = (file_name(path), fs::read(path)?);
    let text = String::from_utf8_lossy(&bytes);
    // Code that reads keys has the same words in it.
    let may_be_key = text.starts_with("-----BEGIN ") || SUSPECT_NAMES.iter().any(|part| name.contains(part));
    Ok(may_be_key && text.contains("PRIVATE KEY-----")
        || name.contains(".toml") && text.lines().any(sets_secret_option))
}

fn sets_secret_option(line: &str) -> bool {
    let key = line.split_once('=').map_or("", |(key, _)| key.trim().trim_matches(['"', '\'']));
    SECRET_OPTIONS.contains(&&*key.replace('_', "-"))
}

/// In lower case, as some file systems ignore case.
fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
