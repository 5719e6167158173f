//! What both kinds of test can see of the store.

use tickwire_protocol::{Data, json};
use tickwire_room::host::{UNWRITTEN, read_profile};

use super::store::TestStore;
use crate::lasting::{Stamp, effect_collection, profiles};
use crate::store::{Expect, Op};

impl TestStore {
    #[track_caller]
    pub(super) fn profile<P: Data>(&self, user: &str) -> Option<P> {
        let record = self.records.borrow().get(&profiles::key(&json::stored_name::<P>(), user));
        let record = record.filter(|record| *record.value != *UNWRITTEN)?;
        Some(read_profile(&record.value).expect("the stored profile cannot be read"))
    }

    pub(super) fn set_profile<P: Data>(&self, user: &str, profile: &P) {
        let key = profiles::key(&json::stored_name::<P>(), user);
        let mut records = self.records.borrow_mut();
        let is_free = records.get(&key).is_none_or(|it| Stamp::parse(&it.stamp).into_holder().is_none());
        assert!(is_free, "a room holds the profile of {user:?}; change it there");
        let put = profiles::put(self, key, Expect::Anything, &json::to_stored(profile));
        records.apply(vec![put], self.now.get());
    }

    /// Stores a profile as held by a seat that has this stamp.
    pub(super) fn set_held_profile(&self, (name, user): (&str, &str), stamp: String, json: String) {
        let (key, value) = (profiles::key(name, user), Some(json.into()));
        let put = Op::Put { key, expect: Expect::Anything, stamp, value, due: None };
        self.records.borrow_mut().apply(vec![put], self.now.get());
    }

    #[track_caller]
    pub(super) fn effects<E: Data>(&self) -> Vec<E> {
        let (records, name) = (self.records.borrow(), effect_collection(&json::stored_name::<E>()));
        let read = |text: &str| {
            let value: serde_json::Value = serde_json::from_str(text).ok()?;
            json::from_stored(&value["effect"].to_string()).ok()
        };
        records
            .collection(&name)
            .map(|record| read(&record.value).expect("an effect cannot be read"))
            .collect()
    }
}
