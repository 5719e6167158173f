//! One run of a room on a test node.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tickwire_room::host::{Blueprint, Checkpoint, HostTask, Machine, Outbox, Recovery, Work};

use super::store::TestStore;
use crate::lasting::{RoomTransaction, Transaction};
use crate::store::RoomKey;

/// As on a server, where a checkpoint that nothing waits for is taken this often.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(1500);

pub(super) struct RunningRoom {
    pub machine: Machine,
    pub transaction: RoomTransaction,
    blueprint: Blueprint,
    work: Vec<Work>,
    /// The newest checkpoint, stored or not.
    fallback: Vec<u8>,
    next_checkpoint: Duration,
    next_tick: Duration,
}

impl RunningRoom {
    /// `fallback` is the machine as it is now, if it is ever to be recovered.
    pub fn new(blueprint: Blueprint, machine: Machine, fallback: Vec<u8>, now: Duration) -> Self {
        let (next_checkpoint, next_tick) = (now + CHECKPOINT_INTERVAL, now);
        let (transaction, work) = Default::default();
        Self { machine, transaction, blueprint, work, fallback, next_checkpoint, next_tick }
    }

    pub fn blueprint(&self) -> &Blueprint {
        &self.blueprint
    }

    /// Returns whether a tick was due.
    pub fn tick_if_due(&mut self, now: Duration, out: &mut dyn Outbox) -> bool {
        let is_due = now >= self.next_tick;
        if is_due {
            self.next_tick += self.blueprint.settings().tick;
            if self.machine.quiet_ticks() > 0 {
                self.machine.pass_ticks(1)
            } else {
                self.machine.tick(now, out)
            }
        }
        is_due
    }

    pub fn is_awaited(&self) -> bool {
        self.transaction.is_awaited(&self.machine)
    }

    pub fn checkpoint_is_due(&self, now: Duration) -> bool {
        self.is_awaited() || now >= self.next_checkpoint
    }

    pub fn commit(&mut self, key: &RoomKey, store: &TestStore, out: &mut dyn Outbox) -> Option<Transaction> {
        let commit = self.machine.commit(out).ok()?;
        self.fallback = commit.checkpoint.as_ref().map(Checkpoint::to_vec).unwrap_or_default();
        self.next_checkpoint = store.now() + CHECKPOINT_INTERVAL;
        Some(self.transaction.complete(commit, key, &self.blueprint, store))
    }

    /// Goes back to the newest checkpoint after a panic. Returns whether it could.
    pub fn recover(&mut self) -> bool {
        self.transaction.roll_back();
        let recovered = self.blueprint.recover(&mut self.machine, &self.fallback, Recovery::PlayOn);
        recovered.map(|machine| self.machine = machine).is_some()
    }

    /// Starts the work that the room has asked for, and gives its announcements.
    pub fn take_tasks(&mut self) -> Vec<(String, Vec<u8>)> {
        let mut announcements = Vec::new();
        while let Some(task) = self.machine.poll_task() {
            match task {
                HostTask::Work(work) => self.work.push(work),
                HostTask::Announce { topic, payload } => announcements.push((topic, payload)),
                HostTask::ListingChanged | HostTask::SeatChanged(_) | HostTask::TicketsChanged => {}
            }
        }
        announcements
    }

    pub fn poll_work(&mut self) {
        self.work.retain_mut(|Work { id, future, .. }| {
            let poll = || future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            match catch_unwind(AssertUnwindSafe(poll)) {
                Ok(Poll::Pending) => return true,
                Ok(Poll::Ready(output)) => self.machine.finish_work(*id, Some(output)),
                Err(_) => self.machine.finish_work(*id, None),
            }
            false
        });
    }
}
