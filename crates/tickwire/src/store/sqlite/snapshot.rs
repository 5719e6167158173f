//! Looks at a database that a server may be using, and leaves every byte of it as it is.

use std::error::Error;
use std::fs;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use super::file::files;
use super::tables::FORMAT;
use crate::store::{Result, StoreError};

/// A private directory with a copy of the database as it was at one moment.
pub(in crate::store) fn snapshot(directory: &Path) -> Result<TempDir> {
    let [database, log, _] = files(directory);
    if !database.exists() {
        return Err(StoreError(format!(
            "there is no {}; give the server's own --data, --redis or --postgres",
            database.display()
        )));
    }
    let copy = || -> std::result::Result<TempDir, Box<dyn Error>> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("tickwire-").tempdir()?;
        let [copy, ..] = files(folder.path());
        if log.exists() {
            read_only(&database)?.execute("VACUUM INTO ?", [copy.to_string_lossy()])?;
        } else {
            // Nothing has it open, and a reader would leave a log behind.
            std::io::copy(&mut fs::File::open(&database)?, &mut fs::File::create(copy)?)?;
        }
        Ok(folder)
    };
    copy().map_err(|error| {
        let (from, to) = (database.display(), std::env::temp_dir());
        StoreError(format!("cannot copy {from} to {}: {error}", to.display()))
    })
}

/// Whether an older version of Tickwire made the database.
pub(in crate::store) fn is_outdated(directory: &Path) -> bool {
    let [database, ..] = files(directory);
    let format =
        |database: Connection| database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    read_only(&database).and_then(format).is_ok_and(|format| format < FORMAT)
}

fn read_only(database: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY)
}
