using System;
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>
    /// Entities that a step spawns, from the moment that it does until the server confirms or rejects them. A step runs many
    /// times for one input. The last run decides what is spawned. The run in which the input was sent decides its values, since a
    /// later one may read a world that has moved on.
    /// </summary>
    internal sealed class Spawns
    {
        /// <summary>A replay takes no more steps than this.</summary>
        private const int MaxSteps = 128;

        private readonly World _world;
        /// <summary>In the order spawned.</summary>
        private readonly List<Unconfirmed> _unconfirmed = new();
        private (NetState Source, long Input)? _running;
        private bool _spawned, _isSent;

        public Spawns(World world) => _world = world;

        /// <summary>
        /// The steps from a spawned entity's latest values to the input numbered <paramref name="last"/>. It moves with the room's
        /// ticks and not with inputs, so they are how much older it is here than there.
        /// </summary>
        public static long Steps(NetState net, long last, long tick)
        {
            long exact = last + net.SpawnOffset!.Value - (net.Id == NetId.None ? 0 : tick);
            long steps = Math.Clamp(exact, 0, MaxSteps);
            net.SpawnOffset += steps - exact;
            return steps;
        }

        /// <summary>An entity's step is about to run for the input with this number.</summary>
        public void Begin(NetState source, long input, bool isSent)
        {
            _isSent = isSent;
            _running = source.SpawnOffset == null ? (source, input) : null;
            foreach (var it in _unconfirmed) it.Doubtful |= it.Cause == _running;
        }

        public void End() => _running = null;

        /// <summary>Gives blank values to the entity that the running step spawns next, and returns it, unless its values are fixed.</summary>
        public NetState? Spawn(Kind kind)
        {
            if (_running is not { } cause) return null;
            Unconfirmed? spawned = null;
            foreach (var it in _unconfirmed)
            {
                if (it.Doubtful && it.Cause == cause && it.Net.Type == kind) spawned ??= it;
            }
            if (spawned == null) _unconfirmed.Add(spawned = new Unconfirmed(cause, _world.Create(NetId.None, kind)));
            spawned.Doubtful = false;
            if (spawned.IsFixed) return null;
            var net = spawned.Net;
            (spawned.IsFixed, _spawned, net.SpawnOffset) = (_isSent, true, 1 - cause.Input);
            Array.Clear(net.Latest, 0, net.Latest.Length);
            return net;
        }

        /// <summary>
        /// Adds and removes what the runs so far have spawned, or no longer do. Only the inputs from <paramref name="first"/> to
        /// <paramref name="last"/> can still spawn anything. Returns whether any entity has new values.
        /// </summary>
        public bool Settle(long first, long last)
        {
            for (int i = _unconfirmed.Count - 1; i >= 0; i--)
            {
                var it = _unconfirmed[i];
                if (!it.Doubtful && it.Cause.Input >= first && it.Cause.Input <= last) continue;
                _unconfirmed.RemoveAt(i);
                if (it.Net.Alive) _world.Remove(it.Net, RemoveReason.Rejected);
            }
            for (int i = 0; i < _unconfirmed.Count; i++)
            {
                if (!_unconfirmed[i].Net.Alive) _world.AddPredicted(_unconfirmed[i].Net);
            }
            bool spawned = _spawned;
            _spawned = false;
            return spawned;
        }

        public bool HasAnyFor(long input)
        {
            foreach (var it in _unconfirmed)
            {
                if (it.Cause.Input == input) return true;
            }
            return false;
        }

        /// <summary>Pairs a frame's records with what was predicted, before its entities are added.</summary>
        /// <param name="records">The frame's.</param>
        /// <param name="tick">The room's tick, as of that frame.</param>
        public void Hear(List<SpawnRecord> records, long tick)
        {
            foreach (var record in records)
            {
                var (kind, before) = (_world.Pages.Holder(record.Entity)?.Type, record.Ordinal);
                foreach (var it in _unconfirmed)
                {
                    if (it.Cause.Input != record.Input || it.Net.Type != kind || before-- != 0) continue;
                    it.Answer = (record.Entity, tick - record.Age - record.Input);
                }
            }
        }

        /// <summary>If a new entity was predicted, gives it that one's object and place, and returns true.</summary>
        public bool TakeOver(NetState net)
        {
            for (int i = 0; i < _unconfirmed.Count; i++)
            {
                var predicted = _unconfirmed[i].Net;
                if (_unconfirmed[i].Answer is not var (id, offset) || id != net.Id) continue;
                _unconfirmed.RemoveAt(i);
                (net.Entity, net.Place, net.Announced, net.SpawnOffset) = (predicted.Entity, predicted.Place, true, offset);
                net.Entity.Net = net;
                return true;
            }
            return false;
        }

        public void Clear() => _unconfirmed.Clear();

        private sealed class Unconfirmed
        {
            public readonly (NetState Source, long Input) Cause;
            public readonly NetState Net;
            /// <summary>Its cause has run again, and has not yet spawned it.</summary>
            public bool Doubtful;
            /// <summary>Its values are from a run of an input that had been sent.</summary>
            public bool IsFixed;
            public (NetId Entity, long Offset)? Answer;

            public Unconfirmed((NetState, long) cause, NetState net) => (Cause, Net) = (cause, net);
        }
    }
}
