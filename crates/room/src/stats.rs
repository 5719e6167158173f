use serde::Serialize;

/// Counts since the room was made or loaded.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Stats {
    /// Frames sent, one for each recipient.
    pub frames: u64,
    /// Bytes of those frames.
    pub bytes: u64,
    /// Inputs that were applied.
    pub inputs: u64,
    /// Commands, entity commands and requests that were applied.
    pub commands: u64,
    /// Owners' writes that were put to the game.
    pub writes: u64,
    /// One for each recipient.
    pub calls: u64,
    /// Times that someone took a new seat.
    pub joins: u64,
    /// Times that a new connection took back a seat.
    pub resumes: u64,
    /// Times that a client fell behind and was reset.
    pub stalls: u64,
    /// Commands and writes on an entity that the sender did not own, or made under an earlier authority epoch.
    pub dropped_without_authority: u64,
    /// Commands and writes on an entity that had been despawned.
    pub dropped_for_dead_entity: u64,
    /// What a client sent before a change of scene, and that came up after it.
    pub dropped_from_earlier_scene: u64,
    /// Inputs that were dropped as out of date.
    pub dropped_stale_inputs: u64,
    /// Announcements that came too fast, or that this build could not read.
    pub dropped_announcements: u64,
    /// Slow work that was not started, because the room was at its limit.
    pub refused_work: u64,
}
