//! Each watched page's news for the tick.
//!
//! Only watched pages have a feed, so the feeds lie close together however large the world is. Clients know a page by its
//! feed's id.

use std::ops::Range;

use tickwire_protocol::{BitWriter, PartKey, Put, Record, Tick, cache};

use super::shadow::{PageId, Shadow, Shadows, Slot};
use super::traffic::{Cause, Overhead, Traffic};
use crate::buffers::kept_shared;

/// Buffers that one frame is built in. They are cleared before each, so no client's bytes reach another.
#[derive(Default)]
pub(crate) struct FrameBuffers {
    pub(super) motion: BitWriter,
    /// How many pages the motion is for. Each takes a bit, whether or not anything in it moved.
    pub(super) pages: usize,
    pub records: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct FeedId(u32);

impl FeedId {
    /// Stands for every page that has no feed. It never has a watcher or any news.
    pub const SILENT: Self = Self(0);

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// Which of a page's watchers get a part's state.
#[derive(Clone, Copy)]
pub(super) enum Among {
    All,
    /// Those who do not watch this other page, and so lack the part.
    NonWatchersOf(PageId),
    WatchersOf(PageId),
}

/// A state that a feed's watchers get or not by whether they watch another feed too.
struct ConditionalState {
    from: FeedId,
    for_its_watchers: bool,
    kind: u16,
    cause: Cause,
    bytes: Range<usize>,
    /// How many clients have got it.
    sent: u32,
}

/// A page's watch record.
struct Snapshot {
    built: Tick,
    record: Range<usize>,
    /// The size of what comes before the slots.
    head: usize,
    /// Where the sizes of the slots are in `shares`.
    shares: Range<usize>,
}

#[derive(Default)]
struct Feed {
    page: Option<PageId>,
    watchers: u32,
    /// A bit for each slot.
    moved: u64,
    records: Vec<u8>,
    conditional: Vec<ConditionalState>,
    snapshot: Option<Snapshot>,
}

/// All that a frame needs from most feeds, packed apart so that those of a view share few cache lines.
#[derive(Clone, Copy)]
struct Chunk {
    /// The motion bits, as two writes; or where they start in `packed`, if they are more than `INLINE`.
    bits: [u64; 2],
    length: u32,
    /// Marks the feed as belonging to the set that is being worked on.
    mark: u16,
    has_records: bool,
}

impl Chunk {
    /// The single zero bit that says that nothing moved.
    const QUIET: Self = Self { bits: [0; 2], length: 1, mark: 0, has_records: false };
    /// Enough for a dozen moving entities, so that copying a chunk seldom takes a branch.
    const INLINE: u32 = 2 * BitWriter::CHUNK;

    #[inline]
    fn lengths(&self) -> [u32; 2] {
        [self.length / 2, self.length - self.length / 2]
    }
}

#[derive(Default)]
pub(super) struct Feeds {
    by_page: Vec<FeedId>,
    feeds: Vec<Feed>,
    chunks: Vec<Chunk>,
    free: Vec<FeedId>,
    mark: u16,
    packed: BitWriter,
    /// Snapshots and conditional states, for this tick.
    states: Vec<u8>,
    /// For each of this tick's snapshots, the bytes that each kind takes in it.
    shares: Vec<(u16, usize)>,
    moved: Vec<FeedId>,
    with_records: Vec<FeedId>,
    /// Those that have had no watcher at some time in this tick.
    maybe_unwatched: Vec<FeedId>,
    /// Scratch space for the feeds that have records for the frame being written.
    with_news: Vec<FeedId>,
    pub traffic: Traffic,
}

impl Feeds {
    pub fn new(traffic: Traffic) -> Self {
        Self { feeds: vec![Feed::default()], chunks: vec![Chunk::QUIET], traffic, ..Self::default() }
    }

    #[inline]
    pub fn of(&self, page: PageId) -> FeedId {
        self.by_page.get(page.index()).copied().unwrap_or(FeedId::SILENT)
    }

    pub fn page(&self, id: FeedId) -> Option<PageId> {
        self.feeds[id.index()].page
    }

    #[inline]
    pub fn watchers(&self, page: PageId) -> u32 {
        self.feeds[self.of(page).index()].watchers
    }

    /// The feed of a page that is about to be given records, unless nobody watches it.
    fn open_for_records(&mut self, page: PageId) -> Option<FeedId> {
        let id = self.of(page);
        if self.feeds[id.index()].watchers == 0 {
            return None;
        }
        if !std::mem::replace(&mut self.chunks[id.index()].has_records, true) {
            self.with_records.push(id);
        }
        Some(id)
    }

    /// Gives all of a feed's watchers what `write` appends.
    fn publish(&mut self, id: FeedId, kind: u16, cause: Cause, write: impl FnOnce(&mut Vec<u8>)) {
        let Feed { records, watchers, .. } = &mut self.feeds[id.index()];
        let start = records.len();
        write(records);
        self.traffic.charge(kind, cause, records.len() - start, *watchers);
    }

    /// Writes a record about one of a page's slots.
    pub fn write(&mut self, page: PageId, record: Record, value: u64, kind: u16, cause: Cause) {
        let Some(id) = self.open_for_records(page) else { return };
        self.publish(id, kind, cause, |records| {
            record.write(id.0.into(), records);
            records.put_uint(value);
        });
    }

    /// The caller counts the changes themselves, by field.
    pub fn write_patch(&mut self, page: PageId, key: PartKey, kind: u16, changes: &[u8]) {
        let Some(id) = self.open_for_records(page) else { return };
        self.publish(id, kind, Cause::Addressing, |records| {
            Record::Patch.write(key.to_wire(), records);
            records.put_uint(changes.len() as u64);
        });
        self.feeds[id.index()].records.extend_from_slice(changes);
    }

    /// Sends a part's whole state to a page's watchers.
    pub fn write_state(
        &mut self,
        page: PageId,
        among: Among,
        key: PartKey,
        shadow: &Shadow,
        cause: Cause,
        now: Tick,
    ) {
        let Some(id) = self.open_for_records(page) else { return };
        let write = |out: &mut Vec<u8>| {
            Record::State.write(key.to_wire(), out);
            shadow.write_state(key.part(), now, out);
        };
        let (from, for_its_watchers) = match among {
            Among::All => return self.publish(id, shadow.kind, cause, write),
            Among::NonWatchersOf(other) => (self.of(other), false),
            Among::WatchersOf(other) => (self.of(other), true),
        };
        let start = self.states.len();
        write(&mut self.states);
        let (kind, bytes) = (shadow.kind, start..self.states.len());
        self.feeds[id.index()].conditional.push(ConditionalState {
            from,
            for_its_watchers,
            kind,
            cause,
            bytes,
            sent: 0,
        });
    }

    /// Returns the number of clients that will get the move.
    #[inline]
    pub fn note_move(&mut self, slot: Slot) -> u32 {
        let id = self.of(slot.page);
        let feed = &mut self.feeds[id.index()];
        if feed.watchers > 0 {
            if feed.moved == 0 {
                self.moved.push(id);
            }
            feed.moved |= 1 << slot.index;
        }
        feed.watchers
    }

    /// Joins the moves of each page's parts into its chunk.
    #[inline]
    pub fn pack_motion<'a>(
        &mut self,
        parts_of: impl Fn(PageId) -> &'a [PartKey],
        shadows: &Shadows,
        moves: &BitWriter,
    ) {
        for id in &self.moved {
            cache::fetch(&self.chunks[id.index()]);
            self.feeds[id.index()].page.inspect(|&page| cache::fetch(parts_of(page)));
        }
        let packed = &mut self.packed;
        for id in &self.moved {
            let feed = &mut self.feeds[id.index()];
            let (start, mut moved, mut next) = (packed.position(), std::mem::take(&mut feed.moved), 0);
            let parts = feed.page.map(&parts_of).unwrap_or_default();
            let count = parts.len() as u32;
            let all = moved.count_ones() == count;
            packed.put(if all { 0b11 } else { 0b01 }, 2);
            let mut of_fields = 0;
            while moved != 0 {
                let index = moved.trailing_zeros();
                if !all {
                    packed.put_magnitude(index - next, 0);
                }
                let (from, length) = shadows.get(parts[index as usize]).motion;
                packed.copy(moves, from as usize, length as usize);
                of_fields += length;
                (moved, next) = (moved & (moved - 1), index + 1);
            }
            if next < count {
                packed.put_magnitude(count - next, 0);
            }
            let chunk = &mut self.chunks[id.index()];
            chunk.length = (packed.position() - start) as u32;
            // The bit that every page takes is counted with the frame.
            let addressing = chunk.length - of_fields - Chunk::QUIET.length;
            self.traffic.add_bits(Overhead::Motion, u64::from(addressing) * u64::from(feed.watchers));
            let [first, second] = chunk.lengths();
            chunk.bits = match chunk.length {
                ..=Chunk::INLINE => [packed.peek(start, first), packed.peek(start + first as usize, second)],
                _ => [start as u64, 0],
            };
        }
    }

    /// A mark that no feed has.
    #[inline]
    pub fn new_mark(&mut self) -> u16 {
        if self.mark == u16::MAX {
            self.chunks.iter_mut().for_each(|chunk| chunk.mark = 0);
            self.mark = 0;
        }
        self.mark += 1;
        self.mark
    }

    #[inline]
    pub fn mark(&mut self, id: FeedId) -> &mut u16 {
        &mut self.chunks[id.index()].mark
    }

    /// Copies this tick's news into a frame.
    #[inline]
    pub fn write_news(&mut self, watched: &[FeedId], frame: &mut FrameBuffers) {
        if self.moved.is_empty() && self.with_records.is_empty() {
            watched.iter().for_each(|_| frame.motion.put(0, Chunk::QUIET.length));
            return;
        }
        let mark = self.new_mark();
        let (mut motion, mut with_news) = (std::mem::take(&mut frame.motion), 0);
        self.with_news.resize(watched.len().max(self.with_news.len()), FeedId::SILENT);
        for &id in watched {
            let chunk = &mut self.chunks[id.index()];
            chunk.mark = mark;
            if chunk.length <= Chunk::INLINE {
                let [first, second] = chunk.lengths();
                motion.put(chunk.bits[0], first);
                motion.put(chunk.bits[1], second);
            } else {
                motion.copy(&self.packed, chunk.bits[0] as usize, chunk.length as usize);
            }
            self.with_news[with_news] = id;
            with_news += usize::from(chunk.has_records);
        }
        frame.motion = motion;
        *self.mark(FeedId::SILENT) = 0;
        for id in &self.with_news[..with_news] {
            let feed = &mut self.feeds[id.index()];
            for state in &mut feed.conditional {
                if (self.chunks[state.from.index()].mark == mark) == state.for_its_watchers {
                    frame.records.extend_from_slice(&self.states[state.bytes.clone()]);
                    state.sent += 1;
                }
            }
            frame.records.extend_from_slice(&feed.records);
        }
    }

    fn open(&mut self, page: PageId) -> FeedId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.feeds.push(Feed::default());
            self.chunks.push(Chunk::QUIET);
            FeedId(self.feeds.len() as u32 - 1)
        });
        self.feeds[id.index()].page = Some(page);
        self.by_page.resize(self.by_page.len().max(page.index() + 1), FeedId::SILENT);
        self.by_page[page.index()] = id;
        id
    }

    /// Adds a watcher to a page, and writes the record that starts it off, which is built at most once a tick.
    pub fn watch(
        &mut self,
        page: PageId,
        parts: &[PartKey],
        shadows: &Shadows,
        now: Tick,
        records: &mut Vec<u8>,
    ) -> FeedId {
        let id = match self.of(page) {
            FeedId::SILENT => self.open(page),
            id => id,
        };
        let built = self.feeds[id.index()].snapshot.take().filter(|snapshot| snapshot.built == now);
        let snapshot = built.unwrap_or_else(|| self.build_snapshot(id, parts, shadows, now));
        records.extend_from_slice(&self.states[snapshot.record.clone()]);
        self.traffic.add(Overhead::Views, snapshot.head);
        for &(kind, bytes) in &self.shares[snapshot.shares.clone()] {
            self.traffic.charge(kind, Cause::Entering, bytes, 1);
        }
        let feed = &mut self.feeds[id.index()];
        feed.watchers += 1;
        feed.snapshot = Some(snapshot);
        id
    }

    fn build_snapshot(&mut self, id: FeedId, parts: &[PartKey], shadows: &Shadows, now: Tick) -> Snapshot {
        let Self { states: out, shares, .. } = self;
        let (start, first_share) = (out.len(), shares.len());
        Record::Watch.write(id.0.into(), out);
        out.put_uint(parts.len() as u64);
        let head = out.len() - start;

        parts.iter().for_each(|&key| cache::fetch(shadows.get(key)));
        let mut previous = PartKey::default();
        for &key in parts {
            let (shadow, before) = (shadows.get(key), out.len());
            key.write_after(std::mem::replace(&mut previous, key), out);
            shadow.write_state(key.part(), now, out);
            match shares[first_share..].iter_mut().find(|(kind, _)| *kind == shadow.kind) {
                Some((_, bytes)) => *bytes += out.len() - before,
                None => shares.push((shadow.kind, out.len() - before)),
            }
        }
        Snapshot { built: now, record: start..out.len(), head, shares: first_share..shares.len() }
    }

    /// Removes a watcher.
    pub fn unwatch(&mut self, id: FeedId) {
        let feed = &mut self.feeds[id.index()];
        feed.watchers -= 1;
        if feed.watchers == 0 {
            self.maybe_unwatched.push(id);
        }
    }

    /// Tells one client that it no longer watches a feed.
    pub fn write_unwatch(&mut self, id: FeedId, records: &mut Vec<u8>) {
        self.traffic.measure(Overhead::Views, records, |records| Record::Unwatch.write(id.0.into(), records));
    }

    /// Forgets the news, closes the feeds that nobody watches, and appends their pages to `unwatched`.
    pub fn finish_tick(&mut self, unwatched: &mut Vec<PageId>) {
        for id in self.with_records.drain(..) {
            let feed = &mut self.feeds[id.index()];
            feed.records.clear();
            feed.records.shrink_to(kept_shared::<u8>());
            for ConditionalState { kind, cause, bytes, sent, .. } in feed.conditional.drain(..) {
                self.traffic.charge(kind, cause, bytes.len(), sent);
            }
            self.chunks[id.index()] = Chunk::QUIET;
        }
        self.moved.drain(..).for_each(|id| self.chunks[id.index()] = Chunk::QUIET);
        self.packed.clear();
        self.states.clear();
        self.states.shrink_to(kept_shared::<u8>());
        self.shares.clear();
        self.shares.shrink_to(kept_shared::<(u16, usize)>());
        for id in self.maybe_unwatched.drain(..) {
            let feed = &mut self.feeds[id.index()];
            if let Some(page) = feed.page.take_if(|_| feed.watchers == 0) {
                self.by_page[page.index()] = FeedId::SILENT;
                self.free.push(id);
                unwatched.push(page);
            }
        }
    }
}
