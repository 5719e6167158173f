using System;

namespace Tickwire
{
    /// <summary>
    /// Turns the times at which frames arrive into a render time that stays just behind them, by docs/protocol.md. Times are
    /// in seconds.
    /// </summary>
    internal sealed class Clock
    {
        /// <summary>The most that jitter adds to the delay, in seconds and in ticks.</summary>
        public const double MaxJitterDelay = 0.4, MaxJitterTicks = 24;
        /// <summary>An error beyond this is jumped over. Slewing it away would take seconds.</summary>
        private const double Snap = 0.25;
        /// <summary>Frames must be that late for this long to be believed, since the end of a stall looks the same.</summary>
        private const double SnapPatience = 1;
        /// <summary>Render time runs this much fast or slow to reach its target, which is too little to see.</summary>
        private const double Slew = 0.1;
        private const double Margin = 0.005;

        /// <summary>Room time is counted from this tick, so that an old room loses no precision.</summary>
        private long _origin;
        /// <summary>The mean of a frame's room time less its time of arrival, and the mean distance from that.</summary>
        private double _offset, _deviation;
        private double _renderOffset, _arrivedAt, _drawnAt;
        private double? _lateSince;
        private long _samples;

        public double TickSeconds { get; private set; } = 1.0 / 30;

        /// <summary>Inside the client, as on the wire, time is counted in frames: one for every so many ticks.</summary>
        public long SendEvery { get; private set; } = 1;

        public double FrameSeconds => TickSeconds * SendEvery;
        /// <summary>The smoothed round trip, or 0 before the first pong.</summary>
        public double RoundTrip { get; private set; }

        public double Delay =>
            FrameSeconds + Margin + Math.Min(3 * _deviation, Math.Min(MaxJitterDelay, MaxJitterTicks * FrameSeconds));

        public double RenderTick => Math.Max(0, _origin + (_drawnAt + _renderOffset) / FrameSeconds);

        public double ServerTick => _origin + (_drawnAt + _offset + RoundTrip / 2) / FrameSeconds;

        /// <summary>Starts again from a welcome.</summary>
        public void Start(long tick, double tickSeconds, long sendEvery, double now)
        {
            (TickSeconds, SendEvery, _origin, _offset, _deviation) = (tickSeconds, sendEvery, tick, -now, Margin);
            (_samples, _lateSince, _arrivedAt, _drawnAt, _renderOffset) = (0, null, now, now, -now - Delay);
        }

        public void Observe(long tick, double now)
        {
            double error = (tick - _origin) * FrameSeconds - now - _offset;
            _lateSince = error < -Snap ? _lateSince ?? now : null;
            if (_samples == 0 || error > Snap || now - _lateSince > SnapPatience)
            {
                (_offset, _samples, _lateSince) = (_offset + error, 0, null);
            }
            else if (_lateSince == null)
            {
                // Weighing by time keeps a burst from counting as much as steady frames, and lets rare frames count more.
                double weight = Math.Max(Math.Clamp(now - _arrivedAt, 0.01, 0.25), 1.0 / (_samples + 1));
                _offset += error * weight;
                _deviation += (Math.Abs(error) - _deviation) * weight;
            }
            (_samples, _arrivedAt) = (_samples + 1, now);
        }

        public void ObserveRoundTrip(double seconds) =>
            RoundTrip += (Math.Max(0, seconds) - RoundTrip) * (RoundTrip == 0 ? 1 : 0.25);

        public void Advance(double now)
        {
            double error = _offset - Delay - _renderOffset, most = Math.Max(0, now - _drawnAt) * Slew;
            _renderOffset += Math.Abs(error) > Snap ? error : Math.Clamp(error, -most, most);
            _drawnAt = now;
        }
    }
}
