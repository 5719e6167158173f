using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace Tickwire
{
    /// <summary>
    /// A seat in a room. Nothing happens except inside <see cref="Poll"/>, and every listener runs there, on the caller's
    /// thread. Each <c>On…</c> method returns a subscription to dispose.
    /// </summary>
    public abstract class Room : IDisposable
    {
        private const double PingSeconds = 1, AcknowledgeSeconds = 0.25, LongestFrameSeconds = 0.25, LeaveSeconds = 5;

        private protected readonly Game Described;
        private protected readonly Client Client;
        private protected readonly Clock Clock = new();
        private protected readonly Packets Packets;
        private protected readonly Commands Commands;
        internal readonly World World;
        internal readonly Frame Frame = new();
        private readonly Session _session;
        private readonly Scenes _scenes;
        private readonly TaskCompletionSource<bool> _joined = new(), _ended = new();
        private readonly Listeners<Exception> _errors;
        private readonly Listeners<RoomStatus> _statuses;
        private readonly Listeners<TickwireException> _closes;
        private readonly Listeners<Unit> _completes, _profiles;
        private readonly Listeners<float> _frames;
        private readonly bool _spectating;
        private Value[]? _profile;
        private (long Id, double At) _ping = (0, double.MinValue);
        private double? _polledAt, _leaveBy;
        private double _gap;
        private bool _polling;

        private protected Room(Game game, Client client, object? options, JoinSettings how)
        {
            (Described, Client, Report, _spectating) = (game, client, ReportError, how.Spectate);
            (_errors, _statuses, _closes, _completes, _frames) =
                (new(error => client.Log(error)), new(Report), new(Report), new(Report), new(Report));
            _profiles = new(Report);
            _session = new Session(this, client, game.Name, options, how);
            Packets = new Packets(_session.Send, () => _session.Calls);
            Commands = new Commands(Packets, game.Schema, Report);
            World = new World(game, how.Interpolate ? new Interpolation(Clock) : null, new Writes(Packets, Report), Report);
            _scenes = new Scenes(Packets, how.LoadScene);
        }

        /// <summary>The room's id, once it is known.</summary>
        public string Id => _session.RoomId ?? "";

        /// <summary>This client's player. It changes if the seat was lost and taken anew.</summary>
        public PlayerId Player => World.Player;

        /// <summary>The id of the user that the server takes this player for, once it is known.</summary>
        public string User => _session.User ?? "";

        /// <summary>
        /// The seat as secret text, which <see cref="JoinSettings.Seat"/> takes back after a restart of the program. A room that is on
        /// its way to a reserved seat has it already, and the seat of a player who was sent on leads to the transfer again.
        /// </summary>
        public string? Seat => _session.Seat;

        public RoomStatus Status { get; private set; }

        /// <summary>Why the room closed.</summary>
        public TickwireException? CloseReason { get; private set; }

        /// <summary>Finishes, inside a poll, when the first state is complete, or fails with <see cref="CloseReason"/>.</summary>
        public Task Joined => _joined.Task;

        public string Scene => _scenes.Name;

        public Stats Stats { get; } = new();

        /// <summary>The last tick received.</summary>
        public long Tick => Packets.Tick * Clock.SendEvery;

        public double TickSeconds => Clock.TickSeconds;

        /// <summary>The fractional tick being shown.</summary>
        public double RenderTick => RenderFrame * Clock.SendEvery;

        /// <summary>An estimate of the server's tick now.</summary>
        public double ServerTick => Clock.ServerTick * Clock.SendEvery;

        /// <summary>The round trip.</summary>
        public TimeSpan Ping => Exactly(Clock.RoundTrip);

        /// <summary>How messages travel now: <c>"datagram"</c> or <c>"websocket"</c>. Nothing is lost when it changes.</summary>
        public string Transport => Loss == null ? "websocket" : "datagram";

        /// <summary>The recent share of datagrams that were lost in the worse direction, from 0 to 1, while they are in use.</summary>
        public double? Loss => _session.DatagramLoss;

        /// <summary>How far behind the newest frame entities are shown.</summary>
        public TimeSpan Delay => Exactly(Clock.Delay);

        internal Action<Exception> Report { get; }
        internal bool IsLeaving => _leaveBy != null;

        private protected double RenderFrame => World.Interpolation == null ? Packets.Tick : Clock.RenderTick;

        /// <summary>From a <c>Tick</c> field to render time; negative for a tick still to come.</summary>
        public double SecondsSince(long tick) => (RenderTick - tick) * TickSeconds;

        /// <summary>
        /// Runs at the end of each poll while there is a world, with the seconds since the last (at most 0.25).
        /// </summary>
        public IDisposable OnFrame(Action<float> listener) => Listen(_frames, listener);

        public IDisposable OnStatus(Action<RoomStatus> listener) => Listen(_statuses, listener);

        /// <summary>Runs each time that everything in view has arrived.</summary>
        public IDisposable OnComplete(Action listener) => Listen(_completes, _ => listener());

        /// <summary>Runs once, however the room ends.</summary>
        public IDisposable OnClose(Action<TickwireException> listener) => Listen(_closes, listener);

        /// <summary>
        /// If the player is sent on to a room of <paramref name="game"/>, joins it as the same user. Poll the room that the
        /// listener gets from then on: <c>town.OnTransfer(RaidRoom.Game, RaidRoom.Join, raid => current = raid)</c>.
        /// </summary>
        public IDisposable OnTransfer<TRoom>(Game game, Func<Client, JoinSettings, TRoom> join, Action<TRoom> listener)
            where TRoom : Room => OnClose(reason =>
        {
            if (reason.Transfer?.Game != game.Name) return;
            var how = new JoinSettings { Reserved = reason.Transfer, Interpolate = World.Interpolation != null, After = _session };
            listener(join(Client, how));
        });

        /// <summary>Hears errors that have no caller, such as an exception from another listener.</summary>
        public IDisposable OnError(Action<Exception> listener) => Listen(_errors, listener);

        /// <summary>
        /// Receives, runs listeners, samples input, moves entities to the present, and sends. Call it once a frame.
        /// </summary>
        public void Poll()
        {
            if (_polling) throw new InvalidOperationException("Poll was called from inside a listener.");
            if (Status == RoomStatus.Closed) return;
            _polling = true;
            try
            {
                double now = Client.Now();
                (_gap, _polledAt) = (now - (_polledAt ?? now), now);
                _session.Poll(now, _gap);
                if (CloseReason == null && Status != RoomStatus.Connecting) Advance(now, Math.Min(_gap, LongestFrameSeconds));
                if (now >= _leaveBy) Close(Left());
            }
            finally
            {
                _polling = false;
            }
            if (CloseReason != null) TearDown();
        }

        /// <summary>Sends now what would otherwise go at the end of the next poll.</summary>
        public void Flush()
        {
            if (!_session.IsOpen) return;
            Commands.Send();
            World.Writes.Send(Client.Now(), TickSeconds);
            Packets.Flush();
        }

        /// <summary>Gives up the seat, after any commands already sent. Keep polling until the task finishes.</summary>
        public Task Leave()
        {
            if (CloseReason != null || IsLeaving) return _ended.Task;
            _leaveBy = Client.Now() + LeaveSeconds;
            Commands.Add<Unit>(Item.Leave, null, default, 0);
            Flush();
            if (Status == RoomStatus.Connecting) Close(Left());
            return _ended.Task;
        }

        /// <summary>
        /// Disconnects but keeps the seat, and returns it for <see cref="JoinSettings.Seat"/>. The text is a secret.
        /// </summary>
        public string? Suspend()
        {
            string? seat = CloseReason is null or { Transfer: not null } ? Seat : null;
            Flush();
            Close(new TickwireException(ErrorCode.Closed, "The room was suspended."));
            return seat;
        }

        /// <summary>Leaves without waiting for the server's answer, or cancels the join.</summary>
        public void Dispose()
        {
            Leave();
            Close(Left());
            GC.SuppressFinalize(this);
        }

        /// <summary>Every entity in view, of any kind.</summary>
        public IEnumerable<Entity> Entities => World.All;

        public EntityList<T> All<T>() where T : Entity => new(World.KindOf<T>().Entities);

        /// <summary>Null if it is not in view.</summary>
        public Entity? Get(NetId id) => World.Get(id);

        /// <summary>Null if it is not in view, or is of another kind.</summary>
        public T? Get<T>(NetId id) where T : Entity => World.Get(id) as T;

        /// <summary>The entity that the server placed under this scene-object id.</summary>
        public T? Placed<T>(string name) where T : Entity => World.Placed(name) as T;

        /// <summary>This client's avatar, if it has one of this kind.</summary>
        public T? Avatar<T>() where T : Entity
        {
            foreach (var entity in World.KindOf<T>().Entities)
            {
                if (entity.Net.Avatar && entity.Net.Mine) return (T)entity;
            }
            return null;
        }

        /// <summary>All of a kind that this client owns. Pass a list to refill, and nothing is allocated.</summary>
        public List<T> Mine<T>(List<T>? into = null) where T : Entity
        {
            (into ??= new List<T>()).Clear();
            foreach (var entity in World.KindOf<T>().Entities)
            {
                if (entity.Net.Mine) into.Add((T)entity);
            }
            return into;
        }

        /// <summary>Also runs at once for those already there. <c>OnAdd&lt;Entity&gt;</c> hears of every kind.</summary>
        public IDisposable OnAdd<T>(Action<T> listener) where T : Entity
        {
            var kind = KindOrAll<T>();
            var subscription = Listen(kind?.Added ?? World.Added, entity => listener((T)entity));
            foreach (var entity in new List<Entity>(kind?.Entities ?? World.All))
            {
                if (entity.Net.Announced) Guard(listener, (T)entity);
            }
            return subscription;
        }

        /// <summary><c>OnRemove&lt;Entity&gt;</c> hears of every kind.</summary>
        public IDisposable OnRemove<T>(Action<T, RemoveReason> listener) where T : Entity =>
            Listen(KindOrAll<T>()?.Removed ?? World.Removed, news => listener((T)news.Entity, news.Reason));

        /// <summary>An entity changed hands. The listener gets its old owner.</summary>
        public IDisposable OnOwner<T>(Action<T, PlayerId> listener) where T : Entity =>
            Listen(World.KindOf<T>().OwnerChanged, news => listener((T)news.Entity, news.Old));

        /// <summary>
        /// The listener gets the new value, the old one and the entity. An in-step field reports when it is shown.
        /// </summary>
        public IDisposable OnChange<TEntity, T>(Field<TEntity, T> field, Action<T, T, TEntity> listener) where TEntity : Entity
        {
            var kind = World.KindOf<TEntity>();
            kind.IsCompared = true;
            return Listen(
                kind.Fields[field.Index].Changed,
                change => listener(field.From(change, change.Now), field.From(change, change.Old), (TEntity)change.Entity));
        }

        /// <summary>Seconds into an animator's state, in step with the motion. A late joiner gets the right pose.</summary>
        public double AnimationTime<TState>(Animator<TState> animator) => Math.Max(0, SecondsSince(animator.Since));

        /// <summary>
        /// Switches an owner-writes animator to a state, unless it is playing already. False without authority.
        /// </summary>
        public bool Play<TEntity, TState>(
            TEntity entity,
            Field<TEntity, Animator<TState>> animator,
            TState state,
            bool restart = false)
            where TEntity : Entity
        {
            if (!restart && EqualityComparer<TState>.Default.Equals(animator.Get(entity).State, state)) return entity.Net.Mine;
            return animator.Set(entity, new Animator<TState> { State = state, Since = (long)ServerTick });
        }

        /// <summary>Fires an owner-writes trigger. False without authority.</summary>
        public bool Fire<TEntity>(TEntity entity, Field<TEntity, Trigger> trigger) where TEntity : Entity =>
            trigger.Set(entity, new Trigger { Count = trigger.Get(entity).Count + 1 });

        /// <summary>Maps kinds to the program's own objects. See <see cref="Views{TView}"/>.</summary>
        public Views<TView> Bind<TView>(Action<Views<TView>> kinds) where TView : class => new(this, kinds);

        internal static TickwireException Left() => new(ErrorCode.Left, "This client left the room.");

        internal void Begin(Welcome welcome, bool afresh, double now)
        {
            Packets.Discard();
            // Ticks are numbered lower once a deploy has made them longer, and then the history is of no use.
            if (afresh || welcome.Tick < Packets.Tick || welcome.SendEvery != Clock.SendEvery) World.Clear();
            if (afresh)
            {
                _scenes.Forget();
                Commands.StartAfresh();
                if (IsLeaving) Commands.Add<Unit>(Item.Leave, null, default, 0);
            }
            (World.Player, Packets.Tick, Packets.AcknowledgedTick) = (welcome.Player, welcome.Tick, welcome.Tick);
            Matching.Adopt(welcome.Schema, Described.Schema);
            World.Adopt(welcome.Schema);
            Commands.Resume(welcome.CommandsApplied, new Messages(welcome.Schema, Described.Schema));
            Clock.Start(welcome.Tick, welcome.TickSeconds, welcome.SendEvery, now);
            RestartInputs(welcome.LastInput);
            _scenes.Change(welcome.Scene);
            if (afresh) SetStatus(RoomStatus.Loading);
        }

        internal void ReadFrame(ReadOnlySpan<byte> message, double now)
        {
            Frame.Read(new Reader(message), Packets.Tick, World.Pages, Described.Schema, Commands.Messages);
            Stats.Frames++;
            Packets.Tick = Frame.Tick;
            Packets.Owed |= Frame.Prompt || (Frame.Tick - Packets.AcknowledgedTick) * Clock.FrameSeconds >= AcknowledgeSeconds;
            // After a pause in polling, a late pong says nothing about the network.
            bool timely = _gap < LongestFrameSeconds;
            Clock.Observe(Packets.Tick, now);
            if (timely && Frame.Pong is var (id, held) && id == _ping.Id) Clock.ObserveRoundTrip(now - _ping.At - held / 1000.0);
            if (Frame.Applied is { } applied) Commands.Applied(applied);
            NoteFrame(Frame.Input);

            World.Spawns.Hear(Frame.Spawns, Tick);
            World.Apply(Packets.Tick, hasMessages: Frame.Deliveries.Count > 0);
            World.ReportAddedAndChanged(Packets.Tick);
            foreach (var delivery in Frame.Deliveries)
            {
                if (CloseReason != null) break;
                _session.Calls++;
                if (delivery.Request != null) Commands.Answer(delivery);
                else if (delivery.Cells == null) continue;
                else if (delivery.IsProfile) SetProfile(delivery.Cells);
                else Deliver(delivery.Cells, World.Get(delivery.Entity));
            }
            World.ReportRemoved();
            if (Frame.Scene is { } scene) ChangeScene(scene);
            if (Frame.Complete) Complete();
            if (World.IsSteady) Commands.ForgetApplied();
        }

        internal void Interrupt()
        {
            World.Abandon();
            SetStatus(RoomStatus.Reconnecting);
        }

        internal void Close(TickwireException reason)
        {
            if (CloseReason != null) return;
            CloseReason = reason;
            _session.Stop();
            // Inside a poll, the lists that teardown empties are still being walked.
            if (!_polling) TearDown();
        }

        internal void Guard<T>(Action<T> listener, T news) => Listeners<T>.Tell(listener, news, Report);

        protected T LoadProfile<T>(Load<T> load) => load(_profile ?? new Value[Described.Schema.Profile.Width], 0);

        protected IDisposable WatchProfile(Action listener)
        {
            var subscription = Listen(_profiles, _ => listener());
            if (_profile != null) Guard<Unit>(_ => listener(), default);
            return subscription;
        }

        private protected abstract void Deliver(Value[] call, Entity? entity);

        private protected abstract void NoteFrame(long? input);

        private protected abstract void RestartInputs(long? numberedAbove);

        private protected abstract void Play(double seconds, bool sendInput);

        private protected IDisposable Listen<T>(Listeners<T> listeners, Action<T> listener)
        {
            CheckOpen();
            return listeners.Add(listener);
        }

        private protected void CheckOpen()
        {
            if (CloseReason != null)
            {
                throw new TickwireException(ErrorCode.Closed, $"The room is closed: {CloseReason.Message}", CloseReason);
            }
        }

        private protected void CheckCanSend()
        {
            CheckOpen();
            if (IsLeaving) throw new TickwireException(ErrorCode.Closed, "This client is leaving the room.");
            if (!_scenes.EverLoaded)
            {
                throw new TickwireException(ErrorCode.NotJoined, "The room is not joined yet: poll until Joined has finished.");
            }
        }

        /// <summary>Mono's <c>TimeSpan.FromSeconds</c> rounds to a millisecond.</summary>
        private static TimeSpan Exactly(double seconds) => new((long)(seconds * TimeSpan.TicksPerSecond));

        private Kind? KindOrAll<T>() where T : Entity => typeof(T) == typeof(Entity) ? null : World.KindOf<T>();

        private void Advance(double now, double seconds)
        {
            try
            {
                _scenes.Poll(_session.IsOpen);
            }
            catch (TickwireException error)
            {
                Leave();
                Close(error);
                return;
            }
            if (World.ChangedHands)
            {
                // The jump is measured at the moment that was last drawn, so that the motion does not pause.
                World.Interpolation!.Show(Packets.Tick, World.Pages.HadMotion);
                Play(0, sendInput: false);
                World.Fade(0);
            }
            Clock.Advance(now);
            Commands.Expire(now);
            World.Show(Packets.Tick);
            Play(seconds, sendInput: Status == RoomStatus.Playing && !IsLeaving && !_spectating);
            World.Fade(seconds);
            _frames.Emit((float)seconds);
            if (_session.IsOpen && now - _ping.At >= PingSeconds * (1 + Clock.RoundTrip))
            {
                _ping = (_ping.Id % 127 + 1, now);
                Packets.Begin(Item.Ping, Packets.Stamp(number: _ping.Id));
                Packets.Add();
            }
            Flush();
        }

        private void SetProfile(Value[] profile)
        {
            // Each connection is sent the profile, whether or not it has changed.
            if (_profile != null && Value.Same(_profile, profile)) return;
            _profile = profile;
            _profiles.Emit(default);
        }

        private void ChangeScene((long, string) scene)
        {
            _scenes.Change(scene);
            RestartInputs(null);
            SetStatus(RoomStatus.Loading);
        }

        private void Complete()
        {
            _session.Complete();
            World.IsSteady = true;
            foreach (var entity in World.All) World.Writes.Repeat(entity.Net);
            SetStatus(RoomStatus.Playing);
            _completes.Emit(default);
            _joined.TrySetResult(true);
        }

        private void TearDown()
        {
            if (Status == RoomStatus.Closed) return;
            Status = RoomStatus.Closed;
            World.Clear();
            Commands.Clear(CloseReason!.Message);
            _statuses.Emit(Status);
            _closes.Emit(CloseReason);
            _joined.TrySetException(CloseReason);
            _ended.TrySetResult(true);
        }

        private void SetStatus(RoomStatus status)
        {
            if (status == Status || CloseReason != null) return;
            Status = status;
            _statuses.Emit(status);
        }

        private void ReportError(Exception error)
        {
            if (_errors.Any) _errors.Emit(error);
            else Client.Log(error);
        }
    }

    public sealed class Stats
    {
        public long BytesIn { get; internal set; }
        public long BytesOut { get; internal set; }
        public long Frames { get; internal set; }
        public long Resumes { get; internal set; }
        public long DecodeErrors { get; internal set; }
        /// <summary>How often the server's state differed from a prediction.</summary>
        public long Corrections { get; internal set; }
    }
}
