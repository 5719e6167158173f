//! Reaching the workers, and the rooms on them, from any thread.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Arc, OnceLock, mpsc};
use std::{io, thread};

use mio::{Poll, Token};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

use super::event_loop::{self, Worker};
use super::load::Load;
use super::shard::{Batch, Instruction, Shard, ShardId};
use super::{Headroom, HostedRoom, RoomHandle, Rooms};
use crate::lifecycle::Lifecycle;

/// Given `None` if the room has stopped.
type Visit = Box<dyn FnOnce(Option<&mut HostedRoom>) + Send>;
pub(super) type ForEachRoom = Box<dyn FnOnce(&mut dyn Iterator<Item = &mut HostedRoom>) + Send>;

pub(super) enum WorkerMessage {
    Adopt(Box<HostedRoom>),
    AdoptShard(Box<Shard>),
    Instruct(ShardId, Batch<Instruction>),
    Read(Token),
    Visit(Arc<RoomHandle>, Visit),
    ForEachRoom(ForEachRoom),
    Stop,
}

pub(super) struct Mailbox {
    messages: mpsc::Sender<WorkerMessage>,
    waker: mio::Waker,
    /// Spares a system call when the worker has been woken already.
    is_woken: AtomicBool,
    thread: OnceLock<thread::Thread>,
    load: Mutex<Load>,
}

impl Mailbox {
    pub fn send(&self, message: WorkerMessage) {
        if self.messages.send(message).is_ok()
            && !self.is_woken.swap(true, AcqRel)
            && let Err(error) = self.waker.wake()
        {
            tracing::error!(%error, "cannot wake a worker");
        }
    }

    /// As `send`, and cuts short the worker's pause between reads.
    pub fn send_urgently(&self, message: WorkerMessage) {
        self.send(message);
        self.thread.get().into_iter().for_each(thread::Thread::unpark);
    }

    /// The worker calls this as it starts.
    pub fn note_thread(&self) {
        self.thread.get_or_init(thread::current);
    }

    /// The worker calls this before it reads its messages.
    pub fn rearm(&self) {
        self.is_woken.swap(false, AcqRel);
    }

    pub fn load(&self) -> MutexGuard<'_, Load> {
        self.load.lock()
    }
}

pub(crate) struct Workers {
    mailboxes: Vec<Arc<Mailbox>>,
    /// What each thread takes when it starts.
    unstarted: Mutex<Vec<(Poll, mpsc::Receiver<WorkerMessage>)>>,
}

impl Workers {
    pub(super) fn new(count: usize) -> io::Result<Self> {
        let (mut mailboxes, mut unstarted) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let poll = Poll::new()?;
            let (messages, receiver) = mpsc::channel();
            mailboxes.push(Arc::new(Mailbox {
                messages,
                waker: mio::Waker::new(poll.registry(), event_loop::MAIL)?,
                is_woken: AtomicBool::new(false),
                thread: OnceLock::new(),
                load: Mutex::default(),
            }));
            unstarted.push((poll, receiver));
        }
        Ok(Self { mailboxes, unstarted: Mutex::new(unstarted) })
    }

    /// Each thread enters the current runtime, so that rooms can spawn tasks.
    pub fn spawn(
        &self,
        rooms: &Arc<Rooms>,
        lifecycle: &Arc<Lifecycle>,
    ) -> io::Result<Vec<thread::JoinHandle<()>>> {
        let spawn = |(index, (poll, messages))| {
            let worker = Worker::new(rooms.clone(), self.mailbox(index).clone(), poll, messages)?;
            let (lifecycle, runtime) = (lifecycle.clone(), tokio::runtime::Handle::current());
            thread::Builder::new().name(format!("worker-{index}")).spawn(move || {
                let _entered = runtime.enter();
                // A node that ran on without a worker would hold rooms that never tick.
                match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| worker.run())) {
                    Ok(Ok(())) => {}
                    Ok(Err(error)) => lifecycle.fail(format!("worker {index} failed: {error}")),
                    Err(_) => lifecycle.fail(format!("worker {index} panicked")),
                }
            })
        };
        self.unstarted.lock().drain(..).enumerate().map(spawn).collect()
    }

    pub(super) fn mailbox(&self, index: usize) -> &Arc<Mailbox> {
        &self.mailboxes[index]
    }

    pub fn count(&self) -> usize {
        self.mailboxes.len()
    }

    /// That of the worker with the most.
    pub fn headroom(&self) -> Headroom {
        self.mailboxes.iter().map(|mailbox| mailbox.load.lock().headroom()).max().unwrap_or(Headroom::None)
    }

    /// Starts a room on the least busy worker.
    pub(super) fn start(&self, room: HostedRoom) {
        let (index, cost) = (self.least_busy(|_| true), room.handle().game().totals().room_cost);
        self.mailboxes[index].load.lock().expected += cost;
        self.hand_to(index, Box::new(room));
    }

    /// Loads are a second old, so among workers with much the same load the fewest rooms wins.
    pub(super) fn least_busy(&self, among: impl Fn(usize) -> bool) -> usize {
        let business = |&index: &usize| {
            let load = *self.mailboxes[index].load();
            (std::cmp::Reverse(load.headroom()), (load.ticks * 10.0) as u32, load.holders)
        };
        (0..self.count()).filter(|&index| among(index)).min_by_key(business).unwrap_or_default()
    }

    pub(super) fn hand_to(&self, index: usize, room: Box<HostedRoom>) {
        let handle = room.handle().clone();
        // Held across the send, so that no visit can reach the worker before its room does.
        let mut worker = handle.worker();
        *worker = Some(index);
        self.mailboxes[index].load().holders += 1;
        self.mailboxes[index].send(WorkerMessage::Adopt(room));
    }

    /// Runs `visit` on the room's worker, following the room if it moves meanwhile.
    pub fn send(&self, room: &Arc<RoomHandle>, visit: Visit) {
        let worker = *room.worker();
        match worker {
            Some(index) => self.mailboxes[index].send(WorkerMessage::Visit(room.clone(), visit)),
            None => visit(None),
        }
    }

    /// Runs `visit` on the room's worker, between ticks. Gives `None` if the room has stopped.
    pub async fn visit<T: Send + 'static>(
        &self,
        room: &Arc<RoomHandle>,
        visit: impl FnOnce(&mut HostedRoom) -> T + Send + 'static,
    ) -> Option<T> {
        let (sender, receiver) = oneshot::channel();
        self.send(room, Box::new(|room| drop(sender.send(room.map(visit)))));
        receiver.await.ok().flatten()
    }

    /// Runs `visit` on every room, with one message to each worker, whether or not the result is
    /// awaited. A room that is between workers is missed.
    pub fn each_room<T: Send + 'static, F: Fn(&mut HostedRoom) -> T + Send + Sync + 'static>(
        &self,
        visit: F,
    ) -> impl Future<Output = Vec<T>> + use<T, F> {
        let visit = Arc::new(visit);
        let mut receivers = Vec::new();
        for mailbox in &self.mailboxes {
            let (visit, (sender, receiver)) = (visit.clone(), oneshot::channel::<Vec<T>>());
            mailbox.send(WorkerMessage::ForEachRoom(Box::new(move |rooms| {
                drop(sender.send(rooms.map(&*visit).collect()))
            })));
            receivers.push(receiver);
        }
        async move {
            let mut results = Vec::new();
            for receiver in receivers {
                results.extend(receiver.await.unwrap_or_default());
            }
            results
        }
    }

    /// Waits until every worker has been between ticks.
    pub async fn answer(&self) {
        for mailbox in &self.mailboxes {
            let (sender, receiver) = oneshot::channel::<()>();
            mailbox.send(WorkerMessage::ForEachRoom(Box::new(move |_| drop(sender))));
            let _ = receiver.await;
        }
    }

    pub fn stop(&self) {
        for mailbox in &self.mailboxes {
            mailbox.send(WorkerMessage::Stop);
        }
    }
}
