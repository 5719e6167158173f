using System;
using System.Net.WebSockets;
using System.Threading;
using System.Threading.Tasks;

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

    /// <summary>The transport for everywhere but the web, on <see cref="ClientWebSocket"/>.</summary>
    public sealed class WebSocketTransport : ITransport
    {
        /// <summary>More than this, unread or unsent, closes the connection.</summary>
        private const int MaxBuffered = 64 << 20;
        private static readonly TimeSpan CloseTimeout = TimeSpan.FromSeconds(2);

        private readonly ClientWebSocket _socket = new();
        private readonly CancellationTokenSource _abort = new();
        private readonly Mailbox _inbox = new(), _outbox = new();
        private volatile TransportState _state;
        private bool _sending, _disposed;

        /// <param name="url">Where to connect.</param>
        /// <param name="configure">Sets a proxy, headers or certificates.</param>
        public WebSocketTransport(Uri url, Action<ClientWebSocketOptions>? configure = null)
        {
            configure?.Invoke(_socket.Options);
            _ = Task.Run(() => Receive(url));
        }

        public TransportState State => _state;

        public string? Failure { get; private set; }

        public bool TryReceive(out ReadOnlySpan<byte> message)
        {
            bool any = _inbox.TryTake(out var taken);
            message = taken.Span;
            return any;
        }

        public void Send(ReadOnlySpan<byte> message)
        {
            if (_outbox.TryPut(message)) StartSending();
            else Fail("the server is not reading");
        }

        /// <summary>Closes once what was sent has gone out.</summary>
        public void Dispose()
        {
            lock (_outbox)
            {
                if (_disposed) return;
                _disposed = true;
            }
            _abort.CancelAfter(_state == TransportState.Open ? CloseTimeout : TimeSpan.Zero);
            StartSending();
        }

        private async Task Receive(Uri url)
        {
            try
            {
                using var aborting = _abort.Token.Register(_socket.Abort);
                await _socket.ConnectAsync(url, _abort.Token).ConfigureAwait(false);
                _state = TransportState.Open;
                byte[] buffer = new byte[16 << 10];
                for (int length = 0; ;)
                {
                    if (length == buffer.Length && length < MaxBuffered) Array.Resize(ref buffer, length * 2);
                    var piece = await _socket.ReceiveAsync(buffer.AsMemory(length), CancellationToken.None).ConfigureAwait(false);
                    if (piece.MessageType == WebSocketMessageType.Close) break;
                    length += piece.Count;
                    if (!piece.EndOfMessage && length < MaxBuffered) continue;
                    if (!_inbox.TryPut(buffer.AsSpan(0, length))) throw new WebSocketException("too much is waiting to be read");
                    length = 0;
                }
            }
            catch (Exception error)
            {
                Failure ??= error.GetBaseException().Message;
            }
            _state = TransportState.Closed;
            _socket.Dispose();
        }

        private void StartSending()
        {
            lock (_outbox)
            {
                if (_sending || _state != TransportState.Open) return;
                _sending = true;
            }
            _ = SendAll();
        }

        /// <summary>Runs on the caller's thread, allocating nothing, unless the socket makes it wait.</summary>
        private async Task SendAll()
        {
            try
            {
                while (NextToSend(out var message, out bool closing))
                {
                    if (!closing)
                    {
                        await _socket.SendAsync(message, WebSocketMessageType.Binary, true, default).ConfigureAwait(false);
                        continue;
                    }
                    await _socket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, null, default).ConfigureAwait(false);
                    return;
                }
            }
            catch (Exception error)
            {
                // Receiving goes on until it fails too, since the server's reason may still be on its way.
                Failure ??= error.GetBaseException().Message;
            }
        }

        private bool NextToSend(out ReadOnlyMemory<byte> message, out bool closing)
        {
            lock (_outbox)
            {
                bool any = _outbox.TryTake(out message);
                closing = !any && _disposed;
                return _sending = any || closing;
            }
        }

        private void Fail(string why)
        {
            Failure ??= why;
            _abort.Cancel();
        }

        /// <summary>Passes messages between two threads through two buffers that take turns, so that none is allocated.</summary>
        private sealed class Mailbox
        {
            private Writer _filling = new(), _draining = new();
            private ReadOnlyMemory<byte> _unread;

            public bool TryPut(ReadOnlySpan<byte> message)
            {
                lock (this)
                {
                    if (_filling.Length + message.Length >= MaxBuffered) return false;
                    _filling.Sized(message);
                    return true;
                }
            }

            public bool TryTake(out ReadOnlyMemory<byte> message)
            {
                message = default;
                if (_unread.IsEmpty)
                {
                    lock (this) (_filling, _draining) = (_draining.Clear(), _filling);
                    _unread = _draining.Written;
                    if (_unread.IsEmpty) return false;
                }
                var reader = new Reader(_unread.Span);
                int length = reader.Count(), start = _unread.Length - reader.Rest.Length;
                (message, _unread) = (_unread.Slice(start, length), _unread.Slice(start + length));
                return true;
            }
        }
    }
}
