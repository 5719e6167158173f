using System;
using System.Collections.Generic;
using System.ComponentModel;

namespace Tickwire
{
    /// <summary>Makes a typed value from the cells that start at <paramref name="at"/>.</summary>
    public delegate T Load<out T>(Value[] cells, int at);

    /// <summary>Writes a typed value into blank cells that start at <paramref name="at"/>.</summary>
    public delegate void Store<in T>(Value[] cells, int at, T value);

    /// <summary>
    /// One cell of decoded data: what the client and generated bindings pass each other, so that neither reflects nor boxes.
    /// A number, a string or a collection takes one cell, and a struct takes its fields' cells. An option takes a flag and then
    /// its value; an enum takes the variant's index and then room for its widest variant. Cleared cells are the blank value.
    /// </summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public struct Value
    {
        private object? _reference;

        /// <summary>A 64-bit integer, an id, a flag or a variant's index.</summary>
        public long Bits { readonly get; set; }

        public double Number
        {
            readonly get => BitConverter.Int64BitsToDouble(Bits);
            set => Bits = BitConverter.DoubleToInt64Bits(value);
        }

        public readonly float Float => (float)Number;

        public string Text
        {
            readonly get => _reference as string ?? "";
            set => _reference = value;
        }

        internal Entries Entries
        {
            readonly get => _reference as Entries ?? Entries.None;
            set => _reference = value;
        }

        /// <summary>Loads an enum with fields, and keeps the object until the cells change.</summary>
        public static T Variant<T>(Value[] cells, int at, Load<T> load) where T : class =>
            (T)(cells[at]._reference ??= load(cells, at));

        public readonly T[] List<T>(Load<T> load)
        {
            var entries = Entries;
            if (entries.Count == 0) return Array.Empty<T>();
            if (entries.Typed is T[] known) return known;
            var list = new T[entries.Count];
            for (int i = 0; i < list.Length; i++) list[i] = load(entries.Cells, i * entries.Stride);
            entries.Typed = list;
            return list;
        }

        public HashSet<T> Set<T>(Load<T> load) => (HashSet<T>)(OwnEntries().Typed ??= new HashSet<T>(List(load)));

        public Dictionary<TKey, TValue> Map<TKey, TValue>(Load<KeyValuePair<TKey, TValue>> load) where TKey : notnull =>
            (Dictionary<TKey, TValue>)(OwnEntries().Typed ??= new Dictionary<TKey, TValue>(List(load)));

        /// <summary>Stores a list, a set or a map whose entries each take <paramref name="stride"/> cells.</summary>
        public void Collect<T>(IReadOnlyCollection<T>? values, int stride, Store<T> store)
        {
            if (values == null || values.Count == 0) return;
            var cells = new Value[values.Count * stride];
            int at = 0;
            foreach (var value in values) store(cells, stride * at++, value);
            Entries = new Entries(cells, values.Count, stride);
        }

        internal static bool Same(ReadOnlySpan<Value> these, ReadOnlySpan<Value> those)
        {
            if (these.Length != those.Length) return false;
            for (int i = 0; i < these.Length; i++)
            {
                var (a, b) = (these[i], those[i]);
                if (a.Bits != b.Bits) return false;
                if (a._reference != b._reference && (a.Text != b.Text || !Same(a.Entries.Cells, b.Entries.Cells))) return false;
            }
            return true;
        }

        private Entries OwnEntries() => (Entries)(_reference ??= new Entries(Array.Empty<Value>(), 0, 0));
    }

    /// <summary>A collection's cells. They never change, so old and new values can share them.</summary>
    internal sealed class Entries
    {
        public static readonly Entries None = new(Array.Empty<Value>(), 0, 0);

        public Entries(Value[] cells, int count, int stride) => (Cells, Count, Stride) = (cells, count, stride);

        public Value[] Cells { get; }
        public int Count { get; }
        public int Stride { get; }
        /// <summary>The array, set or dictionary that bindings made of it.</summary>
        public object? Typed { get; set; }

        public ReadOnlySpan<Value> this[int entry] => Cells.AsSpan(entry * Stride, Stride);
    }

    /// <summary>How bindings move one message type in and out of cells.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public sealed class Converter<T>
    {
        private readonly Store<T> _store;

        public Converter(Load<T> load, Store<T> store) => (Load, _store) = (load, store);

        internal Load<T> Load { get; }

        internal Value[] Fill(Value[] cells, T value)
        {
            Array.Clear(cells, 0, cells.Length);
            _store(cells, 0, value);
            return cells;
        }
    }
}
