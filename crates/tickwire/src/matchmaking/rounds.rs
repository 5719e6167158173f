//! Decides who plays together. It does no I/O and reads no clock, so the server and the test kit both drive it.

use std::collections::HashMap;
use std::time::Duration;

use tickwire_room::Grouping;
use tickwire_room::host::{Candidate, Decision, Entrant, Matchmaker, Need, ReadWanted, groups};

use super::entry::{QueueEntry, QueueOutcome, Wish};
use super::plan::{Plan, Preparation};
use super::queue_state::{Changes, QueueState};
use crate::random::random_id;

/// The time between rounds.
pub(crate) const ROUND_PAUSE: Duration = Duration::from_millis(100);
/// In milliseconds, as are the next. A matchmaker that has failed rests, so that a fault cannot flood the log.
pub(super) const REST: u64 = 1000;
/// How long a plan's room has to get ready. A room that fails to is tried no sooner again.
pub(super) const PLANS_LAST: u64 = 5000;
/// How long after a user's match their new tickets are left out of rounds. Each match makes a room, which runs for a while
/// even if nobody comes, so queueing and cancelling must not make one each time.
const BETWEEN_MATCHES: u64 = 3000;
/// A ticket that this build cannot read may be a newer build's, so it waits for a deploy to finish before it is refused.
const UNREADABLE: u64 = 60_000;

/// One game's rounds, and what they remember from one to the next.
pub(crate) struct Rounds {
    matchmaker: Matchmaker,
    /// By entry. `None` if it cannot be read.
    wanted: HashMap<String, Option<ReadWanted>>,
    /// The entries that are left out of rounds because of a plan, and until when.
    held: HashMap<String, u64>,
    /// When each user was put in a match, until [`BETWEEN_MATCHES`] later.
    matched: HashMap<String, u64>,
    rests_until: u64,
}

impl Rounds {
    pub fn new(matchmaker: Matchmaker) -> Self {
        Self {
            matchmaker,
            wanted: HashMap::new(),
            held: HashMap::new(),
            matched: HashMap::new(),
            rests_until: 0,
        }
    }

    /// Rounds that group clients as usual, and do not run the game's matchmaker before `until`.
    #[must_use]
    pub fn resting_until(self, until: u64) -> Self {
        Self { rests_until: until, ..self }
    }

    /// Ends plans, each with whether its room is ready. Gives the outcomes of those whose entries all still wait. The others'
    /// entries are in later rounds.
    pub fn conclude(&mut self, plans: &[(Plan, bool)], state: &QueueState, now: u64) -> Changes {
        let mut changes = Changes::default();
        for (plan, is_ready) in plans.iter().filter(|(plan, _)| now < plan.lasts_until) {
            if *is_ready && plan.outcomes.iter().all(|(id, _)| state.is_waiting(id)) {
                changes.outcomes.extend(plan.outcomes.iter().cloned());
            } else if *is_ready || plan.backfill().is_some() {
                plan.outcomes.iter().for_each(|(id, _)| _ = self.held.remove(id));
            }
        }
        changes
    }

    /// The matches that can form at `now`, and what was wrong with the game's matchmaker if it gave none for that reason.
    /// `new_id` names each room that is to be made.
    pub fn plan(
        &mut self,
        state: &QueueState,
        now: u64,
        new_id: impl FnMut() -> String,
    ) -> (Vec<Plan>, Option<String>) {
        self.wanted.retain(|id, _| state.is_waiting(id));
        self.held.retain(|_, until| *until > now);
        self.matched.retain(|_, at| now < *at + BETWEEN_MATCHES);
        let mut plans = group_clients(state, now);
        let Some(line) = state.lines().get(&None).filter(|_| now >= self.rests_until) else {
            return (plans, None);
        };
        let ids = line.ids().filter(|&id| !self.held.contains_key(id));
        let entries: Vec<_> = ids
            .filter_map(|id| Some((id, state.entry(id)?)))
            .filter(|(_, entry)| !self.is_too_soon(entry))
            .collect();
        self.read(&entries);
        let (mut tickets, mut candidates) = (Vec::new(), Vec::new());
        for (entry, QueueEntry { wish, since, .. }) in entries {
            let Wish::Ticket { room, id, need, .. } = wish else { continue };
            if let Some(wanted) = &self.wanted[entry] {
                tickets.push((entry, id));
                candidates.push(Candidate { room, need, wanted, waited: waited(*since, now) });
            } else if now >= since + UNREADABLE {
                plans.push(unprepared([entry], &QueueOutcome::Refused));
            }
        }
        match self.matchmaker.round(&candidates) {
            Ok(decisions) => {
                for plan in plans_of(decisions, &candidates, &tickets, now, new_id) {
                    let entries = plan.outcomes.iter().map(|(id, _)| id).chain(plan.backfill());
                    self.held.extend(entries.map(|id| (id.clone(), plan.lasts_until)));
                    for user in plan.users() {
                        self.matched.entry(user.clone()).or_insert(now);
                    }
                    plans.push(plan);
                }
                (plans, None)
            }
            Err(fault) => {
                self.rests_until = now + REST;
                (plans, Some(fault))
            }
        }
    }

    /// A ticket from before its user's match is not: that party is still waiting because the match fell through.
    fn is_too_soon(&self, entry: &QueueEntry) -> bool {
        let Wish::Ticket { need: Need::Room { users }, .. } = &entry.wish else { return false };
        users.iter().filter_map(|user| self.matched.get(user)).any(|&at| entry.since > at)
    }

    fn read(&mut self, entries: &[(&String, &QueueEntry)]) {
        for &(id, entry) in entries {
            if let Wish::Ticket { wanted, room, .. } = &entry.wish
                && !self.wanted.contains_key(id)
            {
                let read = self.matchmaker.read(wanted);
                let read =
                    read.inspect_err(|error| tracing::warn!(?room, "cannot read a queue's ticket: {error}"));
                self.wanted.insert(id.clone(), read.ok());
            }
        }
    }
}

fn unprepared<'a>(ids: impl IntoIterator<Item = &'a String>, outcome: &QueueOutcome) -> Plan {
    let outcomes = ids.into_iter().map(|id| (id.clone(), outcome.clone())).collect();
    Plan { preparation: None, outcomes, lasts_until: u64::MAX }
}

fn waited(since: u64, now: u64) -> Duration {
    Duration::from_millis(now.saturating_sub(since))
}

/// `tickets` has each candidate's entry, and the id that its room knows it by.
fn plans_of(
    decisions: Vec<Decision>,
    candidates: &[Candidate<'_>],
    tickets: &[(&String, &String)],
    now: u64,
    mut new_id: impl FnMut() -> String,
) -> impl Iterator<Item = Plan> {
    decisions.into_iter().map(move |decision| {
        let parties = decision.parties().to_vec();
        let users = parties.iter().flat_map(|&(party, _)| match candidates[party].need {
            Need::Room { users } => users.clone(),
            Need::Players { .. } => Vec::new(),
        });
        let users = users.collect();
        let (room, preparation) = match decision {
            Decision::NewRoom { params, .. } => {
                let id = new_id();
                (id.clone(), Preparation::MakeRoom { id, params, users })
            }
            Decision::Backfill { backfill, .. } => {
                let ((entry, ticket), room) = (tickets[backfill], candidates[backfill].room.to_owned());
                (
                    room.clone(),
                    Preparation::KeepSeats { entry: entry.clone(), room, ticket: ticket.clone(), users },
                )
            }
            Decision::Refusal { .. } => {
                return unprepared(
                    parties.iter().map(|&(party, _)| tickets[party].0),
                    &QueueOutcome::Refused,
                );
            }
        };
        let outcome = |(party, team): (usize, _)| {
            (tickets[party].0.clone(), QueueOutcome::Matched { room: room.clone(), team })
        };
        let outcomes = parties.into_iter().map(outcome).collect();
        Plan { preparation: Some(preparation), outcomes, lasts_until: now + PLANS_LAST }
    })
}

/// Clients wait for a full group. Whichever of them gets there first makes the room.
fn group_clients<'a>(state: &'a QueueState, now: u64) -> Vec<Plan> {
    let (rule, mut plans) = (Grouping { patience: Duration::MAX, ..Grouping::default() }, Vec::new());
    for (key, line) in state.lines() {
        let Some(&(size, _)) = key.as_ref().filter(|(size, _)| line.len() >= *size as usize) else {
            continue;
        };
        let entrant = |id: &'a String| match *state.entry(id)? {
            QueueEntry { wish: Wish::Group { rating, .. }, since, .. } => {
                Some((id, Entrant { size: 1, rating, waited: waited(since, now) }))
            }
            _ => None,
        };
        let (ids, entrants): (Vec<&String>, Vec<_>) = line.ids().filter_map(entrant).unzip();
        for group in groups(&rule, size, &entrants) {
            let outcome = QueueOutcome::Matched { room: random_id(), team: None };
            plans.push(unprepared(group.into_iter().map(|(index, _)| ids[index]), &outcome));
        }
    }
    plans
}
