using System;
using System.Linq;
using System.Text;
using System.Threading.Tasks;
using JsonObject = System.Collections.Generic.Dictionary<string, object?>;

namespace Tickwire
{
    internal sealed class Welcome
    {
        public Welcome(ref Reader reader)
        {
            (Room, Token, Player) = (reader.String(), reader.String(), (PlayerId)reader.UInt());
            (Epoch, Timeline, Tick, TickSeconds) = (reader.UInt(), reader.UInt(), reader.UInt(), reader.F64());
            (CommandsApplied, CallsDelivered, LastInput) = (reader.UInt(), reader.UInt(), reader.UInt());
            Scene = (reader.UInt(), reader.String());
            Schema = new Schema(ref reader);
            if (!(TickSeconds > 1e-6 && TickSeconds < 1e6))
            {
                throw TickwireException.BadFrame("the length of a tick is out of range");
            }
        }

        public string Room { get; }
        public string Token { get; }
        public PlayerId Player { get; }
        public long Epoch { get; }
        public long Timeline { get; }
        public long Tick { get; }
        public double TickSeconds { get; }
        public long CommandsApplied { get; }
        public long CallsDelivered { get; }
        public long LastInput { get; }
        public (long Number, string Name) Scene { get; }
        public Schema Schema { get; }
    }

    /// <summary>
    /// Keeps one seat connected: hello, redirects, and resuming after a loss. It never waits; each poll takes a step.
    /// </summary>
    internal sealed class Session
    {
        private const double SilenceSeconds = 5;
        /// <summary>For a token or a welcome. A server that has the client wait says so at least every 10 s.</summary>
        private const double WaitSeconds = 25;
        /// <summary>The most that one gap between polls counts towards giving up, as nothing is tried meanwhile.</summary>
        private const double LongestGapSeconds = 1;
        private const double FirstPauseSeconds = 0.1, LongestPauseSeconds = 3;
        private const int MaxDecodeFailures = 3;

        private readonly Room _room;
        private readonly Client _client;
        private readonly JoinSettings _how;
        private readonly JsonObject _hello;
        private readonly Random _random = new();
        private Phase _phase;
        private ITransport? _transport;
        private Task<string>? _auth;
        private (Uri Url, string Room)? _redirect;
        private (string Token, long Timeline)? _seat;
        private Welcome? _welcome;
        private double _retryAt = double.MinValue, _heardAt;
        private double? _failingSince;
        private int _tries, _url, _decodeFailures;

        public Session(Room room, Client client, string game, object? options, JoinSettings how)
        {
            (_room, _client, _how, RoomId) = (room, client, how, how.Room);
            _hello = new JsonObject
            {
                ["protocol"] = 1.0,
                ["game"] = game,
                ["options"] = options,
                ["private"] = how.Private,
                ["spectate"] = how.Spectate,
            };
            if (how.Filter != null) _hello["filter"] = how.Filter.ToDictionary(entry => entry.Key, entry => (object?)entry.Value);
            if (how.Seat?.Split(new[] { ' ' }, 4) is { Length: 4 } seat && long.TryParse(seat[1], out long timeline)
                && long.TryParse(seat[2], out long calls))
            {
                if (how.Room == null || how.Room == seat[3]) (_seat, Calls, RoomId) = ((seat[0], timeline), calls, seat[3]);
            }
        }

        private enum Phase
        {
            Pausing, Authorizing, Connecting, Greeting, Open, Stopped,
        }

        public string? RoomId { get; private set; }

        /// <summary>How many calls and replies have been handled.</summary>
        public long Calls { get; set; }

        public bool IsOpen => _phase == Phase.Open;

        /// <summary>The seat as text, for <see cref="JoinSettings.Seat"/>.</summary>
        public string? Seat => _seat is var (token, timeline) ? $"{token} {timeline} {Calls} {RoomId}" : null;

        public void Poll(double now, double gap)
        {
            _failingSince += Math.Max(0, gap - LongestGapSeconds);
            if (_phase == Phase.Pausing && now >= _retryAt) Authorize(now);
            if (_phase == Phase.Authorizing && _auth?.IsCompleted != false) Connect(now);
            if (_phase == Phase.Connecting && _transport!.State == TransportState.Open) Greet(now);

            // The state is read first, so that a close message which came just before the end is not missed.
            var transport = _transport;
            bool closed = transport?.State == TransportState.Closed;
            while (transport != null && transport == _transport && transport.TryReceive(out var message)) Receive(message, now);
            if (transport != _transport || _phase is Phase.Pausing or Phase.Stopped) return;
            if (closed) Lose(now, transport!.Failure ?? "the connection closed");
            else if (now - _heardAt > (_phase is Phase.Authorizing or Phase.Greeting ? WaitSeconds : SilenceSeconds))
            {
                Lose(now, "no answer came");
            }
        }

        public void Send(ReadOnlyMemory<byte> message)
        {
            _room.Stats.BytesOut += message.Length;
            _transport?.Send(message.Span);
        }

        /// <summary>Everything in view has arrived, so earlier failures no longer count.</summary>
        public void Settle() => (_decodeFailures, _tries, _failingSince) = (0, 0, null);

        public void Stop() => Hang(Phase.Stopped);

        private void Authorize(double now)
        {
            (_phase, _heardAt) = (Phase.Authorizing, now);
            _failingSince ??= now;
            try
            {
                _auth = _client.Auth?.Invoke();
            }
            catch (Exception error)
            {
                _auth = Task.FromException<string>(error);
            }
        }

        private void Connect(double now)
        {
            try
            {
                if (_auth != null) _hello["auth"] = _auth.GetAwaiter().GetResult();
                (_transport, _phase, _heardAt) = (_client.Transport(_redirect?.Url ?? _client.Urls[_url]), Phase.Connecting, now);
            }
            catch (Exception error)
            {
                Lose(now, error.Message);
            }
        }

        private void Greet(double now)
        {
            var hello = new JsonObject(_hello);
            if ((_redirect?.Room ?? RoomId) is { } room) hello["room"] = room;
            else if (_how.Queue is var (size, rating))
            {
                hello["queue"] = new JsonObject { ["size"] = (double)size, ["rating"] = rating };
            }
            if (_redirect != null) hello["redirected"] = true;
            if (_seat is var (token, timeline))
            {
                var resume = new JsonObject { ["token"] = token, ["timeline"] = (double)timeline, ["calls"] = (double)Calls };
                hello["resume"] = resume;
            }
            (_phase, _heardAt) = (Phase.Greeting, now);
            Send(Encoding.UTF8.GetBytes(Json.Write(hello)));
        }

        private void Receive(ReadOnlySpan<byte> message, double now)
        {
            _room.Stats.BytesIn += message.Length;
            _heardAt = now;
            try
            {
                if (!message.IsEmpty && message[0] == 0) ReadControl(new Reader(message.Slice(1)), now);
                else if (IsOpen) _room.ReadFrame(message, now);
                else throw TickwireException.BadFrame("a frame came before the welcome");
            }
            catch (TickwireException error) when (error.Code == ErrorCode.BadFrame)
            {
                _room.Stats.DecodeErrors++;
                if (++_decodeFailures < MaxDecodeFailures) Lose(now, error.Message);
                else _room.Close(TickwireException.BadFrame($"The server's messages cannot be decoded: {error.Message}."));
            }
        }

        private void ReadControl(Reader reader, double now)
        {
            switch (reader.Byte())
            {
                case 1:
                    Accept(new Welcome(ref reader), now);
                    break;
                case 2:
                    Close((ErrorCode)reader.UInt(), reader.String(), now);
                    break;
                case 3:
                    var url = Client.SocketUrl(reader.String())
                        ?? throw TickwireException.BadFrame("a redirect names no WebSocket URL");
                    if (_redirect != null) throw TickwireException.BadFrame("a redirect follows a redirect");
                    _redirect = (url, reader.String());
                    Hang(Phase.Pausing);
                    break;
                case 4:
                    _failingSince = null;
                    if (_how.OnWaiting != null) _room.Guard(_how.OnWaiting, (int)reader.UInt());
                    break;
                default:
                    throw TickwireException.BadFrame("a control message is of no known sort");
            }
        }

        private void Accept(Welcome welcome, double now)
        {
            var last = _seat == null ? null : _welcome;
            if (welcome.Epoch < last?.Epoch)
            {
                Lose(now, "the server no longer owns the room");
                return;
            }
            if (_welcome != null) _room.Stats.Resumes++;
            (_welcome, _seat, RoomId, Calls) = (welcome, (welcome.Token, welcome.Timeline), welcome.Room, welcome.CallsDelivered);
            (_phase, _redirect, _failingSince) = (Phase.Open, null, null);
            _room.Begin(welcome, afresh: welcome.Timeline != last?.Timeline || welcome.Player != last.Player, now);
        }

        private void Close(ErrorCode code, string reason, double now)
        {
            // A seat left over from an earlier run must not stand in the way of the join that was asked for.
            bool passing = code >= ErrorCode.Moving;
            bool seatGone = !passing && _seat != null && (code == ErrorCode.SeatGone || _welcome == null);
            if (seatGone) (_seat, Calls, RoomId) = (null, 0, code == ErrorCode.SeatGone ? RoomId : _how.Room);
            // The seat was lost and its room has no other, so the server chooses again.
            bool rematch = code is ErrorCode.RoomFull or ErrorCode.RoomLocked && RoomId != null && _how.Room == null && !_how.Private;
            if (rematch) (_seat, Calls, RoomId) = (null, 0, null);
            if ((seatGone || rematch) && _room.IsLeaving) _room.Close(Room.Left());
            else if (passing || seatGone || rematch) Lose(now, reason, rotate: passing);
            else _room.Close(new TickwireException(code, reason == "" ? code.ToString() : reason));
        }

        /// <summary>
        /// The first try is at once, and later ones wait a random, growing time so that clients do not return in step.
        /// </summary>
        private void Lose(double now, string why, bool rotate = true)
        {
            var url = _redirect?.Url ?? _client.Urls[_url];
            if (rotate && _redirect == null && !IsOpen) _url = (_url + 1) % _client.Urls.Length;
            _redirect = null;
            Hang(Phase.Pausing);
            _failingSince ??= now;
            bool triedAll = _tries + 1 >= _client.Urls.Length;
            if (triedAll && now - _failingSince >= (_welcome == null ? _client.JoinFor : _client.RetryFor).TotalSeconds)
            {
                _room.Close(new TickwireException(ErrorCode.Unreachable, $"Cannot reach {url}: {why}"));
                return;
            }
            double pause = Math.Min(LongestPauseSeconds, FirstPauseSeconds * (Math.Pow(1.6, _tries++) - 1));
            _retryAt = now + pause * (0.5 + _random.NextDouble() / 2);
            if (_welcome != null) _room.Interrupt();
        }

        private void Hang(Phase next)
        {
            _transport?.Dispose();
            (_transport, _phase) = (null, next);
        }
    }
}
