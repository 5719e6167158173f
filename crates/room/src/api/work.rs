use tickwire_protocol::{Contract, Data, Form};

use super::Room;
use crate::host_tasks::{HostTask, Work, WorkOutput};

impl<G: Contract> Room<G> {
    /// Runs a future that changes something outside the room, such as a row in a database, away from the tick.
    ///
    /// It starts once the room has been stored as it is at the end of this tick, so no crash can take the room back to before
    /// it and have it done twice. That takes a few milliseconds, or for as long as the store is down.
    ///
    /// The game's `event` hook then gets exactly one event: the future's output, or `interrupted` if it panicked, the room was
    /// loaded from a checkpoint meanwhile, or too much work was in flight. Interrupted work may still have had its effect.
    /// Work goes on after its room has closed, and then there is no event.
    pub fn work(&mut self, future: impl Future<Output = G::Event> + Send + 'static, interrupted: G::Event) {
        self.add_work(future, interrupted, true);
    }

    /// As [`work`](Self::work), for a future that only reads. It starts at once, and after a crash it may be asked for again.
    pub fn fetch(&mut self, future: impl Future<Output = G::Event> + Send + 'static, interrupted: G::Event) {
        self.add_work(future, interrupted, false);
    }

    fn add_work(
        &mut self,
        future: impl Future<Output = G::Event> + Send + 'static,
        interrupted: G::Event,
        lasting: bool,
    ) {
        let pending = &mut self.pending;
        if pending.work.len() >= self.core.definition.settings.limits.work as usize {
            self.core.stats.refused_work += 1;
            pending.finished.push_back((0, interrupted));
            return;
        }
        pending.last_work += 1;
        pending.work.insert(pending.last_work, interrupted);
        let mut saved = self.core.journal.recorder().map(|_| Vec::new());
        let future = Box::pin(async {
            let event = future.await;
            saved.iter_mut().for_each(|bytes| event.encode(Form::Saved, bytes));
            WorkOutput { event: Box::new(event), saved }
        });
        self.core.tasks.push(HostTask::Work(Work { id: pending.last_work, future, lasting }));
    }
}
