//! Entities that a step spawns, from the moment that it does until the server confirms or rejects them.
//!
//! A step runs many times for one input. The last run decides what is spawned. The run in which the input was sent decides its
//! values, since a later one may read a world that has moved on.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tickwire_protocol::frame::Spawn;
use tickwire_protocol::{Capture, EntityId, Kind, Part};

use crate::entity::{Origin, Parts};
use crate::layout::KindLayout;
use crate::part::HeldPart;

/// The entity whose step ran, and the number of the input that it ran for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Cause {
    pub source: EntityId,
    pub input: u64,
}

/// What became of a predicted spawn.
pub(crate) enum Outcome {
    /// It is new, or a later run gave it these values.
    Spawned(Origin, Arc<KindLayout>, Parts),
    Rejected(EntityId),
}

#[derive(Debug)]
struct Unconfirmed {
    id: EntityId,
    cause: Cause,
    kind: Arc<KindLayout>,
    /// Its values are from a run of an input that had been sent.
    is_fixed: bool,
}

/// What steps have done since the last [`Spawns::settle`].
#[derive(Debug, Default)]
struct Runs {
    running: Option<Cause>,
    ran: Vec<Cause>,
    spawned: Vec<(Cause, Arc<KindLayout>, Parts)>,
    /// This build's, for each kind that has been spawned.
    layouts: Vec<Arc<KindLayout>>,
}

#[derive(Debug, Default)]
pub(crate) struct Spawns {
    /// A step has only a shared borrow of the world.
    runs: Mutex<Runs>,
    /// In the order spawned.
    unconfirmed: Vec<Unconfirmed>,
    count: u32,
}

impl Spawns {
    /// Whether this is an id that a client makes up. They have the index of the room's state, and so are never the server's.
    pub fn is_predicted(id: EntityId) -> bool {
        id.index() == EntityId::ROOM.index() && id.generation() > EntityId::ROOM.generation()
    }

    fn runs(&self) -> MutexGuard<'_, Runs> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a step that may spawn.
    pub fn run(&self, cause: Cause, step: impl FnOnce()) {
        let mut runs = self.runs();
        runs.spawned.retain(|(earlier, ..)| *earlier != cause);
        runs.ran.push(cause);
        runs.running = Some(cause);
        drop(runs);
        step();
        self.runs().running = None;
    }

    pub fn spawn<K: Kind>(&self, value: &K) {
        let mut runs = self.runs();
        let Some(cause) = runs.running else { return };
        let layout =
            runs.layouts.iter().find(|layout| layout.name == K::NAME).cloned().unwrap_or_else(|| {
                let layout = Arc::new(KindLayout::new(&K::schema()));
                runs.layouts.push(layout.clone());
                layout
            });
        let parts = Part::ALL.map(|part| {
            let mut capture = Capture::default();
            value.capture_part(part, &mut capture);
            HeldPart::captured(&layout.parts[part as usize], &capture).ok().map(Box::new)
        });
        runs.spawned.push((cause, layout, parts));
    }

    /// Takes in the runs so far. Only the `pending` inputs can still spawn anything, and those up to `sent` cannot change.
    pub fn settle(&mut self, pending: RangeInclusive<u64>, sent: u64) -> Vec<Outcome> {
        let Runs { ran, spawned, .. } = self.runs.get_mut().unwrap_or_else(PoisonError::into_inner);
        let is_in_doubt =
            |it: &mut Unconfirmed| ran.contains(&it.cause) || !pending.contains(&it.cause.input);
        let mut doubtful: Vec<_> = self.unconfirmed.extract_if(.., is_in_doubt).collect();
        ran.clear();
        let mut outcomes = Vec::new();
        for (cause, kind, parts) in spawned.drain(..).filter(|(cause, ..)| pending.contains(&cause.input)) {
            let id = match doubtful.iter().position(|it| it.cause == cause && it.kind.name == kind.name) {
                Some(at) if doubtful[at].is_fixed => {
                    self.unconfirmed.push(doubtful.remove(at));
                    continue;
                }
                Some(at) => doubtful.remove(at).id,
                None => {
                    self.count = self.count.wrapping_add(1);
                    EntityId::new(EntityId::ROOM.index(), self.count % (1 << 30) + 2)
                }
            };
            self.unconfirmed.push(Unconfirmed {
                id,
                cause,
                kind: kind.clone(),
                is_fixed: cause.input <= sent,
            });
            outcomes.push(Outcome::Spawned(
                Origin { predicted: id, input: cause.input, tick: None },
                kind,
                parts,
            ));
        }
        // One that a replay has moved to another input goes before its successor comes.
        outcomes.splice(..0, doubtful.iter().map(|it| Outcome::Rejected(it.id)));
        outcomes
    }

    /// The prediction that the server's record speaks of, if the client made it. `tick` is the room's.
    pub fn find(&self, spawn: Spawn, kind: &str, tick: u64) -> Option<Origin> {
        let mut alike =
            self.unconfirmed.iter().filter(|it| it.cause.input == spawn.input && it.kind.name == kind);
        let predicted = alike.nth(spawn.ordinal.try_into().ok()?)?.id;
        Some(Origin { predicted, input: spawn.input, tick: Some(tick.saturating_sub(spawn.age)) })
    }

    /// Returns whether it was still unconfirmed.
    pub fn confirm(&mut self, predicted: EntityId) -> bool {
        self.unconfirmed.extract_if(.., |it| it.id == predicted).count() > 0
    }

    pub fn has_any_for(&self, input: u64) -> bool {
        self.unconfirmed.iter().any(|it| it.cause.input == input)
    }
}
