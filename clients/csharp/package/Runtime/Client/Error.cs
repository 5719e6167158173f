using System;

namespace Tickwire
{
    /// <summary>Why something failed. Values from 4000 are the server's close codes.</summary>
    public enum ErrorCode
    {
        /// <summary>No server answered in time.</summary>
        Unreachable = 1,
        /// <summary>Three messages in a row could not be decoded.</summary>
        BadFrame,
        NotJoined,
        Closed,
        /// <summary>A value does not fit its type, and was not sent.</summary>
        BadValue,
        /// <summary>Too many commands are waiting to be sent.</summary>
        Backlog,
        /// <summary>The game answered a request with an error, which is the message.</summary>
        Refused,
        /// <summary>A request got no reply in time. It may still have been applied.</summary>
        RequestTimeout,
        /// <summary>The seat or the room started afresh before a request's reply came.</summary>
        OutcomeUnknown,
        SceneFailed,
        UnboundKind,
        /// <summary><see cref="TickwireException.Command"/> was given up, as when the scene or the seat changed first.</summary>
        Dropped,

        Left = 4000,
        Kicked,
        RoomClosed,
        RoomFull,
        RoomLocked,
        NotFound,
        Unauthorized,
        BadOptions,
        BadMessage,
        TooBig,
        Flood,
        SeatGone,
        Replaced,
        Overflow,
        RoomFailed,
        WrongProtocol,
        Transferred,
        BadReservation,
        BadProfile,
        Banned,
        Moving = 4100,
        Timeout,
        Unavailable,
    }

    public sealed class TickwireException : Exception
    {
        public TickwireException(ErrorCode code, string message, Exception? cause = null) : base(message, cause)
        {
            Code = code;
        }

        public ErrorCode Code { get; }

        /// <summary>For <see cref="ErrorCode.Dropped"/>, the command.</summary>
        public object? Command { get; internal set; }

        /// <summary>For <see cref="ErrorCode.Transferred"/>, where the player was sent.</summary>
        public Transfer? Transfer { get; internal set; }

        internal static TickwireException BadFrame(string why) => new(ErrorCode.BadFrame, why);
    }
}
