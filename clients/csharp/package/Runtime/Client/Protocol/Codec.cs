using System;
using System.Linq;
using System.Text;

namespace Tickwire
{
    /// <summary>
    /// Moves values between the server's bytes and this build's cells. The two types are matched by name once for each
    /// welcome: what only the server has is read and dropped or sent blank, and what only this build has stays blank.
    /// A field whose two types do not fit each other is read as blank, and cannot be sent.
    /// </summary>
    internal sealed class Codec
    {
        private const int MaxCells = 1 << 24;
        private const double MaxExact = (1L << 53) - 1;

        /// <summary>A codec for each of the wire type's members.</summary>
        private readonly Codec[] _members;
        /// <summary>For each of the server's variants, the index of this build's, or a negative number of its own.</summary>
        private readonly int[] _variants;
        /// <summary>Stands in for the caller's cells when this build has no place for the value.</summary>
        private readonly Value[]? _spare;
        /// <summary>This build has a value here, which the server's type cannot take.</summary>
        private readonly bool _misfit;
        /// <summary>The server can send a number in it that this build's type cannot hold.</summary>
        private readonly bool _narrows;
        /// <summary>Where this build's value lies among the caller's cells, whether or not it fits.</summary>
        private readonly int _offset, _width;
        private readonly string _path;

        /// <param name="wire">The server's type.</param>
        /// <param name="local">This build's type, if it has one.</param>
        /// <param name="path">What to call the value in errors.</param>
        /// <param name="offset">Where the value lies among the cells that the caller passes.</param>
        public Codec(DataType wire, DataType? local, string path, int offset = 0)
        {
            bool matched = local != null && Compatible(wire, local);
            (Wire, Local, _path) = (wire, matched ? local! : wire, path);
            (_offset, _width) = (offset, local?.Width ?? 0);
            if (!matched) _spare = new Value[wire.Width];
            _misfit = !matched && local != null && local.Tag != Tag.Unit && wire.Tag != Tag.Unit;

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
            var (sent, held) = (Span(wire), Span(Local));
            _narrows = sent.Low < held.Low || sent.High > held.High || (wire.IsFloat && !Local.IsFloat)
                || _members.Any(member => member._narrows);
            Hides = !matched || _narrows || _variants.Any(variant => variant < 0) || _members.Any(member => member.Hides);
        }

        public DataType Wire { get; }
        /// <summary>This build's type, or the server's if this build has none that fits.</summary>
        public DataType Local { get; }
        /// <summary>Whether the server can send something in it that this build has no place for.</summary>
        public bool Hides { get; }

        /// <summary>Structs and enums always fit their like, since their members are matched one by one.</summary>
        public static bool Compatible(DataType wire, DataType local) => (wire.Tag, local.Tag) switch
        {
            (Tag.Struct, Tag.Struct) or (Tag.Enum, Tag.Enum) => true,
            // A predicted rotation is a struct of four in its owner's part.
            _ when wire.IsStruct && local.IsStruct => wire.Members.Length == local.Members.Length,
            _ when local.IsWide => wire.IsWide || wire.Tag is Tag.Unsigned or Tag.Signed,
            _ when local.IsNumber => wire.IsWide || wire.IsNumber,
            _ => wire.Tag == local.Tag && wire.Members.Zip(local.Members, (a, b) => Compatible(a.Type, b.Type)).All(fit => fit),
        };

        /// <summary>Whether the caller's cells, as <see cref="Read"/> left them, are the value that the server sent.</summary>
        public bool Fits(ReadOnlySpan<Value> cells) => _spare == null && Holds(cells);

        /// <summary>Whether two sets of the caller's cells hold the same value.</summary>
        public bool Same(ReadOnlySpan<Value> these, ReadOnlySpan<Value> those) =>
            Value.Same(these.Slice(_offset, _width), those.Slice(_offset, _width));

        /// <summary>Reads a value into blank cells.</summary>
        public void Read(ref Reader reader, Span<Value> cells)
        {
            cells = _spare ?? cells.Slice(_offset);
            switch (Wire.Tag)
            {
                case Tag.Bool: cells[0].Bits = reader.Bool() ? 1 : 0; break;
                case Tag.Unsigned or Tag.U64 when Local.IsWide: cells[0].Bits = (long)reader.U64(); break;
                case Tag.Signed or Tag.I64 when Local.IsWide: cells[0].Bits = reader.Int(); break;
                case Tag.Unsigned or Tag.U64: cells[0].Number = reader.U64(); break;
                case Tag.Signed or Tag.I64: cells[0].Number = reader.Int(); break;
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
            if (_misfit && !cells.IsEmpty) throw BadValue("has another type on the server");
            cells = _spare != null || cells.IsEmpty ? default : cells.Slice(_offset);
            clamp |= cells.IsEmpty;
            var first = cells.IsEmpty ? default : cells[0];
            switch (Wire.Tag)
            {
                case Tag.Bool or Tag.Entity or Tag.Player: writer.UInt(first.Bits); break;
                case Tag.U64: writer.UInt(Wide(first)); break;
                case Tag.I64: writer.Int(Wide(first)); break;
                case Tag.Unsigned: writer.UInt((long)InRange(Narrow(first), clamp)); break;
                case Tag.Signed: writer.Int((long)InRange(Narrow(first), clamp)); break;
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
                    var fields = variant >= 0 ? _members[variant] : Merged(first.Bits, out variant);
                    writer.UInt(variant);
                    fields.Write(writer, cells, clamp);
                    break;
                default:
                    foreach (var member in _members) member.Write(writer, cells, clamp);
                    break;
            }
        }

        /// <summary>
        /// As <see cref="Write"/>, except that what the program did not change stays as the server has it. That covers all that
        /// this build cannot see.
        /// </summary>
        /// <param name="writer">Where to write it.</param>
        /// <param name="before">What the program was shown.</param>
        /// <param name="after">What it made of that.</param>
        /// <param name="exact">The codec of the server's type with itself.</param>
        /// <param name="whole">The server's value, in that codec's cells.</param>
        public void Amend(Writer writer, ReadOnlySpan<Value> before, ReadOnlySpan<Value> after, Codec exact, ReadOnlySpan<Value> whole)
        {
            if (Same(before, after)) exact.Write(writer, whole, clamp: true);
            else if (_spare != null || !AmendInside(writer, before.Slice(_offset), after.Slice(_offset), exact, whole.Slice(exact._offset)))
            {
                Write(writer, after);
            }
        }

        /// <summary>Returns false, having written nothing, if the new value keeps no part of the old one.</summary>
        private bool AmendInside(Writer writer, ReadOnlySpan<Value> before, ReadOnlySpan<Value> after, Codec exact, ReadOnlySpan<Value> whole)
        {
            switch (Wire.Tag)
            {
                case Tag.Struct:
                    for (int i = 0; i < _members.Length; i++) _members[i].Amend(writer, before, after, exact._members[i], whole);
                    return true;
                case Tag.Option when (before[0].Bits & after[0].Bits & whole[0].Bits) != 0:
                    writer.UInt(1);
                    _members[0].Amend(writer, before, after, exact._members[0], whole);
                    return true;
                case Tag.Enum when before[0].Bits == after[0].Bits && _variants[whole[0].Bits] == after[0].Bits:
                    writer.UInt(whole[0].Bits);
                    _members[whole[0].Bits].Amend(writer, before, after, exact._members[whole[0].Bits], whole);
                    return true;
                case Tag.List or Tag.Set or Tag.Map:
                    AmendEntries(writer, before[0].Entries, after[0].Entries, exact, whole[0].Entries);
                    return true;
                default:
                    return false;
            }
        }

        private void AmendEntries(Writer writer, Entries before, Entries after, Codec exact, Entries whole)
        {
            if (before.Count != whole.Count) throw BadValue("has entries that this build cannot read, which a change would erase");
            CheckLimit(after.Count, "entries");
            writer.UInt(after.Count);
            int[] origins = Origins(before, after);
            for (int i = 0; i < after.Count; i++)
            {
                for (int member = 0; member < _members.Length; member++)
                {
                    if (origins[i] < 0) _members[member].Write(writer, after[i]);
                    else _members[member].Amend(writer, before[origins[i]], after[i], exact._members[member], whole[origins[i]]);
                }
            }
        }

        /// <summary>
        /// For each entry, the place of the one that it was, or -1. That is an equal one or one of the same key, or else in a list
        /// the one whose place it has. If the length is the same, those that have not moved are paired first, so that equal
        /// entries do not swap.
        /// </summary>
        private int[] Origins(Entries before, Entries after)
        {
            var (origins, isTaken) = (Enumerable.Repeat(-1, after.Count).ToArray(), new bool[before.Count]);
            Pair((old, now) => before.Count == after.Count && old == now && _members[0].Same(before[old], after[now]));
            Pair((old, now) => _members[0].Same(before[old], after[now]));
            Pair((old, now) => Wire.Tag == Tag.List && old == now);
            return origins;

            void Pair(Func<int, int, bool> rule)
            {
                for (int now = 0; now < after.Count; now++)
                {
                    for (int old = 0; old < before.Count && origins[now] < 0; old++)
                    {
                        if (!isTaken[old] && rule(old, now)) (origins[now], isTaken[old]) = (old, true);
                    }
                }
            }
        }

        /// <summary>The numbers that the C# type which bindings choose for <paramref name="type"/> holds exactly.</summary>
        private static (double Low, double High) Span(DataType type) => type.Tag switch
        {
            Tag.U64 => (0, ulong.MaxValue),
            Tag.I64 => (long.MinValue, long.MaxValue),
            Tag.F64 => (double.MinValue, double.MaxValue),
            not (Tag.Unsigned or Tag.Signed) => (float.MinValue, float.MaxValue),
            _ when type.Min >= int.MinValue && type.Max <= int.MaxValue => (int.MinValue, int.MaxValue),
            _ when type.Min >= 0 && type.Max <= uint.MaxValue => (0, uint.MaxValue),
            _ => (-MaxExact, MaxExact),
        };

        /// <summary>The codec and the index of the variant into which the server has merged one of this build's.</summary>
        private Codec Merged(long local, out int variant)
        {
            var ours = (ulong)local < (ulong)Local.Members.Length ? Local.Members[local] : null;
            variant = ours == null ? -1 : Array.FindIndex(Wire.Members, theirs => theirs.AnswersTo(ours.Name));
            if (variant < 0) throw BadValue("is a variant that the server does not have");
            return new Codec(Wire.Members[variant].Type, ours!.Type, $"{_path}.{ours.Name}", ours.Offset);
        }

        private bool Holds(ReadOnlySpan<Value> cells)
        {
            if (!_narrows) return true;
            cells = cells.Slice(_offset);
            switch (Wire.Tag)
            {
                case Tag.Option: return cells[0].Bits == 0 || _members[0].Holds(cells);
                case Tag.Enum: return _members[Array.IndexOf(_variants, (int)cells[0].Bits)].Holds(cells);
                case Tag.List or Tag.Set or Tag.Map:
                    var entries = cells[0].Entries;
                    for (int i = 0; i < entries.Count; i++)
                    {
                        if (!MembersHold(entries.Cells.AsSpan(i * entries.Stride))) return false;
                    }
                    return true;
                case Tag.Struct or Tag.Rotation: return MembersHold(cells);
                // One of the two is signed and the other is not.
                case var _ when Local.IsWide: return cells[0].Bits >= 0;
                default:
                    var (number, (low, high)) = (cells[0].Number, Span(Local));
                    return number >= low && number <= high && (Local.IsFloat || number % 1 == 0);
            }
        }

        private bool MembersHold(ReadOnlySpan<Value> cells)
        {
            foreach (var member in _members)
            {
                if (!member.Holds(cells)) return false;
            }
            return true;
        }

        private double Narrow(Value cell) => Local.Tag switch
        {
            Tag.U64 => (double)(ulong)cell.Bits,
            Tag.I64 => (double)cell.Bits,
            _ => cell.Number,
        };

        private long Wide(Value cell)
        {
            if (Local.Tag == Wire.Tag) return cell.Bits;
            if (Local.IsWide && cell.Bits >= 0) return cell.Bits;
            double number = Narrow(cell);
            if (number % 1 == 0 && Math.Abs(number) <= MaxExact && (number >= 0 || Wire.Tag == Tag.I64)) return (long)number;
            throw BadValue(FormattableString.Invariant($"is {number}, which the server's integer cannot hold"));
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
            Profile = new Codec(wire.Profile, local.Profile, "profile");
        }

        public Codec Input { get; }
        public Codec Command { get; }
        public Codec EntityCommand { get; }
        public Codec Request { get; }
        public Codec Reply { get; }
        public Codec Call { get; }
        public Codec Profile { get; }
    }
}
