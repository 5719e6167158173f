using System;
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>Shows entities as they were at render time. It visits only those that are moving.</summary>
    internal sealed class Interpolation
    {
        private const double MaxExtrapolationSeconds = 0.1;
        /// <summary>How far back a history reaches: the longest delay, and room for the clock to catch up.</summary>
        private const double HistorySeconds = Clock.MaxJitterDelay + 0.1;

        private readonly Clock _clock;
        private readonly List<(NetState Net, History History)> _moving = new();

        public Interpolation(Clock clock) => _clock = clock;

        public double RenderTick => _clock.RenderTick;

        /// <summary>Shows an entity's latest values at once.</summary>
        public static void Skip(NetState net)
        {
            foreach (var lane in net.Type.Smoothed)
            {
                if ((lane.Flags & net.Controlled) == 0) net.Shown[lane.At].Bits = net.Latest[lane.At].Bits;
            }
        }

        public void Record(NetState net, long tick, int oldTeleports, bool partsChanged)
        {
            if (net.OwnerFade == null && (net.History?.Holds(net) ?? !HasMoved(net))) return;
            // A history is made on the first move, so things that never move cost no history.
            var history = net.History ??= new History(net, Rows(), tick - 1, oldTeleports);
            history.Record(net, tick);
            if (partsChanged) history.RestartPrivate();
            if (!history.Moving) _moving.Add((net, history));
            history.Moving = true;
        }

        /// <param name="lastTick">The tick of the last frame received.</param>
        /// <param name="hadMotion">Whether that frame had motion, and so promises one for the next tick.</param>
        public void Show(long lastTick, bool hadMotion)
        {
            double render = _clock.RenderTick, furthest = lastTick + MaxExtrapolationSeconds / _clock.FrameSeconds;
            for (int i = _moving.Count - 1; i >= 0; i--)
            {
                var (net, history) = _moving[i];
                bool stopped = history.Last < lastTick || !hadMotion || net.Gone != 0;
                if (net.History == history) history.Show(net, Math.Min(render, stopped ? history.Last : furthest));
                if (net.History == history && (!stopped || render < history.Last || net.OwnerFade != null)) continue;
                history.Moving = false;
                _moving[i] = _moving[_moving.Count - 1];
                _moving.RemoveAt(_moving.Count - 1);
            }
        }

        /// <summary>The last tick whose changes are due. Nothing waits for longer than a history reaches back.</summary>
        public double Due(long lastTick) => Math.Max(_clock.RenderTick, lastTick - Rows());

        public void Clear() => _moving.Clear();

        private static bool HasMoved(NetState net)
        {
            foreach (var lane in net.Type.Smoothed)
            {
                if (net.Shown[lane.At].Bits != net.Latest[lane.At].Bits) return true;
            }
            return false;
        }

        private int Rows()
        {
            int rows = 4;
            while (rows < 256 && rows * _clock.FrameSeconds < HistorySeconds) rows *= 2;
            return rows;
        }
    }
}
