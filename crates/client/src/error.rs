use tickwire_protocol::DecodeError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// The game answered with an error.
    #[error("{0}")]
    Refused(String),
    #[error("no answer came in time; the request may still take effect")]
    TimedOut,
    #[error("outcome unknown: the room went back to a checkpoint, or the seat ended, before an answer came")]
    OutcomeUnknown,
    #[error("the server's version of the game differs too much from this one: {0}")]
    Incompatible(DecodeError),
}

/// Why something was not sent. Nothing changed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    #[error("the client has not joined a room yet")]
    NotJoined,
    #[error("the client has left the room")]
    Left,
    #[error("this player has no authority over that entity")]
    NoAuthority,
    #[error("the server would refuse this value: {0}")]
    Invalid(#[from] DecodeError),
    #[error("the message is {0} bytes, which is more than fits in a packet")]
    TooBig(usize),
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
