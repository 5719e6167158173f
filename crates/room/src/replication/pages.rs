//! Groups, split into bounded pages, and each page's news for the tick.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickwire_protocol::{BitWriter, PartKey, PlayerId, Put, Record, Tick, cache};

use super::Frame;
use super::shadow::Shadows;
use crate::interest::Cell;

/// As many as a word has bits to mark the moved ones with.
const SLOTS: usize = 64;
/// A watched group of up to this many pages keeps its empty ones. Each costs a bit in every frame, but dropping any makes
/// every client's pages be worked out again.
const FEW_PAGES: usize = 16;
/// What a buffer keeps between ticks, so that a burst leaves little memory behind.
const KEPT_BYTES: usize = 64 * 1024;

/// A set of parts that the same clients may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Group {
    Room,
    Team(u8),
    /// What a player owns.
    Player(PlayerId),
    /// What the game's rule lets a player see.
    Ruled(PlayerId),
    Cell(Cell),
    /// The team parts of one team's entities in a cell.
    TeamCell(u8, Cell),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct PageId(u32);

/// A slot that a part is in.
#[derive(Clone, Copy)]
pub(super) struct Home {
    pub page: PageId,
    slot: u16,
    /// The part is about to be hidden from this page's watchers, so they get none of this tick's changes.
    pub muted: bool,
}

/// A part that came from another page. Only clients that did not watch that one need its state.
struct Arrival {
    from: PageId,
    state: Range<usize>,
}

struct Page {
    /// `None` while the page is free.
    group: Option<Group>,
    slots: SmallVec<[PartKey; 4]>,
    watchers: u32,
    moved: u64,
    records: Vec<u8>,
    arrivals: Vec<Arrival>,
    /// Its watch record, and the tick that it was built for.
    snapshot: Option<(Tick, Range<usize>)>,
}

/// All that a frame needs from most pages, packed apart so that the pages of a view share few cache lines.
#[derive(Clone, Copy)]
struct Chunk {
    /// The motion bits, as two writes; or where they start in `packed`, if they are more than `INLINE`.
    bits: [u64; 2],
    length: u32,
    /// Marks the page as belonging to the set that is being worked on.
    mark: u16,
    has_records: bool,
}

impl Chunk {
    /// The single zero bit that says that nothing moved.
    const QUIET: Self = Self { bits: [0; 2], length: 1, mark: 0, has_records: false };
    /// Enough for a dozen moving entities, so that copying a page seldom takes a branch.
    const INLINE: u32 = 2 * BitWriter::CHUNK;

    #[inline]
    fn lengths(&self) -> [u32; 2] {
        [self.length / 2, self.length - self.length / 2]
    }
}

#[derive(Default)]
struct Members {
    pages: SmallVec<[PageId; 2]>,
    /// Those with a free slot.
    open: SmallVec<[PageId; 2]>,
}

#[derive(Default)]
pub(super) struct Pages {
    pages: Vec<Page>,
    chunks: Vec<Chunk>,
    groups: FxHashMap<Group, Members>,
    free: Vec<PageId>,
    /// Rises when a watched group gains or loses a page, which its watchers must then follow.
    pub layout: u64,
    mark: u16,
    packed: BitWriter,
    /// Snapshots and arrivals' states, for this tick.
    states: Vec<u8>,
    moved: Vec<PageId>,
    with_records: Vec<PageId>,
    maybe_unused: Vec<PageId>,
    noted: Vec<PageId>,
}

impl Pages {
    pub fn prefetch(&self) {
        cache::fetch(&self.pages[..]);
        cache::fetch(&self.chunks[..]);
        cache::fetch_space(&self.moved);
        cache::fetch_space(&self.noted);
        self.packed.prefetch();
    }

    #[inline]
    fn page(&mut self, id: PageId) -> &mut Page {
        &mut self.pages[id.0 as usize]
    }

    #[inline]
    pub fn group(&self, id: PageId) -> Option<Group> {
        self.pages[id.0 as usize].group
    }

    #[inline]
    pub fn watchers(&self, id: PageId) -> u32 {
        self.pages[id.0 as usize].watchers
    }

    /// Where to write records for the page's watchers, if it has any.
    pub fn records(&mut self, id: PageId) -> Option<&mut Vec<u8>> {
        let page = &mut self.pages[id.0 as usize];
        if page.watchers == 0 {
            return None;
        }
        if !std::mem::replace(&mut self.chunks[id.0 as usize].has_records, true) {
            self.with_records.push(id);
        }
        Some(&mut page.records)
    }

    /// Returns the number of clients that will get the move.
    #[inline]
    pub fn note_move(&mut self, home: Home) -> u32 {
        let page = &mut self.pages[home.page.0 as usize];
        if page.watchers > 0 {
            if page.moved == 0 {
                cache::fetch(&page.slots[..]);
                self.moved.push(home.page);
            }
            page.moved |= 1 << home.slot;
        }
        page.watchers
    }

    /// Joins the moves of each page's parts into its chunk.
    pub fn pack_motion(&mut self, shadows: &Shadows, moves: &BitWriter) {
        let packed = &mut self.packed;
        for id in &self.moved {
            let page = &mut self.pages[id.0 as usize];
            let (start, mut moved, mut next) = (packed.position(), std::mem::take(&mut page.moved), 0);
            let slots = page.slots.len() as u32;
            let all = moved.count_ones() == slots;
            packed.put(if all { 0b11 } else { 0b01 }, 2);
            while moved != 0 {
                let slot = moved.trailing_zeros();
                if !all {
                    packed.put_magnitude(slot - next, 0);
                }
                let (from, length) = shadows.get(page.slots[slot as usize]).motion;
                packed.copy(moves, from as usize, length as usize);
                (moved, next) = (moved & (moved - 1), slot + 1);
            }
            if next < slots {
                packed.put_magnitude(slots - next, 0);
            }
            let chunk = &mut self.chunks[id.0 as usize];
            chunk.length = (packed.position() - start) as u32;
            let [first, second] = chunk.lengths();
            chunk.bits = match chunk.length {
                ..=Chunk::INLINE => [packed.peek(start, first), packed.peek(start + first as usize, second)],
                _ => [start as u64, 0],
            };
        }
    }

    fn add_page(&mut self, group: Group) -> PageId {
        let id = self.free.pop().unwrap_or_else(|| {
            let (slots, records, arrivals) = Default::default();
            self.pages.push(Page {
                group: None,
                slots,
                watchers: 0,
                moved: 0,
                records,
                arrivals,
                snapshot: None,
            });
            self.chunks.push(Chunk::QUIET);
            PageId(self.pages.len() as u32 - 1)
        });
        self.page(id).group = Some(group);
        self.maybe_unused.push(id);
        let members = self.groups.entry(group).or_default();
        // Watchers take a group's pages in order, so one who has any has the first.
        self.layout +=
            u64::from(members.pages.first().is_some_and(|first| self.pages[first.0 as usize].watchers > 0));
        members.pages.push(id);
        members.open.push(id);
        id
    }

    /// Appends a group's pages. Even an empty group has one, so that its watchers hear of what enters.
    pub fn list(&mut self, group: Group, out: &mut Vec<PageId>) {
        match self.groups.get(&group) {
            Some(members) => out.extend_from_slice(&members.pages),
            None => out.push(self.add_page(group)),
        }
    }

    /// Puts a part in a group. `from` is a page that it left in this tick.
    pub fn enter(
        &mut self,
        shadows: &mut Shadows,
        key: PartKey,
        group: Group,
        from: Option<PageId>,
        now: Tick,
    ) {
        let open = self.groups.get(&group).and_then(|members| members.open.last().copied());
        let id = open.unwrap_or_else(|| self.add_page(group));
        let shadow = shadows.get_mut(key);
        let slots = &mut self.page(id).slots;
        shadow.homes.push(Home { page: id, slot: slots.len() as u16, muted: false });
        slots.push(key);
        if slots.len() == SLOTS {
            self.groups.get_mut(&group).and_then(|members| members.open.pop());
        }
        if self.records(id).is_none() {
            return;
        }
        let page = &mut self.pages[id.0 as usize];
        let out = if from.is_some() { &mut self.states } else { &mut page.records };
        let start = out.len();
        Record::State.write(key.to_wire(), out);
        shadow.write_state(now, out);
        page.arrivals.extend(from.map(|from| Arrival { from, state: start..self.states.len() }));
        Record::Enter.write(id.0.into(), &mut page.records);
        page.records.put_uint(key.to_wire());
    }

    /// Clears the steps of a part's move in this tick, which would tell those about to get it where it was. Those who hold it
    /// are sent its state again.
    pub fn forget_move(&mut self, shadows: &mut Shadows, key: PartKey, now: Tick) {
        let shadow = shadows.get_mut(key);
        if !shadow.forget_move(now) {
            return;
        }
        for home in shadow.told() {
            if let Some(records) = self.records(home.page) {
                Record::State.write(key.to_wire(), records);
                shadow.write_state(now, records);
            }
        }
    }

    /// Takes a part out of the home at `position` in its list, with a leave or a destroy record. Returns the
    /// page, if its watchers have the part as it now is.
    pub fn leave(
        &mut self,
        shadows: &mut Shadows,
        key: PartKey,
        position: usize,
        record: Record,
    ) -> Option<PageId> {
        let Home { page: id, slot, muted } = shadows.get_mut(key).homes.swap_remove(position);
        let page = &mut self.pages[id.0 as usize];
        if let Some(members) =
            page.group.filter(|_| page.slots.len() == SLOTS).and_then(|group| self.groups.get_mut(&group))
        {
            members.open.push(id);
        }
        page.slots.swap_remove(slot as usize);
        match page.slots.get(slot as usize) {
            Some(&moved) => {
                shadows
                    .get_mut(moved)
                    .homes
                    .iter_mut()
                    .filter(|home| home.page == id)
                    .for_each(|home| home.slot = slot);
            }
            None if page.slots.is_empty() => self.maybe_unused.push(id),
            None => {}
        }
        if let Some(records) = self.records(id) {
            record.write(id.0.into(), records);
            records.put_uint(slot.into());
        }
        (!muted).then_some(id)
    }

    /// A mark that no page has.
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
    pub fn mark(&mut self, id: PageId) -> &mut u16 {
        &mut self.chunks[id.0 as usize].mark
    }

    /// Copies this tick's news of the watched pages into a frame, and none for a page given as `None`. Returns the
    /// bytes of arrivals' states.
    #[inline]
    pub fn write_news(
        &mut self,
        watched: impl ExactSizeIterator<Item = Option<PageId>>,
        frame: &mut Frame,
    ) -> usize {
        if self.moved.is_empty() && self.with_records.is_empty() {
            watched.for_each(|_| frame.motion.put(0, Chunk::QUIET.length));
            return 0;
        }
        let mark = self.new_mark();
        let (mut motion, mut noted) = (std::mem::take(&mut frame.motion), 0);
        self.noted.resize(watched.len().max(self.noted.len()), PageId(0));
        for id in watched {
            let Some(id) = id else {
                motion.put(0, Chunk::QUIET.length);
                continue;
            };
            let chunk = &mut self.chunks[id.0 as usize];
            chunk.mark = mark;
            if chunk.length <= Chunk::INLINE {
                let [first, second] = chunk.lengths();
                motion.put(chunk.bits[0], first);
                motion.put(chunk.bits[1], second);
            } else {
                motion.copy(&self.packed, chunk.bits[0] as usize, chunk.length as usize);
            }
            self.noted[noted] = id;
            noted += usize::from(chunk.has_records);
        }
        frame.motion = motion;
        let mut arrived = 0;
        for id in &self.noted[..noted] {
            let page = &self.pages[id.0 as usize];
            for arrival in
                page.arrivals.iter().filter(|arrival| self.chunks[arrival.from.0 as usize].mark != mark)
            {
                frame.records.extend_from_slice(&self.states[arrival.state.clone()]);
                arrived += arrival.state.len();
            }
            frame.records.extend_from_slice(&page.records);
        }
        arrived
    }

    /// Adds a watcher, and returns the record that starts it off, which is built at most once a tick.
    pub fn watch(&mut self, id: PageId, shadows: &Shadows, now: Tick) -> &[u8] {
        let (page, out) = (&mut self.pages[id.0 as usize], &mut self.states);
        page.watchers += 1;
        let (_, range) = page.snapshot.take().filter(|(built, _)| *built == now).unwrap_or_else(|| {
            let start = out.len();
            Record::Watch.write(id.0.into(), out);
            out.put_uint(page.slots.len() as u64);
            for &key in &page.slots {
                out.put_uint(key.to_wire());
                shadows.get(key).write_state(now, out);
            }
            (now, start..out.len())
        });
        page.snapshot = Some((now, range.clone()));
        &out[range]
    }

    /// Removes a watcher, and writes the record that says so if it has a use for one.
    pub fn unwatch(&mut self, id: PageId, records: Option<&mut Vec<u8>>) {
        let page = self.page(id);
        page.watchers -= 1;
        if page.watchers == 0 && page.slots.is_empty() {
            self.maybe_unused.push(id);
        }
        if let Some(records) = records {
            Record::Unwatch.write(id.0.into(), records);
        }
    }

    pub fn finish_tick(&mut self) {
        for id in self.with_records.drain(..) {
            let page = &mut self.pages[id.0 as usize];
            page.records.clear();
            page.records.shrink_to(KEPT_BYTES);
            page.arrivals.clear();
            self.chunks[id.0 as usize] = Chunk::QUIET;
        }
        self.moved.drain(..).for_each(|id| self.chunks[id.0 as usize] = Chunk::QUIET);
        self.packed.clear();
        self.states.clear();
        self.states.shrink_to(KEPT_BYTES);
        let mut maybe_unused = std::mem::take(&mut self.maybe_unused);
        maybe_unused.drain(..).for_each(|id| self.tidy(id));
        self.maybe_unused = maybe_unused;
    }

    /// Frees a page if it is empty and unwatched, and otherwise trims its group.
    fn tidy(&mut self, id: PageId) {
        let page = &mut self.pages[id.0 as usize];
        let Some(group) = page.group.filter(|_| page.slots.is_empty()) else { return };
        if page.watchers > 0 {
            return self.trim(group);
        }
        page.group = None;
        self.free.push(id);
        if let Some(members) = self.groups.get_mut(&group) {
            members.pages.retain(|page| *page != id);
            members.open.retain(|page| *page != id);
            if members.pages.is_empty() {
                self.groups.remove(&group);
            }
        }
    }

    /// Takes the empty pages out of a large group that is mostly empty. Each is freed once its watchers have let it go.
    fn trim(&mut self, group: Group) {
        let Some(Members { pages, open }) = self.groups.get_mut(&group) else { return };
        if pages.len() <= FEW_PAGES {
            return;
        }
        // The first page stays, since `add_page` tells from it whether the group is watched.
        let first = pages[0];
        let spare = |id: &PageId| *id != first && self.pages[id.0 as usize].slots.is_empty();
        if open.iter().filter(|id| spare(id)).count() * 2 > pages.len() {
            pages.retain(|id| !spare(id));
            open.retain(|id| !spare(id));
            self.layout += 1;
        }
    }
}
