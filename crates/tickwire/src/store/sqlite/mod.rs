//! The store of a lone node. Checkpoints, records and scores go to SQLite. All else is in memory, so a disk that is full or slow keeps no
//! new room from starting.

mod archive;
mod file;
mod listings;
mod memory;
mod records;
mod salvage;
mod snapshot;
mod tables;

use std::cell::Cell;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::ErrorCode::DatabaseBusy;

use self::file::Database;
pub(crate) use self::file::lock_directory;
use self::memory::{GameRooms, Memory};
pub(super) use self::snapshot::{is_outdated, snapshot};
use super::group_commit::GroupCommit;
use super::{
    Change, Claim, ClaimRequest, Creation, DUE_AGAIN, DUE_AT_ONCE, ListingPage, LogTail, LogVersion,
    Membership, NodeRecord, Op, Record, RecordKey, RecordStore, Result, RoomKey, RoomWrite, Score,
    ScoreStore, Store, StoreError, Takeover, Term, WriteOutcome, milliseconds, unix_milliseconds,
};

pub(crate) struct SqliteStore {
    database: Arc<Mutex<Database>>,
    memory: Arc<Mutex<Memory>>,
    commits: GroupCommit,
    expiry: Duration,
}

impl SqliteStore {
    /// `:memory:` as the directory keeps nothing.
    pub fn open(directory: &Path, expiry: Duration) -> Result<Self> {
        let (mut database, mut memory) = (Database::open(directory)?, Memory::default());
        memory.note_stored(database.run(|database| tables::catalogue(database))?);
        let database = Arc::new(Mutex::new(database));
        // The directory's lock must go with the store, and not when the task next runs.
        let shared = Arc::downgrade(&database);
        let commits = GroupCommit::start(move |group| {
            let database = shared.upgrade().ok_or_else(|| StoreError("the store is closed".to_owned()));
            async move {
                on_disk(database?, move |database| commit_apart(database, &group, &records::commit)).await
            }
        });
        Ok(Self { database, memory: Arc::new(Mutex::new(memory)), commits, expiry })
    }

    /// The database and its logs.
    pub fn files(directory: &Path) -> [PathBuf; 3] {
        file::files(directory)
    }

    async fn query<T: Send + 'static>(
        &self,
        job: impl Fn(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        on_disk(self.database.clone(), |database| database.run(job)).await?
    }

    fn is_stored(&self, key: &RoomKey) -> bool {
        self.memory.lock().game(&key.game).stored.contains(&key.id)
    }
}

async fn on_disk<T: Send + 'static>(
    database: Arc<Mutex<Database>>,
    job: impl FnOnce(&mut Database) -> T + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(move || job(&mut database.lock())).await;
    outcome.map_err(|error| StoreError(format!("the database's thread failed: {error}")))
}

/// Commits the items together, or failing that in ever smaller parts, so that one which cannot be written costs only itself.
fn commit_apart<T, O: Clone>(
    database: &mut Database,
    items: &[T],
    commit: &impl Fn(&mut Connection, &[T]) -> rusqlite::Result<Vec<O>>,
) -> Vec<Result<O>> {
    let (has_committed, is_locked_out) = (Cell::new(false), Cell::new(false));
    let outcome = database.run(|database| {
        let outcome = commit(database, items);
        has_committed.set(outcome.is_ok());
        is_locked_out
            .set(outcome.as_ref().is_err_and(|error| error.sqlite_error_code() == Some(DatabaseBusy)));
        outcome
    });
    match outcome {
        Ok(outcomes) => outcomes.into_iter().map(Ok).collect(),
        Err(_) if items.len() > 1 && !has_committed.get() && !is_locked_out.get() => {
            let (first, second) = items.split_at(items.len() / 2);
            [first, second].into_iter().flat_map(|half| commit_apart(database, half, commit)).collect()
        }
        Err(error) => vec![Err(error); items.len()],
    }
}

/// Commits the writes that are neither repeated nor refused, or fails and commits none.
fn write_all(
    database: &mut Connection,
    writes: &[&RoomWrite],
    memory: &Mutex<Memory>,
    expiry: Duration,
) -> rusqlite::Result<Vec<WriteOutcome>> {
    let (transaction, mut outcomes, mut applied) = (tables::begin(database)?, Vec::new(), Vec::new());
    for &write in writes {
        let foregone = memory.lock().foregone(write);
        outcomes.push(match foregone {
            Some(outcome) => outcome,
            None if records::apply(&transaction, &write.ops)? => {
                tables::write(&transaction, write, expiry)?;
                applied.push(write);
                WriteOutcome::Stored
            }
            None => WriteOutcome::Conflict,
        });
    }
    transaction.commit()?;
    let mut memory = memory.lock();
    applied.into_iter().for_each(|write| memory.note_applied(write));
    Ok(outcomes)
}

#[async_trait]
impl Store for SqliteStore {
    async fn check(&self) -> Result<()> {
        Ok(())
    }

    fn local_ip(&self) -> Option<IpAddr> {
        None
    }

    async fn heartbeat(&self, node: &NodeRecord, _: &[NodeRecord]) -> Result<Membership> {
        // An idle server too must notice that its file has gone. A failure shows at the next write, or on leaving.
        let database = self.database.clone();
        tokio::task::spawn_blocking(move || database.try_lock().map(|mut database| database.run(|_| Ok(()))));
        Ok(Membership { nodes: vec![node.clone()], missing: Vec::new(), lapsed: false })
    }

    async fn leave(&self) -> Result<()> {
        self.query(|_| Ok(())).await
    }

    async fn claim(&self, request: ClaimRequest<'_>) -> Result<(Claim, Option<Takeover>)> {
        if request.candidate.is_none() {
            return Ok((Claim::Wait, None));
        }
        let floor = unix_milliseconds().max(self.memory.lock().last_epoch + 1);
        let key = request.key.clone();
        let load = move |database: &mut Database| {
            let Some((epoch, checkpoint)) = database.run(|database| tables::read(database, &key))? else {
                return Ok(None);
            };
            let epoch = floor.max(epoch + 1);
            // On a full disk the match goes on without this. Its players' tokens still show any rollback.
            let _ = database.run(|database| tables::reopen(database, &key, epoch));
            Ok(Some((epoch, checkpoint)))
        };
        let stored =
            if self.is_stored(request.key) { on_disk(self.database.clone(), load).await?? } else { None };
        let (mut memory, id) = (self.memory.lock(), &request.key.id);
        let rooms = memory.game(&request.key.game);
        if stored.is_none() {
            rooms.due.remove(id);
            if request.creation == Creation::Never {
                return Ok((Claim::Absent, None));
            }
            if request
                .quota
                .is_some_and(|quota| rooms.persistent.len() >= quota && !rooms.persistent.contains(id))
            {
                return Ok((Claim::OverQuota, None));
            }
        }
        let (epoch, checkpoint) =
            stored.map_or((floor, None), |(epoch, checkpoint)| (epoch, Some(checkpoint)));
        rooms.persistent.extend(request.quota.map(|_| id.clone()));
        rooms.owned.insert(id.clone(), epoch);
        memory.last_epoch = memory.last_epoch.max(epoch);
        Ok((Claim::Won { epoch, checkpoint }, None))
    }

    async fn peek(&self, key: &RoomKey, _: &[String]) -> Result<Option<Vec<u8>>> {
        if !self.is_stored(key) {
            return Ok(None);
        }
        let key = key.clone();
        let stored = self.query(move |database| tables::read(database, &key)).await?;
        Ok(stored.map(|(_, checkpoint)| checkpoint.bytes))
    }

    async fn due(&self, game: &str) -> Result<Vec<String>> {
        let (mut memory, now) = (self.memory.lock(), unix_milliseconds());
        let GameRooms { due, owned, .. } = memory.game(game);
        let mut ids = Vec::new();
        for (id, due) in
            due.iter_mut().filter(|(id, due)| **due < now && !owned.contains_key(*id)).take(DUE_AT_ONCE)
        {
            *due = now + milliseconds(DUE_AGAIN);
            ids.push(id.clone());
        }
        Ok(ids)
    }

    async fn write(&self, writes: Arc<[RoomWrite]>) -> Result<Vec<WriteOutcome>> {
        let needs_disk =
            |write: &&RoomWrite| !matches!(write.change, Change::List(_)) || !write.ops.is_empty();
        let mut written = Vec::new().into_iter();
        if writes.iter().any(|write| needs_disk(&write)) {
            let (writes, memory, expiry) = (writes.clone(), self.memory.clone(), self.expiry);
            let job = move |database: &mut Database| {
                let writes: Vec<&RoomWrite> = writes.iter().filter(needs_disk).collect();
                commit_apart(database, &writes, &|database, writes| {
                    write_all(database, writes, &memory, expiry)
                })
            };
            written = on_disk(self.database.clone(), job).await?.into_iter();
        }
        let mut memory = self.memory.lock();
        let outcome = |write| {
            let written = if needs_disk(&write) { written.next() } else { None };
            memory.note_write(write, written.unwrap_or(Ok(WriteOutcome::Stored)), self.expiry)
        };
        Ok(writes.iter().map(outcome).collect())
    }

    async fn listings(&self, game: &str, terms: &[Term], offset: usize, count: usize) -> Result<ListingPage> {
        Ok(self.memory.lock().game(game).listings.page(terms, offset, count))
    }

    async fn read_log(&self, name: &str, known: &LogVersion) -> Result<LogTail> {
        let mut memory = self.memory.lock();
        let LogTail { lines, version, .. } = memory.logs.entry(name.to_owned()).or_default();
        let skipped = if version.edition == known.edition { known.lines } else { 0 };
        let lines = lines.iter().skip(skipped).cloned().collect();
        Ok(LogTail { lines, version: version.clone(), now: unix_milliseconds() })
    }

    async fn append_log(&self, name: &str, from: &LogVersion, to: &LogVersion, line: String) -> Result<bool> {
        let mut memory = self.memory.lock();
        let log = memory.logs.entry(name.to_owned()).or_default();
        if log.version != *from {
            return Ok(false);
        }
        if to.edition != from.edition {
            log.lines.clear();
        }
        log.lines.push(line);
        log.version = to.clone();
        Ok(true)
    }

    async fn publish(&self, _: Vec<u8>) -> Result<()> {
        Ok(())
    }
}

#[async_trait]
impl RecordStore for SqliteStore {
    async fn read(&self, keys: &[RecordKey]) -> Result<Vec<Option<Record>>> {
        let keys = keys.to_vec();
        self.query(move |database| records::read(database, &keys)).await
    }

    async fn commit(&self, ops: Vec<Op>) -> Result<bool> {
        self.commits.commit(ops).await
    }

    async fn take_due(&self, collection: &str, count: usize, again: Duration) -> Result<Vec<Record>> {
        let collection = collection.to_owned();
        self.query(move |database| records::take_due(database, &collection, count, again)).await
    }

    async fn scan(&self, collection: &str, after: &str, count: usize) -> Result<Vec<Record>> {
        let (collection, after) = (collection.to_owned(), after.to_owned());
        self.query(move |database| records::scan(database, &collection, &after, count)).await
    }

    async fn count(&self, collection: &str) -> Result<u64> {
        let collection = collection.to_owned();
        self.query(move |database| records::count(database, &collection)).await
    }

    async fn collections(&self) -> Result<Vec<String>> {
        self.query(|database| records::distinct(database, "records", "collection")).await
    }
}

#[async_trait]
impl ScoreStore for SqliteStore {
    async fn scores(&self, board: &str, lowest_first: bool, offset: u64, count: usize) -> Result<Vec<Score>> {
        let board = board.to_owned();
        self.query(move |database| records::scores(database, &board, lowest_first, offset, count)).await
    }

    async fn position(&self, board: &str, lowest_first: bool, user: &str) -> Result<Option<u64>> {
        let (board, user) = (board.to_owned(), user.to_owned());
        self.query(move |database| records::position(database, &board, lowest_first, &user)).await
    }

    async fn count_better(&self, board: &str, lowest_first: bool, value: i64) -> Result<u64> {
        let board = board.to_owned();
        self.query(move |database| records::count_better(database, &board, lowest_first, value)).await
    }

    async fn user_scores(&self, user: &str) -> Result<Vec<(String, Score)>> {
        let user = user.to_owned();
        self.query(move |database| records::user_scores(database, &user)).await
    }

    async fn boards(&self) -> Result<Vec<String>> {
        self.query(|database| records::distinct(database, "scores", "board")).await
    }
}
