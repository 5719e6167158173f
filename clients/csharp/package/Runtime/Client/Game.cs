using System;

namespace Tickwire
{
    /// <summary>
    /// What generated bindings know about a game: its name, the schema they were made from, and a factory for each kind.
    /// </summary>
    public class Game
    {
        internal Game(string name, string schema, Func<Entity>[] factories)
        {
            var reader = new Reader(Convert.FromBase64String(schema));
            (Name, Schema, Factories) = (name, new Schema(ref reader), factories);
        }

        public string Name { get; }
        internal Schema Schema { get; }
        internal Func<Entity>[] Factories { get; }

        internal object? OptionsAsJson<T>(Converter<T> converter, T options) =>
            Json.FromCells(Schema.Options, converter.Fill(new Value[Schema.Options.Width], options), 0);
    }

    /// <summary>A game whose input is <typeparamref name="TInput"/>.</summary>
    public sealed class Game<TInput> : Game
    {
        public Game(string name, string schema, Func<Entity>[] factories, Converter<TInput> input)
            : base(name, schema, factories) => Input = input;

        internal Converter<TInput> Input { get; }
    }
}
