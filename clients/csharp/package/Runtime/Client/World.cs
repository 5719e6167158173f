using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickwire
{
    /// <summary>The entities in view. It takes in what a frame did to their parts, and then tells the listeners.</summary>
    internal sealed class World
    {
        private readonly Action<Exception> _report;
        private readonly List<Kind> _kinds = new();
        private readonly Dictionary<Type, Kind> _kindsByClass = new();
        private readonly Dictionary<long, Entity> _entities = new();
        private readonly Dictionary<string, Entity> _placed = new();
        private readonly List<NetState> _touched = new();
        private readonly List<NetState> _added = new(), _changed = new(), _removed = new();
        private readonly Entity _blankState;

        public World(Game game, Interpolation? interpolation, Writes writes, Action<Exception> report)
        {
            (Interpolation, Writes, _report) = (interpolation, writes, report);
            (Pages, Added, Removed) = (new Pages(this), new(report), new(report));
            foreach (var (schema, create) in game.Schema.Kinds.Zip(game.Factories, (schema, create) => (schema, create)))
            {
                _kinds.Add(_kindsByClass[create().GetType()] = new Kind(schema, create, report));
            }
            _blankState = Create(EntityId.None, _kinds[0]).Entity;
        }

        public Pages Pages { get; }
        public Writes Writes { get; }
        /// <summary>Null if entities show the latest values.</summary>
        public Interpolation? Interpolation { get; }
        public PlayerId Player { get; set; }
        public Entity State => _kinds[0].Entities.Count > 0 ? _kinds[0].Entities[0] : _blankState;
        /// <summary>Every entity but the room's state.</summary>
        public IEnumerable<Entity> All => _kinds.Skip(1).SelectMany(kind => kind.Entities);
        public Listeners<Entity> Added { get; }
        public Listeners<(Entity Entity, RemoveReason Reason)> Removed { get; }

        public Kind KindOf<T>() where T : Entity => _kindsByClass.TryGetValue(typeof(T), out var kind)
            ? kind
            : throw new ArgumentException($"{typeof(T)} is not one of this game's kinds.");

        public Entity? Get(EntityId id) => id != EntityId.None && _entities.TryGetValue((long)id, out var entity) ? entity : null;

        public Entity? Placed(string name) => _placed.TryGetValue(name, out var entity) ? entity : null;

        /// <summary>Starts on a welcome's schema. Kinds that this build lacks are decoded as the server describes them.</summary>
        public void Adopt(Schema wire)
        {
            Pages.Reset();
            Pages.Kinds = wire.Kinds.Select((schema, number) =>
            {
                var kind = number == 0 ? _kinds[0] : _kinds.Skip(1).FirstOrDefault(known => known.Name == schema.Name);
                if (kind == null) _kinds.Add(kind = new Kind(schema, () => new Entity(), _report));
                return new KindLayout(schema, kind);
            }).ToArray();
        }

        public NetState Create(EntityId id, Kind kind) => new(this, id, kind);

        public void Touch(NetState net)
        {
            if (net.Touched) return;
            net.Touched = true;
            _touched.Add(net);
        }

        /// <summary>
        /// Forgets the entities that a frame touched before it turned out to be unsound. The resume sends them again.
        /// </summary>
        public void Abandon()
        {
            foreach (var net in _touched) net.Touched = net.Alive && net.Parts[0] == null;
            _touched.RemoveAll(net => !net.Touched);
        }

        /// <summary>Brings every touched entity up to date, before any listener runs.</summary>
        public void Apply(long tick)
        {
            foreach (var net in _touched)
            {
                net.Touched = false;
                if (net.Parts[0] == null)
                {
                    if (net.Alive) _removed.Add(net);
                }
                else if (net.Alive)
                {
                    Update(net, tick);
                }
                else
                {
                    Add(net);
                }
            }
            _touched.Clear();
        }

        public void ReportAddedAndChanged(long tick)
        {
            foreach (var net in _added)
            {
                net.Announced = true;
                net.Type.Added.Emit(net.Entity);
                if (net.Type != _kinds[0]) Added.Emit(net.Entity);
            }
            _added.Clear();
            foreach (var net in _changed) ReportChanges(net, tick);
            _changed.Clear();
        }

        /// <summary>Removals go last, so that a call made in the same tick still finds its entity.</summary>
        public void ReportRemoved(RemoveReason? reason = null)
        {
            foreach (var net in _removed)
            {
                Unlist(net);
                var news = (net.Entity, reason ?? (net.Destroyed ? RemoveReason.Destroyed : RemoveReason.OutOfView));
                net.Type.Removed.Emit(news);
                if (net.Type != _kinds[0]) Removed.Emit(news);
                // A team or owner part can outlast the public one, and then the same object comes back into view.
                (net.Track, net.Announced, net.Destroyed) = (null, false, false);
            }
            _removed.Clear();
        }

        public void Clear()
        {
            Pages.Clear();
            Interpolation?.Clear();
            _touched.Clear();
            _removed.AddRange(_kinds.SelectMany(kind => kind.Entities).Select(entity => entity.Net));
            ReportRemoved(RemoveReason.Reset);
        }

        /// <summary>
        /// Works out which of an entity's fields are this client's to show, and takes the server's values if that changed.
        /// </summary>
        public void Assign(NetState net, bool corrected = false)
        {
            var controlled = !net.Mine ? Flags.None : Flags.OwnerWrites | (net.Type.IsPredicted ? Flags.Predicted : Flags.None);
            var retaken = (controlled ^ net.Controlled) | (corrected ? controlled & Flags.OwnerWrites : Flags.None);
            net.Controlled = controlled;
            if ((retaken & Flags.OwnerWrites) != 0) net.Wrote = false;
            foreach (var field in net.Type.Fields)
            {
                if (field.Has(retaken)) field.In(net.Latest).CopyTo(field.In(net.Shown));
            }
        }

        private void Add(NetState net)
        {
            net.Rewritten = true;
            Gather(net);
            net.Latest.CopyTo(net.Shown, 0);
            (net.Alive, net.ReportedOwner, net.Place) = (true, net.Owner, net.Type.Entities.Count);
            net.Type.Entities.Add(net.Entity);
            _entities[(long)net.Id] = net.Entity;
            if (net.Placed != "") _placed[net.Placed] = net.Entity;
            Assign(net);
            _added.Add(net);
        }

        private void Update(NetState net, long tick)
        {
            var (kind, old, oldParts, rewritten) = (net.Type, net.Header, net.AppliedParts, net.Rewritten);
            if (kind.IsCompared) net.Latest.AsSpan().CopyTo(net.Before ??= new Value[kind.Width]);
            else net.Before = null;
            Gather(net);
            if (rewritten)
            {
                Assign(net, corrected: net.Header.Epoch != old.Epoch);
                Replace(net, old.Placed ?? "");
            }

            var held = net.Controlled | (Interpolation == null ? Flags.None : Flags.InStep);
            foreach (var cell in kind.Stepped)
            {
                if ((cell.Flags & held) == 0) net.Shown[cell.At] = net.Latest[cell.At];
            }
            if (Interpolation == null) Interpolation.Skip(net);
            else Interpolation.Record(net, tick, old.Teleports, partsChanged: oldParts != net.AppliedParts);
            if (kind.IsCompared || net.Owner != old.Owner) _changed.Add(net);
        }

        /// <summary>Copies the parts into the entity, lowest first, so that a higher part's value counts.</summary>
        private static void Gather(NetState net)
        {
            if (net.Rewritten)
            {
                Array.Clear(net.Latest, 0, net.Latest.Length);
                (net.Header, net.AppliedParts) = (net.Parts[0]!.Header, net.HeldParts);
            }
            foreach (var part in net.Parts)
            {
                part?.CopyLanes(net.Latest);
                if (net.Rewritten) part?.CopyPlain(net.Latest);
            }
            (net.Rewritten, net.Destroyed) = (false, false);
        }

        private void Replace(NetState net, string oldName)
        {
            if (net.Placed == oldName) return;
            if (Placed(oldName) == net.Entity) _placed.Remove(oldName);
            if (net.Placed != "") _placed[net.Placed] = net.Entity;
        }

        private void ReportChanges(NetState net, long tick)
        {
            var oldOwner = net.ReportedOwner;
            net.ReportedOwner = net.Owner;
            if (oldOwner != net.Owner) net.Type.OwnerChanged.Emit((net.Entity, oldOwner));
            if (net.Before == null) return;
            foreach (var field in net.Type.Fields)
            {
                bool delayed = Interpolation != null && field.Has(Flags.InStep);
                if (!(delayed || field.Changed.Any) || Value.Same(field.In(net.Latest), field.In(net.Before))) continue;
                if (delayed) Interpolation!.Delay(net, field, tick);
                else field.Changed.Emit(new Change(net.Entity, net.Latest, net.Before, field.Start));
            }
        }

        private void Unlist(NetState net)
        {
            var entities = net.Type.Entities;
            var last = entities[entities.Count - 1];
            (entities[net.Place], last.Net.Place) = (last, net.Place);
            entities.RemoveAt(entities.Count - 1);
            (net.Alive, net.Controlled) = (false, Flags.None);
            if (_entities.TryGetValue((long)net.Id, out var holder) && holder == net.Entity) _entities.Remove((long)net.Id);
            if (Placed(net.Placed) == net.Entity) _placed.Remove(net.Placed);
        }
    }
}
