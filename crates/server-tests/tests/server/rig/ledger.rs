use std::process::Command;

use tempfile::NamedTempFile;

use super::{Node, eventually, on_each_store_with_short_leases, reserve_port, tally};

/// The file that the game's work writes to.
pub struct Ledger(NamedTempFile);

impl Ledger {
    pub fn new() -> Self {
        Self(NamedTempFile::new().unwrap())
    }

    /// The game's binary, writing to this.
    pub fn tally(&self, arguments: &[&str]) -> Command {
        let mut command = tally(arguments);
        command.env("TALLY_LEDGER", self.0.path());
        command
    }

    /// Runs `check` on a node with each store, all at the same time.
    pub fn on_all_stores(arguments: &[&str], check: impl Fn(&mut Node, &Self) + Sync) {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                on_each_store_with_short_leases(|store| {
                    let ledger = Self::new();
                    check(&mut store.run(&mut ledger.tally(arguments), reserve_port()), &ledger);
                });
            });
            let ledger = Self::new();
            check(&mut Node::run(&mut ledger.tally(arguments), reserve_port()), &ledger);
        });
    }

    /// Sorted, since pieces of work run side by side.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> =
            std::fs::read_to_string(self.0.path()).unwrap().lines().map(str::to_owned).collect();
        lines.sort();
        lines
    }

    #[track_caller]
    pub fn gets(&self, line: &str) {
        eventually(|| self.lines().iter().any(|entered| entered == line));
    }
}
