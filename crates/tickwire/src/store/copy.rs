//! Copies everything that lasts from one store to another.
//!
//! Rooms and records must be of one moment, or gold would be in two places. So the source must be still, which a second
//! reading proves. Until then the target holds a mark, with which no server starts on it.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Expect, Op, RecordKey, Result, Score, ScoreRule, Store, StoreError};
use crate::random::random_id;

/// Items and bytes in one transaction.
const PAGE: usize = 500;
const PAGE_BYTES: usize = 4 << 20;

fn mark() -> RecordKey {
    RecordKey::new("copy", "unfinished")
}

async fn stamp_of_mark(store: &dyn Store) -> Result<Option<String>> {
    Ok(store.read(&[mark()]).await?.pop().flatten().map(|record| record.stamp))
}

/// Fails for a store that holds only part of another.
pub(crate) async fn ensure_whole(store: &dyn Store) -> Result<()> {
    match stamp_of_mark(store).await? {
        Some(_) => {
            Err(StoreError("a copy into this store has not finished; let it, or run `copy` again".to_owned()))
        }
        None => Ok(()),
    }
}

/// What a store holds.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Contents {
    rooms: u64,
    set_aside: u64,
    records: u64,
    scores: u64,
    /// The sum of the items' hashes, which does not depend on their order.
    digest: u64,
}

impl Contents {
    fn add(&mut self, item: impl Hash) {
        let mut hasher = DefaultHasher::new();
        item.hash(&mut hasher);
        self.digest = self.digest.wrapping_add(hasher.finish());
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rooms, set_aside, records, scores, .. } = self;
        write!(formatter, "rooms: {rooms}, set aside: {set_aside}, records: {records}, scores: {scores}")
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Copied {
    Now(Contents),
    Before(Contents),
}

/// `replace` allows it to delete what the target holds.
pub(crate) async fn copy(from: &dyn Store, to: &dyn Store, replace: bool) -> Result<Copied> {
    let refuse = |reason: &str| Err(StoreError(reason.to_owned()));
    ensure_unused(from, to).await?;
    if stamp_of_mark(from).await?.is_some() {
        return refuse("--from holds a copy that did not finish; copy from the store that it came from");
    }
    let contents = read_all(from, None).await?;
    if contents.is_empty() {
        return refuse("--from holds nothing; check it, and --from-prefix");
    }
    if stamp_of_mark(to).await?.is_none() {
        // This also catches one store under two names.
        let held = read_all(to, None).await?;
        if held == contents {
            return Ok(Copied::Before(contents));
        }
        if !held.is_empty() && !replace {
            return refuse(&format!(
                "--to holds other data ({held}); add --replace to delete it, or choose an empty store"
            ));
        }
    }

    let stamp = random_id();
    to.commit(vec![Op::Put {
        key: mark(),
        expect: Expect::Anything,
        stamp: stamp.clone(),
        value: None,
        due: None,
    }])
    .await?;
    let unmark = || to.commit(vec![Op::Delete { key: mark(), expect: Expect::Stamp(stamp.clone()) }]);
    if stamp_of_mark(from).await?.is_some() {
        unmark().await?;
        return refuse("--from and --to are the same store");
    }
    ensure_unused(from, to).await?;
    clear(to).await?;
    if read_all(from, Some(to)).await? != contents {
        return refuse("--from changed during the copy; stop whatever uses it, and copy again");
    }
    ensure_unused(from, to).await?;
    if read_all(to, None).await? != contents || !unmark().await? {
        return refuse("--to changed during the copy; stop whatever uses it, and copy again");
    }
    Ok(Copied::Now(contents))
}

async fn ensure_unused(from: &dyn Store, to: &dyn Store) -> Result<()> {
    for (option, store) in [("--from", from), ("--to", to)] {
        if let nodes @ 1.. = store.live_nodes().await? {
            return Err(StoreError(format!(
                "{option} is in use (nodes: {nodes}); stop its servers, and copy again"
            )));
        }
    }
    Ok(())
}

/// Leaves the mark.
async fn clear(store: &dyn Store) -> Result<()> {
    store.clear_rooms().await?;
    for collection in store.collections().await?.into_iter().filter(|name| *name != mark().collection) {
        while let page @ [_, ..] = &store.scan(&collection, "", PAGE).await?[..] {
            let keys = page.iter().map(|record| RecordKey::new(&collection, &record.id));
            store.commit(keys.map(|key| Op::Delete { key, expect: Expect::Anything }).collect()).await?;
        }
    }
    for board in store.boards().await? {
        store.commit(vec![Op::DeleteBoard { board }]).await?;
    }
    Ok(())
}

/// Reads all of a store but its mark, and writes it `into` an empty one.
async fn read_all(store: &dyn Store, into: Option<&dyn Store>) -> Result<Contents> {
    let mut contents = Contents::default();
    read_rooms(store, into, &mut contents).await?;
    let write = async |ops: Vec<Op>| match into {
        Some(into) => into.commit(ops).await.map(drop),
        None => Ok(()),
    };

    for collection in store.collections().await?.into_iter().filter(|name| *name != mark().collection) {
        let mut after = String::new();
        loop {
            let page = store.scan(&collection, &after, PAGE).await?;
            let Some(last) = page.last() else { break };
            after.clone_from(&last.id);
            let waits =
                store.waits(&collection, page.iter().map(|record| record.id.clone()).collect()).await?;
            let mut ops = Vec::new();
            for (record, due) in page.into_iter().zip(waits) {
                contents.records += 1;
                contents.add((&collection, &record.id, &record.stamp, &record.value, due.is_some()));
                let key = RecordKey::new(&collection, record.id);
                ops.push(Op::Put {
                    key,
                    expect: Expect::Anything,
                    stamp: record.stamp,
                    value: Some(record.value),
                    due,
                });
            }
            write(ops).await?;
        }
    }

    for board in store.boards().await? {
        // Each page counts past those before it, so these pages are longer.
        for offset in (0..).step_by(PAGE * 10) {
            let page = store.scores(&board, true, offset, PAGE * 10).await?;
            if page.is_empty() {
                break;
            }
            let op = |Score { user, name, value }| {
                contents.scores += 1;
                contents.add((&board, &user, &name, value));
                Op::Score { board: board.clone(), user, name, value, rule: ScoreRule::Highest }
            };
            write(page.into_iter().map(op).collect()).await?;
        }
    }
    Ok(contents)
}

async fn read_rooms(store: &dyn Store, into: Option<&dyn Store>, contents: &mut Contents) -> Result<()> {
    let (mut entries, mut page, mut bytes) = (store.room_entries().await?, Vec::new(), 0);
    while let Some(entry) = entries.pop() {
        if let Some(room) = store.export_room(&entry).await? {
            *(if entry.set_aside_in.is_some() { &mut contents.set_aside } else { &mut contents.rooms }) += 1;
            // A room that has expired is due anyway, and a store need not know whether it is unfinished too.
            contents.add((&entry, room.epoch, &room.bytes, room.is_final, room.expires));
            bytes += room.bytes.len();
            page.extend(into.map(|_| (entry, room)));
        }
        if let Some(into) = into.filter(|_| entries.is_empty() || page.len() >= PAGE || bytes >= PAGE_BYTES) {
            into.import_rooms(std::mem::take(&mut page)).await?;
            bytes = 0;
        }
    }
    Ok(())
}
