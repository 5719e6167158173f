//! The database's file: its lock, and making it anew when it has been damaged or deleted.

use std::error::Error;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode};

use super::{salvage, tables};
use crate::store::{Result, StoreError, unix_milliseconds};

const NAME: &str = "rooms.sqlite";
/// Copying a large database takes a while, so one that cannot be mended is not tried at every write.
const REBUILD_PAUSE: Duration = Duration::from_secs(2);

/// The database and its logs.
pub(super) fn files(directory: &Path) -> [PathBuf; 3] {
    ["", "-wal", "-shm"].map(|suffix| directory.join(format!("{NAME}{suffix}")))
}

pub(super) struct Database {
    connection: Connection,
    /// `None` for a database in memory.
    home: Option<Home>,
}

struct Home {
    directory: PathBuf,
    lock: Option<File>,
    /// Of the files that the connection has open.
    identities: [Option<u64>; 2],
    /// A rebuild has let go of the old file, and has yet to open the new.
    is_between_files: bool,
    rebuild_failed: Option<(Instant, StoreError)>,
}

fn unusable(directory: &Path, error: &dyn Error) -> StoreError {
    StoreError(format!(
        "cannot keep data in {}: {error}; mend that, or choose another --data",
        directory.display()
    ))
}

/// Makes the directory, and keeps other servers out of it while the file is open.
pub(crate) fn lock_directory(directory: &Path) -> Result<File> {
    let lock = fs::create_dir_all(directory).and_then(|()| File::create(directory.join("lock")));
    let lock = lock.map_err(|error| unusable(directory, &error))?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => StoreError(format!(
            "another server is using {}; stop it, or give this one its own --data directory",
            directory.display()
        )),
        TryLockError::Error(error) => unusable(directory, &error),
    })?;
    Ok(lock)
}

impl Home {
    fn take_lock(&mut self) -> Result<()> {
        self.lock = None;
        self.lock = Some(lock_directory(&self.directory)?);
        Ok(())
    }

    /// Tells the database and its log from any files that later have their names.
    fn identify(&self) -> [Option<u64>; 2] {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        #[cfg(unix)]
        let identity = |metadata: fs::Metadata| metadata.ino();
        // Elsewhere an open file cannot be replaced.
        #[cfg(not(unix))]
        let identity = |_| 0;
        let [database, log, _] = files(&self.directory);
        [database, log].map(|path| fs::metadata(path).ok().map(identity))
    }

    fn connect(&mut self) -> Result<Connection> {
        let path = self.directory.join(NAME);
        let failed = |error: rusqlite::Error| match is_damage(&error) {
            true => StoreError(format!(
                "{} is damaged ({error}); restore it from a backup, or move it away to start without its data",
                path.display()
            )),
            false => unusable(&self.directory, &error),
        };
        let connection = Connection::open(&path).map_err(failed)?;
        if !tables::prepare(&connection).map_err(failed)? {
            let place = self.directory.display();
            return Err(StoreError(format!(
                "{place} was written by a newer Tickwire; upgrade, or choose another --data"
            )));
        }
        self.identities = self.identify();
        Ok(connection)
    }

    /// Copies all that can be read to a new file, which takes the old one's place. If this fails, the next call goes on from there.
    fn rebuild(&mut self, connection: &mut Connection, cause: &str) -> Result<()> {
        self.take_lock()?;
        let (path, draft) = (self.directory.join(NAME), self.directory.join(".rebuilding"));
        if !self.is_between_files {
            let mut salvage = || -> std::result::Result<_, Box<dyn Error>> {
                File::create(&draft)?;
                let lost = salvage::salvage(connection, &mut Connection::open(&draft)?)?;
                *connection = Connection::open_in_memory()?;
                Ok(lost)
            };
            let lost = salvage().map_err(|error| {
                let _ = fs::remove_file(&draft);
                unusable(&self.directory, &*error)
            })?;
            self.is_between_files = true;
            tracing::error!("{} {cause}, so it is being written anew from what can be read", path.display());
            lost.iter().for_each(|lost| tracing::error!("{lost} could not be read"));
        }
        if draft.exists() {
            self.set_aside()
                .and_then(|()| fs::rename(draft, path))
                .map_err(|error| unusable(&self.directory, &error))?;
        }
        *connection = self.connect()?;
        self.is_between_files = false;
        Ok(())
    }

    /// Keeps whatever is in the database's place, under a name that no site serves.
    fn set_aside(&self) -> std::io::Result<()> {
        let aside = self.directory.join(".replaced").join(unix_milliseconds().to_string());
        for (path, kept) in files(&self.directory).iter().zip(files(&aside)).filter(|(path, _)| path.exists())
        {
            fs::create_dir_all(&aside)?;
            fs::rename(path, kept)?;
        }
        Ok(())
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

impl Database {
    /// `:memory:` as the directory keeps nothing.
    pub fn open(directory: &Path) -> Result<Self> {
        if directory == Path::new(":memory:") {
            let connection =
                Connection::open_in_memory().and_then(|memory| tables::prepare(&memory).map(|_| memory));
            return Ok(Self {
                connection: connection.map_err(|error| StoreError(error.to_string()))?,
                home: None,
            });
        }
        let mut home = Home {
            directory: directory.to_owned(),
            lock: None,
            identities: [None; 2],
            is_between_files: false,
            rebuild_failed: None,
        };
        home.take_lock()?;
        let mut connection = home.connect()?;
        if !tables::is_sound(&connection) {
            home.rebuild(&mut connection, "is damaged")?;
        }
        Ok(Self { connection, home: Some(home) })
    }

    /// Runs `job`, and once more if the file had to be mended for it. Success means that what the job wrote is in the
    /// file that the next start will open.
    pub fn run<T>(&mut self, job: impl Fn(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut outcome = job(&mut self.connection);
        let Some(home) = &mut self.home else {
            return outcome.map_err(|error| StoreError(error.to_string()));
        };
        let damaged = outcome.as_ref().is_err_and(is_damage);
        if damaged || home.is_between_files || home.identify() != home.identities {
            if let Some((_, error)) =
                home.rebuild_failed.as_ref().filter(|(at, _)| at.elapsed() < REBUILD_PAUSE)
            {
                return Err(error.clone());
            }
            let cause = if damaged { "is damaged" } else { "was deleted or replaced while in use" };
            let rebuilt = home.rebuild(&mut self.connection, cause);
            home.rebuild_failed = rebuilt.clone().err().map(|error| (Instant::now(), error));
            rebuilt?;
            outcome = outcome.or_else(|_| job(&mut self.connection));
        }
        outcome.map_err(|error| StoreError(format!("cannot write to {}: {error}", home.directory.display())))
    }
}
