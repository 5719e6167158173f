using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>The pages that the server has this client watch, and the parts in their slots.</summary>
    internal sealed class Pages
    {
        private const int IndexBits = 22;

        private readonly World _world;
        private readonly List<(long Id, List<Part> Slots)> _pages = new();
        private readonly Dictionary<long, List<Part>> _pagesById = new();
        private readonly Stack<List<Part>> _sparePages = new();
        private readonly Dictionary<long, Part> _parts = new();
        /// <summary>The entity whose generation holds each index.</summary>
        private readonly Dictionary<long, NetState> _holders = new();
        /// <summary>Parts that may be in no slot when the frame ends.</summary>
        private readonly List<Part> _loose = new();
        private long _frame;

        public Pages(World world) => _world = world;

        /// <summary>The server's kinds, by their number on the wire.</summary>
        public KindLayout[] Kinds { get; set; } = System.Array.Empty<KindLayout>();

        /// <summary>Whether the last frame had motion, and so promises a frame for the next tick.</summary>
        public bool HadMotion { get; private set; }

        /// <summary>The entity whose parts are held at this id's index.</summary>
        public NetState? Holder(NetId id) => _holders.GetValueOrDefault((long)id & ((1 << IndexBits) - 1));

        public void ReadMotion(ref Reader reader, long tick)
        {
            (_frame, HadMotion) = (_frame + 1, false);
            var bits = new BitReader(reader.Rest);
            foreach (var (_, slots) in _pages)
            {
                if (!bits.Bit()) continue;
                bool all = bits.Bit();
                HadMotion = true;
                for (long slot = 0; slot < slots.Count; slot++)
                {
                    if (!all && (slot += bits.Magnitude(0, out _)) >= slots.Count) break;
                    var part = slots[(int)slot];
                    part.Move(ref bits, tick);
                    _world.Touch(part.Net);
                }
            }
            reader.Take((bits.Position + 7) >> 3);
        }

        public void ReadPatch(long key, ref Reader reader)
        {
            var changes = new Reader(reader.Take(reader.UInt()));
            var part = Find(key);
            if (part.ChangedIn == _frame) return;
            Rewrite(part);
            part.ReadPatch(changes);
        }

        public Part ReadState(long key, ref Reader reader, long tick)
        {
            long index = key >> 2, head = reader.UInt();
            var has = (StateHas)(head & 7);
            long generation = (has & StateHas.Generation) != 0 ? reader.UInt() : 1;
            int number = Reader.Within(key & 3, 3, "part");
            if (index >> IndexBits != 0 || generation >> (53 - IndexBits) != 0)
            {
                throw TickwireException.BadFrame("an entity's id is too large");
            }
            var layout = Kinds[Reader.Within(head >> 3, Kinds.Length, "kind")];
            var id = (NetId)(generation << IndexBits | index);

            if (!_holders.TryGetValue(index, out var net) || net.Id != id || net.Type != layout.Kind)
            {
                if (net != null) Evict(net);
                _holders[index] = net = _world.Create(id, layout.Kind);
            }
            if (!_parts.TryGetValue(key, out var part))
            {
                _parts[key] = part = new Part(key, net, layout.Parts[number]);
                _loose.Add(part);
            }
            (part.Net, net.Parts[number], net.Layout) = (net, part, layout);
            Rewrite(part);
            part.ReadState(ref reader, layout.Parts[number], has, tick);
            return part;
        }

        public void Enter(long page, long key) => Hold(Slots(page), Find(key));

        public void Leave(long page, ref Reader reader, bool destroyed)
        {
            var slots = Slots(page);
            int slot = reader.Index(slots.Count, "slot");
            var part = slots[slot];
            slots[slot] = slots[slots.Count - 1];
            slots.RemoveAt(slots.Count - 1);
            Release(part);
            if (!destroyed) return;
            part.Net.Destroyed = true;
            _world.Touch(part.Net);
        }

        public void Watch(long page, ref Reader reader, long tick)
        {
            var slots = _sparePages.Count > 0 ? _sparePages.Pop() : new List<Part>();
            if (!_pagesById.TryAdd(page, slots)) throw TickwireException.BadFrame($"page {page} is watched twice");
            _pages.Add((page, slots));
            long key = 0;
            for (int count = reader.Count(); count > 0; count--) Hold(slots, ReadState(key += reader.Int(), ref reader, tick));
        }

        public void Unwatch(long page)
        {
            var slots = Slots(page);
            _pagesById.Remove(page);
            int place = 0;
            while (_pages[place].Id != page) place++;
            _pages.RemoveAt(place);
            foreach (var part in slots) Release(part);
            slots.Clear();
            _sparePages.Push(slots);
        }

        /// <summary>Removes all pages. Their parts stay until <see cref="Complete"/>, so that entities do not blink.</summary>
        public void Reset()
        {
            foreach (var (_, slots) in _pages)
            {
                foreach (var part in slots) (part.Slots, part.Kept) = (0, true);
            }
            _pages.Clear();
            _pagesById.Clear();
            (HadMotion, _world.IsSteady) = (false, false);
        }

        public void Complete()
        {
            foreach (var part in _parts.Values)
            {
                if (part.Kept) _loose.Add(part);
                part.Kept = false;
            }
        }

        /// <summary>Drops the parts that are in no slot, at the end of a frame.</summary>
        public void Sweep()
        {
            foreach (var part in _loose)
            {
                if (part.Slots > 0 || part.Kept || !_parts.Remove(part.Key)) continue;
                var net = part.Net;
                if (net.Parts[part.Number] != part) continue;
                net.Parts[part.Number] = null;
                if (part.Number == 0) KeepLastValues(part);
                Rewrite(part);
                if (net.HeldParts == 0) _holders.Remove(part.Key >> 2);
            }
            _loose.Clear();
        }

        public void Clear()
        {
            Reset();
            _parts.Clear();
            _holders.Clear();
            _loose.Clear();
        }

        /// <summary>An entity is drawn for a while after its public part has gone, or has passed to another generation.</summary>
        private static void KeepLastValues(Part part)
        {
            part.CopyLanes(part.Net.Latest);
            part.CopyPlain(part.Net.Latest);
            part.Net.LastFlags = part.Header.Flags;
        }

        private void Evict(NetState net)
        {
            if (net.Parts[0] is { } part) KeepLastValues(part);
            System.Array.Clear(net.Parts, 0, net.Parts.Length);
            net.Destroyed = true;
            _world.Touch(net);
        }

        private void Rewrite(Part part)
        {
            part.ChangedIn = _frame;
            part.Net.Rewritten = true;
            _world.Touch(part.Net);
        }

        private static void Hold(List<Part> slots, Part part)
        {
            slots.Add(part);
            (part.Slots, part.Kept) = (part.Slots + 1, false);
        }

        private void Release(Part part)
        {
            if (--part.Slots == 0) _loose.Add(part);
        }

        private Part Find(long key) =>
            _parts.TryGetValue(key, out var part) ? part : throw TickwireException.BadFrame($"there is no part {key}");

        private List<Part> Slots(long page) =>
            _pagesById.TryGetValue(page, out var slots) ? slots : throw TickwireException.BadFrame($"there is no page {page}");
    }
}
