//! Groups, split into bounded pages, and the parts that are in each.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickwire_protocol::{BitWriter, EntityId, Part, PartKey, Record, Tick};

use super::feeds::{Among, FeedId, Feeds};
use super::groups::{Group, Groups, within_a_step};
use super::shadow::{PageId, Shadow, Shadows, Slot, Workspace, write_changes};
use super::traffic::{Cause, Overhead, Traffic};
use crate::definition::Definition;
use crate::interest::Observer;
use crate::world::{Entity, World};

/// As many as a word has bits to mark the moved ones with.
const SLOTS: usize = 64;
/// A watched group of up to this many pages keeps its empty ones. Each costs a bit in every frame, but dropping any makes
/// every client's pages be worked out again.
const FEW_PAGES: usize = 16;

#[derive(Default)]
struct Page {
    /// `None` while the page is free.
    group: Option<Group>,
    parts: SmallVec<[PartKey; 4]>,
}

#[derive(Default)]
struct Members {
    pages: SmallVec<[PageId; 2]>,
    /// Those with a free slot.
    open: SmallVec<[PageId; 2]>,
}

#[derive(Default)]
pub(crate) struct Pages {
    pages: Vec<Page>,
    pub(super) shadows: Shadows,
    pub(super) feeds: Feeds,
    groups: FxHashMap<Group, Members>,
    free: Vec<PageId>,
    layout: u64,
    maybe_unused: Vec<PageId>,
    has_team_parts: bool,
    /// The kinds for which the log has been told of a number that cannot be sent.
    warned_unsendable: Vec<u16>,
    /// The tick being sent.
    now: Tick,
}

impl Pages {
    pub fn new(definition: &Definition) -> Self {
        let has_team_parts = definition.kinds.iter().any(|kind| kind.has(Part::Team));
        Self { feeds: Feeds::new(Traffic::new(&definition.schema)), has_team_parts, ..Self::default() }
    }

    pub(super) fn start_tick(&mut self, now: Tick) {
        self.now = now;
    }

    /// Rises when a watched group gains or loses a page, which its watchers must then follow.
    #[inline]
    pub(super) fn layout(&self) -> u64 {
        self.layout
    }

    #[inline]
    pub(super) fn group(&self, id: PageId) -> Option<Group> {
        self.pages[id.index()].group
    }

    /// Whether an entity was there in an earlier tick's frames.
    pub fn has_sent(&self, id: EntityId) -> bool {
        self.shadows.contains(PartKey::new(id.index(), Part::Public))
    }

    pub fn traffic(&self) -> &Traffic {
        &self.feeds.traffic
    }

    pub fn count_welcome(&mut self, bytes: usize) {
        self.feeds.traffic.add(Overhead::Welcomes, bytes);
    }

    /// Brings a part's shadow up to date, and tells its pages of any difference.
    #[inline]
    pub(super) fn compare(&mut self, world: &World, entity: &Entity, part: Part, workspace: &mut Workspace) {
        let (kind, Workspace { capture, patch, moves }) = (entity.kind, workspace);
        capture.clear();
        if part == Part::Public {
            entity.traits.header().write(&mut capture.plain);
        }
        world.capture(entity, part, capture);
        if let Some(lane) = capture.unsendable {
            self.warn_unsendable(world.definition(), kind, part, lane);
        }
        let (feeds, key) = (&mut self.feeds, PartKey::new(entity.id.index(), part));
        let layout = &world.definition().kind(kind).layouts[part as usize];
        let shadow = self.shadows.get_mut(key);
        if shadow.is_vacant() {
            *shadow = Shadow::new(entity, capture);
            return;
        }
        if shadow.has_moved(capture) {
            let watchers: u64 = shadow.unmuted().map(|slot| u64::from(feeds.note_move(slot))).sum();
            let traffic = feeds.traffic.fields(kind, part);
            shadow.write_move(layout, capture, self.now, moves, |field, bits| {
                traffic[field] += bits * watchers
            });
        }
        if shadow.plain[..] != capture.plain[..] {
            let watchers: u32 = shadow.unmuted().map(|slot| feeds.watchers(slot.page)).sum();
            if watchers > 0 {
                patch.clear();
                let traffic = &mut feeds.traffic;
                let count = |field: Option<usize>, bytes: usize| match field {
                    Some(field) => {
                        traffic.fields(kind, part)[field] += bytes as u64 * 8 * u64::from(watchers)
                    }
                    None => traffic.charge(kind, Cause::Header, bytes, watchers),
                };
                write_changes(layout, part, &shadow.plain, &capture.plain, patch, count)
                    .expect("a value decodes by its own type");
                shadow.unmuted().for_each(|slot| feeds.write_patch(slot.page, key, kind, patch));
            }
            shadow.plain.clear();
            shadow.plain.extend_from_slice(&capture.plain);
        }
    }

    #[cold]
    fn warn_unsendable(&mut self, definition: &Definition, kind: u16, part: Part, lane: usize) {
        if !self.warned_unsendable.contains(&kind) {
            self.warned_unsendable.push(kind);
            let schema = &definition.schema.kinds[usize::from(kind)];
            let field = definition.kind(kind).layouts[part as usize].lanes[lane].field;
            tracing::error!(
                "`{}.{}` is NaN, infinite or over 2^31 times its step; clients get the nearest number that fits, or 0 for NaN",
                schema.name,
                schema.parts[part as usize][field].name
            );
        }
    }

    pub(super) fn pack_motion(&mut self, moves: &BitWriter) {
        self.feeds.pack_motion(|id| &self.pages[id.index()].parts, &self.shadows, moves);
    }

    fn add_page(&mut self, group: Group) -> PageId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.pages.push(Page::default());
            PageId(self.pages.len() as u32 - 1)
        });
        self.pages[id.index()].group = Some(group);
        self.maybe_unused.push(id);
        let members = self.groups.entry(group).or_default();
        // Watchers take a group's pages in order, so one who has any has the first.
        let is_watched = members.pages.first().is_some_and(|&first| self.feeds.watchers(first) > 0);
        self.layout += u64::from(is_watched && !matches!(group, Group::Shown(_)));
        members.pages.push(id);
        members.open.push(id);
        id
    }

    /// The pages that a player should watch. Their own entities come first, so that they can act while a large world is still
    /// arriving.
    pub(super) fn wanted(&mut self, Observer { player, team, sight }: Observer<'_>) -> Vec<PageId> {
        let cell_team = team.filter(|_| self.has_team_parts);
        let team_cells = |team| sight.watched().map(move |cell| Group::TeamCell(team, cell));
        let groups = [Group::Player(player), Group::Room]
            .into_iter()
            .chain(Some(Group::Shown(player)).filter(|shown| self.groups.contains_key(shown)))
            .chain(team.map(Group::Team))
            .chain(sight.watched().map(Group::Cell))
            .chain(cell_team.into_iter().flat_map(team_cells));
        let mut wanted = Vec::with_capacity(64);
        groups.for_each(|group| match self.groups.get(&group) {
            Some(members) => wanted.extend_from_slice(&members.pages),
            // Even an empty group has a page, so that its watchers hear of what enters.
            None => wanted.push(self.add_page(group)),
        });
        wanted
    }

    /// Keeps a part's changes in this tick from the watchers of each group that it is `leaving`.
    pub(super) fn mute(&mut self, key: PartKey, leaving: impl Fn(Group) -> bool) {
        for slot in &mut self.shadows.get_mut(key).slots {
            slot.muted |= self.pages[slot.page.index()].group.is_some_and(&leaving);
        }
    }

    /// Moves a part to the `wanted` groups. It stays with the players who are shown it one by one.
    pub(super) fn regroup(&mut self, key: PartKey, mut wanted: Groups) {
        let unmuted = || self.shadows.get(key).unmuted().filter_map(|slot| self.group(slot.page));
        if !wanted.iter().all(|&to| unmuted().any(|from| within_a_step(from, to))) {
            self.forget_past(key);
        }
        let mut left = None;
        for position in (0..self.shadows.get(key).slots.len()).rev() {
            let group = self.group(self.shadows.get(key).slots[position].page);
            match wanted.iter().position(|wanted| Some(*wanted) == group) {
                Some(found) => drop(wanted.remove(found)),
                None if matches!(group, Some(Group::Shown(_))) => {}
                None => left = self.leave(key, position, Record::Leave),
            }
        }
        wanted.into_iter().for_each(|group| self.enter(key, group, left));
    }

    /// Where a part's list of slots has its slot in a group.
    fn slot_in(&self, key: PartKey, group: Group) -> Option<usize> {
        self.shadows.get(key).slots.iter().position(|slot| self.group(slot.page) == Some(group))
    }

    pub(super) fn mute_in(&mut self, key: PartKey, group: Group) {
        if let Some(position) = self.slot_in(key, group) {
            self.shadows.get_mut(key).slots[position].muted = true;
        }
    }

    pub(super) fn remove_from(&mut self, key: PartKey, group: Group) {
        if let Some(position) = self.slot_in(key, group) {
            self.leave(key, position, Record::Leave);
        }
    }

    pub(super) fn has_free_slot(&self, group: Group) -> bool {
        self.groups.get(&group).is_some_and(|members| !members.open.is_empty())
    }

    /// Ends a part. Those who hold it by a muted page get its last state only if they also watch one of its `last_groups`.
    pub(super) fn destroy(&mut self, key: PartKey, last_groups: impl Fn() -> Groups) {
        let shadow = self.shadows.get(key);
        for muted in shadow.slots.iter().filter(|slot| slot.muted) {
            for &page in last_groups().iter().filter_map(|group| self.groups.get(group)?.pages.first()) {
                let among = Among::WatchersOf(muted.page);
                self.feeds.write_state(page, among, key, shadow, Cause::Resending, self.now);
            }
        }
        for position in (0..shadow.slots.len()).rev() {
            self.leave(key, position, Record::Destroy);
        }
        *self.shadows.get_mut(key) = Shadow::default();
    }

    /// Puts a part in a group. `from` is a page that it left in this tick.
    pub(super) fn enter(&mut self, key: PartKey, group: Group, from: Option<PageId>) {
        let open = self.groups.get(&group).and_then(|members| members.open.last().copied());
        let id = open.unwrap_or_else(|| self.add_page(group));
        let shadow = self.shadows.get_mut(key);
        let parts = &mut self.pages[id.index()].parts;
        shadow.slots.push(Slot { page: id, index: parts.len() as u16, muted: false });
        parts.push(key);
        if parts.len() == SLOTS {
            self.groups.get_mut(&group).and_then(|members| members.open.pop());
        }
        let (among, cause) = match from {
            Some(from) => (Among::NonWatchersOf(from), Cause::Crossing),
            None => (Among::All, Cause::Entering),
        };
        self.feeds.write_state(id, among, key, shadow, Cause::Entering, self.now);
        self.feeds.write(id, Record::Enter, key.to_wire(), shadow.kind, cause);
    }

    /// Clears what a part's state would tell those about to get it of where it has been. Those who hold it decode its next
    /// move by the same numbers, so they are sent its state again.
    pub(super) fn forget_past(&mut self, key: PartKey) {
        let shadow = self.shadows.get_mut(key);
        if shadow.forget_past(self.now) {
            for slot in shadow.unmuted() {
                self.feeds.write_state(slot.page, Among::All, key, shadow, Cause::Resending, self.now);
            }
        }
    }

    /// Keeps from a player who has just joined a team where its parts were before.
    pub fn forget_team_past(&mut self, observer: Observer<'_>) {
        for id in self.wanted(observer) {
            if matches!(self.group(id), Some(Group::Team(_) | Group::TeamCell(..))) {
                self.pages[id.index()].parts.clone().into_iter().for_each(|key| self.forget_past(key));
            }
        }
    }

    /// Takes a part out of the slot at `position` in its list, with a leave or a destroy record. Returns the
    /// page, if its watchers have the part as it now is.
    fn leave(&mut self, key: PartKey, position: usize, record: Record) -> Option<PageId> {
        let Slot { page: id, index, muted } = self.shadows.get_mut(key).slots.swap_remove(position);
        let page = &mut self.pages[id.index()];
        if page.parts.len() == SLOTS
            && let Some(members) = page.group.and_then(|group| self.groups.get_mut(&group))
        {
            members.open.push(id);
        }
        page.parts.swap_remove(index as usize);
        match page.parts.get(index as usize) {
            Some(&moved) => {
                let slots = self.shadows.get_mut(moved).slots.iter_mut();
                slots.filter(|slot| slot.page == id).for_each(|slot| slot.index = index);
            }
            None if page.parts.is_empty() => self.maybe_unused.push(id),
            None => {}
        }
        let cause = if muted || record == Record::Destroy { Cause::Leaving } else { Cause::Crossing };
        self.feeds.write(id, record, index.into(), self.shadows.get(key).kind, cause);
        (!muted).then_some(id)
    }

    /// Adds a watcher, and writes the record that starts it off.
    pub(super) fn watch(&mut self, id: PageId, records: &mut Vec<u8>) -> FeedId {
        self.feeds.watch(id, &self.pages[id.index()].parts, &self.shadows, self.now, records)
    }

    pub fn finish_tick(&mut self) {
        let mut maybe_unused = std::mem::take(&mut self.maybe_unused);
        self.feeds.finish_tick(&mut maybe_unused);
        maybe_unused.drain(..).for_each(|id| self.free_or_trim(id));
        self.maybe_unused = maybe_unused;
    }

    /// Frees a page if it is empty and unwatched, and otherwise trims its group.
    fn free_or_trim(&mut self, id: PageId) {
        let page = &mut self.pages[id.index()];
        let Some(group) = page.group.filter(|_| page.parts.is_empty()) else { return };
        if self.feeds.watchers(id) > 0 {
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
        let spare = |id: &PageId| *id != first && self.pages[id.index()].parts.is_empty();
        if open.iter().filter(|id| spare(id)).count() * 2 > pages.len() {
            pages.retain(|id| !spare(id));
            open.retain(|id| !spare(id));
            self.layout += 1;
        }
    }
}
