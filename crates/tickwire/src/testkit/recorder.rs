//! Keeps a test's recordings in memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tickwire_room::host::{
    Blueprint, Recorder, Recording, RecordingError, Segment, Verdict, verify, write_segment,
};

pub(super) struct TestRecorder {
    last_name: AtomicU64,
    /// Each recording, by name.
    files: Mutex<BTreeMap<String, Vec<u8>>>,
    panics: Mutex<Vec<Vec<u8>>>,
}

impl TestRecorder {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { last_name: AtomicU64::new(0), files: Mutex::default(), panics: Mutex::default() })
    }

    /// What has been written, followed by the `open` segments of the rooms that are running.
    pub fn recordings(&self, open: impl Iterator<Item = Segment>) -> Vec<Vec<u8>> {
        let mut files = self.files.lock().clone();
        open.for_each(|segment| write(&segment, files.entry(segment.name()).or_default()));
        files.into_values().collect()
    }

    pub fn panics(&self) -> Vec<Vec<u8>> {
        self.panics.lock().clone()
    }
}

fn write(segment: &Segment, file: &mut Vec<u8>) {
    write_segment(segment, 0, file.is_empty(), file);
}

impl Recorder for TestRecorder {
    fn records_all(&self) -> bool {
        true
    }

    fn unique_bits(&self) -> u64 {
        self.last_name.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn append(&self, segment: Segment) {
        write(&segment, self.files.lock().entry(segment.name()).or_default());
    }

    fn keep_tail(&self, tail: Vec<Segment>) {
        let mut file = Vec::new();
        tail.iter().for_each(|segment| write(segment, &mut file));
        self.panics.lock().push(file);
    }
}

/// What the `replay` command would make of a recording, given the game that has its name.
pub(super) fn judge(bytes: Vec<u8>, game: impl FnOnce(&str) -> Blueprint) -> Result<Verdict, RecordingError> {
    let recording = Recording::read(bytes)?;
    verify(&game(recording.game()), recording)
}

#[track_caller]
pub(super) fn assert_exact(verdict: Result<Verdict, RecordingError>) {
    let verdict = verdict.unwrap_or_else(|error| panic!("the recording cannot be replayed: {error}"));
    assert!(verdict.is_exact() && verdict.flaws.is_empty(), "{verdict}");
}
