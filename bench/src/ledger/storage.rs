//! A new, empty store for each trial.

use std::path::Path;

use anyhow::Result;
use clap::{Args, Command, FromArgMatches, ValueEnum};
use tempfile::TempDir;
use tickwire::Options;

use crate::postgres::Postgres;
use crate::redis::{Redis, free_address};

#[derive(Clone, Copy, ValueEnum)]
pub enum StoreKind {
    Sqlite,
    Postgres,
    Redis,
}

impl StoreKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "sqlite",
            Self::Postgres => "postgres",
            Self::Redis => "redis",
        }
    }
}

/// A database server runs until this is dropped.
pub(super) enum Database {
    Sqlite,
    Postgres(Postgres),
    Redis { url: String, _server: Redis },
}

pub(super) struct Storage {
    database: Database,
    folder: TempDir,
}

impl Storage {
    pub fn start(kind: StoreKind) -> Result<Self> {
        let database = match kind {
            StoreKind::Sqlite => Database::Sqlite,
            StoreKind::Postgres => Database::Postgres(Postgres::start()?),
            StoreKind::Redis => {
                let address = free_address()?;
                Database::Redis { url: format!("redis://{address}"), _server: Redis::start(address)? }
            }
        };
        Ok(Self { database, folder: tempfile::tempdir()? })
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    /// Where SQLite keeps its files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What has `serve` use it, beside `--data`.
    pub fn argument(&self) -> Option<String> {
        match &self.database {
            Database::Sqlite => None,
            Database::Postgres(postgres) => Some(format!("--postgres={}", postgres.url())),
            Database::Redis { url, .. } => Some(format!("--redis={url}")),
        }
    }

    /// The same for a server in this process.
    pub fn options(&self) -> Result<Options> {
        let line = ["serve", "--listen=127.0.0.1:0"].map(String::from).into_iter().chain(self.argument());
        let options = Options::from_arg_matches(
            &Options::augment_args(Command::new("serve")).try_get_matches_from(line)?,
        )?;
        Ok(Options { data: self.folder().to_owned(), ..options })
    }
}
