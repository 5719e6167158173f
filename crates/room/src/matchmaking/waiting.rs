//! What a game's matchmaker is given, and what it answers.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::{Contract, Data, Form, Reader, TypeSpec};

use super::grouping::{Entrant, Grouping, Pool};
use crate::definition::Definition;

/// Players who queued together, and go to the same room and team.
#[derive(Debug)]
pub struct Party<'a, W> {
    /// The `user` of each one's identity.
    pub users: &'a [String],
    /// What its room gave to `enqueue`.
    pub wanted: &'a W,
    /// How long it has been in the queue.
    pub waited: Duration,
    /// Its place among the round's candidates.
    pub(super) index: usize,
}

/// Seats that a running room has asked to have filled.
#[derive(Debug)]
pub struct Backfill<'a, W> {
    /// The room's id.
    pub room: &'a str,
    /// How many more players the room asks for.
    pub seats: u32,
    /// The team that they are to be on, if the room named one.
    pub team: Option<u8>,
    /// The room, described as a party would ask for it.
    pub wanted: &'a W,
    /// How long the request has been in the queue.
    pub waited: Duration,
    pub(super) index: usize,
}

pub(super) enum Target<P> {
    NewRoom(P),
    Backfill { index: usize, team: Option<u8> },
    Refusal,
}

/// One of a matchmaker's answers: where some parties are to go.
#[must_use]
pub struct Match<G: Contract> {
    pub(super) target: Target<G::Params>,
    pub(super) parties: Vec<(usize, Option<u8>)>,
}

impl<G: Contract> Match<G> {
    /// A new room with these parameters.
    pub fn new(params: G::Params) -> Self {
        Self { target: Target::NewRoom(params), parties: Vec::new() }
    }

    /// Some or all of a running room's open seats.
    pub fn backfill(backfill: &Backfill<'_, G::Wanted>) -> Self {
        Self { target: Target::Backfill { index: backfill.index, team: backfill.team }, parties: Vec::new() }
    }

    /// Takes a party out of the queue. Its room's `dequeued` hook runs.
    pub fn refuse(party: &Party<'_, G::Wanted>) -> Self {
        Self { target: Target::Refusal, parties: vec![(party.index, None)] }
    }

    /// Adds a party: to the team that a backfill is for, and otherwise to none.
    pub fn with(mut self, party: &Party<'_, G::Wanted>) -> Self {
        let team = if let Target::Backfill { team, .. } = self.target { team } else { None };
        self.parties.push((party.index, team));
        self
    }

    /// Adds a party, whose players are on `team` when they join.
    pub fn with_team(mut self, team: u8, party: &Party<'_, G::Wanted>) -> Self {
        self.parties.push((party.index, Some(team)));
        self
    }
}

/// Everyone who is queued for a game, on any node, and its rooms that want more players.
pub struct Waiting<'a, G: Contract> {
    pub(super) parties: Vec<Party<'a, G::Wanted>>,
    pub(super) backfills: Vec<Backfill<'a, G::Wanted>>,
    pub(super) definition: &'a Definition,
}

/// The parties and backfills that want the same, by index and as the rule sees them.
#[derive(Default)]
struct Alike {
    parties: Vec<usize>,
    entrants: Vec<Entrant>,
    backfills: Vec<(usize, Entrant)>,
}

impl<'a, G: Contract> Waiting<'a, G> {
    /// The one that has waited longest is first.
    pub fn parties(&self) -> &[Party<'a, G::Wanted>] {
        &self.parties
    }

    /// The one that has waited longest is first.
    pub fn backfills(&self) -> &[Backfill<'a, G::Wanted>] {
        &self.backfills
    }

    /// The server's state of this type, as [`Room::app`](crate::Room::app) gives it.
    #[track_caller]
    pub fn app<T: Any + Send + Sync>(&self) -> Arc<T> {
        self.definition.app().get()
    }

    /// The built-in matchmaker. `describe` gives the parameters of the room that a ticket asks for, and its rating. Only
    /// tickets with equal parameters meet.
    ///
    /// Backfills are filled first. Then each party, oldest first, gets a room with those whose ratings are nearest. A party
    /// that is larger than a team is refused.
    pub fn group(&self, rule: Grouping, describe: impl Fn(&G::Wanted) -> (G::Params, f64)) -> Vec<Match<G>> {
        self.group_alike(rule, &describe, |wanted| describe(wanted).0)
    }

    /// What [`Game::matchmake`](crate::Game::matchmake) does unless a game has its own.
    pub(crate) fn group_equals(&self) -> Vec<Match<G>> {
        let params = |wanted: &G::Wanted| {
            (wanted as &dyn Any).downcast_ref::<G::Params>().map_or_else(G::Params::blank, copy)
        };
        self.group_alike(Grouping::default(), |wanted| (copy(wanted), 0.0), params)
    }

    fn group_alike<K: Data>(
        &self,
        rule: Grouping,
        describe: impl Fn(&G::Wanted) -> (K, f64),
        params: impl Fn(&G::Wanted) -> G::Params,
    ) -> Vec<Match<G>> {
        let (seats, mut matches) = (rule.seats(self.definition.settings.capacity), Vec::new());
        for Alike { parties, entrants, backfills } in self.sort_out(describe) {
            let (mut pool, party) =
                (Pool::new(&rule, &entrants), |index: usize| &self.parties[parties[index]]);
            let mut backfilled = vec![false; parties.len()];
            for (backfill, open) in backfills {
                let mut found = Match::backfill(&self.backfills[backfill]);
                for (index, _) in pool.fill(&open) {
                    (found, backfilled[index]) = (found.with(party(index)), true);
                }
                matches.extend((!found.parties.is_empty()).then_some(found));
            }
            for group in pool.groups(&seats) {
                let mut found = Match::new(params(party(group[0].0).wanted));
                let seat = |(index, team)| (party(index).index, (rule.teams > 0).then_some(team));
                found.parties.extend(group.into_iter().map(seat));
                matches.push(found);
            }
            let too_large =
                (0..parties.len()).filter(|&index| entrants[index].size > seats[0] && !backfilled[index]);
            matches.extend(too_large.map(|index| Match::refuse(party(index))));
        }
        matches
    }

    fn sort_out<K: Data>(&self, describe: impl Fn(&G::Wanted) -> (K, f64)) -> Vec<Alike> {
        let (mut numbers, mut bytes) = (HashMap::<Vec<u8>, usize>::new(), Vec::new());
        let mut sort = |all: &mut Vec<Alike>, wanted| {
            let (key, rating) = describe(wanted);
            bytes.clear();
            key.encode(Form::Saved, &mut bytes);
            let number = numbers.get(&bytes).copied().unwrap_or_else(|| {
                numbers.insert(bytes.clone(), all.len());
                all.push(Alike::default());
                all.len() - 1
            });
            (number, rating)
        };
        let mut all = Vec::new();
        for (index, &Party { users, wanted, waited, .. }) in self.parties.iter().enumerate() {
            let (number, rating) = sort(&mut all, wanted);
            all[number].parties.push(index);
            all[number].entrants.push(Entrant { size: users.len() as u32, rating, waited });
        }
        for (index, &Backfill { seats, wanted, waited, .. }) in self.backfills.iter().enumerate() {
            let (number, rating) = sort(&mut all, wanted);
            all[number].backfills.push((index, Entrant { size: seats, rating, waited }));
        }
        all
    }
}

fn copy<T: Data>(value: &T) -> T {
    let mut bytes = Vec::new();
    value.encode(Form::Saved, &mut bytes);
    T::decode(&T::ty(TypeSpec::SAVED), &mut Reader::new(&bytes)).expect("a value decodes by its own type")
}
