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
        /// <summary>Entities whose coming or going waits for render time.</summary>
        private readonly List<NetState> _entering = new(), _leaving = new();
        /// <summary>Leaving entities whose id has come back into view.</summary>
        private readonly List<NetState> _overtaken = new();
        private readonly List<NetState> _handed = new();
        private readonly Delayed _delayed = new();
        private readonly Entity _blankState;

        public World(Game game, Interpolation? interpolation, Writes writes, Action<Exception> report)
        {
            (Interpolation, Writes, _report) = (interpolation, writes, report);
            (Pages, Added, Removed) = (new Pages(this), new(report), new(report));
            (Spawns, Attachment) = (new Spawns(this), new Attachment(this));
            foreach (var (schema, create) in game.Schema.Kinds.Zip(game.Factories, (schema, create) => (schema, create)))
            {
                _kinds.Add(_kindsByClass[create().GetType()] = new Kind(schema, create, report));
            }
            _blankState = Create(NetId.None, _kinds[0]).Entity;
        }

        public Pages Pages { get; }
        public Spawns Spawns { get; }
        public Attachment Attachment { get; }
        public Writes Writes { get; }
        /// <summary>Null if entities show the latest values.</summary>
        public Interpolation? Interpolation { get; }
        public PlayerId Player { get; set; }
        /// <summary>Whether the state has been complete since before this frame. If not, nothing waits for render time.</summary>
        public bool IsSteady { get; set; }
        /// <summary>Whether an entity has changed hands or parents since the last <see cref="Fade"/>.</summary>
        public bool ChangedHands { get; private set; }
        public Entity State => _kinds[0].Entities.Count > 0 ? _kinds[0].Entities[0] : _blankState;
        /// <summary>Every entity but the room's state.</summary>
        public IEnumerable<Entity> All => _kinds.Skip(1).SelectMany(kind => kind.Entities);
        public Listeners<Entity> Added { get; }
        public Listeners<(Entity Entity, RemoveReason Reason)> Removed { get; }

        private bool Waits => IsSteady && Interpolation != null;

        public Kind KindOf<T>() where T : Entity => _kindsByClass.TryGetValue(typeof(T), out var kind)
            ? kind
            : throw new ArgumentException($"{typeof(T)} is not one of this game's kinds.");

        public Entity? Get(NetId id) => id != NetId.None && _entities.TryGetValue((long)id, out var entity) ? entity : null;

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

        public NetState Create(NetId id, Kind kind) => new(this, id, kind);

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
        public void Apply(long tick, bool hasMessages)
        {
            // A call or a reply may speak of any entity that was sent before it.
            bool addsWait = Waits && !hasMessages;
            foreach (var net in _touched)
            {
                net.Touched = false;
                if (net.Parts[0] == null)
                {
                    if (net.Alive && net.Gone == 0) Retire(net, tick);
                }
                else if (net.Alive)
                {
                    // A team or owner part can outlast the public one, and then the same object comes back into view.
                    if (net.Gone != 0) _leaving.Remove(net);
                    net.Gone = 0;
                    Update(net, tick);
                }
                else
                {
                    Add(net, tick);
                }
            }
            foreach (var net in _touched)
            {
                if (net.Type.Parent != null && net.Alive && Interpolation != null) ChangedHands |= Attachment.Note(net, tick);
            }
            _touched.Clear();
            Enter(addsWait ? double.MinValue : double.MaxValue);
        }

        public void ReportAddedAndChanged(long tick)
        {
            if (!Waits) Leave(double.MaxValue);
            foreach (var net in _overtaken)
            {
                if (!_leaving.Remove(net)) continue;
                _entering.Remove(net);
                if (_added.Contains(net)) _removed.Add(net);
                else Remove(net);
            }
            _overtaken.Clear();
            foreach (var net in _changed) DelayChanges(net, tick);
            // An entity that is still to be announced reports its changes then.
            _changed.RemoveAll(net => !net.Announced);
            ReportAdded();
            foreach (var net in _changed) ReportChanges(net, net.Before);
            _changed.Clear();
        }

        /// <summary>Removals go last, so that a call made in the same tick still finds its entity.</summary>
        public void ReportRemoved(RemoveReason? reason = null)
        {
            foreach (var net in _removed) Remove(net, reason);
            _removed.Clear();
        }

        /// <summary>Moves entities to render time, and adds, changes and removes what has waited for it.</summary>
        public void Show(long lastTick)
        {
            if (Interpolation == null) return;
            double due = Interpolation.Due(lastTick);
            Interpolation.Show(lastTick, Pages.HadMotion);
            Enter(due);
            ReportAdded();
            _delayed.ReleaseUntil(due);
            Leave(due);
            ReportRemoved();
        }

        /// <summary>Adds what is left of each fade to its entity. It must follow prediction and interpolation.</summary>
        public void Fade(double seconds)
        {
            ChangedHands = false;
            for (int i = _handed.Count - 1; i >= 0; i--)
            {
                var net = _handed[i];
                if (net.Alive && net.OwnerFade?.Show(net.Shown, seconds) == true) continue;
                net.OwnerFade = null;
                _handed.RemoveAt(i);
            }
            Attachment.Draw(seconds);
        }

        public void Clear()
        {
            Pages.Clear();
            Interpolation?.Clear();
            _delayed.Clear();
            Spawns.Clear();
            _touched.Clear();
            _leaving.Clear();
            _removed.AddRange(_entering);
            _entering.Clear();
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

        /// <summary>Adds an entity that a step has spawned, whose latest values are the step's.</summary>
        public void AddPredicted(NetState net)
        {
            net.Latest.CopyTo(net.Shown, 0);
            (net.Alive, net.Header.Owner, net.ReportedOwner) = (true, Player, Player);
            Assign(net);
            List(net);
            ReportAdded();
        }

        public void Remove(NetState net, RemoveReason? reason = null)
        {
            Unlist(net);
            var news = (net.Entity, reason ?? (net.Destroyed ? RemoveReason.Destroyed : RemoveReason.OutOfView));
            if (net.Announced) net.Type.Removed.Emit(news);
            if (net.Announced && net.Type != _kinds[0]) Removed.Emit(news);
            (net.History, net.Gone, net.Announced, net.Destroyed) = (null, 0, false, false);
        }

        private void Add(NetState net, long tick)
        {
            bool confirmed = Spawns.TakeOver(net);
            if (net.Type.Parent != null) Attachment.Forget(net);
            net.Rewritten = true;
            Gather(net);
            net.Latest.CopyTo(net.Shown, 0);
            (net.Alive, net.ReportedOwner, net.Born) = (true, net.Owner, tick);
            net.Arrived = Waits && net.Type.IsCompared ? (Value[])net.Latest.Clone() : null;
            if (Get(net.Id) is { } earlier) _overtaken.Add(earlier.Net);
            _entities[(long)net.Id] = net.Entity;
            if (net.Placed != "") _placed[net.Placed] = net.Entity;
            Assign(net);
            if (!confirmed) _entering.Add(net);
        }

        private void List(NetState net)
        {
            net.Place = net.Type.Entities.Count;
            net.Type.Entities.Add(net.Entity);
            _added.Add(net);
        }

        /// <summary>Lists the entities that arrived by this tick, and those that need not wait.</summary>
        private void Enter(double due)
        {
            int kept = 0;
            for (int i = 0; i < _entering.Count; i++)
            {
                var net = _entering[i];
                if (net.Born > due && !net.IsImmediate) _entering[kept++] = net;
                else List(net);
            }
            _entering.RemoveRange(kept, _entering.Count - kept);
        }

        private void ReportAdded()
        {
            foreach (var net in _added)
            {
                net.Announced = true;
                net.Type.Added.Emit(net.Entity);
                if (net.Type != _kinds[0]) Added.Emit(net.Entity);
                ReportChanges(net, net.Arrived);
                net.Arrived = null;
            }
            _added.Clear();
        }

        private void Retire(NetState net, long tick)
        {
            if (!Waits || net.IsImmediate)
            {
                _removed.Add(net);
                return;
            }
            int teleports = net.Header.Teleports;
            net.Header.Flags = net.LastFlags;
            Interpolation!.Record(net, tick, teleports, partsChanged: false);
            // Its last place is drawn for a tick, so that no picture misses it.
            net.Gone = Math.Max(tick, (net.History?.Last ?? net.Born) + 1);
            _leaving.Add(net);
        }

        private void Leave(double due)
        {
            int kept = 0;
            for (int i = 0; i < _leaving.Count; i++)
            {
                if (_leaving[i].Gone > due) _leaving[kept++] = _leaving[i];
                else _removed.Add(_leaving[i]);
            }
            _leaving.RemoveRange(kept, _leaving.Count - kept);
        }

        private void ChangeHands(NetState net, in Header old)
        {
            bool changesHands = (old.Owner == Player) != net.Mine, teleported = old.Teleports != net.Header.Teleports;
            var (was, shown) = (net.Controlled, changesHands ? (Value[])net.Shown.Clone() : null);
            Assign(net, corrected: net.Header.Epoch != old.Epoch);
            if (changesHands || teleported) net.OwnerFade = null;
            if (shown == null || teleported || !Waits || !net.Announced) return;
            // A new owner writes on from the server's newest values, so those are not faded.
            var flags = (was ^ net.Controlled) & ~(net.Controlled & Flags.OwnerWrites);
            (net.OwnerFade, ChangedHands) = (new OwnerFade(net.Type, shown, flags), true);
            if (!_handed.Contains(net)) _handed.Add(net);
        }

        private void Update(NetState net, long tick)
        {
            var (kind, old, oldParts, rewritten) = (net.Type, net.Header, net.AppliedParts, net.Rewritten);
            if (kind.IsCompared) net.Latest.AsSpan().CopyTo(net.Before ??= new Value[kind.Width]);
            else net.Before = null;
            Gather(net);
            if (rewritten)
            {
                ChangeHands(net, old);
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

        private void DelayChanges(NetState net, long tick)
        {
            if (Interpolation == null || net.Before == null) return;
            foreach (var field in net.Type.Fields)
            {
                if (field.Has(Flags.InStep) && !Value.Same(field.In(net.Latest), field.In(net.Before)))
                {
                    _delayed.Add(net, field, tick);
                }
            }
        }

        private void ReportChanges(NetState net, Value[]? before)
        {
            var oldOwner = net.ReportedOwner;
            net.ReportedOwner = net.Owner;
            if (oldOwner != net.Owner) net.Type.OwnerChanged.Emit((net.Entity, oldOwner));
            if (before == null) return;
            foreach (var field in net.Type.Fields)
            {
                bool delayed = Interpolation != null && field.Has(Flags.InStep);
                if (delayed || !field.Changed.Any || Value.Same(field.In(net.Latest), field.In(before))) continue;
                field.Changed.Emit(new Change(net.Entity, net.Latest, before, field.Start));
            }
        }

        private void Unlist(NetState net)
        {
            var entities = net.Type.Entities;
            if (net.Announced)
            {
                var last = entities[entities.Count - 1];
                (entities[net.Place], last.Net.Place) = (last, net.Place);
                entities.RemoveAt(entities.Count - 1);
            }
            (net.Alive, net.Controlled) = (false, Flags.None);
            if (_entities.TryGetValue((long)net.Id, out var holder) && holder == net.Entity) _entities.Remove((long)net.Id);
            if (Placed(net.Placed) == net.Entity) _placed.Remove(net.Placed);
        }
    }
}
