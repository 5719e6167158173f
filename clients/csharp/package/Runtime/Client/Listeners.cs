using System;
using System.Linq;

namespace Tickwire
{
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
