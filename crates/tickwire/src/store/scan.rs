//! Reads a whole collection, a page at a time.

use super::{Record, Result, Store};

const PAGE: usize = 500;

pub(crate) struct Scan<'a> {
    store: &'a dyn Store,
    collection: &'a str,
    after: String,
}

impl<'a> Scan<'a> {
    pub fn new(store: &'a dyn Store, collection: &'a str) -> Self {
        Self { store, collection, after: String::new() }
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Record>>> {
        let page = self.store.scan(self.collection, &self.after, PAGE).await?;
        let Some(last) = page.last() else { return Ok(None) };
        self.after.clone_from(&last.id);
        Ok(Some(page))
    }
}
