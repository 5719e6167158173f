using System;

namespace Tickwire
{
    /// <summary>
    /// Turns the times at which frames arrive into a render time that stays just behind them. Times are in seconds.
    /// </summary>
    internal sealed class Clock
    {
        /// <summary>The most that jitter may add to the delay.</summary>
        public const double MaxMargin = 0.4;
        /// <summary>How long an arrival counts, so that the clock follows a route or a server that has slowed down.</summary>
        private const double Window = 4;
        /// <summary>Render time runs at most this much fast or slow, which the eye does not notice.</summary>
        private const double MaxSlew = 0.1;
        private const double SnapBeyond = 0.5;

        /// <summary>Recent frames: when each came, and how long after its tick by this clock.</summary>
        private readonly (double At, double Lag)[] _arrivals = new (double, double)[64];
        private long _count;
        private double _earliest, _updatedAt;

        public double TickSeconds { get; private set; } = 1.0 / 30;
        public double RenderTick { get; private set; }
        public double Delay { get; private set; }
        /// <summary>The smoothed round trip, or 0 before the first pong.</summary>
        public double RoundTrip { get; private set; }

        public double ServerTick => (_updatedAt - _earliest + RoundTrip / 2) / TickSeconds;

        /// <summary>
        /// Starts measuring anew, since a room that moved has paused. Render time carries on if the timeline does.
        /// </summary>
        public void Start(long tick, double tickSeconds, double now, bool sameTimeline)
        {
            TickSeconds = tickSeconds;
            ForgetArrivals();
            Observe(tick, now);
            if (!sameTimeline) (RenderTick, _updatedAt) = (Target(now), now);
        }

        public void ForgetArrivals() => _count = 0;

        public void Observe(long tick, double now)
        {
            _arrivals[_count++ % _arrivals.Length] = (now, now - tick * TickSeconds);
            double latest = double.MinValue, nextLatest = double.MinValue;
            _earliest = double.MaxValue;
            foreach (var (at, lag) in _arrivals.AsSpan(0, (int)Math.Min(_count, _arrivals.Length)))
            {
                if (now - at > Window) continue;
                _earliest = Math.Min(_earliest, lag);
                (latest, nextLatest) = (Math.Max(latest, lag), Math.Max(nextLatest, Math.Min(latest, lag)));
            }
            // One stray frame is left to extrapolation; two make the margin.
            Delay = TickSeconds + Math.Clamp(nextLatest - _earliest, TickSeconds / 4, Math.Max(MaxMargin, TickSeconds / 4));
        }

        public void ObserveRoundTrip(double seconds) =>
            RoundTrip += (Math.Max(0, seconds) - RoundTrip) * (RoundTrip == 0 ? 1 : 0.25);

        public void Advance(double now)
        {
            double ticks = (now - _updatedAt) / TickSeconds;
            double error = Target(now) - (RenderTick + ticks);
            bool snaps = Math.Abs(error) * TickSeconds > SnapBeyond;
            RenderTick += ticks + (snaps ? error : Math.Clamp(error, -ticks * MaxSlew, ticks * MaxSlew));
            _updatedAt = now;
        }

        private double Target(double now) => (now - _earliest - Delay) / TickSeconds;
    }
}
