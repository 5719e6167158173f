//! The dashboard's list of the recordings on this node's disk.

use std::fs::File;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use tickwire_room::host::Summary;

use crate::recordings::{Folder, Passes};

const LISTED: usize = 100;

pub(crate) fn routes(folder: Arc<Folder>, passes: Passes) -> Router {
    let list = async move || {
        Json(tokio::task::spawn_blocking(move || list(&folder, &passes)).await.unwrap_or_default())
    };
    Router::new().route("/recordings", get(list))
}

/// Blocks.
fn list(folder: &Folder, passes: &Passes) -> Value {
    let all = folder.list();
    let newest = all.iter().take(LISTED).map(|recording| {
        let summary = File::open(&recording.path).ok().and_then(Summary::read);
        json!({
            "name": recording.name,
            "path": recording.path.to_string_lossy(),
            "game": summary.as_ref().map(|summary| &summary.game),
            "room": summary.as_ref().map(|summary| &summary.room),
            "bytes": recording.bytes,
            "modified": recording.modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64,
            "pass": passes.to(&recording.name),
        })
    });
    json!({ "count": all.len(), "recordings": Vec::from_iter(newest) })
}
