using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickwire
{
    /// <summary>
    /// Where a field lies in an entity's cells. One that only some players see starts with a flag, as an option does.
    /// </summary>
    internal sealed class KindField
    {
        public KindField(Member member, int start, bool isPrivate, Action<Exception> report)
        {
            (Name, Type, Flags, Start, IsPrivate) = (member.Name, member.Type, member.Flags, start, isPrivate);
            Changed = new Listeners<Change>(report);
        }

        public string Name { get; }
        public DataType Type { get; }
        public Flags Flags { get; }
        public int Start { get; }
        public bool IsPrivate { get; }
        public Listeners<Change> Changed { get; }
        public int ValueStart => IsPrivate ? Start + 1 : Start;
        public int Width => Type.Width + ValueStart - Start;

        public bool Has(Flags flags) => (Flags & flags) != 0;

        public Span<Value> In(Value[] cells) => cells.AsSpan(Start, Width);
    }

    internal enum Blend : byte
    {
        Linear,
        /// <summary>The short way round.</summary>
        Angle,
        /// <summary>The first of a rotation's four cells, which blend linearly once both ends have the same sign.</summary>
        Rotation,
    }

    internal readonly struct CellInfo
    {
        public readonly int At;
        public readonly Flags Flags;
        public readonly Blend Blend;
        public readonly bool IsPrivate;

        public CellInfo(int at, KindField field, Blend blend) =>
            (At, Flags, Blend, IsPrivate) = (at, field.Flags, blend, field.IsPrivate);

        /// <summary>The short way round for an angle, and 0 where an end is infinite or not a number.</summary>
        public double Difference(double to, double from)
        {
            double change = to - from;
            if (!double.IsFinite(change)) return 0;
            return Blend == Blend.Angle ? change - 2 * Math.PI * Math.Round(change / (2 * Math.PI)) : change;
        }
    }

    /// <summary>A kind as this build knows it, with one room's entities of it and their listeners.</summary>
    internal sealed class Kind
    {
        public Kind(KindSchema schema, Func<Entity> create, Action<Exception> report)
        {
            (Name, Create) = (schema.Name, create);
            (Added, Removed, OwnerChanged) = (new(report), new(report), new(report));
            var fields = new List<KindField>();
            var smoothed = new List<CellInfo>();
            for (int part = 0; part < schema.Parts.Length; part++)
            {
                foreach (var member in schema.Parts[part].Where(member => fields.All(known => known.Name != member.Name)))
                {
                    var field = new KindField(member, Width, part > 0, report);
                    fields.Add(field);
                    Width += field.Width;
                    if (!field.Has(Flags.Snap)) FindLanes(field, field.Type, field.ValueStart, smoothed);
                }
            }
            (Fields, Smoothed) = (fields.ToArray(), smoothed.ToArray());
            var lanes = new HashSet<int>(smoothed.Select(lane => lane.At));
            Stepped = fields
                .SelectMany(
                    field => Enumerable.Range(field.Start, field.Width).Select(at => new CellInfo(at, field, Blend.Linear)))
                .Where(cell => !lanes.Contains(cell.At))
                .ToArray();
            IsCompared = fields.Any(field => field.Has(Flags.InStep));
            IsSteerable = fields.Any(field => field.Has(Flags.Predicted | Flags.OwnerWrites));
            Position = fields.Find(field => field.Has(Flags.Position) && !field.IsPrivate);
            Parent = fields.Find(field => field.Has(Flags.Parent));
        }

        public string Name { get; }
        public Func<Entity> Create { get; }
        /// <summary>In the order in which bindings number them.</summary>
        public KindField[] Fields { get; }
        public int Width { get; }
        /// <summary>The cells that are interpolated.</summary>
        public CellInfo[] Smoothed { get; }
        /// <summary>The other cells, which jump from one value to the next.</summary>
        public CellInfo[] Stepped { get; }
        /// <summary>Whether anything needs to know which fields a frame changed. Other kinds skip the comparison.</summary>
        public bool IsCompared { get; set; }
        /// <summary>Whether it has a field that an owner predicts or writes.</summary>
        public bool IsSteerable { get; }
        /// <summary>Its position, if that is public, and its parent.</summary>
        public KindField? Position { get; }
        public KindField? Parent { get; }
        public bool IsPredicted { get; set; }
        public List<Entity> Entities { get; } = new();
        public Listeners<Entity> Added { get; }
        public Listeners<(Entity Entity, RemoveReason Reason)> Removed { get; }
        public Listeners<(Entity Entity, PlayerId Old)> OwnerChanged { get; }

        public KindField? Find(string name) => Array.Find(Fields, field => field.Name == name);

        private static void FindLanes(KindField field, DataType type, int at, List<CellInfo> lanes)
        {
            var blend = type.Tag == Tag.Angle ? Blend.Angle : Blend.Linear;
            if (type.IsLane || type.Tag == Tag.F64) lanes.Add(new CellInfo(at, field, blend));
            if (!type.IsStruct) return;
            foreach (var member in type.Members) FindLanes(field, member.Type, at + member.Offset, lanes);
            if (type.Tag == Tag.Rotation) lanes[lanes.Count - 4] = new CellInfo(at, field, Blend.Rotation);
        }
    }

    /// <summary>The leaves of one of the server's parts, each with its cell in an entity, or -1 if this build lacks it.</summary>
    internal sealed class PartLayout
    {
        private readonly List<(DataType, int)> _lanes = new();
        private readonly List<(Codec, int, int)> _plain = new();

        public PartLayout(Member[] members, Kind kind, PartLayout? whole)
        {
            Whole = whole;
            var fields = members.Select(member => kind.Find(member.Name)).ToArray();
            for (int i = 0; i < members.Length; i++) Flatten(members[i].Type, fields[i]?.Type, fields[i]?.ValueStart ?? 0);
            (Lanes, Plain) = (_lanes.ToArray(), _plain.ToArray());
            PresenceFlags = fields
                .Where((field, i) => field?.IsPrivate == true && Codec.Compatible(members[i].Type, field.Type))
                .Select(field => field!.Start)
                .ToArray();
        }

        public (DataType Type, int Target)[] Lanes { get; }
        /// <summary><c>Start</c> is the leaf's place in the part's own cells.</summary>
        public (Codec Codec, int Start, int Target)[] Plain { get; }
        public int[] PresenceFlags { get; }
        /// <summary>The same part of <see cref="KindLayout.Whole"/>.</summary>
        public PartLayout? Whole { get; }
        public int Width { get; private set; }

        private void Flatten(DataType wire, DataType? local, int at)
        {
            if (local != null && !Codec.Compatible(wire, local)) local = null;
            int target = local == null ? -1 : at;
            if (wire.IsLane)
            {
                _lanes.Add((wire, local?.IsFloat == true ? target : -1));
            }
            else if (wire.IsStruct)
            {
                foreach (var member in wire.Members)
                {
                    var counterpart = local?.Find(member.Name);
                    Flatten(member.Type, counterpart?.Type, at + (counterpart?.Offset ?? 0));
                }
            }
            else
            {
                var codec = new Codec(wire, local ?? wire, "");
                _plain.Add((codec, Width, target));
                Width += codec.Local.Width;
            }
        }
    }

    /// <summary>One of the server's kinds, matched with this build's.</summary>
    internal sealed class KindLayout
    {
        public KindLayout(KindSchema wire, Kind kind, bool isWhole = false)
        {
            Kind = kind;
            Writes = wire.Parts
                .SelectMany(members => members)
                .Where(member => (member.Flags & Flags.OwnerWrites) != 0)
                .Select(member => (Wire: member, Ours: kind.Find(member.Name)))
                .Select(field => new Codec(field.Wire.Type, field.Ours?.Type, field.Wire.Name, field.Ours?.ValueStart ?? 0))
                .ToArray();
            if (!isWhole && Writes.Any(codec => codec.Hides))
            {
                Whole = new KindLayout(wire, new Kind(wire, kind.Create, _ => { }), isWhole: true);
            }
            Parts = wire.Parts.Select((members, part) => new PartLayout(members, kind, Whole?.Parts[part])).ToArray();
        }

        public Kind Kind { get; }
        public PartLayout[] Parts { get; }
        /// <summary>The fields of a write, each reading from an entity's cells.</summary>
        public Codec[] Writes { get; }
        /// <summary>The kind as the server has it, if its owner-writes fields hold more than this build can see.</summary>
        public KindLayout? Whole { get; }
    }
}
