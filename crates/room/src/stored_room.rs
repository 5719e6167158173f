use std::sync::Arc;

/// A room as its host stores it.
#[derive(Clone)]
pub struct Checkpoint {
    /// The room in full, as of this checkpoint or an earlier one.
    pub whole: Arc<[u8]>,
    /// All that has changed since `whole`: nothing, if that is new. `None` for a room that is too small for increments.
    pub increment: Option<Arc<[u8]>>,
}

impl Checkpoint {
    /// Whether an earlier checkpoint had the same `whole`.
    pub fn is_increment(&self) -> bool {
        self.increment.as_ref().is_some_and(|increment| !increment.is_empty())
    }

    /// The two end to end, which is what a room is loaded from.
    pub fn to_vec(&self) -> Vec<u8> {
        [&self.whole, self.increment.as_deref().unwrap_or_default()].concat()
    }
}
