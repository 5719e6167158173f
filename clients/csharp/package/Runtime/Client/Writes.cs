using System;
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>The owner's side of owner-writes fields: they show at once, and go to the server at most once a tick.</summary>
    internal sealed class Writes
    {
        private readonly Packets _packets;
        private readonly Action<Exception> _report;
        private readonly List<NetState> _pending = new();
        private double _dueAt;

        public Writes(Packets packets, Action<Exception> report) => (_packets, _report) = (packets, report);

        /// <summary>Checks an entity's new cells and shows them.</summary>
        public void Add(NetState net, Value[] before, Value[] cells)
        {
            Encode(net, before, cells);
            cells.CopyTo(net.Shown, 0);
            net.Wrote = true;
            Repeat(net);
        }

        /// <summary>Sends an entity's last write again, as it may have been lost with a connection.</summary>
        public void Repeat(NetState net)
        {
            if (!net.Wrote || net.WritePending) return;
            net.WritePending = true;
            _pending.Add(net);
        }

        public void Send(double now, double tickSeconds)
        {
            if (_pending.Count == 0 || now < _dueAt) return;
            _dueAt = Math.Max(_dueAt, now - tickSeconds / 2) + tickSeconds;
            for (int i = 0; i < _pending.Count; i++)
            {
                var net = _pending[i];
                net.WritePending = false;
                // An entity that is still in the last connection's schema has its write repeated once the state is complete.
                if (!net.Mine || !net.Wrote || Array.IndexOf(net.World.Pages.Kinds, net.Layout) < 0) continue;
                try
                {
                    Encode(net, net.Shown, net.Shown);
                    _packets.Add();
                }
                catch (TickwireException error)
                {
                    _report(error);
                }
            }
            _pending.Clear();
        }

        private void Encode(NetState net, Value[] before, Value[] cells)
        {
            var body = _packets.Begin(Item.Write, _packets.Stamp(target: net));
            if (net.Layout!.Whole != null)
            {
                Amend(body, net, before, cells);
                return;
            }
            foreach (var codec in net.Layout.Writes)
            {
                // A value that is the server's own may lie outside what a client may send.
                codec.Write(body, cells, clamp: codec.Same(cells, net.Latest));
            }
            _packets.CheckSize();
        }

        /// <summary>Makes the program's change to the last write, or to the server's values, and keeps the result as the last.</summary>
        private void Amend(Writer body, NetState net, Value[] before, Value[] cells)
        {
            var (layout, whole, start) = (net.Layout!, net.Layout!.Whole!, body.Length);
            var last = net.Written.Cells;
            if (!net.Wrote || net.Written.Layout != layout)
            {
                last = new Value[whole.Kind.Width];
                foreach (var part in net.Parts) part?.CopyWhole(layout, last);
                if (net.Wrote) before = net.Latest;
            }
            for (int i = 0; i < layout.Writes.Length; i++) layout.Writes[i].Amend(body, before, cells, whole.Writes[i], last);
            _packets.CheckSize();
            var reader = new Reader(body.Written.Span.Slice(start));
            net.Written = (layout, new Value[whole.Kind.Width]);
            foreach (var codec in whole.Writes) codec.Read(ref reader, net.Written.Cells);
        }
    }
}
