//! Every item that was made must be owned once, or have been destroyed once.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::soak::tally::Tally;

/// Each cause in the ledger, the name that it is counted under, and whether it makes an item.
pub const CAUSES: [(&str, &str, bool); 5] = [
    ("Bought", "items bought", true),
    ("Found", "items found", true),
    ("Sold", "items sold", false),
    ("Drunk", "items drunk", false),
    ("LeftBehind", "items left in a raid", false),
];

#[derive(Deserialize, PartialEq)]
struct Entry {
    key: String,
    item: String,
    cause: String,
}

/// How an item came to be, and where it ended up. There should be one of each.
#[derive(Default, Debug)]
struct Life<'a> {
    starts: Vec<&'a str>,
    ends: Vec<&'a str>,
}

pub fn total(heroes: &BTreeMap<String, Value>, field: &str) -> u64 {
    heroes.values().filter_map(|hero| hero[field].as_u64()).sum()
}

pub fn judge(ledger: &str, gifts: &[String], heroes: &BTreeMap<String, Value>, tally: &Tally) -> Result<()> {
    let mut entries = BTreeMap::new();
    for line in ledger.lines() {
        let entry: Entry = serde_json::from_str(line).with_context(|| format!("in the ledger: {line}"))?;
        match entries.get(&entry.key) {
            None => drop(entries.insert(entry.key.clone(), entry)),
            Some(first) if *first == entry => tally.count("ledger entries that came again", 1),
            Some(_) => tally.fault("one key for two entries", line),
        }
    }
    let mut lives = BTreeMap::<&str, Life>::new();
    for entry in entries.values() {
        let (_, name, makes) =
            CAUSES.iter().find(|cause| cause.0 == entry.cause).context("an unknown cause")?;
        let life = lives.entry(&entry.item).or_default();
        if *makes { &mut life.starts } else { &mut life.ends }.push(&entry.cause);
        tally.count(name, 1);
    }
    for gift in gifts {
        lives.entry(gift).or_default().starts.push("Given");
        tally.count("items given", 1);
    }
    for (user, hero) in heroes {
        for place in ["stash", "pack"] {
            for item in hero[place].as_array().with_context(|| format!("a hero has no {place}"))? {
                lives.entry(item["id"].as_str().context("an item has no id")?).or_default().ends.push(user);
                tally.count("items owned", 1);
            }
        }
    }
    for (id, life) in lives {
        let fault = match (life.starts.len(), life.ends.len()) {
            (1, 1) => continue,
            (0, _) => "an item that was never made",
            (1, 0) => "a lost item",
            (1, _) => "a copied item",
            _ => "an item made twice",
        };
        tally.fault(fault, format!("{id}: {life:?}"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each entry is a key, an item and a cause. The item "gift" was given, and is owned.
    fn faults(entries: &[[&str; 3]], owned: &[&str]) -> u64 {
        let lines =
            entries.iter().map(|[key, item, cause]| json!({ "key": key, "item": item, "cause": cause }));
        let ledger: String = lines.map(|line| format!("{line}\n")).collect();
        let stash: Vec<Value> = owned.iter().map(|id| json!({ "id": id })).collect();
        let heroes = [("ann".to_owned(), json!({ "stash": stash, "pack": [{ "id": "gift" }] }))].into();
        let tally = Tally::default();
        judge(&ledger, &["gift".to_owned()], &heroes, &tally).unwrap();
        tally.faults()
    }

    #[test]
    fn only_an_item_with_one_start_and_one_end_passes() {
        let (found, sold) = (["1", "idol", "Found"], ["2", "idol", "Sold"]);
        assert_eq!(faults(&[found], &["idol"]), 0);
        assert_eq!(faults(&[found, sold, found, sold], &[]), 0, "an entry may come again");

        assert_eq!(faults(&[found], &[]), 1, "lost");
        assert_eq!(faults(&[], &["idol"]), 1, "never made");
        assert_eq!(faults(&[found], &["idol", "idol"]), 1, "copied");
        assert_eq!(faults(&[found, sold], &["idol"]), 1, "sold and kept");
        assert_eq!(faults(&[found, sold, ["3", "idol", "Sold"]], &[]), 1, "sold twice");
        assert_eq!(faults(&[found, ["3", "idol", "Found"]], &["idol"]), 1, "made twice");
        assert_eq!(faults(&[found, ["1", "crown", "Found"]], &["idol"]), 1, "a key used twice");
        assert_eq!(faults(&[], &["gift"]), 1, "given twice");
    }
}
