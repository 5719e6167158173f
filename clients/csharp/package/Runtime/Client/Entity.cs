using System;
using System.Collections;
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>
    /// Something in the room. It stays the same object while it is in view. Generated subclasses have its fields, smoothed and
    /// predicted; an entity of a kind that the bindings lack is a plain <see cref="Entity"/>.
    /// </summary>
    public class Entity
    {
        /// <summary>Its id, owner and everything else that is not one of the game's fields.</summary>
        public NetState Net { get; internal set; } = null!;
    }

    /// <summary>Names a field of a kind, as in <c>Fighter.Fields.Health</c>.</summary>
    public sealed class Field<TEntity, T> where TEntity : Entity
    {
        private readonly bool _skipsFlag;

        /// <param name="index">Its place among the kind's fields.</param>
        /// <param name="load">Reads it.</param>
        /// <param name="store">Writes it, if it is predicted or owner-writes. When hidden, such a field is blank.</param>
        public Field(int index, Load<T> load, Store<T>? store = null) =>
            (Index, Load, Store, _skipsFlag) = (index, load, store, store != null);

        internal int Index { get; }
        internal Load<T> Load { get; }
        internal Store<T>? Store { get; }

        /// <summary>The value that the entity shows now.</summary>
        public T Get(TEntity entity) => Load(entity.Net.Shown, Start(entity.Net));

        /// <summary>The value as the server last sent it: not smoothed, delayed or predicted.</summary>
        public T Latest(TEntity entity) => Load(entity.Net.Latest, Start(entity.Net));

        /// <summary>
        /// Sets a predicted field from inside a prediction step, or an owner-writes field at any time. Without authority it
        /// returns false and changes nothing.
        /// </summary>
        public bool Set(TEntity entity, T value)
        {
            var net = entity.Net;
            var field = net.Type.Fields[Index];
            if (!net.MayWrite(field)) return false;
            Value[]? before = null;
            // The old value goes the way of the new one, so that only what the program changed differs.
            if (net.Layout?.Whole != null && !net.Stepping) Put(before = (Value[])net.Shown.Clone(), field, Get(entity));
            var draft = net.Draft();
            Put(draft, field, value);
            net.Commit(draft, before);
            return true;
        }

        internal T From(Change change, Value[] cells) =>
            Load(cells, change.At + Start(change.Entity.Net) - change.Entity.Net.Type.Fields[Index].Start);

        private void Put(Value[] cells, KindField field, T value)
        {
            Array.Clear(cells, field.ValueStart, field.Type.Width);
            Store!(cells, field.ValueStart, value);
        }

        private int Start(NetState net) => _skipsFlag ? net.Type.Fields[Index].ValueStart : net.Type.Fields[Index].Start;
    }

    /// <summary>What the framework knows about an entity.</summary>
    public sealed class NetState
    {
        internal readonly Part?[] Parts = new Part?[3];
        internal readonly World World;
        internal Entity Entity;
        internal readonly Kind Type;
        internal readonly Value[] Latest;
        /// <summary>What its properties read. During a prediction step, these are the step's cells.</summary>
        internal Value[] Shown;
        /// <summary><see cref="Latest"/> as it was before this frame, if the kind is compared.</summary>
        internal Value[]? Before;
        internal KindLayout? Layout;
        /// <summary>Its last write, in the cells of that layout's <see cref="KindLayout.Whole"/>.</summary>
        internal (KindLayout? Layout, Value[] Cells) Written;
        internal Header Header;
        /// <summary><see cref="Latest"/> as it arrived, while the entity waits to be drawn.</summary>
        internal Value[]? Arrived;
        /// <summary>The flags of its header in the frame that took it away.</summary>
        internal byte LastFlags;
        /// <summary>The tick in which it arrived, and once it is taken away, the first tick that is drawn without it.</summary>
        internal long Born, Gone;
        internal History? History;
        internal OwnerFade? OwnerFade;
        /// <summary>Fields with any of these flags show this client's values and not the server's.</summary>
        internal Flags Controlled;
        internal PlayerId ReportedOwner;
        /// <summary>
        /// If a step spawned it: what to add to the newest input's number, less the tick once it is confirmed, to get its steps.
        /// </summary>
        internal long? SpawnOffset;
        internal int Place, AppliedParts;
        internal bool Touched, Rewritten, Destroyed, Announced, Stepping, Wrote, WritePending;
        private Value[]? _draft;

        internal NetState(World world, NetId id, Kind kind)
        {
            (World, Id, Type, Entity) = (world, id, kind, kind.Create());
            (Latest, Shown) = (new Value[kind.Width], new Value[kind.Width]);
            Entity.Net = this;
        }

        /// <summary>It is <see cref="NetId.None"/> for a predicted spawn that the server has yet to confirm.</summary>
        public NetId Id { get; }

        /// <summary>The kind's name in Rust.</summary>
        public string Kind => Type.Name;

        public PlayerId Owner => Header.Owner;

        /// <summary>Whether this client has authority over it.</summary>
        public bool Mine => Alive && Gone == 0 && Owner != PlayerId.None && Owner == World.Player;

        /// <summary>Whether it is some player's avatar. With <see cref="Mine"/>, it is the local player.</summary>
        public bool Avatar => (Header.Flags & 1) != 0;

        /// <summary>Its scene-object id, or the empty string.</summary>
        public string Placed => Header.Placed ?? "";

        /// <summary>False once it is removed.</summary>
        public bool Alive { get; internal set; }

        /// <summary>Whether its kind has a <c>#[net(parent)]</c> field.</summary>
        public bool CanRide => Type.Parent != null;

        /// <summary>What it is drawn on. Its parent field may be ahead of that, by the interpolation delay.</summary>
        public Entity? Parent => World.Get(World.Attachment.ParentOf(this));

        /// <summary>
        /// Where to draw it. It is null with no public position, and while the client has not been sent what it rides on.
        /// </summary>
        public Placement? WorldPosition => World.Attachment.PoseOf(this);

        /// <summary>Its position field as shown, which is relative to its parent if it has one.</summary>
        public Placement? LocalPosition => Attachment.Local(this, Shown);

        /// <summary>
        /// Whether it comes and goes without waiting for render time, as it has no motion or this client runs it.
        /// </summary>
        internal bool IsImmediate => Type.Smoothed.Length == 0 || (Mine && (Avatar || Type.IsSteerable));

        internal int HeldParts => (Parts[0] == null ? 0 : 1) | (Parts[1] == null ? 0 : 2) | (Parts[2] == null ? 0 : 4);

        /// <summary>Finds a value by its Rust names, such as <c>transform.at</c>, for code that has no bindings.</summary>
        public FieldPath? Find(string path) => FieldPath.Find(this, path);

        /// <summary>The field that the game marks as its position.</summary>
        public FieldPath? FindPosition() =>
            Array.Find(Type.Fields, field => field.Has(Flags.Position)) is { } field ? Find(field.Name) : null;

        /// <summary>Its latest fields, in the protocol's JSON form.</summary>
        public string ToJson() => Json.Write(Json.FromCells(Type, Latest));

        internal bool MayWrite(KindField field)
        {
            if (field.Has(Stepping ? Flags.Predicted : Flags.OwnerWrites)) return Stepping || (Mine && Id != NetId.None);
            throw new InvalidOperationException(Stepping
                ? $"A prediction step set {Kind}.{field.Name}, which is not #[net(predicted)]."
                : $"{Kind}.{field.Name} is not #[net(owner_writes)], so the client may not set it outside a prediction step.");
        }

        /// <summary>Cells to write into, so that a value that fails its check changes nothing.</summary>
        internal Value[] Draft()
        {
            if (Stepping) return Shown;
            Shown.CopyTo(_draft ??= new Value[Shown.Length], 0);
            return _draft;
        }

        internal void Commit(Value[] draft, Value[]? before = null)
        {
            if (!Stepping && !Value.Same(draft, Shown)) World.Writes.Add(this, before ?? Shown, draft);
        }
    }

    /// <summary>A live list of the entities of one kind, in no set order. Looping over it allocates nothing.</summary>
    public readonly struct EntityList<T> : IReadOnlyList<T> where T : Entity
    {
        private readonly List<Entity> _entities;

        internal EntityList(List<Entity> entities) => _entities = entities;

        public int Count => _entities.Count;

        public T this[int index] => (T)_entities[index];

        public Enumerator GetEnumerator() => new(_entities);

        IEnumerator<T> IEnumerable<T>.GetEnumerator() => GetEnumerator();

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        public struct Enumerator : IEnumerator<T>
        {
            private readonly List<Entity> _entities;
            private int _index;

            internal Enumerator(List<Entity> entities) => (_entities, _index) = (entities, -1);

            public readonly T Current => (T)_entities[_index];

            readonly object IEnumerator.Current => Current;

            public bool MoveNext() => ++_index < _entities.Count;

            public void Reset() => _index = -1;

            public readonly void Dispose() { }
        }
    }
}
