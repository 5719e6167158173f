//! Fits whole parties into teams. It sees only how many parties there are of each size.

/// How many parties of one size are to be had.
#[derive(Clone, Copy)]
pub(super) struct Supply {
    pub size: u32,
    pub count: u32,
}

/// `count` parties from the supply at this index go to `team`.
#[derive(Clone, Copy)]
pub(super) struct Pick {
    pub supply: usize,
    pub team: usize,
    pub count: u32,
}

/// Picks that fill every team's `free` seats. Large parties, which come first in `supplies`, are preferred, since small
/// ones fit anywhere. The search is cut short where it would be long, so it can miss a way for a large room.
pub(super) fn exactly(free: &[u32], supplies: &[Supply]) -> Option<Vec<Pick>> {
    if players(supplies) < free.iter().copied().map(u64::from).sum() {
        return None;
    }
    let steps = 256 + 4 * free.len() * supplies.len();
    let mut search = Search { free: free.to_vec(), supplies: supplies.to_vec(), picks: Vec::new(), steps };
    search.fill(0, 0).then_some(search.picks)
}

/// Picks that seat many: each party, largest first, goes to the emptiest team if it fits there.
pub(super) fn partly(free: &[u32], supplies: &[Supply]) -> Vec<Pick> {
    let (mut free, mut picks) = (free.to_vec(), Vec::new());
    for (supply, &Supply { size, count }) in supplies.iter().enumerate() {
        for _ in 0..count {
            let emptiest = (0..free.len()).rev().max_by_key(|&team| free[team]);
            let Some(team) = emptiest.filter(|&team| free[team] >= size) else { break };
            free[team] -= size;
            picks.push(Pick { supply, team, count: 1 });
        }
    }
    picks
}

fn players(supplies: &[Supply]) -> u64 {
    supplies.iter().map(|supply| u64::from(supply.size) * u64::from(supply.count)).sum()
}

struct Search {
    free: Vec<u32>,
    supplies: Vec<Supply>,
    picks: Vec<Pick>,
    steps: usize,
}

impl Search {
    /// Fills `team` from `supply` and those after it, and then the later teams.
    fn fill(&mut self, team: usize, supply: usize) -> bool {
        let Some(&free) = self.free.get(team) else { return true };
        if free == 0 {
            return self.fill(team + 1, 0);
        }
        let Some(&Supply { size, count: available }) = self.supplies.get(supply) else { return false };
        for count in (0..=available.min(free / size)).rev() {
            if self.steps == 0 {
                break;
            }
            self.steps -= 1;
            (self.free[team], self.supplies[supply].count) = (free - count * size, available - count);
            self.picks.push(Pick { supply, team, count });
            if self.fill(team, supply + 1) {
                return true;
            }
            self.picks.pop();
        }
        (self.free[team], self.supplies[supply].count) = (free, available);
        false
    }
}
