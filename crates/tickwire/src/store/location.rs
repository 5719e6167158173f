//! Chooses and opens a store.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{OwnNode, Result, SqliteStore, Store, StoreError};
use crate::options::Options;

/// A URL may hold a password, so this has no text form.
pub(crate) enum Location {
    Sqlite(PathBuf),
    Redis { url: String, prefix: String },
    Postgres { url: String, schema: String },
}

impl Location {
    pub fn of(options: &Options) -> Result<Self> {
        match (options.redis.clone(), options.postgres.clone()) {
            (None, None) => Ok(Self::Sqlite(options.data.clone())),
            (Some(url), None) => Ok(Self::Redis { url, prefix: options.redis_prefix.clone() }),
            (None, Some(url)) => Ok(Self::Postgres { url, schema: options.postgres_schema.clone() }),
            _ => Err(StoreError(
                "--redis and --postgres are both set, and a cluster has one store; drop one".to_owned(),
            )),
        }
    }

    /// Opens it for a node. Call [`Store::check`] next.
    pub fn open(&self, member: OwnNode) -> Result<Arc<dyn Store>> {
        Ok(match self {
            Self::Sqlite(directory) => Arc::new(SqliteStore::open(directory, member.expiry)?),
            #[cfg(feature = "redis")]
            Self::Redis { url, prefix } => {
                // For `rediss://`. A program that has chosen its own provider keeps it.
                let _ = crate::transport::tls::cryptography().install_default();
                Arc::new(super::redis::RedisStore::new(url, prefix, member)?)
            }
            #[cfg(feature = "postgres")]
            Self::Postgres { url, schema } => {
                Arc::new(super::postgres::PostgresStore::new(url, schema, member)?)
            }
            #[cfg(not(feature = "redis"))]
            Self::Redis { url: _url, prefix: _prefix } => return Err(switched_off("redis")),
            #[cfg(not(feature = "postgres"))]
            Self::Postgres { url: _url, schema: _schema } => return Err(switched_off("postgres")),
        })
    }

    /// Opens and checks it for a command that runs no rooms.
    pub async fn visit(&self) -> Result<Arc<dyn Store>> {
        let store = self.open(OwnNode::visitor())?;
        store.check().await.map(|()| store)
    }
}

#[cfg(not(all(feature = "postgres", feature = "redis")))]
fn switched_off(feature: &str) -> StoreError {
    StoreError(format!(
        "this program was built without that store; turn on the `{feature}` feature of tickwire"
    ))
}

impl OwnNode {
    /// For a command that runs no rooms.
    pub(super) fn visitor() -> Self {
        let (lease, subscriber) = (Duration::from_secs(60), Arc::new(|_: &[u8]| ()));
        Self { node: "visitor".to_owned(), lease, expiry: Duration::ZERO, subscriber }
    }
}
