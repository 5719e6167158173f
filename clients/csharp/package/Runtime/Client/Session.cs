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
            SendEvery = reader.UInt();
            (CommandsApplied, CallsDelivered, LastInput) = (reader.UInt(), reader.UInt(), reader.UInt());
            (Scene, User) = ((reader.UInt(), reader.String()), reader.String());
            Schema = new Schema(ref reader);
            if (!(TickSeconds > 1e-6 && SendEvery > 0 && TickSeconds * SendEvery < 1e6))
            {
                throw TickwireException.BadFrame("the length of a tick is out of range");
            }
        }

        public string Room { get; }
        public string Token { get; }
        public string User { get; }
        public PlayerId Player { get; }
        public long Epoch { get; }
        public long Timeline { get; }
        public long Tick { get; }
        public double TickSeconds { get; }
        public long SendEvery { get; }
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
        private const double WaitSeconds = 15;
        private const int MaxDecodeFailures = 3;

        private readonly Room _room;
        private readonly Client _client;
        private readonly JoinSettings _how;
        private readonly JsonObject _hello;
        private readonly Retry _retry;
        private readonly Random _random = new();
        private Phase _phase;
        private ITransport? _transport;
        private Task<string>? _auth;
        private (Uri Url, string Room)? _redirect;
        private (string Token, long Timeline)? _seat;
        private Welcome? _welcome;
        private string? _guest, _reservation;
        /// <summary>A seat that this client had, or was given, turned out to be gone.</summary>
        private bool _lostSeat;
        private double _retryAt = double.MinValue, _heardAt;
        private int _decodeFailures;

        public Session(Room room, Client client, string game, object? options, JoinSettings how)
        {
            (_room, _client, _how, RoomId, _retry) = (room, client, how, AskedRoom(how), new Retry(client));
            (_guest, _reservation) = (how.After?._guest ?? client.Guest, how.Reserved?.Reservation);
            // A player on their way between rooms waits out an outage as one in a room does.
            if (how.After != null) _retry.Answered(welcomed: true);
            how.After = null;
            _hello = new JsonObject
            {
                ["protocol"] = 2.0,
                ["game"] = game,
                ["options"] = options,
                ["private"] = how.Private,
                ["spectate"] = how.Spectate,
            };
            if (how.OnRooms != null) _hello["watch_rooms"] = true;
            if (how.Filter != null) _hello["filter"] = how.Filter.ToDictionary(entry => entry.Key, entry => (object?)entry.Value);
            if (how.Seat?.Split(new[] { ' ' }, 4) is { Length: 4 } seat && long.TryParse(seat[1], out long timeline)
                && long.TryParse(seat[2], out long calls))
            {
                if (RoomId == null || RoomId == seat[3]) Restore(seat[0].Split('/'), timeline, calls, seat[3]);
            }
        }

        private enum Phase
        {
            Pausing, Authorizing, Connecting, Greeting, Open, Stopped,
        }

        public string? RoomId { get; private set; }

        public string? User => _welcome?.User;

        /// <summary>How many calls and replies have been handled.</summary>
        public long Calls { get; set; }

        public bool IsOpen => _phase == Phase.Open;

        /// <summary>The seat as text, for <see cref="JoinSettings.Seat"/>. One that is only reserved has no token.</summary>
        public string? Seat => _seat == null && _reservation == null
            ? null
            : $"{_seat?.Token}{(_reservation == null ? "" : "/")}{_reservation} {_seat?.Timeline ?? 0} {Calls} {RoomId}";

        public double? DatagramLoss => (_transport as IDatagramTransport)?.Loss;

        private Uri Url => _redirect?.Url ?? _retry.Url;

        public void Poll(double now, double gap)
        {
            _retry.Polled(gap);
            if (_phase == Phase.Pausing && now >= _retryAt) Authorize(now);
            if (_phase == Phase.Authorizing && _auth?.IsCompleted != false) Connect(now);
            if (_phase == Phase.Connecting && _transport!.State == TransportState.Open) Greet(now);

            // The state is read first, so that a close message which came just before the end is not missed.
            var transport = _transport;
            bool closed = transport?.State == TransportState.Closed;
            while (transport != null && transport == _transport && transport.TryReceive(out var message)) Receive(message, now);
            if (transport != _transport || _phase is Phase.Pausing or Phase.Stopped) return;
            double silence = now - _heardAt;
            if (closed) Lose(IfOpen(Loss.Dropped), now, transport!.Failure ?? "the connection closed");
            else if (_phase == Phase.Connecting && silence >= _retry.HandshakeLimit) Lose(Loss.Unanswered, now, "no answer came");
            else if (silence >= (IsOpen ? SilenceSeconds : WaitSeconds)) Lose(Loss.Failed, now, "no answer came");
        }

        public void Send(ReadOnlyMemory<byte> message)
        {
            _room.Stats.BytesOut += message.Length;
            _transport?.Send(message.Span);
        }

        /// <summary>Everything in view has arrived, so earlier failures no longer count.</summary>
        public void Complete()
        {
            _decodeFailures = 0;
            _retry.Complete();
        }

        public void Stop() => Disconnect(Phase.Stopped);

        private static string? AskedRoom(JoinSettings how) => how.Reserved?.Room ?? how.Room;

        private void Restore(string[] secrets, long timeline, long calls, string room)
        {
            (Calls, RoomId) = (calls, room);
            // A reservation that was saved on the way to its room may have been spent since.
            if (secrets[0] == "") _lostSeat = true;
            else _seat = (secrets[0], timeline);
            if (secrets.Length > 1) _reservation ??= secrets[1];
        }

        private void Authorize(double now)
        {
            (_phase, _heardAt) = (Phase.Authorizing, now);
            try
            {
                if (_how.OnRooms == null) _auth = _client.Auth?.Invoke();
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
                (_transport, _phase, _heardAt) = (_client.Transport(Url), Phase.Connecting, now);
            }
            catch (Exception error)
            {
                Lose(Loss.Failed, now, error.Message);
            }
        }

        private void Greet(double now)
        {
            _retry.Opened(now - _heardAt);
            var hello = new JsonObject(_hello);
            if ((_redirect?.Room ?? RoomId) is { } room) hello["room"] = room;
            else if (_how.Queue is var (size, rating))
            {
                hello["queue"] = new JsonObject { ["size"] = (double)size, ["rating"] = rating };
            }
            if (_redirect != null) hello["redirected"] = true;
            if (_guest != null) hello["guest"] = _guest;
            if (_reservation != null && _seat == null) hello["reservation"] = _reservation;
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
                if (++_decodeFailures < MaxDecodeFailures) Lose(IfOpen(Loss.Dismissed), now, error.Message);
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
                    if (_redirect != null && !IsOpen) throw TickwireException.BadFrame("a redirect follows a redirect");
                    _redirect = (url, reader.String());
                    Disconnect(Phase.Pausing);
                    break;
                case 4:
                    _retry.Answered(welcomed: false);
                    if (_how.OnWaiting != null) _room.Guard(_how.OnWaiting, (int)reader.UInt());
                    break;
                case 5:
                    _client.Guest = _guest = reader.String() is { Length: > 0 } token ? token : null;
                    if (_client.OnGuest != null) _room.Guard(_client.OnGuest, _guest);
                    break;
                case 6 when _how.OnRooms != null:
                    _room.Guard(_how.OnRooms, reader.String());
                    _retry.Answered(welcomed: true);
                    Complete();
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
                Lose(Loss.Failed, now, "the server no longer owns the room");
                return;
            }
            if (_welcome != null) _room.Stats.Resumes++;
            (_welcome, _seat, RoomId, Calls) = (welcome, (welcome.Token, welcome.Timeline), welcome.Room, welcome.CallsDelivered);
            _phase = Phase.Open;
            _retry.Answered(welcomed: true);
            _room.Begin(welcome, afresh: welcome.Timeline != last?.Timeline || welcome.Player != last.Player, now);
        }

        private void Close(ErrorCode code, string reason, double now)
        {
            if (code == ErrorCode.Transferred)
            {
                _room.Close(_room.IsLeaving ? Room.Left() : Transferred(reason));
                return;
            }
            // A seat left over from an earlier run must not stand in the way of the join that was asked for.
            bool passing = code >= ErrorCode.Moving;
            bool seatGone = !passing && _seat != null && (code == ErrorCode.SeatGone || _welcome == null);
            if (seatGone) (_seat, Calls, RoomId) = (null, 0, code == ErrorCode.SeatGone ? RoomId : AskedRoom(_how));
            _lostSeat |= seatGone;
            // The reservation was spent on the seat that is gone, so the client asks for one as anybody would.
            bool spent = code == ErrorCode.BadReservation && _lostSeat && _reservation != null;
            if (spent) _reservation = null;
            // The seat was lost and its room has no other, so the server chooses again.
            bool rematch = code is ErrorCode.RoomFull or ErrorCode.RoomLocked && RoomId != null
                && AskedRoom(_how) == null && !_how.Private;
            if (rematch) (_seat, Calls, RoomId) = (null, 0, null);
            if (RoomId == null) _reservation = null;
            if ((seatGone || spent || rematch) && _room.IsLeaving) _room.Close(Room.Left());
            else if (seatGone || spent || rematch) Lose(Loss.Dismissed, now, reason);
            else if (passing) Lose(IfOpen(code == ErrorCode.Moving ? Loss.Dismissed : Loss.Dropped), now, reason);
            else _room.Close(new TickwireException(code, reason == "" ? code.ToString() : reason));
        }

        private static TickwireException Transferred(string reason)
        {
            try
            {
                return new(ErrorCode.Transferred, "You were sent to another room.") { Transfer = Transfer.FromJson(reason) };
            }
            catch (Exception error) when (error is FormatException or ArgumentException)
            {
                throw TickwireException.BadFrame("a transfer is malformed");
            }
        }

        /// <summary><paramref name="loss"/> if the connection has been welcomed. Any other is an attempt that failed.</summary>
        private Loss IfOpen(Loss loss) => IsOpen ? loss : Loss.Failed;

        private void Lose(Loss loss, double now, string why)
        {
            var url = Url;
            double? longest = _retry.Lose(loss, _redirect != null, now);
            _redirect = null;
            Disconnect(Phase.Pausing);
            if (longest == null)
            {
                _room.Close(new TickwireException(ErrorCode.Unreachable, $"Cannot reach {url}: {why}"));
                return;
            }
            // The pause's random part keeps a crowd from returning in step.
            _retryAt = now + longest.Value * (0.5 + _random.NextDouble() / 2);
            if (_welcome != null) _room.Interrupt();
        }

        private void Disconnect(Phase next)
        {
            _transport?.Dispose();
            (_transport, _phase) = (null, next);
        }
    }
}
