//! What the server and the clients agree on about entities that ride on others.

/// The most entities that one can ride on, counting its parent, that one's parent and so on.
pub const MAX_ANCESTORS: usize = 8;

/// What a change of parent adds to an entity's count of teleports. The count changes so that nothing blends two positions
/// that are relative to different things, and its remainder still tells of real teleports.
pub const TELEPORTS_PER_CHANGE: u8 = 16;
