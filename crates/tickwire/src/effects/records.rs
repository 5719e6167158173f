//! How an effect and its failures are stored.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::lasting::EFFECTS;
use crate::random::random_id;
use crate::store::{Expect, Op, RecordKey};

/// With a type's name, the collection of its effects' failures.
pub(super) const FAILURES: &str = "failure:";

#[derive(Deserialize)]
pub(super) struct StoredEffect {
    pub game: String,
    pub room: String,
    pub effect: Box<RawValue>,
}

/// Its times are Unix milliseconds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Failure {
    pub attempts: u32,
    pub error: String,
    pub first_failed: u64,
    pub next_attempt: u64,
}

/// What an effect's stamp says of it. Until its first failure it has the stamp that its room gave it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Waiting,
    Retrying,
}

impl Stage {
    fn prefix(self) -> &'static str {
        match self {
            Self::Waiting => "failed ",
            Self::Retrying => "retrying ",
        }
    }

    pub fn of(stamp: &str) -> Option<Self> {
        [Self::Waiting, Self::Retrying].into_iter().find(|stage| stamp.starts_with(stage.prefix()))
    }

    pub fn new_stamp(self) -> String {
        self.prefix().to_owned() + &random_id()
    }
}

pub(super) struct Keys {
    pub effect: RecordKey,
    pub failure: RecordKey,
}

impl Keys {
    pub fn new(name: &str, key: &str) -> Self {
        let [effect, failure] =
            [EFFECTS, FAILURES].map(|prefix| RecordKey::new(format!("{prefix}{name}"), key));
        Self { effect, failure }
    }

    /// Makes the effect due after `wait`, if its stamp is still `from`.
    pub fn reschedule(&self, from: &str, to: String, wait: Duration) -> Op {
        let expect = Expect::Stamp(from.to_owned());
        Op::Put { key: self.effect.clone(), expect, stamp: to, value: None, due: Some(wait) }
    }
}
