//! The pages that one client watches, and how its frame brings them up to date.

use smallvec::SmallVec;
use tickwire_protocol::{Put, Record, cache};

use super::feeds::{FeedId, FrameBuffers};
use super::groups::Group;
use super::pages::Pages;
use super::traffic::Overhead;
use crate::interest::Observer;

#[derive(Default)]
pub(crate) struct Watchlist {
    /// In the client's order. A page that it has lost in this tick is silent here, and is in `lost`.
    watched: SmallVec<[FeedId; 4]>,
    /// The player's team when pages were last arranged.
    team: Option<u8>,
    /// The layout of pages that `watched` is right for. `None` when it must be worked out again.
    synced: Option<u64>,
    /// What the client has yet to be told that it no longer watches.
    lost: SmallVec<[FeedId; 4]>,
}

impl Watchlist {
    #[inline]
    pub fn prefetch(&self) {
        cache::fetch(&self.watched[..]);
    }

    /// Notes that the player should now watch other groups.
    #[inline]
    pub fn invalidate(&mut self) {
        self.synced = None;
    }

    #[inline]
    pub fn is_synced(&self, pages: &Pages) -> bool {
        self.synced == Some(pages.layout())
    }

    /// Notes the player's team. Returns whether they have just joined it.
    #[inline]
    pub fn joins_team(&mut self, team: Option<u8>) -> bool {
        std::mem::replace(&mut self.team, team) != team && team.is_some()
    }

    /// Takes away the pages that a new team or view has cost a player.
    #[inline]
    pub(super) fn drop_lost_pages(&mut self, Observer { team, sight, .. }: Observer<'_>, pages: &mut Pages) {
        if self.synced.is_some() {
            return;
        }
        for feed in &mut self.watched {
            let keeps = match pages.feeds.page(*feed).and_then(|page| pages.group(page)) {
                Some(Group::Team(of)) => team == Some(of),
                Some(Group::Cell(cell)) => sight.watches(cell),
                Some(Group::TeamCell(of, cell)) => team == Some(of) && sight.watches(cell),
                Some(Group::Room | Group::Player(_) | Group::Shown(_)) | None => true,
            };
            if !keeps {
                pages.feeds.unwatch(*feed);
                self.lost.push(std::mem::replace(feed, FeedId::SILENT));
            }
        }
    }

    /// Drops every page, as the client does when it is reset, changes scene or connects again.
    pub fn clear(&mut self, pages: &mut Pages) {
        let watched = self.watched.drain(..).filter(|&feed| feed != FeedId::SILENT);
        watched.for_each(|feed| pages.feeds.unwatch(feed));
        self.lost.clear();
        self.invalidate();
    }
}

/// One client's frame while it is being written.
pub(crate) struct Frame<'a> {
    pages: &'a mut Pages,
    watchlist: &'a mut Watchlist,
    buffers: &'a mut FrameBuffers,
}

impl<'a> Frame<'a> {
    /// Starts with the news of the pages that the client held before this frame.
    #[inline]
    pub fn new(pages: &'a mut Pages, watchlist: &'a mut Watchlist, buffers: &'a mut FrameBuffers) -> Self {
        buffers.motion.clear();
        buffers.records.clear();
        buffers.pages = watchlist.watched.len();
        pages.feeds.write_news(&watchlist.watched, buffers);
        Self { pages, watchlist, buffers }
    }

    #[inline]
    pub fn has_motion(&self) -> bool {
        self.buffers.motion.position() > self.buffers.pages
    }

    #[inline]
    pub fn has_records(&self) -> bool {
        !self.buffers.records.is_empty()
    }

    /// Whether the client will have every page that it should.
    #[inline]
    pub fn is_synced(&self) -> bool {
        self.watchlist.is_synced(self.pages)
    }

    /// Adds the records that `write` appends. Returns their size.
    #[inline]
    pub fn write(&mut self, overhead: Overhead, write: impl FnOnce(&mut Vec<u8>)) -> usize {
        self.pages.feeds.traffic.measure(overhead, &mut self.buffers.records, write)
    }

    /// Writes a record that is about the connection, and not about the game.
    #[inline]
    pub fn control(&mut self, record: Record, argument: u64) {
        self.write(Overhead::Control, |records| record.write(argument, records));
    }

    pub fn drop_pages(&mut self) {
        self.watchlist.clear(self.pages);
    }

    /// Drops the pages that the client should no longer hold, and adds those that it lacks until `budget` bytes are spent.
    /// This is the one way to start watching: joining, entering view, resuming and catching up all come here. Returns the
    /// bytes spent.
    pub fn sync(&mut self, observer: Observer<'_>, budget: usize) -> usize {
        let Self { pages, watchlist, buffers: FrameBuffers { records, .. } } = self;
        let wanted = pages.wanted(observer);
        let feeds = &mut pages.feeds;
        let missing = feeds.new_mark();
        wanted.iter().for_each(|&page| *feeds.mark(feeds.of(page)) = missing);
        watchlist.lost.drain(..).for_each(|feed| feeds.write_unwatch(feed, records));
        watchlist.watched.retain(|&mut feed| {
            if feed == FeedId::SILENT {
                return false;
            }
            let keep = std::mem::take(feeds.mark(feed)) == missing;
            if !keep {
                feeds.unwatch(feed);
                feeds.write_unwatch(feed, records);
            }
            keep
        });
        watchlist.synced = Some(pages.layout());
        let start = records.len();
        for page in wanted {
            let feeds = &mut pages.feeds;
            if *feeds.mark(feeds.of(page)) != missing {
                continue;
            }
            if records.len() - start >= budget {
                watchlist.invalidate();
                break;
            }
            watchlist.watched.push(pages.watch(page, records));
        }
        records.len() - start
    }

    /// Appends the finished frame, which comes `gap` ticks after the client's last.
    #[inline]
    pub fn finish(self, gap: u64, out: &mut Vec<u8>) {
        let (traffic, FrameBuffers { motion, pages, records }) =
            (&mut self.pages.feeds.traffic, self.buffers);
        traffic.measure(Overhead::Framing, out, |out| out.put_uint(gap));
        traffic.add_bits(Overhead::Framing, (motion.bytes().len() * 8 - motion.position()) as u64);
        traffic.add_bits(Overhead::Motion, *pages as u64);
        out.extend_from_slice(motion.bytes());
        out.extend_from_slice(records);
    }
}
