//! The built-in rule: whoever has waited longest gets a room first, with the parties whose ratings are nearest.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::packing::{self, Pick, Supply};

/// How [`Waiting::group`](super::Waiting::group) forms matches. Start from the defaults:
/// `Grouping { teams: 2, ..Grouping::default() }`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Grouping {
    /// The players in a full match. `None` is the game's capacity.
    pub players: Option<u32>,
    /// How many teams share those seats equally. They are numbered from 0. With none, players get no team.
    pub teams: u8,
    /// How long a party waits for a full match.
    pub patience: Duration,
    /// The fewest players with whom a match starts after that. If this is over one, it also needs two teams that have a player.
    pub at_least: u32,
    /// How far the ratings in a match may differ.
    pub spread: f64,
    /// What each second of the longest wait adds to that.
    pub spread_per_second: f64,
    /// The most that it grows to.
    pub max_spread: f64,
}

impl Default for Grouping {
    fn default() -> Self {
        Self {
            players: None,
            teams: 0,
            patience: Duration::from_secs(10),
            at_least: 2,
            spread: 100.0,
            spread_per_second: 50.0,
            max_spread: f64::INFINITY,
        }
    }
}

impl Grouping {
    /// The seats of each team, or of the whole room if it has no teams. The first is the largest.
    pub(super) fn seats(&self, capacity: u32) -> Vec<u32> {
        let (players, teams) = (self.players.unwrap_or(capacity), u32::from(self.teams.max(1)));
        (0..teams).map(|team| players / teams + u32::from(team < players % teams)).collect()
    }

    fn spread_after(&self, waited: Duration) -> f64 {
        (self.spread + self.spread_per_second * waited.as_secs_f64()).min(self.max_spread).max(0.0)
    }
}

/// A party, or a room's open seats, as the rule sees it.
#[derive(Debug, Clone, Copy)]
pub struct Entrant {
    pub size: u32,
    pub rating: f64,
    pub waited: Duration,
}

impl Entrant {
    fn rating(&self) -> f64 {
        // Adding zero makes the two zeros one.
        if self.rating.is_nan() { 0.0 } else { self.rating.clamp(f64::MIN, f64::MAX) + 0.0 }
    }
}

/// An entrant's index, and its team.
pub(super) type Member = (usize, u8);

/// The groups that `entrants`, oldest first, can form in rooms of this capacity.
pub fn groups(rule: &Grouping, capacity: u32, entrants: &[Entrant]) -> Vec<Vec<Member>> {
    Pool::new(rule, entrants).groups(&rule.seats(capacity))
}

/// An entrant's place among those of its size: by rating, and then by age.
#[derive(Clone, Copy)]
struct Rank(f64, usize);

impl Ord for Rank {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0).then(self.1.cmp(&other.1))
    }
}

impl PartialOrd for Rank {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rank {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rank {}

/// Entrants who may play together. Finding a group takes time by the size of a room, and the logarithm of the pool's.
pub(super) struct Pool<'a> {
    rule: &'a Grouping,
    /// Oldest first.
    entrants: &'a [Entrant],
    /// Those who have no group yet, by size.
    free: BTreeMap<u32, BTreeSet<Rank>>,
}

/// The entrants of each size, largest first, that are nearest to a rating.
struct Shortlist {
    supplies: Vec<Supply>,
    /// For each supply, nearest first.
    entrants: Vec<std::vec::IntoIter<usize>>,
}

impl Shortlist {
    fn take(mut self, picks: &[Pick]) -> Vec<Member> {
        let mut members = Vec::new();
        for &Pick { supply, team, count } in picks {
            members.extend(self.entrants[supply].by_ref().take(count as usize).map(|it| (it, team as u8)));
        }
        members
    }
}

impl<'a> Pool<'a> {
    pub fn new(rule: &'a Grouping, entrants: &'a [Entrant]) -> Self {
        let mut by_size = BTreeMap::<u32, Vec<Rank>>::new();
        for (index, entrant) in entrants.iter().enumerate().filter(|(_, entrant)| entrant.size > 0) {
            by_size.entry(entrant.size).or_default().push(Rank(entrant.rating(), index));
        }
        let free = by_size.into_iter().map(|(size, ranks)| (size, ranks.into_iter().collect())).collect();
        Self { rule, entrants, free }
    }

    /// Takes entrants for a running room's open seats: for all of them if it can, and otherwise for some.
    pub fn fill(&mut self, open: &Entrant) -> Vec<Member> {
        let (rating, spread, free) = (open.rating(), self.rule.spread_after(open.waited), [open.size]);
        let shortlist = self.shortlist(rating, [spread, spread], &free, None);
        let picks = packing::exactly(&free, &shortlist.supplies)
            .unwrap_or_else(|| packing::partly(&free, &shortlist.supplies));
        let members = shortlist.take(&picks);
        self.remove(&members);
        members
    }

    /// Takes every group that can form. `seats` has each team's.
    pub fn groups(&mut self, seats: &[u32]) -> Vec<Vec<Member>> {
        let mut groups = Vec::new();
        for (index, entrant) in self.entrants.iter().enumerate() {
            let rank = Rank(entrant.rating(), index);
            if entrant.size <= seats[0]
                && self.free.get(&entrant.size).is_some_and(|free| free.contains(&rank))
                && let Some(members) = self.group_around(index, seats)
            {
                self.remove(&members);
                groups.push(members);
            }
        }
        groups
    }

    fn group_around(&self, index: usize, seats: &[u32]) -> Option<Vec<Member>> {
        let (first, mut free) = (&self.entrants[index], seats.to_vec());
        free[0] -= first.size;
        // Any choice from one of these ranges keeps to the spread.
        let spread = self.rule.spread_after(first.waited);
        let shortlists = [[spread / 2.0; 2], [0.0, spread], [spread, 0.0]]
            .into_iter()
            .map(|reach| self.shortlist(first.rating(), reach, &free, Some(index)));
        let members =
            |shortlist: Shortlist, picks: Vec<Pick>| [vec![(index, 0)], shortlist.take(&picks)].concat();
        let mut short_handed = Vec::new();
        for shortlist in shortlists {
            if let Some(picks) = packing::exactly(&free, &shortlist.supplies) {
                return Some(members(shortlist, picks));
            }
            if first.waited >= self.rule.patience {
                let picks = packing::partly(&free, &shortlist.supplies);
                short_handed.push(members(shortlist, picks));
            }
        }
        short_handed.into_iter().filter(|group| self.is_enough(group)).max_by_key(|group| self.players(group))
    }

    fn players(&self, group: &[Member]) -> u32 {
        group.iter().map(|&(index, _)| self.entrants[index].size).sum()
    }

    fn is_enough(&self, group: &[Member]) -> bool {
        let Grouping { teams, at_least, .. } = *self.rule;
        let is_opposed = teams < 2 || at_least < 2 || group.iter().any(|&(_, team)| team != 0);
        is_opposed && self.players(group) >= at_least
    }

    /// As many of each size as `free` seats could take, from no further below and above `rating` than `reach`.
    fn shortlist(&self, rating: f64, reach: [f64; 2], free: &[u32], except: Option<usize>) -> Shortlist {
        let mut shortlist = Shortlist { supplies: Vec::new(), entrants: Vec::new() };
        for (&size, ranks) in self.free.iter().rev() {
            let most: u32 = free.iter().map(|free| free / size).sum();
            let (lower, higher) = (ranks.range(..Rank(rating, 0)).rev(), ranks.range(Rank(rating, 0)..));
            let mut lower = lower.take_while(|rank| rating - rank.0 <= reach[0]).peekable();
            let mut higher = higher.take_while(|rank| rank.0 - rating <= reach[1]).peekable();
            let nearest = std::iter::from_fn(|| match (lower.peek(), higher.peek()) {
                (Some(low), Some(high)) if rating - low.0 < high.0 - rating => lower.next(),
                _ => higher.next().or_else(|| lower.next()),
            });
            let others = nearest.map(|rank| rank.1).filter(|&index| Some(index) != except);
            let entrants: Vec<usize> = others.take(most as usize).collect();
            if !entrants.is_empty() {
                shortlist.supplies.push(Supply { size, count: entrants.len() as u32 });
                shortlist.entrants.push(entrants.into_iter());
            }
        }
        shortlist
    }

    fn remove(&mut self, members: &[Member]) {
        for &(index, _) in members {
            let entrant = &self.entrants[index];
            self.free.get_mut(&entrant.size).map(|free| free.remove(&Rank(entrant.rating(), index)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::Rng;

    fn entrant(size: u32, rating: f64, seconds: f64) -> Entrant {
        Entrant { size, rating, waited: Duration::from_secs_f64(seconds) }
    }

    fn formed(rule: Grouping, capacity: u32, entrants: &[Entrant]) -> Vec<Vec<Member>> {
        let mut formed = groups(&rule, capacity, entrants);
        formed.iter_mut().for_each(|group| group.sort_unstable());
        formed
    }

    #[test]
    fn near_ratings_are_grouped_and_a_far_one_waits() {
        let entrants = [1000.0, 1500.0, 1590.0, 1550.0].map(|rating| entrant(1, rating, 0.0));
        assert_eq!(formed(Grouping::default(), 2, &entrants), [[(1, 0), (3, 0)]]);
    }

    #[test]
    fn the_range_widens_with_the_longest_wait() {
        let after = |seconds| {
            formed(Grouping::default(), 2, &[entrant(1, 1500.0, seconds), entrant(1, 1000.0, 0.0)]).len()
        };
        assert_eq!([after(7.9), after(8.0)], [0, 1]);
    }

    #[test]
    fn parties_are_fitted_into_teams_where_taking_the_largest_first_would_fail() {
        let entrants = [1, 3, 3, 2, 2, 4].map(|size| entrant(size, 0.0, 0.0));
        let teams = formed(Grouping { teams: 2, ..Grouping::default() }, 12, &entrants);
        assert_eq!(teams, [[(0, 0), (1, 0), (3, 0), (4, 1), (5, 1)]]);
    }

    #[test]
    fn a_match_starts_short_handed_once_patience_is_over_but_not_without_an_opponent() {
        let rule = Grouping { teams: 2, ..Grouping::default() };
        let pair = |seconds| [entrant(2, 0.0, seconds), entrant(1, 0.0, 0.0)];
        assert!(formed(rule, 8, &pair(9.9)).is_empty());
        assert_eq!(formed(rule, 8, &pair(10.0)), [[(0, 0), (1, 1)]]);
        assert!(formed(rule, 8, &pair(10.0)[..1]).is_empty());
    }

    #[test]
    fn no_wait_widens_the_spread_past_its_most() {
        let rule = Grouping { max_spread: 400.0, ..Grouping::default() };
        let pair = |rating| [entrant(1, 0.0, 3600.0), entrant(1, rating, 3600.0)];
        assert_eq!([400.0, 401.0].map(|rating| formed(rule, 2, &pair(rating)).len()), [1, 0]);
    }

    #[test]
    fn ratings_that_are_no_numbers_hold_nobody_up() {
        let ratings = [f64::NAN, -0.0, f64::INFINITY, f64::INFINITY];
        assert_eq!(formed(Grouping::default(), 2, &ratings.map(|rating| entrant(1, rating, 0.0))).len(), 2);
    }

    #[test]
    fn whoever_waits_every_group_keeps_to_the_rule_and_nobody_is_in_two() {
        let (mut rng, mut count) = (Rng::new(17), 0);
        for _ in 0..300 {
            let (rule, capacity) =
                (Grouping { teams: rng.range(0..=3), ..Grouping::default() }, rng.range(1..=16));
            let mut entrants: Vec<Entrant> = (0..rng.range(0..60))
                .map(|_| entrant(rng.range(1..=5), rng.range(0.0..2000.0), rng.range(0.0..12.0)))
                .collect();
            entrants.sort_by_key(|entrant| std::cmp::Reverse(entrant.waited));
            let mut used = BTreeSet::new();
            for group in formed(rule, capacity, &entrants) {
                let (mut free, longest) = (rule.seats(capacity), entrants[group[0].0].waited);
                for &(index, team) in &group {
                    assert!(used.insert(index));
                    let team = &mut free[usize::from(team)];
                    *team = team.checked_sub(entrants[index].size).expect("a team is overfull");
                    let near = |other: &Member| {
                        entrants[index].rating - entrants[other.0].rating <= rule.spread_after(longest)
                    };
                    assert!(group.iter().all(near));
                }
                assert!(free.iter().all(|&free| free == 0) || longest >= rule.patience);
                count += 1;
            }
        }
        assert!(count > 1000, "{count}");
    }
}
