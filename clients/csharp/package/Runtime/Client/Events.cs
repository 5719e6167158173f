using System;
using System.Linq;

namespace Tickwire
{
    public enum RoomStatus
    {
        /// <summary>Not yet welcomed.</summary>
        Connecting,
        /// <summary>Loading a scene, or receiving its first state.</summary>
        Loading,
        Playing,
        Reconnecting,
        Closed,
    }

    public enum RemoveReason
    {
        Destroyed,
        OutOfView,
        /// <summary>The client started afresh, or the room closed.</summary>
        Reset,
        /// <summary>A step spawned it, and the server did not.</summary>
        Rejected,
    }

    /// <summary>A field's value after and before a change: the cells of each, and where the field starts in them.</summary>
    internal readonly struct Change
    {
        public readonly Entity Entity;
        public readonly Value[] Now, Old;
        public readonly int At;

        public Change(Entity entity, Value[] now, Value[] old, int at) => (Entity, Now, Old, At) = (entity, now, old, at);
    }

    /// <summary>Callbacks that may add and remove callbacks, or throw, without disturbing one another.</summary>
    internal sealed class Listeners<T>
    {
        private readonly Action<Exception> _report;
        private Subscription[] _all = Array.Empty<Subscription>();

        public Listeners(Action<Exception> report) => _report = report;

        public bool Any => _all.Length > 0;

        public IDisposable Add(Action<T> listener)
        {
            var subscription = new Subscription(this, listener);
            _all = _all.Append(subscription).ToArray();
            return subscription;
        }

        public void Emit(T news)
        {
            foreach (var subscription in _all)
            {
                if (subscription.Listener != null) Tell(subscription.Listener, news, _report);
            }
        }

        public static void Tell(Action<T> listener, T news, Action<Exception> report)
        {
            try
            {
                listener(news);
            }
            catch (Exception error)
            {
                report(error);
            }
        }

        private sealed class Subscription : IDisposable
        {
            private readonly Listeners<T> _owner;

            public Subscription(Listeners<T> owner, Action<T> listener) => (_owner, Listener) = (owner, listener);

            public Action<T>? Listener { get; private set; }

            public void Dispose()
            {
                Listener = null;
                _owner._all = _owner._all.Where(other => other != this).ToArray();
            }
        }
    }
}
