using System;

namespace Tickwire
{
    public enum TransportState
    {
        Connecting,
        Open,
        Closed,
    }

    /// <summary>
    /// One connection: a reliable, ordered stream of binary messages. It starts connecting when it is made, is used only from
    /// the polling thread, and shows any failure as <see cref="TransportState.Closed"/>.
    /// </summary>
    public interface ITransport : IDisposable
    {
        TransportState State { get; }

        /// <summary>Why it closed, if that is known.</summary>
        string? Failure { get; }

        /// <summary>
        /// Gives the next message, whose bytes last until the next call. What came before a close is still given.
        /// </summary>
        bool TryReceive(out ReadOnlySpan<byte> message);

        void Send(ReadOnlySpan<byte> message);
    }

    /// <summary>A transport that may carry its messages in datagrams.</summary>
    public interface IDatagramTransport : ITransport
    {
        /// <summary>The recent share of datagrams that were lost, while they are in use.</summary>
        double? Loss { get; }
    }
}
