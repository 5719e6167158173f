using JsonObject = System.Collections.Generic.Dictionary<string, object>;

namespace Tickwire.Tests;

/// <summary>Bindings that were made from one build of a game, on a server of another.</summary>
public static class BuildTests
{
    private static readonly Converter<Unit> Nothing = new((_, _) => default, (_, _, _) => { });

    public static void every_value_is_kept_or_left_out_whole_or_refused_by_name()
    {
        var cases = (List<object>)Json.Parse(File.ReadAllText(Path.Combine(Repository, "corpus", "builds.json")));
        Check(cases.Count > 0);
        foreach (JsonObject entry in cases)
        {
            try
            {
                Verify(entry);
            }
            catch (Exception error)
            {
                throw new Exception($"seed {entry["seed"]}", error);
            }
        }
    }

    public static void a_number_that_the_bindings_type_would_wrap_round_leaves_its_whole_list_out()
    {
        const byte List = (byte)Tag.List, Limit = 9;
        var wide = ReadType([List, Limit, (byte)Tag.U64]);
        var narrow = ReadType([List, Limit, (byte)Tag.Unsigned, .. BitConverter.GetBytes(0.0), .. BitConverter.GetBytes(255.0)]);
        foreach (var (number, fits) in new[] { ((long)int.MaxValue, true), (int.MaxValue + 1L, false) })
        {
            var (codec, writer, cells) = (new Codec(wide, narrow, ""), new Writer(), new Value[1]);
            foreach (long each in new[] { 2, 7, number }) writer.UInt(each);
            var reader = new Reader(writer.Written.ToArray());
            codec.Read(ref reader, cells);
            Equal((number, codec.Fits(cells)), (number, fits));
        }
    }

    public static void a_variant_that_the_server_has_merged_into_another_is_sent_as_that_one()
    {
        static DataType Variants(char first, char second) => ReadType([(byte)Tag.Enum, 0, 2, 1, (byte)first, 0, 1, (byte)second, 0]);
        var (wire, local, writer) = (Variants('A', 'C'), Variants('B', 'C'), new Writer());
        wire.Members[1].Was = ["B"];
        new Codec(wire, local, "command").Write(writer, new Value[1]);
        Equal(writer.Written.ToArray(), [1]);
    }

    public static void an_edited_collection_keeps_what_the_bindings_lack_of_each_entry()
    {
        const byte Struct = (byte)Tag.Struct, Number = (byte)Tag.U64, Limit = 9;
        byte[] newer = [Struct, 0, 2, 1, (byte)'a', Number, 1, (byte)'b', Number], older = [Struct, 0, 1, 1, (byte)'a', Number];
        byte[] Amend(byte[] collection, byte[] whole, byte[] after)
        {
            var (wire, local, writer) = (ReadType([.. collection, .. newer]), ReadType([.. collection, .. older]), new Writer());
            var (codec, before) = (new Codec(wire, local, ""), new Value[1]);
            var reader = new Reader(whole);
            codec.Read(ref reader, before);
            codec.Amend(writer, before, Read(local, after), new Codec(wire, wire, ""), Read(wire, whole));
            return writer.Written.ToArray();
        }
        byte[] list = [(byte)Tag.List, Limit], map = [(byte)Tag.Map, Limit, Number];
        Equal(Amend(list, [3, 1, 10, 2, 20, 3, 30], [2, 3, 2]), [2, 3, 30, 2, 20]);
        Equal(Amend(list, [2, 1, 10, 2, 20], [3, 1, 5, 6]), [3, 1, 10, 5, 20, 6, 0]);
        Equal(Amend(map, [2, 7, 1, 10, 8, 2, 20], [2, 9, 1, 8, 5]), [2, 9, 1, 0, 8, 5, 20]);
    }

    private static void Verify(JsonObject entry)
    {
        var (tape, calls) = (new Tape(), new List<object>());
        var game = new Game<Unit>(
            "corpus", Convert.ToBase64String(Bytes(entry["schema"])), [() => new Entity(), () => new Thing()], Nothing);
        var room = new OldRoom(game, tape.Client);
        room.OnCall((call, _) => calls.Add(call));
        foreach (JsonObject step in (List<object>)entry["steps"])
        {
            foreach (object message in (List<object>)step["messages"]) tape.Play(room, Bytes(message));
            CheckMatch(step["value"], Json.Parse(room.All<Thing>().Single().Net.ToJson()));
            if (calls.Count > 0 || step["callMayBeDropped"] is false) CheckMatch(step["value"], calls.Single());
            calls.Clear();
        }
        Equal((room.Stats.DecodeErrors, tape.Errors.Count), (0, 0));

        var (served, adopted) = (ReadSchema(entry["serverSchema"]).Command, ReadSchema(entry["serverSchema"]));
        var (writer, command) = (new Writer(), Read(game.Schema.Command, Bytes(entry["command"])));
        Matching.Adopt(adopted, game.Schema);
        object arrived = null;
        try
        {
            new Messages(adopted, game.Schema).Command.Write(writer, command);
            arrived = Json.FromCells(served, Read(served, writer.Written.ToArray()), 0);
        }
        catch (TickwireException error)
        {
            Check(error.Code == ErrorCode.BadValue && error.Message.StartsWith("command.f"), error.Message);
        }
        CheckMatch(entry["sent"], arrived);
    }

    private static DataType ReadType(byte[] bytes)
    {
        var reader = new Reader(bytes);
        return DataType.Read(ref reader);
    }

    private static Schema ReadSchema(object hex)
    {
        var reader = new Reader(Bytes(hex));
        return new Schema(ref reader);
    }

    private static Value[] Read(DataType type, byte[] bytes)
    {
        var reader = new Reader(bytes);
        var cells = new Value[type.Width];
        new Codec(type, type, "").Read(ref reader, cells);
        return cells;
    }

    private static byte[] Bytes(object hex) => Enumerable.Range(0, ((string)hex).Length / 2)
        .Select(i => Convert.ToByte(((string)hex).Substring(i * 2, 2), 16))
        .ToArray();

    private static void CheckMatch(object pattern, object value) =>
        Check(Matches(pattern, value), $"{Json.Write(pattern)}, got {Json.Write(value)}");

    private static bool Matches(object pattern, object value) => (pattern, value) switch
    {
        (JsonObject any, _) when any.GetValueOrDefault("$any") is List<object> patterns =>
            patterns.Any(each => Matches(each, value)),
        (JsonObject set, List<object> values) when set.GetValueOrDefault("$unordered") is List<object> patterns =>
            patterns.Count == values.Count && patterns.All(each => values.Any(entry => Matches(each, entry))),
        (JsonObject fields, JsonObject values) => fields.All(field => Matches(field.Value, values.GetValueOrDefault(field.Key))),
        (List<object> patterns, List<object> values) =>
            patterns.Count == values.Count && patterns.Zip(values, Matches).All(same => same),
        _ => Equals(pattern, value),
    };

    private sealed class Thing : Entity;

    private sealed class OldRoom(Game<Unit> game, Client client) : Room<Entity, Unit, Unit, Unit, Unit, Unit, Unit, object>(
        game, client, default, new() { Interpolate = false }, Nothing, Nothing, Nothing, Nothing, Nothing,
        new((cells, at) => Json.FromCells(game.Schema.Call, cells, at), null));
}
