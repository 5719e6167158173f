//! One node's copy of the whole cluster's queue for a game. It does no I/O and reads no clock.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::Metadata;
use super::entry::{QueueEntry, QueueOutcome, Wish};

/// A node that has not vouched for its entries in this many milliseconds has died.
pub(super) const STALE: u64 = 2000;
/// Entries whose times differ by fewer milliseconds than this are taken to be in the order that they are offered. A room
/// tells how long a ticket has waited only to the tick.
const SIMULTANEOUS: u64 = 1000;

/// One line of the queue's log. `None` takes a node or an entry away.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// When each node last vouched for its entries.
    pub nodes: BTreeMap<String, Option<u64>>,
    pub entries: BTreeMap<String, Option<QueueEntry>>,
    pub outcomes: BTreeMap<String, QueueOutcome>,
}

impl Changes {
    pub fn len(&self) -> usize {
        self.nodes.len() + self.entries.len() + self.outcomes.len()
    }
}

/// Which entries can meet: clients with this size and filter, or else all of the rooms' tickets.
pub(super) type LineKey = Option<(u32, Metadata)>;

/// The waiting entries that have one key.
#[derive(Default)]
pub(super) struct Line {
    /// Each one's `since` and id, so the oldest is first.
    members: BTreeSet<(u64, String)>,
    /// Whether the members know how many they are.
    told: bool,
}

impl Line {
    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.members.iter().map(|(_, id)| id)
    }
}

#[derive(Default)]
pub(crate) struct QueueState {
    nodes: BTreeMap<String, u64>,
    entries: HashMap<String, QueueEntry>,
    outcomes: HashMap<String, QueueOutcome>,
    lines: BTreeMap<LineKey, Line>,
    /// The id of each holder's waiting entry.
    by_holder: HashMap<String, String>,
}

impl QueueState {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn entry(&self, id: &str) -> Option<&QueueEntry> {
        self.entries.get(id)
    }

    pub fn outcome(&self, id: &str) -> Option<&QueueOutcome> {
        self.outcomes.get(id)
    }

    pub fn is_waiting(&self, id: &str) -> bool {
        self.entries.contains_key(id) && !self.outcomes.contains_key(id)
    }

    pub(super) fn lines(&self) -> &BTreeMap<LineKey, Line> {
        &self.lines
    }

    /// When the node last vouched for its entries.
    pub fn vouched(&self, node: &str) -> Option<u64> {
        self.nodes.get(node).copied()
    }

    /// The node that runs the rounds: that of the oldest waiting entry, so it seldom changes. Two that each think so only
    /// make a room that nobody comes to.
    pub fn leader(&self) -> Option<&str> {
        let (_, oldest) = self.lines.values().filter_map(|line| line.members.first()).min()?;
        Some(&self.entries[oldest].node)
    }

    pub fn apply(&mut self, changes: Changes) {
        for (node, vouched) in changes.nodes {
            match vouched {
                Some(vouched) => self.nodes.insert(node, vouched),
                None => self.nodes.remove(&node),
            };
        }
        for (id, entry) in changes.entries {
            self.stop_waiting(&id);
            self.entries.remove(&id);
            self.outcomes.remove(&id);
            if let Some(entry) = entry {
                let line = self.lines.entry(line_key(&entry)).or_default();
                line.told = false;
                line.members.insert((entry.since, id.clone()));
                // One that these changes replace never holds its holders, whichever is applied first.
                if !changes.outcomes.contains_key(&id) {
                    self.by_holder.extend(entry.holders.iter().map(|holder| (holder.clone(), id.clone())));
                }
                self.entries.insert(id, entry);
            }
        }
        for (id, outcome) in changes.outcomes {
            if self.is_waiting(&id) {
                self.stop_waiting(&id);
                self.outcomes.insert(id, outcome);
            }
        }
    }

    fn stop_waiting(&mut self, id: &str) {
        let Some(entry) = self.entries.get(id).filter(|_| !self.outcomes.contains_key(id)) else { return };
        for holder in &entry.holders {
            if self.by_holder.get(holder).is_some_and(|own| own == id) {
                self.by_holder.remove(holder);
            }
        }
        let key = line_key(entry);
        if let Some(line) = self.lines.get_mut(&key) {
            line.told = false;
            line.members.remove(&(entry.since, id.to_owned()));
            if line.members.is_empty() {
                self.lines.remove(&key);
            }
        }
    }

    /// Where an entry that `changes` adds shares a holder with another that is waiting, has the older replaced.
    pub fn replace_older(&self, changes: &mut Changes) {
        let Changes { entries, outcomes, .. } = changes;
        let mut added: Vec<_> =
            entries.iter().filter_map(|(id, entry)| Some((id, entry.as_ref()?))).collect();
        added.sort_by_key(|(_, entry)| entry.since);
        let mut newest = HashMap::new();
        for (id, entry) in added {
            // One that is being withdrawn needs no replacing.
            let logged = |holder| self.by_holder.get(holder).filter(|&id| !entries.contains_key(id));
            let rival = |holder| newest.get(holder).copied().or_else(|| logged(holder));
            let rivals: Vec<&String> =
                entry.holders.iter().filter_map(rival).filter(|&id| !outcomes.contains_key(id)).collect();
            // A node that was frozen offers entries that have been overtaken meanwhile.
            let is_newer = |rival: &QueueEntry| rival.since >= entry.since + SIMULTANEOUS;
            if rivals.iter().filter_map(|&id| self.entries.get(id)).any(is_newer) {
                outcomes.insert(id.clone(), QueueOutcome::Replaced);
            } else {
                outcomes.extend(rivals.into_iter().map(|id| (id.clone(), QueueOutcome::Replaced)));
                newest.extend(entry.holders.iter().map(|holder| (holder, id)));
            }
        }
    }

    /// What makes an empty state into this one after `changes`.
    pub fn whole_after(&self, changes: &Changes) -> Changes {
        let nodes = self.nodes.iter().map(|(node, &vouched)| (node.clone(), Some(vouched)));
        let entries = self.entries.iter().map(|(id, entry)| (id.clone(), Some(entry.clone())));
        Changes {
            nodes: nodes.chain(changes.nodes.clone()).collect(),
            entries: entries.chain(changes.entries.clone()).collect(),
            outcomes: changes.outcomes.clone().into_iter().chain(self.outcomes.clone()).collect(),
        }
    }

    /// Takes away the nodes that have died, which `own` has not, with their entries.
    pub fn without_the_dead(&self, own: &str, now: u64) -> Changes {
        let mut changes = Changes::default();
        for (node, _) in self.nodes.iter().filter(|&(node, vouched)| node != own && now >= vouched + STALE) {
            changes.nodes.insert(node.clone(), None);
            let theirs = self.entries.iter().filter(|(_, entry)| entry.node == *node);
            changes.entries.extend(theirs.map(|(id, _)| (id.clone(), None)));
        }
        changes
    }

    /// Gives each client in a line that has changed, with the line's length.
    pub fn tell(&mut self, mut tell: impl FnMut(&str, usize)) {
        for (_, line) in self.lines.iter_mut().filter(|(key, line)| key.is_some() && !line.told) {
            line.told = true;
            line.ids().for_each(|id| tell(id, line.len()));
        }
    }
}

fn line_key(entry: &QueueEntry) -> LineKey {
    match &entry.wish {
        Wish::Group { size, filter, .. } => Some((*size, filter.clone())),
        Wish::Ticket { .. } => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Adds an entry of node "a", named after the second in which it was made.
    fn offer(state: &mut QueueState, second: u64, holders: &[&str]) {
        let since = second * 1000;
        let holders = holders.iter().map(|&holder| holder.to_owned()).collect();
        let entry = QueueEntry {
            holders,
            node: "a".into(),
            since,
            ..QueueEntry::of_client(2, 0.0, Metadata::new(), None)
        };
        let (nodes, entries) = ([("a".into(), Some(0))].into(), [(second.to_string(), Some(entry))].into());
        let mut changes = Changes { nodes, entries, ..Changes::default() };
        state.replace_older(&mut changes);
        state.apply(changes);
    }

    fn waiting(state: &QueueState) -> Vec<&String> {
        state.lines.values().flat_map(Line::ids).collect()
    }

    #[test]
    fn of_entries_that_share_a_user_the_newest_stays_in_whatever_order_they_are_offered() {
        let mut state = QueueState::default();
        offer(&mut state, 1, &["ann", "bo"]);
        offer(&mut state, 2, &["cy"]);
        offer(&mut state, 5, &["bo", "cy"]);
        offer(&mut state, 3, &["ann"]);
        offer(&mut state, 4, &["ann", "cy"]);
        assert_eq!(waiting(&state), ["3", "5"]);
        assert_eq!(state.outcome("4"), Some(&QueueOutcome::Replaced));

        let mut copy = QueueState::default();
        copy.apply(state.whole_after(&Changes::default()));
        offer(&mut copy, 6, &["ann"]);
        assert_eq!(waiting(&copy), ["5", "6"]);
    }

    #[test]
    fn a_dead_nodes_entries_are_dropped() {
        let mut state = QueueState::default();
        offer(&mut state, 0, &["ann"]);
        assert_eq!(state.without_the_dead("b", STALE - 1).len(), 0);
        state.apply(state.without_the_dead("b", STALE));
        assert!(state.entries.is_empty() && state.nodes.is_empty());
        assert!(state.lines.is_empty() && state.by_holder.is_empty());
    }
}
