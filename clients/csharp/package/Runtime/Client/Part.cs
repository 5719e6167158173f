using System;

namespace Tickwire
{
    /// <summary>One moving number, as both ends remember it.</summary>
    internal struct Lane
    {
        public int Value, Step, Scale;
        public bool Fell;

        public static int Wrap(int value, int bits) => value << (32 - bits) >> (32 - bits);

        /// <param name="bits">The frame's motion.</param>
        /// <param name="angleBits">0 unless the lane is an angle.</param>
        public void Move(ref BitReader bits, int angleBits)
        {
            uint code = bits.Magnitude(Scale >> 1, out int width);
            if (width == 0 && Scale > 0) Scale--;
            else if (width >= 2) Scale++;
            if (angleBits > 0)
            {
                Value = Wrap(Value + (code != 0 && bits.Bit() ? -(int)code : (int)code), angleBits);
                return;
            }
            int residual = (int)Reader.Unzigzag(code) * (Fell ? -1 : 1);
            if (residual != 0) Fell = residual < 0;
            Value += Step += residual;
        }
    }

    /// <summary>What a state holds that it could have left out.</summary>
    [Flags]
    internal enum StateHas { Generation = 1, Steps = 2, Header = 4 }

    internal struct Header
    {
        public PlayerId Owner;
        public long Epoch;
        public byte Flags;
        public string? Placed;

        public readonly int Teleports => Flags >> 1;

        public static Header Read(ref Reader reader) =>
            new() { Owner = (PlayerId)reader.UInt(), Epoch = reader.UInt(), Flags = reader.Byte(), Placed = reader.String() };
    }

    /// <summary>An entity's public, team or owner fields, as the wire carries them.</summary>
    internal sealed class Part
    {
        private PartLayout _layout;
        private Lane[] _lanes;
        private Value[] _cells;
        /// <summary>The plain leaves again, by <see cref="PartLayout.Whole"/>.</summary>
        private Value[]? _whole;
        private long _movedAt;
        private int _moveBits;

        public Part(long key, NetState net, PartLayout layout)
        {
            (Key, Net, _layout) = (key, net, layout);
            (_lanes, _cells) = (new Lane[layout.Lanes.Length], new Value[layout.Width]);
        }

        public long Key { get; }
        public int Number => (int)(Key & 3);
        public NetState Net { get; set; }
        public Header Header { get; private set; }
        /// <summary>How many slots hold it.</summary>
        public int Slots { get; set; }
        /// <summary>It lost its slots to a reset, and waits for the next complete.</summary>
        public bool Kept { get; set; }
        /// <summary>The last frame that gave it a patch or a state.</summary>
        public long ChangedIn { get; set; }

        public void ReadState(ref Reader reader, PartLayout layout, StateHas has, long tick)
        {
            if (layout != _layout) (_layout, _lanes, _cells) = (layout, new Lane[layout.Lanes.Length], new Value[layout.Width]);
            _movedAt = tick;
            foreach (ref var lane in _lanes.AsSpan())
            {
                lane.Value = reader.Int32();
                ulong packed = (has & StateHas.Steps) != 0 ? reader.U64() : 0;
                (lane.Step, lane.Scale, lane.Fell) = ((int)Reader.Unzigzag(packed >> 7), (int)(packed >> 1 & 63), (packed & 1) == 1);
            }
            if (Number == 0) Header = (has & StateHas.Header) != 0 ? Header.Read(ref reader) : new Header { Placed = "" };
            Array.Clear(_cells, 0, _cells.Length);
            _whole = null;
            if (layout.Whole != null)
            {
                var again = reader;
                _whole = new Value[layout.Whole.Width];
                foreach (var (codec, start, _) in layout.Whole.Plain) codec.Read(ref again, _whole.AsSpan(start));
            }
            foreach (var (codec, start, _) in layout.Plain) codec.Read(ref reader, _cells.AsSpan(start));
        }

        public void ReadPatch(Reader changes)
        {
            int headers = Number == 0 ? 1 : 0;
            while (!changes.AtEnd)
            {
                int leaf = changes.Index(_layout.Plain.Length + headers, "leaf") - headers;
                if (leaf < 0)
                {
                    Header = Header.Read(ref changes);
                    continue;
                }
                if (_layout.Whole?.Plain[leaf] is var (exact, at, _))
                {
                    var again = changes;
                    Patch.Apply(exact, ref again, _whole.AsSpan(at, exact.Local.Width));
                }
                var (codec, start, _) = _layout.Plain[leaf];
                Patch.Apply(codec, ref changes, _cells.AsSpan(start, codec.Local.Width));
            }
        }

        public void Move(ref BitReader bits, long tick)
        {
            if (_movedAt == tick)
            {
                bits.Skip(_moveBits);
                return;
            }
            int start = bits.Position;
            for (int i = 0; i < _lanes.Length; i++)
            {
                if (_movedAt != tick - 1) _lanes[i].Step = 0;
                _lanes[i].Move(ref bits, _layout.Lanes[i].Type.AngleBits);
            }
            (_movedAt, _moveBits) = (tick, bits.Position - start);
        }

        public void CopyLanes(Value[] cells) => CopyLanes(_layout, cells);

        public void CopyPlain(Value[] cells) => CopyPlain(_layout, _cells, cells);

        /// <summary>Copies all of it into the cells of <paramref name="kind"/>'s whole, unless it is of an earlier schema.</summary>
        public void CopyWhole(KindLayout kind, Value[] cells)
        {
            if (_layout != kind.Parts[Number]) return;
            CopyLanes(_layout.Whole!, cells);
            CopyPlain(_layout.Whole!, _whole!, cells);
        }

        private void CopyLanes(PartLayout layout, Value[] cells)
        {
            for (int i = 0; i < _lanes.Length; i++)
            {
                var (type, target) = layout.Lanes[i];
                if (target < 0) continue;
                cells[target].Number = type.Tag == Tag.F32
                    ? BitConverter.Int32BitsToSingle(_lanes[i].Value)
                    : _lanes[i].Value * type.Step;
            }
        }

        private static void CopyPlain(PartLayout layout, Value[] leaves, Value[] cells)
        {
            foreach (int flag in layout.PresenceFlags) cells[flag].Bits = 1;
            foreach (var (codec, start, target) in layout.Plain)
            {
                var leaf = leaves.AsSpan(start, codec.Local.Width);
                if (target >= 0 && codec.Fits(leaf)) leaf.CopyTo(cells.AsSpan(target));
            }
        }
    }
}
