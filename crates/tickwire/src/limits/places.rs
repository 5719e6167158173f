//! Places that addresses hold, ranked so that the address with the most is the first to lose one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;

/// Names a place. It rises with each, so the lowest is the stalest.
pub(crate) type Turn = u64;

/// Each place keeps a `T`, which is dropped when the place is lost.
pub(crate) struct Places<T> {
    few: usize,
    count: usize,
    last_turn: Turn,
    by_source: HashMap<IpAddr, BTreeMap<Turn, T>>,
    /// The last is the next to lose a place.
    ranking: BTreeSet<(usize, Reverse<Turn>, IpAddr)>,
}

impl<T> Places<T> {
    /// Addresses that hold no more than `few` are treated alike.
    pub fn new(few: usize) -> Self {
        Self { few, count: 0, last_turn: 0, by_source: HashMap::new(), ranking: BTreeSet::new() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn held_by(&self, source: IpAddr) -> usize {
        self.by_source.get(&source).map_or(0, BTreeMap::len)
    }

    /// The address that holds the most, and of several, the one with the stalest place.
    pub fn greediest(&self) -> Option<IpAddr> {
        self.ranking.last().map(|&(.., source)| source)
    }

    pub fn insert(&mut self, source: IpAddr, entry: T) -> Turn {
        self.last_turn += 1;
        let turn = self.last_turn;
        self.change(source, |held| held.insert(turn, entry));
        turn
    }

    pub fn remove(&mut self, source: IpAddr, turn: Turn) -> Option<T> {
        self.change(source, |held| held.remove(&turn))
    }

    /// Takes away the address's stalest place, if it has any.
    pub fn evict_from(&mut self, source: IpAddr) -> Option<()> {
        self.change(source, BTreeMap::pop_first).map(drop)
    }

    /// Every change goes through this, which keeps the count and the ranking true.
    fn change<R>(&mut self, source: IpAddr, change: impl FnOnce(&mut BTreeMap<Turn, T>) -> R) -> R {
        let few = self.few;
        let rank = |held: &BTreeMap<Turn, T>| {
            held.keys().next().map(|&stalest| (held.len().max(few), Reverse(stalest), source))
        };
        let mut held = self.by_source.remove(&source).unwrap_or_default();
        if let Some(rank) = rank(&held) {
            self.ranking.remove(&rank);
        }
        self.count -= held.len();
        let outcome = change(&mut held);
        self.count += held.len();
        if let Some(rank) = rank(&held) {
            self.ranking.insert(rank);
            self.by_source.insert(source, held);
        }
        outcome
    }

    #[cfg(test)]
    pub fn sizes(&self) -> (usize, usize, usize) {
        (self.count, self.by_source.len(), self.ranking.len())
    }
}
