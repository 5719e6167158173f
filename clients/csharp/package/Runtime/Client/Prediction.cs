using System;
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>
    /// A copy of what the game's <c>input</c> hook does to an entity's predicted fields. It may call the room's
    /// <c>Spawn</c>, and must have no other effect.
    /// </summary>
    public delegate void Step<in TEntity, in TInput>(TEntity entity, TInput input, float seconds);

    /// <summary>Runs this client's entities ahead of the server, and fades out the difference when it guessed wrong.</summary>
    internal sealed class Prediction<TInput>
    {
        private const double Tolerance = 1e-3;

        private readonly World _world;
        private readonly Inputs<TInput> _inputs;
        private readonly Clock _clock;
        private readonly Stats _stats;
        private readonly Action<Exception> _report;
        private readonly List<(Kind Kind, Step<Entity, TInput> Step)> _steps = new();
        private readonly List<Forecast> _forecasts = new();
        /// <summary>The room's tick as of the last frame, and whether the coming input will be sent.</summary>
        private (long Tick, bool Sending) _now;

        public Prediction(World world, Inputs<TInput> inputs, Clock clock, Stats stats, Action<Exception> report) =>
            (_world, _inputs, _clock, _stats, _report) = (world, inputs, clock, stats, report);

        /// <summary>Whether the server has said anything since the last <see cref="Reconcile"/>.</summary>
        public bool Stale { get; set; }

        /// <summary>Calls a step with the entity's properties reading and writing <paramref name="cells"/>.</summary>
        public static void Run(Step<Entity, TInput> step, NetState net, Value[] cells, TInput input, float seconds)
        {
            var shown = net.Shown;
            (net.Shown, net.Stepping) = (cells, true);
            try
            {
                step(net.Entity, input, seconds);
            }
            finally
            {
                (net.Shown, net.Stepping) = (shown, false);
            }
        }

        /// <summary>Sets a kind's step, or with null stops predicting it.</summary>
        public void Set(Kind kind, Step<Entity, TInput>? step)
        {
            _steps.RemoveAll(entry => entry.Kind == kind);
            _forecasts.RemoveAll(forecast => forecast.Net.Type == kind);
            if (step != null) _steps.Add((kind, step));
            (kind.IsPredicted, Stale) = (step != null, true);
            foreach (var entity in kind.Entities) _world.Assign(entity.Net);
        }

        /// <summary>Starts again from the server's state and replays the inputs that it does not include.</summary>
        public void Reconcile(long tick, bool sending)
        {
            _now = (tick, sending);
            if (!Stale) return;
            Stale = false;
            _forecasts.RemoveAll(forecast => !forecast.Net.Mine);
            Replay(spawned: false);
            SettleSpawns(evenIfUnchanged: true);
        }

        public void Advance(TInput input)
        {
            foreach (var forecast in _forecasts) Run(forecast, forecast.Now, input, _inputs.Last);
            SettleSpawns();
        }

        /// <summary>
        /// Shows each entity part of the way through the coming input, so that a key press shows on this very frame.
        /// </summary>
        public void Show(double seconds, bool sampling)
        {
            double fade = OwnerFade.Fade(seconds);
            // What these steps spawn joins the list, and so is shown too.
            for (int i = 0; i < _forecasts.Count; i++)
            {
                var forecast = _forecasts[i];
                var (net, now, ahead) = (forecast.Net, forecast.Now, forecast.Scratch);
                now.CopyTo(ahead, 0);
                if (sampling) Run(forecast, ahead, _inputs.Next, _inputs.Last + 1);
                foreach (var cell in net.Type.Stepped)
                {
                    if ((cell.Flags & Flags.Predicted) != 0) net.Shown[cell.At] = ahead[cell.At];
                }
                foreach (var lane in net.Type.Smoothed)
                {
                    if ((lane.Flags & Flags.Predicted) == 0) continue;
                    double lead = Difference(lane, ahead, now) * _inputs.Phase;
                    forecast.Errors[lane.At] *= fade;
                    net.Shown[lane.At].Number = now[lane.At].Number + lead + forecast.Errors[lane.At];
                }
                if (net.SpawnOffset == null) SettleSpawns();
            }
        }

        private static double Difference(CellInfo lane, Value[] these, Value[] those) =>
            lane.Difference(these[lane.At].Number, those[lane.At].Number);

        private void SettleSpawns(bool evenIfUnchanged = false)
        {
            var (spawns, last) = (_world.Spawns, _inputs.Last);
            bool changed = spawns.Settle(last - _inputs.Unapplied.Count + 1, _now.Sending ? last + 1 : last);
            if (spawns.HasAnyFor(last + 1)) _inputs.Promise();
            if (changed || evenIfUnchanged) Replay(spawned: true);
        }

        /// <summary>Replays the entities that steps have spawned, or else the others.</summary>
        private void Replay(bool spawned)
        {
            foreach (var (kind, step) in _steps)
            {
                foreach (var entity in kind.Entities)
                {
                    if (entity.Net.Mine && entity.Net.SpawnOffset.HasValue == spawned) Replay(ForecastOf(entity.Net, step));
                }
            }
        }

        private Forecast ForecastOf(NetState net, Step<Entity, TInput> step)
        {
            foreach (var known in _forecasts)
            {
                if (known.Net == net) return known;
            }
            _forecasts.Add(new Forecast(net, step));
            return _forecasts[_forecasts.Count - 1];
        }

        private void Replay(Forecast forecast)
        {
            var (net, guessed, replayed) = (forecast.Net, forecast.Now, forecast.Scratch);
            net.Latest.CopyTo(replayed, 0);
            if (net.SpawnOffset == null)
            {
                foreach (var (number, input) in _inputs.Unapplied) Run(forecast, replayed, input, number);
            }
            else
            {
                long steps = Spawns.Steps(net, _inputs.Last, _now.Tick);
                for (; steps > 0; steps--) Run(forecast, replayed, _inputs.Newest, _inputs.Last);
            }
            (forecast.Now, forecast.Scratch) = (replayed, guessed);

            bool jumped = forecast.Teleports != net.Header.Teleports, corrected = false;
            forecast.Teleports = net.Header.Teleports;
            foreach (var lane in net.Type.Smoothed)
            {
                if ((lane.Flags & Flags.Predicted) == 0) continue;
                double error = Difference(lane, guessed, replayed), total = forecast.Errors[lane.At] + error;
                forecast.Errors[lane.At] = jumped || !double.IsFinite(total) ? 0 : total;
                corrected |= !jumped && Math.Abs(error) > Tolerance;
            }
            if (corrected) _stats.Corrections++;
        }

        private void Run(Forecast forecast, Value[] cells, TInput input, long number)
        {
            _world.Spawns.Begin(forecast.Net, number, number <= _inputs.Last);
            try
            {
                Run(forecast.Step, forecast.Net, cells, input, (float)_clock.TickSeconds);
            }
            catch (Exception error)
            {
                _report(error);
            }
            _world.Spawns.End();
        }

        private sealed class Forecast
        {
            private readonly Entity _entity;
            public readonly Step<Entity, TInput> Step;
            /// <summary>What is still shown of past wrong guesses, by cell.</summary>
            public readonly double[] Errors;
            /// <summary>The entity after every input sent so far.</summary>
            public Value[] Now;
            public Value[] Scratch;
            /// <summary>Null at first, since a first forecast has nothing to be wrong about.</summary>
            public int? Teleports;

            public Forecast(NetState net, Step<Entity, TInput> step) =>
                (_entity, Step, Errors, Now, Scratch) =
                    (net.Entity, step, new double[net.Type.Width], new Value[net.Type.Width], new Value[net.Type.Width]);

            /// <summary>A predicted spawn gets another when it is confirmed.</summary>
            public NetState Net => _entity.Net;
        }
    }
}
