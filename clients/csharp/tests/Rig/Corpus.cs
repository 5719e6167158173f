using JsonObject = System.Collections.Generic.Dictionary<string, object>;

namespace Tickwire.Tests;

/// <summary>Reads the files in corpus/.</summary>
internal static class Corpus
{
    public static object Read(string file) => Json.Parse(File.ReadAllText(Path.Combine(Repository, "corpus", file)));

    public static List<JsonObject> Objects(object list) => ((List<object>)list).Cast<JsonObject>().ToList();

    public static long Number(JsonObject from, string key) => (long)(double)from.GetValueOrDefault(key, 0.0);

    public static byte[] Bytes(object hex) => FromHex((string)hex);

    /// <summary>A game with the welcome's schema, and these classes for its first kinds.</summary>
    public static Game<Unit> GameOf(byte[] welcome, params Func<Entity>[] kinds)
    {
        var reader = new Reader(welcome.AsSpan(2));
        reader.String();
        reader.String();
        for (int i = 0; i < 4; i++) reader.UInt();
        reader.F64();
        for (int i = 0; i < 5; i++) reader.UInt();
        reader.String();
        reader.String();
        return new Game<Unit>("corpus", Convert.ToBase64String(reader.Rest), [() => new Entity(), .. kinds], PlainRoom.Nothing);
    }
}

/// <summary>A room with no bindings, whose calls come as JSON.</summary>
internal sealed class PlainRoom(Game<Unit> game, Client client, JoinSettings how, Converter<object> call)
    : Room<Entity, Unit, Unit, Unit, Unit, Unit, Unit, object>(
        game, client, default, how, Nothing, Nothing, Nothing, Nothing, Nothing, call)
{
    public static readonly Converter<Unit> Nothing = new((_, _) => default, (_, _, _) => { });

    public IDisposable OnProfile(Action<Value[]> listener) => WatchProfile(() => listener(LoadProfile((cells, _) => cells)));
}
