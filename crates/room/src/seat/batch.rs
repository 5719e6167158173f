//! Frames are built in batches and then sent, because each system call pushes the room out of the cache.

use std::cell::Cell;

use tickwire_protocol::cache;

use super::Seat;
use super::connection::{ConnectionId, FrameContext, Outbox};
use crate::replication::{FrameBuffers, Pages};
use crate::stats::Stats;

const BYTES: usize = 256 * 1024;

#[derive(Default)]
struct Batch {
    frame: FrameBuffers,
    bytes: Vec<u8>,
    /// Where each frame in `bytes` goes, and where it ends.
    ends: Vec<(ConnectionId, usize)>,
}

thread_local! {
    /// Shared by a thread's rooms, so that it stays in the cache and an idle room holds none.
    static BATCH: Cell<Option<Box<Batch>>> = const { Cell::new(None) };
}

impl Batch {
    fn flush(&mut self, stats: &mut Stats, out: &mut dyn Outbox) {
        stats.frames += self.ends.len() as u64;
        stats.bytes += self.bytes.len() as u64;
        let mut start = 0;
        for (connection, end) in self.ends.drain(..) {
            out.send(connection, &self.bytes[std::mem::replace(&mut start, end)..end]);
        }
        self.bytes.clear();
    }
}

/// Sends this tick's frame to each seat that is `due` one.
pub(crate) fn send_frames(
    seats: &mut [Seat],
    due: impl Fn(&Seat) -> bool,
    context: &FrameContext<'_>,
    pages: &mut Pages,
    stats: &mut Stats,
    out: &mut dyn Outbox,
) {
    let mut batch = BATCH.take().unwrap_or_default();
    for position in 0..seats.len() {
        // The second needs what the first fetched.
        seats[position..].get(4).inspect(|seat| cache::fetch::<Seat>(seat));
        seats[position..].get(2).inspect(|seat| seat.watchlist.prefetch());
        let (seat, Batch { frame, bytes, ends }) = (&mut seats[position], &mut *batch);
        if due(seat) {
            let connection = seat.write_frame(context, pages, frame, stats, bytes);
            ends.extend(connection.map(|connection| (connection, bytes.len())));
        }
        if bytes.len() >= BYTES {
            batch.flush(stats, out);
        }
    }
    batch.flush(stats, out);
    // One huge frame should not leave its memory with the thread.
    for buffer in [&mut batch.bytes, &mut batch.frame.records] {
        buffer.clear();
        buffer.shrink_to(2 * BYTES);
    }
    BATCH.set(Some(batch));
}

/// Writes, and does not send, the frame of each seat that is about to end while replies of its own wait for the store.
#[cold]
pub(crate) fn keep_last_frames(
    seats: &mut [Seat],
    is_closing: bool,
    context: &FrameContext<'_>,
    pages: &mut Pages,
    stats: &mut Stats,
) {
    for seat in
        seats.iter_mut().filter(|seat| (is_closing || !seat.is_seated()) && seat.record.calls.has_held())
    {
        seat.record.calls.release_all();
        let mut frame = Vec::new();
        let written = seat.write_frame(context, pages, &mut FrameBuffers::default(), stats, &mut frame);
        seat.last_frame = written.map(|_| frame);
    }
}
