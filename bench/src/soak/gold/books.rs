//! What clients were told, and whether the store bears it out.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use anyhow::Result;
use serde::Deserialize;

use super::game::START;
use crate::soak::tally::Tally;

#[derive(Deserialize)]
struct StoredHero {
    gold: u64,
    steps: u64,
    recent: Vec<u64>,
}

/// For each user, the number of the request that each of their steps was.
#[derive(Default)]
pub struct Books(Mutex<HashMap<String, BTreeMap<u64, u64>>>);

impl Books {
    /// Notes that a user's steps up to `last` were these requests. A step that was once another request has been undone.
    pub fn note(&self, user: &str, last: u64, requests: &[u64], tally: &Tally) {
        let mut books = self.0.lock().unwrap();
        let steps = books.entry(user.to_owned()).or_default();
        for (step, &request) in (1..=last).rev().zip(requests.iter().rev()) {
            if let Some(before) = steps.insert(step, request).filter(|&before| before != request) {
                tally.fault(
                    "undone",
                    format!("step {step} of {user} was request {before}, and is now {request}"),
                );
            }
        }
    }

    /// `payouts` has a line for each attempt, with its gold and its key.
    pub fn audit(&self, store: &rusqlite::Connection, payouts: &str, tally: &Tally) -> Result<()> {
        let mut paid = HashMap::new();
        for (gold, key) in payouts.lines().filter_map(|line| line.split_once(' ')) {
            match paid.insert(key, gold.parse::<u64>()?) {
                Some(before) if before != paid[key] => tally.fault("one key for two effects", key),
                repeated => tally.count(if repeated.is_some() { "payouts repeated" } else { "payouts" }, 1),
            }
        }
        let select = "SELECT id, records.value, coalesce(scores.value, 0) FROM records
            LEFT JOIN scores ON user_id = id WHERE collection = 'profile:Hero' AND records.value != 'null'";
        let (mut found, mut expected, mut stored_steps) = (paid.values().sum::<u64>(), 0, HashMap::new());
        for row in store.prepare(select)?.query_map([], |row| <(String, String, u64)>::try_from(row))? {
            let (user, hero, score) = row?;
            let StoredHero { gold, steps, recent } = serde_json::from_str(&hero)?;
            (found, expected) = (found + gold, expected + START);
            self.note(&user, steps, &recent, tally);
            if score != steps {
                tally.fault("miscounted score", format!("{user} made {steps} steps and scored {score}"));
            }
            stored_steps.insert(user, steps);
        }
        for (user, told) in self.0.lock().unwrap().iter() {
            let (told, stored) = (told.keys().max().unwrap_or(&0), stored_steps.get(user).unwrap_or(&0));
            if told > stored {
                tally.fault("undone", format!("{user} was told of step {told}, and the store has {stored}"));
            }
        }
        println!("There was {expected} gold, and there is {found}.");
        if found != expected {
            tally.fault("the total changed", found.cast_signed() - expected.cast_signed());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gold_that_is_lost_and_a_step_that_is_undone_or_miscounted_are_faults() {
        let faults = |gold: u64, told: (u64, u64), score: u64| {
            let (store, books, tally) =
                (rusqlite::Connection::open_in_memory().unwrap(), Books::default(), Tally::default());
            let tables = format!(
                r#"CREATE TABLE scores AS SELECT 'ann' AS user_id, {score} AS value;
                CREATE TABLE records AS SELECT 'profile:Hero' AS collection, 'ann' AS id,
                    '{{"gold":{gold},"steps":2,"recent":[7,8]}}' AS value"#
            );
            store.execute_batch(&tables).unwrap();
            books.note("ann", told.0, &[told.1], &tally);
            books.audit(&store, "5 key\n5 key\n", &tally).unwrap();
            tally.faults()
        };
        assert_eq!(faults(START - 5, (1, 7), 2), 0);
        let wrong = [
            faults(START, (1, 7), 2),
            faults(START - 5, (1, 9), 2),
            faults(START - 5, (3, 9), 2),
            faults(START - 5, (1, 7), 3),
        ];
        assert_eq!(wrong, [1; 4]);
    }
}
