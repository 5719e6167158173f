//! The pages that one client holds, and how it comes to hold those that it should.

use smallvec::SmallVec;
use tickwire_protocol::{EntityId, Part, PlayerId, Record, cache};

use super::feeds::FeedId;
use super::pages::{Group, PageId};
use super::{Frame, Replicator};
use crate::interest::Sight;

#[derive(Default)]
pub(crate) struct Viewer {
    /// In the client's order.
    watched: SmallVec<[FeedId; 4]>,
    /// The team whose pages those include.
    team: Option<u8>,
    /// The layout of pages that `watched` is right for. `None` when it must be worked out again.
    synced: Option<u64>,
    pub sight: Sight,
    /// The parts that the game's rule lets the player see, sorted.
    pub ruled: Vec<(EntityId, Part)>,
    pub(super) ruled_before: Vec<(EntityId, Part)>,
}

impl Viewer {
    #[inline]
    pub fn prefetch(&self) {
        cache::fetch(&self.watched[..]);
    }

    /// Notes that the player should now watch other groups.
    #[inline]
    pub fn unsettle(&mut self) {
        self.synced = None;
    }

    /// Sets the last tick's rulings aside, to compare this tick's with.
    #[inline]
    pub fn start_rulings(&mut self) {
        std::mem::swap(&mut self.ruled, &mut self.ruled_before);
        self.ruled.clear();
    }

    #[inline]
    pub fn has_ruled(&self) -> bool {
        !self.ruled.is_empty() || !self.ruled_before.is_empty()
    }
}

impl Replicator {
    /// Starts a frame with the news of the pages that the client held before it. Returns whether anything in them moved.
    #[inline]
    pub fn write_news(&mut self, viewer: &Viewer, team: Option<u8>, frame: &mut Frame) -> bool {
        frame.motion.clear();
        frame.records.clear();
        let arrived = if viewer.team == team {
            self.pages.feeds.write_news(&viewer.watched, frame)
        } else {
            // A player who has just changed team hears no more of the old one, not even this tick's changes.
            let allowed =
                |&feed: &FeedId| match self.pages.feeds.page(feed).and_then(|page| self.pages.group(page)) {
                    Some(Group::Team(_) | Group::TeamCell(..)) => FeedId::SILENT,
                    _ => feed,
                };
            let watched: Vec<_> = viewer.watched.iter().map(allowed).collect();
            self.pages.feeds.write_news(&watched, frame)
        };
        self.traffic.arrivals += arrived as u64;
        frame.motion.position() > viewer.watched.len()
    }

    #[inline]
    pub fn is_synced(&self, viewer: &Viewer) -> bool {
        viewer.synced == Some(self.pages.layout)
    }

    /// Drops the pages that the client should no longer hold, and adds those that it lacks until `budget` bytes are spent.
    /// This is the one way to start watching: joining, entering view, resuming and catching up all come here. Returns the
    /// bytes spent.
    pub fn sync(
        &mut self,
        player: PlayerId,
        team: Option<u8>,
        viewer: &mut Viewer,
        budget: usize,
        records: &mut Vec<u8>,
    ) -> usize {
        let wanted = self.wanted_pages(player, team, &viewer.sight);
        let feeds = &mut self.pages.feeds;
        let missing = feeds.new_mark();
        wanted.iter().for_each(|&page| *feeds.mark(feeds.of(page)) = missing);
        viewer.watched.retain(|&mut feed| {
            let keep = std::mem::take(feeds.mark(feed)) == missing;
            if !keep {
                feeds.unwatch(feed, Some(records));
            }
            keep
        });
        (viewer.synced, viewer.team) = (Some(self.pages.layout), team);
        let start = records.len();
        for page in wanted {
            let feeds = &mut self.pages.feeds;
            if *feeds.mark(feeds.of(page)) != missing {
                continue;
            }
            if records.len() - start >= budget {
                viewer.unsettle();
                break;
            }
            viewer.watched.push(self.pages.watch(page, &self.shadows, self.now, records));
        }
        self.traffic.arrivals += (records.len() - start) as u64;
        records.len() - start
    }

    /// The player's own entities come first, so that they can act while a large world is still arriving.
    fn wanted_pages(&mut self, player: PlayerId, team: Option<u8>, sight: &Sight) -> Vec<PageId> {
        let cells = || sight.boxes.iter().flat_map(|cells| cells.cells());
        let cell_team = team.filter(|_| self.definition.kinds.iter().any(|kind| kind.has(Part::Team)));
        let groups = [Group::Player(player), Group::Room]
            .into_iter()
            .chain(self.has_rule.then_some(Group::Ruled(player)))
            .chain(team.map(Group::Team))
            .chain(cells().map(Group::Cell))
            .chain(
                cell_team.into_iter().flat_map(|team| cells().map(move |cell| Group::TeamCell(team, cell))),
            );
        let mut wanted = Vec::with_capacity(64);
        groups.for_each(|group| self.pages.list(group, &mut wanted));
        wanted
    }

    /// Drops all of a client's pages, as a reset record, a scene record or a welcome does on its side.
    pub fn release(&mut self, viewer: &mut Viewer) {
        viewer.watched.drain(..).for_each(|feed| self.pages.feeds.unwatch(feed, None));
        viewer.unsettle();
    }

    /// As [`release`](Self::release), writing the record.
    pub fn reset(&mut self, viewer: &mut Viewer, records: &mut Vec<u8>) {
        self.release(viewer);
        Record::Reset.write(0, records);
    }
}
