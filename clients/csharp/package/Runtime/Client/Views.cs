using System;
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>Optional, for an object that stands for an entity.</summary>
    public interface IView
    {
        /// <summary>Runs on each poll, after entities have moved.</summary>
        void Update(float seconds);

        void Remove(RemoveReason reason);
    }

    /// <summary>
    /// Keeps one of the program's objects for each entity. A kind that turns up with no entry is reported once.
    /// </summary>
    public sealed class Views<TView> : IDisposable where TView : class
    {
        private readonly Room _room;
        private readonly Dictionary<Type, Func<Entity, TView?>> _makers = new();
        private readonly Dictionary<Entity, TView> _views = new();
        private readonly HashSet<string> _reported = new();
        private readonly IDisposable[] _subscriptions;

        internal Views(Room room, Action<Views<TView>> kinds)
        {
            _room = room;
            kinds(this);
            _subscriptions = new[] { room.OnAdd<Entity>(Make), room.OnRemove<Entity>(Remove), room.OnFrame(Update) };
        }

        public TView? this[Entity entity] => _views.TryGetValue(entity, out var view) ? view : null;

        public Views<TView> Add<T>(Func<T, TView?> make) where T : Entity
        {
            _makers[typeof(T)] = entity => make((T)entity);
            return this;
        }

        public Views<TView> Ignore<T>() where T : Entity => Add<T>(_ => null);

        /// <summary>Stops following the room. The objects are left as they are.</summary>
        public void Dispose()
        {
            foreach (var subscription in _subscriptions) subscription.Dispose();
        }

        private void Make(Entity entity)
        {
            if (_makers.TryGetValue(entity.GetType(), out var make))
            {
                if (make(entity) is { } view) _views[entity] = view;
            }
            else if (_reported.Add(entity.Net.Kind))
            {
                throw new TickwireException(
                    ErrorCode.UnboundKind,
                    $"Nothing is bound to the kind {entity.Net.Kind}. Add or Ignore it.");
            }
        }

        private void Remove(Entity entity, RemoveReason reason)
        {
            if (_views.Remove(entity, out var view)) (view as IView)?.Remove(reason);
        }

        private void Update(float seconds)
        {
            foreach (var view in _views.Values)
            {
                if (view is IView moving)
                {
                    _room.Guard(static news => news.View.Update(news.Seconds), (View: moving, Seconds: seconds));
                }
            }
        }
    }
}
