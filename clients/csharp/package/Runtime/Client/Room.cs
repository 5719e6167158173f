using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace Tickwire
{
    /// <summary>A room with its game's message types. Bindings derive from it and supply <c>Join</c>.</summary>
    public abstract class Room<TState, TOptions, TInput, TCommand, TEntityCommand, TRequest, TReply, TCall> : Room
        where TState : Entity
    {
        /// <summary>As many as a server keeps for a seat by default, all of which may come before a join finishes.</summary>
        private const int MaxUnheardCalls = 16_384;

        private readonly Converter<TCommand> _command;
        private readonly Converter<TEntityCommand> _entityCommand;
        private readonly Converter<TRequest> _request;
        private readonly Converter<TReply> _reply;
        private readonly Converter<TCall> _call;
        private readonly Inputs<TInput> _inputs;
        private readonly Prediction<TInput> _prediction;
        private readonly Listeners<(TCall Call, Entity? Entity)> _calls;
        /// <summary>Calls that came before anyone listened. Null once they have been handed over.</summary>
        private Queue<(TCall, Entity?)>? _unheard = new();
        /// <summary>How many of those there was no room for.</summary>
        private long _missed;

        protected Room(
            Game<TInput> game,
            Client client,
            TOptions options,
            JoinSettings? how,
            Converter<TOptions> optionsConverter,
            Converter<TCommand> command,
            Converter<TEntityCommand> entityCommand,
            Converter<TRequest> request,
            Converter<TReply> reply,
            Converter<TCall> call)
            : base(game, client, game.OptionsAsJson(optionsConverter, options), how ?? new JoinSettings())
        {
            (_command, _entityCommand, _request, _reply, _call) = (command, entityCommand, request, reply, call);
            _inputs = new Inputs<TInput>(Packets, game.Input, game.Schema.Input);
            _prediction = new Prediction<TInput>(World, _inputs, Clock, Stats, Report);
            _calls = new(Report);
            Commands.Load = (item, cells) =>
                item == Item.Command ? (object?)command.Load(cells, 0) : entityCommand.Load(cells, 0);
        }

        /// <summary>The room-wide state. Its fields are blank until it has arrived.</summary>
        public TState State => (TState)World.State;

        /// <summary>
        /// The listener gets the new value and the old one. When the state arrives, or at once if it has, old is the default.
        /// </summary>
        public IDisposable OnState<T>(Field<TState, T> field, Action<T, T?> listener) => new Both(
            OnChange(field, (value, old, _) => listener(value, old)),
            OnAdd<TState>(state => listener(field.Get(state), default)));

        /// <summary>
        /// Sends a command, which is applied once and in order, even across a reconnection, or else reaches
        /// <see cref="Room.OnError"/> as <see cref="ErrorCode.Dropped"/>.
        /// </summary>
        /// <exception cref="TickwireException">The value does not fit, too many wait, or the room is not joined.</exception>
        public void Send(TCommand command)
        {
            CheckCanSend();
            Commands.Add(Item.Command, _command, command, RenderFrame);
        }

        /// <summary>Sends a command on an entity. Without authority it returns false and sends nothing.</summary>
        public bool SendTo(Entity entity, TEntityCommand command)
        {
            CheckCanSend();
            if (entity.Net.World != World || !entity.Net.Mine || entity.Net.Id == NetId.None) return false;
            Commands.Add(Item.EntityCommand, _entityCommand, command, RenderFrame, entity.Net);
            return true;
        }

        /// <summary>Sends a command that gets an answer. The task finishes inside a poll, so do not block on it.</summary>
        /// <param name="request">The question.</param>
        /// <param name="timeout">10 seconds unless given.</param>
        public Task<TReply> Request(TRequest request, TimeSpan? timeout = null)
        {
            CheckCanSend();
            var answer = new TaskCompletionSource<TReply>();
            double deadline = Client.Now() + (timeout?.TotalSeconds ?? 10);
            var pending = new PendingRequest(deadline, cells => answer.SetResult(_reply.Load(cells, 0)), answer.SetException);
            Commands.Add(Item.Request, _request, request, RenderFrame, null, pending);
            return answer.Task;
        }

        /// <summary>
        /// Hears every call, with its entity if it is on one. Calls that came before any listener arrive in the next poll.
        /// </summary>
        public IDisposable OnCall(Action<TCall, Entity?> listener) => Listen(_calls, news => listener(news.Call, news.Entity));

        /// <summary>Hears one variant of an enum of calls.</summary>
        public IDisposable OnCall<TVariant>(Action<TVariant, Entity?> listener) where TVariant : TCall => OnCall((call, entity) =>
        {
            if (call is TVariant variant) listener(variant, entity);
        });

        /// <summary>
        /// Sets where input comes from; null stops it. The sampler is asked on every poll and one input is sent a tick. A sample
        /// in which anything but a number changed is always sent, so a sampler may consume a key press.
        /// </summary>
        public void SampleInput(Func<TInput>? sampler)
        {
            CheckOpen();
            _inputs.Sampler = sampler;
        }

        /// <summary>Predicts each entity of this kind that this client owns; null stops it.</summary>
        public void Predict<TEntity>(Step<TEntity, TInput>? step) where TEntity : Entity
        {
            CheckOpen();
            _prediction.Set(
                World.KindOf<TEntity>(),
                step == null ? null : (entity, input, seconds) => step((TEntity)entity, input, seconds));
        }

        /// <summary>
        /// From a step, shows an entity that the game's <c>input</c> hook will spawn with <c>predicted_by</c>. It is added in this
        /// poll, and then either becomes the server's entity or is removed as <see cref="RemoveReason.Rejected"/>. Nothing is sent.
        /// It does nothing outside a step, or in the step of an entity that was itself spawned so.
        /// </summary>
        /// <param name="fill">Sets its predicted fields. The rest are blank until it is confirmed.</param>
        /// <param name="parent">What it rides on, if its kind can.</param>
        public void Spawn<TEntity>(Action<TEntity> fill, Entity? parent = null) where TEntity : Entity
        {
            if (World.Spawns.Spawn(World.KindOf<TEntity>()) is not { } net) return;
            if (parent != null && net.Type.Parent is { ValueStart: var at })
            {
                (net.Latest[at].Bits, net.Latest[at + 1].Bits) = (1, (long)parent.Net.Id);
            }
            Prediction<Action<TEntity>>.Run(static (entity, fill, _) => fill((TEntity)entity), net, net.Latest, fill, 0);
        }

        private protected sealed override void Deliver(Value[] call, Entity? entity)
        {
            DeliverUnheard();
            if (_unheard == null) _calls.Emit((_call.Load(call, 0), entity));
            else _unheard.Enqueue((_call.Load(call, 0), entity));
            if (_unheard?.Count > MaxUnheardCalls && _unheard.TryDequeue(out _)) _missed++;
        }

        private protected sealed override void NoteFrame(long? input)
        {
            if (input != null) _inputs.Applied(input.Value);
            _prediction.Stale = true;
        }

        private protected sealed override void RestartInputs(long? numberedAbove) => _inputs.Restart(numberedAbove);

        private protected sealed override void Play(double seconds, bool sendInput)
        {
            DeliverUnheard();
            _prediction.Reconcile(Tick, sending: sendInput && _inputs.Sampler != null);
            if (sendInput && _inputs.Sampler != null) SendInput(seconds);
            _prediction.Show(seconds, sampling: _inputs.Sampler != null && _inputs.Phase > 0);
        }

        private void SendInput(double seconds)
        {
            try
            {
                _inputs.Sample(Commands.Messages.Input, seconds / TickSeconds);
                while (_inputs.TrySend(Commands.Messages.Input, RenderFrame, out var input)) _prediction.Advance(input);
            }
            catch (Exception error)
            {
                Report(error);
            }
        }

        private void DeliverUnheard()
        {
            if (_unheard == null || !_calls.Any) return;
            var calls = _unheard;
            _unheard = null;
            if (_missed > 0) Report(new TickwireException(ErrorCode.Backlog, $"{_missed} calls before OnCall were dropped."));
            foreach (var call in calls) _calls.Emit(call);
        }

        private sealed class Both : IDisposable
        {
            private readonly IDisposable _first, _second;

            public Both(IDisposable first, IDisposable second) => (_first, _second) = (first, second);

            public void Dispose()
            {
                _first.Dispose();
                _second.Dispose();
            }
        }
    }
}
