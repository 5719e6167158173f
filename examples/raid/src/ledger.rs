//! The record of each item's making and end, kept outside the game.
//!
//! An entry is an effect, so it is stored with the room that wrote it: a crash takes back both the item and its entry, or neither.

use std::fs::File;
use std::io::Write as _;
use std::path::PathBuf;

use tickwire::TaskResult;
use tickwire::prelude::*;

use crate::items::{Item, ItemKind};

#[derive(Data, Clone, Debug)]
pub struct Entry {
    pub item: Item,
    pub cause: Cause,
}

#[derive(Data, serde::Serialize, Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Bought,
    Found,
    Sold,
    Drunk,
    LeftBehind,
}

pub fn make<G: Game<Effect = Entry>>(room: &mut Room<G>, kind: ItemKind, cause: Cause) -> Item {
    let id = format!("{:016x}", room.rng().range(0..u64::MAX));
    let item = Item { id, kind };
    room.effect(Entry { item: item.clone(), cause });
    item
}

pub fn destroy<G: Game<Effect = Entry>>(room: &mut Room<G>, item: Item, cause: Cause) {
    room.effect(Entry { item, cause });
}

/// Where entries go. It stands for a game's own database.
#[derive(Clone)]
pub enum Ledger {
    /// The server's log, at the level `debug`.
    Log,
    /// A file with one JSON object on each line.
    File(PathBuf),
}

impl Ledger {
    /// After a crash an entry may come again with the same `key`, so a reader counts each key once.
    pub(crate) async fn record(self, key: String, Entry { item, cause }: Entry) -> TaskResult {
        let line = serde_json::json!({ "key": key, "item": item.id, "kind": item.kind, "cause": cause });
        let Self::File(path) = self else {
            tracing::debug!("ledger: {line}");
            return Ok(());
        };
        tokio::task::spawn_blocking(move || {
            let mut file = File::options().create(true).append(true).open(path)?;
            // One write, so that the lines of several nodes do not mix.
            file.write_all(format!("{line}\n").as_bytes())?;
            Ok(file.sync_data()?)
        })
        .await?
    }
}
