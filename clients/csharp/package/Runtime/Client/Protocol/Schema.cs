using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickwire
{
    internal enum Tag : byte
    {
        Unit, Bool, Unsigned, Signed, U64, I64, F32, F64, Fixed, Angle, Rotation,
        String, Entity, Player, Option, List, Set, Map, Struct, Enum,
    }

    [Flags]
    internal enum Flags : byte
    {
        None = 0,
        Position = 1,
        Predicted = 2,
        OwnerWrites = 4,
        InStep = 8,
        Snap = 16,
        Parent = 32,
    }

    /// <summary>A struct's field, an enum's variant (as a struct), or a field of an entity's part.</summary>
    internal sealed class Member : Named
    {
        public Member(string name, DataType type, int offset = 0, Flags flags = Flags.None) : base(name) =>
            (Type, Offset, Flags) = (type, offset, flags);

        public DataType Type { get; }
        /// <summary>Where its cells start among its parent's.</summary>
        public int Offset { get; }
        public Flags Flags { get; }
    }

    /// <summary>A type on the wire, and how its values lie in cells (see <see cref="Value"/>).</summary>
    internal sealed class DataType
    {
        private const int MaxDepth = 32;

        private DataType(Tag tag) => Tag = tag;

        public static DataType Unit { get; } = new(Tag.Unit) { Width = 0 };

        public Tag Tag { get; }
        public double Min { get; private set; } = double.MinValue;
        public double Max { get; private set; } = double.MaxValue;
        /// <summary>What one unit on the wire stands for, in a fixed number or an angle.</summary>
        public double Step { get; private set; }
        public int AngleBits { get; private set; }
        public long Limit { get; private set; }
        /// <summary>
        /// A struct's or a rotation's fields, an enum's variants, an option's value, or the parts of one entry.
        /// </summary>
        public Member[] Members { get; private set; } = Array.Empty<Member>();
        /// <summary>How many cells a value takes.</summary>
        public int Width { get; private set; } = 1;
        /// <summary>How many cells one entry of a collection takes.</summary>
        public int Stride { get; private set; }

        public bool IsLane => Tag is Tag.F32 or Tag.Fixed or Tag.Angle;
        public bool IsNumber => IsLane || Tag is Tag.F64 or Tag.Unsigned or Tag.Signed;
        public bool IsFloat => IsLane || Tag is Tag.F64;
        /// <summary>A 64-bit integer, which a cell holds as bits and not as a number.</summary>
        public bool IsWide => Tag is Tag.U64 or Tag.I64;
        public bool IsStruct => Tag is Tag.Struct or Tag.Rotation;

        public Member? Find(string name) => Array.Find(Members, member => member.Name == name);

        /// <summary>The fields and variants in it at any depth, in the order that their names are sent.</summary>
        public IEnumerable<Member> NamedMembers() => Members.SelectMany(member =>
            Tag is Tag.Struct or Tag.Enum ? member.Type.NamedMembers().Prepend(member) : member.Type.NamedMembers());

        public static DataType Read(ref Reader reader, int depth = 0)
        {
            if (depth > MaxDepth) throw TickwireException.BadFrame("types nest too deep");
            var type = new DataType((Tag)Reader.Within(reader.Byte(), (int)Tag.Enum + 1, "type"));
            if (type.Tag is Tag.Fixed) type.Step = reader.F64();
            if (type.IsNumber && type.Tag != Tag.Angle) (type.Min, type.Max) = (reader.F64(), reader.F64());
            if (type.Tag is Tag.String or Tag.List or Tag.Set or Tag.Map) type.Limit = reader.UInt();
            if (type.Tag is Tag.Struct or Tag.Enum) reader.String();
            switch (type.Tag)
            {
                case Tag.Unit:
                    type.Width = 0;
                    break;
                case Tag.Angle:
                    type.AngleBits = reader.Byte();
                    if (type.AngleBits is < 2 or > 24) throw TickwireException.BadFrame("an angle has too few or too many bits");
                    type.Step = 2 * Math.PI / (1 << type.AngleBits);
                    break;
                case Tag.Rotation:
                    var axis = new DataType(Tag.Fixed) { Step = 1.0 / 2048, Min = -1, Max = 1 };
                    type.Members = new[] { "x", "y", "z", "w" }.Select((name, i) => new Member(name, axis, i)).ToArray();
                    type.Width = 4;
                    break;
                case Tag.Option:
                    type.Members = new[] { new Member("value", Read(ref reader, depth + 1), 1) };
                    type.Width = 1 + type.Members[0].Type.Width;
                    break;
                case Tag.List or Tag.Set or Tag.Map:
                    var key = new Member("key", Read(ref reader, depth + 1));
                    if (key.Type.Width == 0) throw TickwireException.BadFrame("a collection's entries take no bytes");
                    type.Members = type.Tag == Tag.Map
                        ? new[] { key, new Member("value", Read(ref reader, depth + 1), key.Type.Width) }
                        : new[] { key };
                    type.Stride = type.Members.Sum(member => member.Type.Width);
                    break;
                case Tag.Struct:
                    return ReadFields(ref reader, depth);
                case Tag.Enum:
                    type.Members = new Member[reader.Count()];
                    if (type.Members.Length == 0) throw TickwireException.BadFrame("an enum has no variants");
                    for (int i = 0; i < type.Members.Length; i++)
                    {
                        type.Members[i] = new Member(reader.String(), ReadFields(ref reader, depth), 1);
                    }
                    type.Width = 1 + type.Members.Max(variant => variant.Type.Width);
                    break;
            }
            return type;
        }

        private static DataType ReadFields(ref Reader reader, int depth)
        {
            var type = new DataType(Tag.Struct) { Members = new Member[reader.Count()], Width = 0 };
            for (int i = 0; i < type.Members.Length; i++)
            {
                type.Members[i] = new Member(reader.String(), Read(ref reader, depth + 1), type.Width);
                type.Width += type.Members[i].Type.Width;
            }
            return type;
        }
    }

    internal sealed class KindSchema : Named
    {
        public KindSchema(ref Reader reader) : base(reader.String())
        {
            for (int part = 0; part < Parts.Length; part++)
            {
                Parts[part] = new Member[reader.Count()];
                for (int i = 0; i < Parts[part].Length; i++)
                {
                    var (name, flags) = (reader.String(), (Flags)reader.Byte());
                    Parts[part][i] = new Member(name, DataType.Read(ref reader), 0, flags);
                }
            }
        }

        /// <summary>The public, team and owner fields.</summary>
        public Member[][] Parts { get; } = new Member[3][];
        public Member[] Fields => Parts.SelectMany(part => part).ToArray();
    }

    /// <summary>A game's kinds and messages: either the server's, or those that the bindings were generated from.</summary>
    internal sealed class Schema
    {
        public Schema(ref Reader reader)
        {
            Kinds = new KindSchema[reader.Count()];
            for (int i = 0; i < Kinds.Length; i++) Kinds[i] = new KindSchema(ref reader);
            Options = DataType.Read(ref reader);
            Input = DataType.Read(ref reader);
            Command = DataType.Read(ref reader);
            EntityCommand = DataType.Read(ref reader);
            Request = DataType.Read(ref reader);
            Reply = DataType.Read(ref reader);
            Call = DataType.Read(ref reader);
            var messages = new[] { Options, Input, Command, EntityCommand, Request, Reply, Call };
            ReadFormerNames(ref reader, Kinds.SelectMany(NamesIn).Concat(messages.SelectMany(type => type.NamedMembers())));
            Profile = reader.AtEnd ? DataType.Unit : DataType.Read(ref reader);
            ReadFormerNames(ref reader, Profile.NamedMembers());
            Messages = messages.Append(Profile).ToArray();
        }

        public KindSchema[] Kinds { get; }
        public DataType Options { get; }
        public DataType Input { get; }
        public DataType Command { get; }
        public DataType EntityCommand { get; }
        public DataType Request { get; }
        public DataType Reply { get; }
        public DataType Call { get; }
        public DataType Profile { get; }
        public DataType[] Messages { get; }

        private static IEnumerable<Named> NamesIn(KindSchema kind) =>
            kind.Fields.SelectMany(field => field.Type.NamedMembers().Prepend(field)).Prepend<Named>(kind);

        private static void ReadFormerNames(ref Reader reader, IEnumerable<Named> named)
        {
            if (reader.AtEnd) return;
            var members = named.ToArray();
            for (int left = reader.Count(); left > 0; left--)
            {
                var member = members[reader.Index(members.Length, "member")];
                member.Was = member.Was.Append(reader.String()).ToArray();
            }
        }
    }
}
