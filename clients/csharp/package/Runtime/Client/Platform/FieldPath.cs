using System;
using System.Linq;

namespace Tickwire
{
    /// <summary>
    /// A value inside one entity, found by name. It serves code that works for any game, such as the Unity components. Find it
    /// once and keep it: reading and writing allocate nothing.
    /// </summary>
    public sealed class FieldPath
    {
        private readonly Entity _entity;
        private readonly KindField _field;
        private readonly DataType _type;
        private readonly int _at;

        private FieldPath(NetState net, KindField field, DataType type, int at) =>
            (_entity, _field, _type, _at) = (net.Entity, field, type, at);

        /// <summary>
        /// How many numbers it is: 1 for a number or a bool, 2 or 3 for a vector, 4 for a rotation, and otherwise 0.
        /// </summary>
        public int Dimensions { get; private set; }

        public bool OwnerWrites => _field.Has(Flags.OwnerWrites);

        /// <summary>Whether it is the field marked <c>#[net(position)]</c>, or is inside that.</summary>
        public bool IsPosition => _field.Has(Flags.Position);

        /// <summary>The name of an enum's variant, the text of a string, and null for anything else.</summary>
        public string? Text => _type.Tag switch
        {
            Tag.String => Net.Shown[_at].Text,
            Tag.Enum when Net.Shown[_at].Bits >= 0 => _type.Members[Net.Shown[_at].Bits].Name,
            _ => null,
        };

        /// <summary>A predicted spawn gets another when it is confirmed.</summary>
        private NetState Net => _entity.Net;

        /// <summary>One of its numbers, as shown. A bool is 0 or 1.</summary>
        public double this[int dimension]
        {
            get
            {
                if ((uint)dimension >= Dimensions) throw new ArgumentOutOfRangeException(nameof(dimension));
                return _type.Tag == Tag.Bool ? Net.Shown[_at].Bits : Net.Shown[_at + dimension].Number;
            }
        }

        /// <summary>A struct's field, or null if there is none of that name.</summary>
        public FieldPath? Find(string name) =>
            _type.IsStruct && _type.Find(name) is { } member ? Make(Net, _field, member.Type, _at + member.Offset) : null;

        /// <summary>Sets all of its numbers, as <see cref="Field{TEntity,T}.Set"/> does.</summary>
        public bool Set(ReadOnlySpan<double> numbers)
        {
            if (numbers.Length != Dimensions)
            {
                throw new ArgumentException($"{_field.Name} takes {Dimensions} numbers.", nameof(numbers));
            }
            if (!Net.MayWrite(_field)) return false;
            var draft = Net.Draft();
            for (int i = 0; i < numbers.Length; i++) draft[_at + i].Number = numbers[i];
            if (_type.Tag == Tag.Bool) draft[_at].Bits = numbers[0] != 0 ? 1 : 0;
            Net.Commit(draft);
            return true;
        }

        internal static FieldPath? Find(NetState net, string path)
        {
            string[] names = path.Split('.');
            var root = net.Type.Find(names[0]) is { } field ? Make(net, field, field.Type, field.ValueStart) : null;
            return names.Skip(1).Aggregate(root, (found, name) => found?.Find(name));
        }

        private static FieldPath Make(NetState net, KindField field, DataType type, int at)
        {
            bool vector = type.IsStruct && type.Find("x") != null && type.Members.All(member => member.Type.IsNumber);
            return new FieldPath(net, field, type, at)
            {
                Dimensions = vector || type.IsNumber || type.Tag == Tag.Bool ? type.Width : 0,
            };
        }
    }
}
