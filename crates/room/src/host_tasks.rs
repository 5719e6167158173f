//! What a room needs its host to do.
//!
//! A crash takes a room back to a checkpoint, and does not take the world outside back with it. So lasting work is held
//! until a checkpoint that has its cause has been stored.

use std::any::Any;
use std::collections::VecDeque;
use std::pin::Pin;

use tickwire_protocol::PlayerId;

/// The event that some slow work ended with.
pub struct WorkOutput {
    pub(crate) event: Box<dyn Any + Send>,
    /// For the journal, if the room keeps one. It is made where the work ran, so its time and any panic are the work's.
    pub(crate) saved: Option<Vec<u8>>,
}

/// A future that a game has asked to have run.
pub struct Work {
    pub id: u64,
    pub future: Pin<Box<dyn Future<Output = WorkOutput> + Send>>,
    /// It changes something outside the room, so a host that is stopping should let it finish.
    pub lasting: bool,
}

/// Something that a room needs its host to do.
pub enum HostTask {
    /// Run the future elsewhere, and pass the result to `Machine::finish_work`.
    Work(Work),
    /// Pass this to `Machine::deliver` on every room of the game, this one included.
    Announce { topic: String, payload: Vec<u8> },
    /// `Machine::listing` has changed.
    ListingChanged,
    /// A seat has lost its connection, or has ended.
    SeatChanged(PlayerId),
    /// `Machine::tickets` has changed.
    TicketsChanged,
}

/// The number of a checkpoint, in one run of a room.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(pub(crate) u64);

#[derive(Default)]
pub(crate) struct HostTasks {
    ready: VecDeque<HostTask>,
    listing_changed: bool,
    held: VecDeque<(Mark, Work)>,
    taken: Mark,
    stored: Mark,
    /// Whether something waits for the next checkpoint.
    is_awaited: bool,
}

impl HostTasks {
    pub fn push(&mut self, task: HostTask) {
        match task {
            HostTask::ListingChanged => self.listing_changed = true,
            HostTask::Work(work) if work.lasting => {
                self.held.push_back((self.next_mark(), work));
                self.hurry();
            }
            task => self.ready.push_back(task),
        }
    }

    /// Any number of changes to the listing come out as one, last.
    pub fn pop(&mut self) -> Option<HostTask> {
        self.ready
            .pop_front()
            .or_else(|| std::mem::take(&mut self.listing_changed).then_some(HostTask::ListingChanged))
    }

    /// That of the checkpoint that will hold the room as it is now.
    pub fn next_mark(&self) -> Mark {
        Mark(self.taken.0 + 1)
    }

    #[inline]
    pub fn is_stored(&self, mark: Mark) -> bool {
        mark <= self.stored
    }

    /// Asks for a checkpoint now.
    pub fn hurry(&mut self) {
        self.is_awaited = true;
    }

    #[inline]
    pub fn is_awaited(&self) -> bool {
        self.is_awaited
    }

    /// Notes a checkpoint. Returns its mark, and whether anything waits for it.
    pub fn take_mark(&mut self) -> (Mark, bool) {
        self.taken = self.next_mark();
        (self.taken, std::mem::take(&mut self.is_awaited))
    }

    /// Releases, in order, the work whose cause is in this checkpoint.
    pub fn stored(&mut self, mark: Mark) {
        self.stored = self.stored.max(mark);
        while let Some((_, work)) = self.held.pop_front_if(|(awaited, _)| *awaited <= mark) {
            self.ready.push_back(HostTask::Work(work));
        }
    }

    pub fn take_held(&mut self) -> Vec<Work> {
        self.held.drain(..).map(|(_, work)| work).collect()
    }

    /// For a room just loaded from the last checkpoint of `failed`: goes on from its marks.
    pub fn continue_marks(&mut self, failed: &Self) {
        (self.taken, self.stored) = (failed.taken, failed.stored);
    }

    /// Takes over the held work that a failed room's checkpoints have, and puts it ahead of this room's own.
    pub fn inherit_held(&mut self, failed: &mut Self) {
        let saved = failed.held.drain(..).filter(|(mark, _)| *mark <= failed.taken);
        self.held = saved.chain(self.held.drain(..)).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkpoint_lets_through_only_what_came_before_it() {
        let mut tasks = HostTasks::default();
        let stale = tasks.take_mark().0;
        let [first, second] = [1, 2].map(|id| {
            tasks.push(HostTask::Work(Work { id, future: Box::pin(std::future::pending()), lasting: true }));
            tasks.take_mark().0
        });
        for (mark, released) in [(stale, None), (first, Some(1)), (first, None), (second, Some(2))] {
            tasks.stored(mark);
            assert!(
                released.is_none_or(|id| matches!(tasks.pop(), Some(HostTask::Work(work)) if work.id == id))
            );
            assert!(tasks.pop().is_none());
        }
    }
}
