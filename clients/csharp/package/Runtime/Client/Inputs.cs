using System;
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>Samples input on every poll and sends one a tick. It keeps those that the server has yet to apply.</summary>
    internal sealed class Inputs<TInput>
    {
        /// <summary>Over four seconds of inputs at 30 Hz; the server gives up on a client long before.</summary>
        private const int MaxUnapplied = 128;
        /// <summary>While this many key presses wait for a tick, the sampler is not asked for more.</summary>
        private const int MaxPresses = 3;
        private const double MaxCatchUpTicks = 4;

        private readonly Packets _packets;
        private readonly Converter<TInput> _converter;
        private readonly DataType _type;
        private readonly Value[] _given;
        private readonly Queue<TInput> _presses = new();
        private readonly Writer _sample = new();
        private Value[] _sampled, _previous;
        private TInput _latest = default!;

        public Inputs(Packets packets, Converter<TInput> converter, DataType type)
        {
            (_packets, _converter, _type) = (packets, converter, type);
            (_given, _sampled, _previous) = (new Value[type.Width], new Value[type.Width], new Value[type.Width]);
        }

        public Func<TInput>? Sampler { get; set; }

        /// <summary>As the server will decode them, oldest first.</summary>
        public Queue<(long Number, TInput Input)> Unapplied { get; } = new();

        /// <summary>The last input sent.</summary>
        public TInput Newest { get; private set; } = default!;

        /// <summary>Its number.</summary>
        public long Last { get; private set; }

        /// <summary>How much of the tick for <see cref="Next"/> has passed.</summary>
        public double Phase { get; private set; }

        /// <summary>The input that the coming tick will send, unless a later sample replaces it.</summary>
        public TInput Next => _presses.Count > 0 ? _presses.Peek() : _latest;

        public void Sample(Codec codec, double ticksPassed)
        {
            if (_presses.Count < MaxPresses)
            {
                // A trip through the codec rounds and clamps it as the server will.
                var body = _sample.Clear();
                codec.Write(body, _converter.Fill(_given, Sampler!()), clamp: true);
                (_previous, _sampled) = (_sampled, _previous);
                Array.Clear(_sampled, 0, _sampled.Length);
                var reader = new Reader(body.Written.Span);
                codec.Read(ref reader, _sampled);
                _latest = _converter.Load(_sampled, 0);
                if (DiffersBeyondNumbers(_type, 0)) _presses.Enqueue(_latest);
            }
            Phase = Math.Min(Phase + ticksPassed, MaxCatchUpTicks);
        }

        /// <summary>Sends the next input if its tick has come.</summary>
        public bool TrySend(Codec codec, double renderTick, out TInput input)
        {
            input = Next;
            if (Phase < 1) return false;
            Phase--;
            _presses.TryDequeue(out _);
            var body = _packets.Begin(Item.Input, _packets.Stamp(renderTick, number: ++Last));
            codec.Write(body, _converter.Fill(_given, input), clamp: true);
            _packets.Add();
            if (Unapplied.Count == MaxUnapplied) Unapplied.Dequeue();
            Unapplied.Enqueue((Last, input));
            Newest = input;
            return true;
        }

        /// <summary>Makes sure that <see cref="Next"/> is sent, since the player has seen it spawn something.</summary>
        public void Promise()
        {
            if (_presses.Count == 0) _presses.Enqueue(_latest);
        }

        public void Applied(long number)
        {
            while (Unapplied.Count > 0 && Unapplied.Peek().Number <= number) Unapplied.Dequeue();
        }

        /// <summary>
        /// Inputs are not sent twice, so those that a lost connection or an old scene took will never be applied.
        /// </summary>
        public void Restart(long? numberedAbove)
        {
            Unapplied.Clear();
            Last = numberedAbove ?? Last;
        }

        private bool DiffersBeyondNumbers(DataType type, int at)
        {
            if (type.IsNumber || type.Width == 0) return false;
            if (!type.IsStruct && !Value.Same(_sampled.AsSpan(at, 1), _previous.AsSpan(at, 1))) return true;
            if (type.Tag == Tag.Enum)
            {
                return _sampled[at].Bits >= 0 && DiffersBeyondNumbers(type.Members[_sampled[at].Bits].Type, at + 1);
            }
            if (!type.IsStruct && type.Tag != Tag.Option) return false;
            foreach (var member in type.Members)
            {
                if (DiffersBeyondNumbers(member.Type, at + member.Offset)) return true;
            }
            return false;
        }
    }
}
