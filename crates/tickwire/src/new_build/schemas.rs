//! The store's record of every type in which a dataset has been written.
//!
//! Values are only rewritten when they are used, so a schema stays for good: a profile may be many builds old.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::dataset::Name;
use crate::store::{self, Expect, Op, RecordKey, Scan, Store};

const COLLECTION: &str = "schema";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Schema {
    pub dataset: Name,
    /// The game that wrote it.
    pub game: String,
    /// In base 64.
    description: String,
    /// The fingerprint of a type that was tried on all of the dataset's values, and need not be again.
    tried_by: Option<String>,
}

fn fingerprint(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref()[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Schema {
    pub fn new(dataset: &Name, game: &str, description: &[u8]) -> Self {
        let description = BASE64_STANDARD.encode(description);
        Self { dataset: dataset.clone(), game: game.to_owned(), description, tried_by: None }
    }

    /// Those that a later version wrote in a form that this one cannot read are left out.
    pub async fn read_all(store: &dyn Store) -> store::Result<Vec<Self>> {
        let (mut schemas, mut pages) = (Vec::new(), Scan::new(store, COLLECTION));
        while let Some(page) = pages.next().await? {
            schemas.extend(page.iter().filter_map(|record| serde_json::from_str::<Self>(&record.value).ok()));
        }
        Ok(schemas)
    }

    pub fn description(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&self.description).unwrap_or_default()
    }

    pub fn was_tried_by(&self, description: &[u8]) -> bool {
        self.tried_by == Some(fingerprint(description))
    }

    #[must_use]
    pub fn tried_by(self, description: &[u8]) -> Self {
        Self { tried_by: Some(fingerprint(description)), ..self }
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.game, fingerprint(store::json(&(&self.dataset, &self.description)).as_bytes()))
    }

    pub fn put(&self) -> Op {
        let (key, value) = (RecordKey::new(COLLECTION, self.id()), Some(store::json(self).into()));
        Op::Put { key, expect: Expect::Anything, stamp: "known".to_owned(), value, due: None }
    }
}
