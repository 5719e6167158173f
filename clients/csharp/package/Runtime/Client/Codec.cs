using System;
using System.Text;

namespace Tickwire
{
    /// <summary>
    /// Moves values between the server's bytes and this build's cells. The two types are matched by name once for each
    /// welcome: what only the server has is read and dropped or sent blank, and what only this build has stays blank.
    /// </summary>
    internal sealed class Codec
    {
        private const int MaxCells = 1 << 24;

        /// <summary>A codec for each of the wire type's members.</summary>
        private readonly Codec[] _members;
        /// <summary>For each of the server's variants, the index of this build's, or a negative number of its own.</summary>
        private readonly int[] _variants;
        /// <summary>Stands in for the caller's cells when this build has no place for the value.</summary>
        private readonly Value[]? _spare;
        private readonly int _offset;
        private readonly string _path;

        /// <param name="wire">The server's type.</param>
        /// <param name="local">This build's type, if it has one.</param>
        /// <param name="path">What to call the value in errors.</param>
        /// <param name="offset">Where the value lies among the cells that the caller passes.</param>
        public Codec(DataType wire, DataType? local, string path, int offset = 0)
        {
            bool matched = local != null && Compatible(wire, local);
            (Wire, Local, _path) = (wire, matched ? local! : wire, path);
            if (matched) _offset = offset;
            else _spare = new Value[wire.Width];

            bool named = wire.IsStruct || wire.Tag == Tag.Enum;
            _members = new Codec[wire.Members.Length];
            _variants = new int[wire.Tag == Tag.Enum ? wire.Members.Length : 0];
            for (int i = 0; i < _members.Length; i++)
            {
                var member = wire.Members[i];
                var ours = named && matched ? Local.Find(member.Name) : Local.Members[i];
                _members[i] = new Codec(member.Type, ours?.Type, named ? $"{path}.{member.Name}" : path, ours?.Offset ?? 0);
                if (wire.Tag == Tag.Enum) _variants[i] = ours == null ? ~i : Array.IndexOf(Local.Members, ours);
            }
        }

        public DataType Wire { get; }
        /// <summary>This build's type, or the server's if this build has none that fits.</summary>
        public DataType Local { get; }

        public static bool Compatible(DataType wire, DataType local) =>
            wire.Tag == local.Tag || (wire.IsNumber && local.IsNumber) || (wire.IsStruct && local.IsStruct);

        /// <summary>Whether two sets of the caller's cells hold the same value.</summary>
        public bool Same(Value[] these, Value[] those) =>
            _spare != null || Value.Same(these.AsSpan(_offset, Local.Width), those.AsSpan(_offset, Local.Width));

        /// <summary>Reads a value into blank cells.</summary>
        public void Read(ref Reader reader, Span<Value> cells)
        {
            cells = _spare ?? cells.Slice(_offset);
            switch (Wire.Tag)
            {
                case Tag.Bool: cells[0].Bits = reader.Bool() ? 1 : 0; break;
                case Tag.Unsigned: cells[0].Number = reader.U64(); break;
                case Tag.Signed: cells[0].Number = reader.Int(); break;
                case Tag.U64: cells[0].Bits = (long)reader.U64(); break;
                case Tag.I64: cells[0].Bits = reader.Int(); break;
                case Tag.F32: cells[0].Number = reader.F32(); break;
                case Tag.F64: cells[0].Number = reader.F64(); break;
                case Tag.Fixed or Tag.Angle: cells[0].Number = reader.Int32() * Wire.Step; break;
                case Tag.String: cells[0].Text = reader.String(); break;
                case Tag.Entity or Tag.Player: cells[0].Bits = reader.UInt(); break;
                case Tag.List or Tag.Set or Tag.Map: cells[0].Entries = ReadEntries(ref reader); break;
                case Tag.Option:
                    cells[0].Bits = reader.Bool() ? 1 : 0;
                    if (cells[0].Bits != 0) _members[0].Read(ref reader, cells);
                    break;
                case Tag.Enum:
                    int variant = reader.Index(_variants.Length, "variant");
                    cells[0].Bits = _variants[variant];
                    _members[variant].Read(ref reader, cells);
                    break;
                default:
                    foreach (var member in _members) member.Read(ref reader, cells);
                    break;
            }
        }

        /// <summary>Reads a count and that many entries of this collection, or only their keys.</summary>
        public Entries ReadEntries(ref Reader reader, bool keysOnly = false)
        {
            int count = reader.Count(), stride = keysOnly ? Local.Members[0].Type.Width : Local.Stride;
            if (count == 0) return Entries.None;
            if ((long)count * stride > MaxCells) throw TickwireException.BadFrame("a collection is too large");
            var cells = new Value[count * stride];
            for (int i = 0; i < count; i++)
            {
                for (int member = 0; member < (keysOnly ? 1 : _members.Length); member++)
                {
                    _members[member].Read(ref reader, cells.AsSpan(i * stride));
                }
            }
            return new Entries(cells, count, stride);
        }

        /// <summary>Writes a value, or throws <see cref="ErrorCode.BadValue"/> for one that the server would refuse.</summary>
        /// <param name="writer">Where to write it.</param>
        /// <param name="cells">The value. With no cells, the server's blank value is written.</param>
        /// <param name="clamp">Brings numbers into range where it would otherwise throw.</param>
        public void Write(Writer writer, ReadOnlySpan<Value> cells, bool clamp = false)
        {
            cells = _spare != null || cells.IsEmpty ? default : cells.Slice(_offset);
            clamp |= cells.IsEmpty;
            var first = cells.IsEmpty ? default : cells[0];
            switch (Wire.Tag)
            {
                case Tag.Bool or Tag.U64 or Tag.Entity or Tag.Player: writer.UInt(first.Bits); break;
                case Tag.I64: writer.Int(first.Bits); break;
                case Tag.Unsigned: writer.UInt((long)InRange(first.Number, clamp)); break;
                case Tag.Signed: writer.Int((long)InRange(first.Number, clamp)); break;
                case Tag.F32: writer.F32((float)InRange(first.Number, clamp)); break;
                case Tag.F64: writer.F64(InRange(first.Number, clamp)); break;
                case Tag.Fixed or Tag.Angle: writer.Int(Quantize(InRange(first.Number, clamp), clamp)); break;
                case Tag.Rotation:
                    var rotation = cells.IsEmpty || Local.Width != 4 ? Quat.Identity : Cells.Rotation(cells);
                    foreach (float axis in stackalloc[] { rotation.X, rotation.Y, rotation.Z, rotation.W })
                    {
                        writer.Int(_members[0].Quantize(_members[0].InRange(axis, clamp), clamp));
                    }
                    break;
                case Tag.String:
                    CheckLimit(Encoding.UTF8.GetByteCount(first.Text), "bytes");
                    writer.String(first.Text);
                    break;
                case Tag.List or Tag.Set or Tag.Map:
                    var entries = first.Entries;
                    CheckLimit(entries.Count, "entries");
                    writer.UInt(entries.Count);
                    for (int i = 0; i < entries.Count; i++)
                    {
                        foreach (var member in _members) member.Write(writer, entries.Cells.AsSpan(i * entries.Stride), clamp);
                    }
                    break;
                case Tag.Option:
                    writer.UInt(first.Bits);
                    if (first.Bits != 0) _members[0].Write(writer, cells, clamp);
                    break;
                case Tag.Enum:
                    int variant = cells.IsEmpty ? 0 : Array.IndexOf(_variants, (int)first.Bits);
                    if (variant < 0) throw BadValue("is a variant that the server does not have");
                    writer.UInt(variant);
                    _members[variant].Write(writer, cells, clamp);
                    break;
                default:
                    foreach (var member in _members) member.Write(writer, cells, clamp);
                    break;
            }
        }

        private double InRange(double number, bool clamp)
        {
            if (clamp) return Math.Max(Wire.Min, Math.Min(Wire.Max, double.IsNaN(number) ? 0 : number));
            if (Wire.Tag is Tag.Unsigned or Tag.Signed && number % 1 != 0) throw BadValue("must be a whole number");
            // A bound such as 0.1 is a little larger as a float, and must still pass.
            double slack = Wire.IsLane ? Math.Abs(number) * 1.2e-7 : 0;
            if (double.IsFinite(number) && number >= Wire.Min - slack && number <= Wire.Max + slack) return number;
            throw BadValue(FormattableString.Invariant($"is {number}, outside {Wire.Min} to {Wire.Max}"));
        }

        private int Quantize(double number, bool clamp)
        {
            double steps = Math.Round(number / Wire.Step, MidpointRounding.AwayFromZero);
            if (Wire.Tag == Tag.Angle) return Lane.Wrap((int)(steps % (1 << Wire.AngleBits)), Wire.AngleBits);
            if (!clamp && Math.Abs(steps) > int.MaxValue) throw BadValue("is too large for its step");
            return (int)Math.Clamp(steps, -int.MaxValue, int.MaxValue);
        }

        private void CheckLimit(int count, string unit)
        {
            if (count > Wire.Limit) throw BadValue($"has {count} {unit}, and the limit is {Wire.Limit}");
        }

        private TickwireException BadValue(string why) => new(ErrorCode.BadValue, $"{_path} {why}");
    }

    /// <summary>The codecs of a game's messages, for one server's schema.</summary>
    internal sealed class Messages
    {
        public Messages(Schema wire, Schema local)
        {
            Input = new Codec(wire.Input, local.Input, "input");
            Command = new Codec(wire.Command, local.Command, "command");
            EntityCommand = new Codec(wire.EntityCommand, local.EntityCommand, "command");
            Request = new Codec(wire.Request, local.Request, "request");
            Reply = new Codec(wire.Reply, local.Reply, "reply");
            Call = new Codec(wire.Call, local.Call, "call");
        }

        public Codec Input { get; }
        public Codec Command { get; }
        public Codec EntityCommand { get; }
        public Codec Request { get; }
        public Codec Reply { get; }
        public Codec Call { get; }
    }
}
