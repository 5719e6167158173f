//! Keeps one node's places and the queue's shared log in step, and runs the rounds while this node leads.
//!
//! The log holds changes, so a node reads and writes only what is new. It holds nothing that must last: each node puts back
//! what it finds missing, and a room keeps its own tickets.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tickwire_room::host::Matchmaker;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;

use super::plan::{Plan, Preparation};
use super::queue::Queue;
use super::queue_state::{Changes, QueueState};
use super::rounds::{PLANS_LAST, REST, ROUND_PAUSE, Rounds};
use crate::store::{self, LogVersion, Store, json};

/// The log starts over when it has this many changes, and two more for each entry, which spreads the
/// cost of writing it whole.
const SLACK: usize = 256;
/// A thread cannot be stopped, so each round that is still stuck makes the next rest this many times longer. A matchmaker that
/// never returns then takes four threads in its first seven hours, and five in its first nine days.
const REST_GROWTH: u64 = 30;

/// A round's matches, and what was wrong with the game's matchmaker.
type Planned = (Vec<Plan>, Option<String>);

/// What gets rooms ready for a game's matches.
#[async_trait]
pub(crate) trait Venues: Send + Sync {
    fn new_id(&self) -> String;
    async fn prepare(&self, game: &str, preparation: Preparation) -> bool;
}

pub(crate) struct QueueSync {
    queue: Arc<Queue>,
    store: Arc<dyn Store>,
    venues: Arc<dyn Venues>,
    node: String,
    game: String,
    /// The log, as of `version`. The lock only lets a round borrow it on another thread.
    state: Arc<Mutex<QueueState>>,
    matchmaker: Matchmaker,
    rounds: Arc<Mutex<Rounds>>,
    /// How long a round may take.
    patience: Duration,
    /// The rounds that took longer, and have not been seen to end.
    stuck: Vec<JoinHandle<Planned>>,
    /// Each gives its plan, and whether the room is ready. A slow one holds up no other match.
    preparing: JoinSet<(Plan, bool)>,
    version: LogVersion,
    /// Changes in this edition of the log.
    logged: usize,
}

impl QueueSync {
    pub fn new(
        queue: Arc<Queue>,
        store: Arc<dyn Store>,
        venues: Arc<dyn Venues>,
        node: &str,
        game: &str,
        matchmaker: Matchmaker,
    ) -> Self {
        Self {
            queue,
            store,
            venues,
            node: node.to_owned(),
            game: game.to_owned(),
            state: Arc::default(),
            rounds: Arc::new(Rounds::new(matchmaker.clone()).into()),
            matchmaker,
            // Any later, its plans would have expired.
            patience: Duration::from_millis(PLANS_LAST),
            stuck: Vec::new(),
            preparing: JoinSet::new(),
            version: LogVersion::default(),
            logged: 0,
        }
    }

    pub async fn run(mut self) {
        loop {
            self.queue.arrival().await;
            // While the store is down players keep their places. The last round withdraws the last entry.
            while !self.round().await.is_ok_and(|finished| finished) {
                tokio::time::sleep(ROUND_PAUSE).await;
            }
        }
    }

    fn log_name(&self) -> String {
        format!("tickets:{}", self.game)
    }

    /// Returns whether this node has nothing left in the queue.
    async fn round(&mut self) -> store::Result<bool> {
        let mut now = self.catch_up().await?;
        let mut plans: Vec<_> = std::iter::from_fn(|| self.preparing.try_join_next()).flatten().collect();
        if self.state.lock().leader() == Some(&self.node) {
            let Some(planned) = self.plan(now).await else { return Ok(false) };
            for plan in planned {
                match plan.preparation.clone() {
                    Some(preparation) => self.prepare(plan, preparation),
                    None => plans.push((plan, true)),
                }
            }
        }
        loop {
            let outcomes = self.rounds.lock().conclude(&plans, &self.state.lock(), now);
            if self.write(outcomes).await? {
                let is_empty = self.queue.report(&mut self.state.lock(), &self.node);
                return Ok(is_empty && self.preparing.is_empty());
            }
            now = self.catch_up().await?;
        }
    }

    /// A game's matchmaker may be slow, so it runs where it holds nothing else up. `None` if the round was given up.
    async fn plan(&mut self, now: u64) -> Option<Vec<Plan>> {
        let (state, rounds, venues) = (self.state.clone(), self.rounds.clone(), self.venues.clone());
        let planning = move || rounds.lock().plan(&state.lock(), now, || venues.new_id());
        let mut round = tokio::task::spawn_blocking(planning);
        let Ok(planned) = timeout(self.patience, &mut round).await else {
            self.give_up(round, now);
            return None;
        };
        let (plans, fault) = planned.unwrap_or_default();
        if let Some(fault) = fault {
            tracing::error!(game = self.game, "the matchmaker has lost a round: {fault}");
        }
        Some(plans)
    }

    /// Leaves a round with all that it has locked, and starts again from the log.
    fn give_up(&mut self, round: JoinHandle<Planned>, began: u64) {
        self.stuck.retain(|round| !round.is_finished());
        let rest = REST.saturating_mul(REST_GROWTH.saturating_pow(self.stuck.len() as u32));
        self.stuck.push(round);
        tracing::error!(
            game = self.game,
            stuck_threads = self.stuck.len(),
            "the matchmaker has lost a round: `matchmake` did not return in {:?}; its parties wait on, and it is tried \
             again in {} s",
            self.patience,
            rest / 1000
        );
        let until = (began + self.patience.as_millis() as u64).saturating_add(rest);
        self.rounds = Arc::new(Rounds::new(self.matchmaker.clone()).resting_until(until).into());
        (self.state, self.version) = Default::default();
    }

    fn prepare(&mut self, plan: Plan, preparation: Preparation) {
        let (venues, game) = (self.venues.clone(), self.game.clone());
        self.preparing.spawn(async move {
            let is_ready = timeout(Duration::from_millis(PLANS_LAST), venues.prepare(&game, preparation))
                .await
                == Ok(true);
            if !is_ready && plan.backfill().is_none() {
                tracing::warn!(game, "a match's room could not be got ready, so its parties wait on");
            }
            (plan, is_ready)
        });
    }

    /// Reads the log, and writes this node's changes to it. Returns the store's time.
    async fn catch_up(&mut self) -> store::Result<u64> {
        loop {
            let log = self.store.read_log(&self.log_name(), &self.version).await?;
            if log.version.edition != self.version.edition {
                (*self.state.lock(), self.logged) = Default::default();
                self.queue.unsettle_all();
            }
            log.parse().for_each(|changes| self.apply(changes));
            self.version = log.version;
            let changes = self.queue.vouch(&self.state.lock(), &self.node, log.now);
            if self.write(changes).await? {
                return Ok(log.now);
            }
        }
    }

    /// Returns `false` if another node wrote first.
    async fn write(&mut self, changes: Changes) -> store::Result<bool> {
        if changes.len() == 0 {
            return Ok(true);
        }
        let entries = self.state.lock().len();
        let start_over = self.version.lines == 0 || self.logged > SLACK + 2 * entries;
        let (version, line) = if start_over {
            (LogVersion::anew(), json(&self.state.lock().whole_after(&changes)))
        } else {
            (self.version.extended(), json(&changes))
        };
        if !self.store.append_log(&self.log_name(), &self.version, &version, line).await? {
            return Ok(false);
        }
        if start_over {
            self.logged = entries;
        }
        self.version = version;
        self.apply(changes);
        Ok(true)
    }

    fn apply(&mut self, changes: Changes) {
        self.queue.unsettle(&changes);
        self.logged += changes.len();
        self.state.lock().apply(changes);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use tickwire_room::host::{Blueprint, Need};
    use tickwire_room::{Match, Waiting};

    use super::*;
    use crate::matchmaking::entry::Wish;
    use crate::matchmaking::queue::QueuedClient;
    use crate::matchmaking::{Progress, QueueEntry, QueueOutcome};
    use crate::prelude::{Data, Game, game};
    use crate::store::SqliteStore;

    #[derive(Data, Default)]
    struct Duel;

    #[game]
    impl Game for Duel {}

    /// Clients make their own rooms.
    struct NothingToPrepare;

    #[async_trait]
    impl Venues for NothingToPrepare {
        fn new_id(&self) -> String {
            unreachable!("no room has a ticket")
        }

        async fn prepare(&self, _: &str, _: Preparation) -> bool {
            unreachable!("no room has a ticket")
        }
    }

    fn nodes<const N: usize>(names: [&str; N]) -> [QueueSync; N] {
        let store = Arc::new(SqliteStore::open(":memory:".as_ref(), Duration::ZERO).unwrap());
        let matchmaker = Blueprint::new("duel", Duel::default).matchmaker().clone();
        let venues = Arc::new(NothingToPrepare);
        names.map(|node| {
            QueueSync::new(Arc::default(), store.clone(), venues.clone(), node, "duel", matchmaker.clone())
        })
    }

    fn enter(node: &QueueSync, size: u32, rating: f64) -> QueuedClient {
        node.queue.enter_client(QueueEntry::of_client(size, rating, Default::default(), None)).unwrap()
    }

    #[tokio::test]
    async fn a_round_writes_what_has_changed_and_not_who_is_waiting() {
        let [mut node] = nodes(["a"]);
        let _crowd: Vec<_> = (0..1000).map(|rank| enter(&node, 2, f64::from(rank) * 1e6)).collect();
        node.round().await.unwrap();
        let (before, mut late) = (node.version.clone(), enter(&node, 2, 1e9));
        for _ in 0..10 {
            node.round().await.unwrap();
        }
        assert_eq!(late.next().await, Some(Progress::Waiting(1001)));
        assert!(node.store.read_log(&node.log_name(), &before).await.unwrap().lines.concat().len() < 1000);
    }

    #[tokio::test]
    async fn a_matchmaker_that_does_not_return_costs_one_round() {
        /// The first round waits for as long as the test holds the other end.
        static GATE: Mutex<Option<mpsc::Receiver<()>>> = Mutex::new(None);

        #[derive(Data, Default)]
        struct Stubborn;

        #[game]
        impl Game for Stubborn {
            fn matchmake(waiting: &Waiting<Self>) -> Vec<Match<Self>> {
                let gate = GATE.lock().take();
                gate.map(|gate| gate.recv());
                waiting.parties().iter().map(Match::refuse).collect()
            }
        }

        let (_held, gate) = mpsc::channel();
        *GATE.lock() = Some(gate);
        let [QueueSync { queue, store, venues, .. }] = nodes(["a"]);
        let matchmaker = Blueprint::new("duel", Stubborn::default).matchmaker().clone();
        let mut node = QueueSync::new(queue, store, venues, "a", "duel", matchmaker);

        let need = Need::Room { users: vec!["ann".into()] };
        let wish = Wish::Ticket { room: "lobby".into(), id: "1".into(), need, wanted: "{}".into() };
        let entry = QueueEntry { wish, holders: Vec::new(), node: String::new(), since: 0 };
        let (ended, outcome) = tokio::sync::oneshot::channel();
        let _party = node.queue.enter_ticket(entry, Duration::ZERO, |outcome| drop(ended.send(outcome)));
        let [mut bo, _cy] = [(); 2].map(|()| enter(&node, 2, 0.0));
        // Only the round that is stuck has little patience, so a busy machine loses no other.
        let patience = std::mem::replace(&mut node.patience, Duration::from_millis(200));
        assert!(!node.round().await.unwrap());
        assert_eq!(node.stuck.len(), 1);
        while GATE.lock().is_some() {
            assert!(!node.stuck[0].is_finished(), "the round did not run the matchmaker");
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        node.patience = patience;
        tokio::spawn(node.run());
        assert_eq!(timeout(Duration::from_secs(60), outcome).await, Ok(Ok(QueueOutcome::Refused)));
        assert!(matches!(bo.next().await, Some(Progress::Ended(QueueOutcome::Matched { .. }))));
    }

    #[tokio::test]
    async fn the_log_stays_short_and_a_place_outlasts_its_starting_over_or_being_lost() {
        let [mut ours, mut theirs] = nodes(["a", "b"]);
        let mut ann = enter(&ours, 2, 0.0);
        ours.round().await.unwrap();
        let (name, anew) = (ours.log_name(), LogVersion::anew());
        assert!(ours.store.append_log(&name, &ours.version, &anew, "lost".into()).await.unwrap());
        for _ in 0..SLACK {
            let _passer_by = enter(&theirs, 3, 0.0);
            theirs.round().await.unwrap();
        }
        ours.round().await.unwrap();
        assert!(ours.version.lines < SLACK);

        let mut bo = enter(&theirs, 2, 0.0);
        theirs.round().await.unwrap();
        ours.round().await.unwrap();
        theirs.round().await.unwrap();
        let found = ann.next().await;
        assert!(matches!(found, Some(Progress::Ended(QueueOutcome::Matched { .. }))));
        assert_eq!(found, bo.next().await);
        drop((ann, bo));
        assert!(ours.round().await.unwrap() && theirs.round().await.unwrap());
        assert_eq!(theirs.state.lock().len(), 0);
    }
}
