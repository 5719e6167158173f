use std::collections::BTreeMap;

use tickwire_protocol::{Data, EntityId, PlayerId, Tick};

use crate::calls::Blob;
use crate::loaded::Loaded;
use crate::matchmaking::Settlement;
use crate::seat::{Contact, Identity};

/// How a run begins.
#[derive(Data, Clone)]
pub(crate) enum Origin {
    /// With an empty room. `order` has the parameters and the expected users of one that the server made.
    Made {
        seed: u64,
        private: bool,
        metadata: BTreeMap<String, String>,
        order: Option<(String, Vec<String>)>,
    },
    /// With a room that has just been read from a checkpoint, and has run no hook.
    Loaded(Loaded),
    /// With a room that a test has just changed.
    Edited,
}

/// A newcomer whom the room has let in, less their tokens.
#[derive(Data)]
pub(crate) struct Joiner {
    pub identity: Identity,
    pub spectator: bool,
    /// As JSON.
    pub options: String,
    pub is_reserved: bool,
    pub team: Option<u8>,
    /// Its stamp and its JSON.
    pub profile: Option<(String, String)>,
    pub arrival: Option<String>,
}

/// One thing that was applied to a room, and that its game or its state alone could not have told of.
///
/// A tick is `Begin`, the steps of each seat, `Simulate` and `Send`. `machine/replaying.rs` says what each step does.
#[derive(Data)]
pub(crate) enum Step {
    Begin,
    Simulate,
    /// `digest` is 0 if none was taken.
    Send {
        digest: u16,
    },
    /// Ticks that were slept through.
    Pass {
        ticks: u64,
    },
    /// Its numbers are differences, from the seat's last input and the room's scene and time, so that they repeat.
    Input {
        player: PlayerId,
        skipped: u64,
        scenes_ago: i64,
        seen_ago: i64,
        value: Blob,
    },
    Command {
        player: PlayerId,
        item: Blob,
    },
    Write {
        player: PlayerId,
        scene: u64,
        entity: EntityId,
        authority: u32,
        value: Blob,
    },
    Contact {
        player: PlayerId,
        contact: Contact,
    },
    Ready {
        player: PlayerId,
    },
    Away {
        player: PlayerId,
        since: Tick,
    },
    Back {
        player: PlayerId,
    },
    Join(Joiner),
    TakeOver {
        player: PlayerId,
        identity: Identity,
    },
    /// The seat starts to end. Its hook runs with the next follow-ups.
    End {
        player: PlayerId,
        code: u16,
        reason: String,
    },
    /// The seat is given up without its hook.
    Vacate {
        player: PlayerId,
    },
    FollowUps,
    /// The seats of those who have left are removed.
    Sweep,
    Create,
    /// The stamp and the JSON of each profile that the store had for a loaded room.
    Profiles(Vec<(String, String)>),
    Loaded,
    SetProfile {
        player: PlayerId,
        json: String,
    },
    /// The event, in its saved form.
    WorkDone {
        id: u64,
        event: Option<Blob>,
    },
    Announcement {
        topic: String,
        payload: Blob,
    },
    Event {
        json: String,
    },
    OutsideEvents,
    Expect {
        users: Vec<String>,
    },
    Settle {
        ticket: String,
        settlement: Settlement,
    },
    KeepSeats {
        ticket: String,
        users: Vec<String>,
    },
    Release,
    Close {
        reason: String,
    },
    /// The seats of those who have left stay until the next frame.
    KeepLeft,
    /// The next tick is the room's last.
    Closing {
        reason: String,
    },
    /// Game code panicked in the step before this.
    Panicked,
}
