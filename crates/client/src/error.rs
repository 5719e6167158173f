use tickwire_protocol::DecodeError;

/// Why a request that was sent has no reply from the game to show.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// The game answered with an error.
    #[error("{0}")]
    Refused(String),
    /// No answer came in time. The request may still take effect.
    #[error("no answer came in time; the request may still take effect")]
    TimedOut,
    /// The room went back to a checkpoint, or the seat ended, before an answer came. The request may have taken effect.
    #[error("outcome unknown: the room went back to a checkpoint, or the seat ended, before an answer came")]
    OutcomeUnknown,
    /// This build cannot read the answer, or the request does not fit the types of a server that has changed.
    #[error("the server's version of the game differs too much from this one: {0}")]
    Incompatible(DecodeError),
}

/// Why something was not sent. Nothing changed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// The server has yet to welcome this client.
    #[error("the client has not joined a room yet")]
    NotJoined,
    /// The client has left its room, or is leaving.
    #[error("the client has left the room")]
    Left,
    /// This player does not own the entity, or the client does not have it.
    #[error("this player has no authority over that entity")]
    NoAuthority,
    /// The value is past a field's `min`, `max` or `limit`, or does not fit the server's type.
    #[error("the server would refuse this value: {0}")]
    Invalid(#[from] DecodeError),
    /// The value takes this many bytes, and a packet holds a little under 64 KiB.
    #[error("the message is {0} bytes, which is more than fits in a packet")]
    TooBig(usize),
    /// 65,536 commands and requests, or over 16 MiB of them, are queued already.
    #[error("too many commands are waiting to be sent")]
    Full,
}

/// Why a question over HTTP has no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FetchError {
    /// The question is at fault, as when there is no such board.
    #[error("{0}")]
    Refused(String),
    /// It may pass by itself.
    #[error("{0}")]
    Unreachable(String),
}
