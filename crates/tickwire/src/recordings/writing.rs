//! Takes segments from rooms' ticks, and writes them on a thread of its own.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tickwire_room::host::{Recorder, Segment, write_segment};
use tokio::sync::oneshot;

use super::{Folder, Program};
use crate::random::random;

/// What may wait for the disk. A recording that would pass this stops.
const WAITING_BYTES: usize = 128 << 20;
/// The thread rests this long between batches, so that a tick seldom has to wake it.
const REST: Duration = Duration::from_millis(50);
const MINUTE: Duration = Duration::from_secs(60);
const PANICS_PER_MINUTE: usize = 60;
/// How long a server that is stopping waits for the disk.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

enum Job {
    Append(Segment),
    Tail(Vec<Segment>),
    Stop(oneshot::Sender<()>),
}

impl Job {
    fn size(&self) -> usize {
        match self {
            Self::Append(segment) => segment.size(),
            Self::Tail(tail) => tail.iter().map(Segment::size).sum(),
            Self::Stop(_) => 0,
        }
    }
}

pub(crate) struct DiskRecorder {
    jobs: mpsc::Sender<Job>,
    waiting: Arc<AtomicUsize>,
    records_all: bool,
}

impl DiskRecorder {
    pub fn start(folder: Arc<Folder>, records_all: bool) -> io::Result<Arc<Self>> {
        let ((jobs, queue), waiting) = (mpsc::channel(), Arc::<AtomicUsize>::default());
        let (program, taken) = (Program::open(), waiting.clone());
        let writer = Writer { folder, program, build: None, unpruned: 0, panics: VecDeque::new() };
        thread::Builder::new().name("recorder".into()).spawn(move || writer.run(&queue, &taken))?;
        Ok(Arc::new(Self { jobs, waiting, records_all }))
    }

    /// Writes what is waiting, for a server whose rooms have all stopped.
    pub async fn stop(&self) {
        let (stopped, wait) = oneshot::channel();
        self.offer(Job::Stop(stopped));
        if tokio::time::timeout(STOP_PATIENCE, wait).await.is_err() {
            tracing::warn!("gave up waiting for the disk, so recordings may be cut short");
        }
    }

    fn has_room(&self) -> bool {
        self.waiting.load(Relaxed) < WAITING_BYTES
    }

    fn offer(&self, job: Job) {
        self.waiting.fetch_add(job.size(), Relaxed);
        let _ = self.jobs.send(job);
    }
}

impl Recorder for DiskRecorder {
    fn records_all(&self) -> bool {
        self.records_all
    }

    fn unique_bits(&self) -> u64 {
        u64::from_le_bytes(random())
    }

    fn append(&self, segment: Segment) {
        if self.has_room() {
            self.offer(Job::Append(segment));
        } else {
            stop_recording(&segment, &"the disk is too slow");
        }
    }

    fn keep_tail(&self, tail: Vec<Segment>) {
        if tail.is_empty() || !self.has_room() {
            return tracing::warn!("the panic's last moments are too large to keep");
        }
        self.offer(Job::Tail(tail));
    }
}

fn stop_recording(segment: &Segment, error: &dyn std::fmt::Display) {
    if segment.stop_recording() {
        tracing::warn!(room = ?segment.room(), %error, "the room's recording has stopped; its match goes on");
    }
}

struct Writer {
    folder: Arc<Folder>,
    program: Program,
    /// The program's fingerprint, taken when it is first needed.
    build: Option<u64>,
    /// The bytes written since old recordings were last deleted.
    unpruned: u64,
    /// When each of the last minute's panics was written.
    panics: VecDeque<Instant>,
}

impl Writer {
    fn run(mut self, queue: &mpsc::Receiver<Job>, waiting: &AtomicUsize) {
        self.folder.prune();
        let mut pruned = Instant::now();
        loop {
            let first = match queue.recv_timeout(MINUTE) {
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            for job in first.into_iter().chain(queue.try_iter()).take(1024) {
                waiting.fetch_sub(job.size(), Relaxed);
                match job {
                    Job::Append(segment) => self.append(segment),
                    Job::Tail(tail) => self.write_tail(&tail),
                    Job::Stop(_stopped) => return self.folder.close(),
                }
            }
            if pruned.elapsed() >= MINUTE || self.unpruned > self.folder.max_bytes() / 16 {
                self.folder.prune();
                (pruned, self.unpruned) = (Instant::now(), 0);
            }
            if waiting.load(Relaxed) == 0 {
                thread::sleep(REST);
            }
        }
    }

    fn append(&mut self, segment: Segment) {
        if !segment.is_stopped()
            && let Err(error) = self.write(&segment.name(), std::slice::from_ref(&segment))
        {
            stop_recording(&segment, &error);
        }
    }

    fn write_tail(&mut self, tail: &[Segment]) {
        let Some((game, room)) = tail.first().map(|first| (first.game(), first.room())) else { return };
        self.panics.retain(|written| written.elapsed() < MINUTE);
        if self.panics.len() >= PANICS_PER_MINUTE {
            return tracing::warn!(
                ?room,
                "the panic is not kept, as {PANICS_PER_MINUTE} have been in the last minute"
            );
        }
        self.panics.push_back(Instant::now());
        match self.write(&format!("{game:.32}-panic-{:016x}", u64::from_le_bytes(random())), tail) {
            Ok(path) => {
                self.folder.keep();
                let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
                tracing::error!(
                    ?room,
                    "to replay the panic, run: {} replay {}",
                    quoted(&program),
                    quoted(&path)
                );
            }
            Err(error) => tracing::warn!(?room, %error, "cannot write the panic's recording"),
        }
    }

    /// One write to a file that is open for appending, so that another node's cannot fall in the middle of it.
    fn write(&mut self, name: &str, segments: &[Segment]) -> io::Result<PathBuf> {
        let (mut file, path) = self.folder.append_to(name)?;
        let build = *self.build.get_or_insert_with(|| self.program.fingerprint());
        let (length, mut bytes) = (file.metadata()?.len(), Vec::new());
        segments
            .iter()
            .for_each(|segment| write_segment(segment, build, length == 0 && bytes.is_empty(), &mut bytes));
        self.unpruned += bytes.len() as u64;
        // Half a chunk would be taken for damage once a later run followed it.
        file.write_all(&bytes).inspect_err(|_| drop(file.set_len(length))).map(|()| path)
    }
}

/// A path as one word of a shell's.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter)) {
        text.into_owned()
    } else if cfg!(windows) {
        format!("\"{text}\"")
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
