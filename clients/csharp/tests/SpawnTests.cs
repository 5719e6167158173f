using static Tickwire.Tests.Corpus;
using JsonObject = System.Collections.Generic.Dictionary<string, object>;

namespace Tickwire.Tests;

/// <summary>Predicted spawns, against the corpus's recording.</summary>
public static class SpawnTests
{
    public static void darts_are_added_once_fly_evenly_and_are_confirmed_or_rejected_as_recorded()
    {
        var file = (JsonObject)Read("spawns.json");
        var (steps, tape) = (Objects(file["steps"]), new Tape());
        var game = GameOf(Bytes(steps[0]["message"]), () => new Thrower(), () => new Dart());
        using var room = new PlainRoom(game, tape.Client, new JoinSettings(), null);
        var darts = new List<Dart>();
        room.Predict<Thrower>((thrower, _, _) =>
        {
            if (++thrower.Count is not (15 or 30 or 45)) return;
            room.Spawn<Dart>(dart => dart.X = 0);
            room.Spawn<Dart>(dart => dart.X = 100);
        });
        room.Predict<Dart>((dart, _, _) => dart.X++);
        room.SampleInput(() => default);
        room.OnAdd<Dart>(dart =>
        {
            darts.Add(dart);
            // The Unity components find a field once, and read it for as long as the entity lives.
            dart.Path = dart.Net.Find("x");
            Check(dart.Net.Mine && !room.SendTo(dart, default));
        });
        room.OnRemove<Dart>((dart, reason) => dart.Reason = reason.ToString().ToLowerInvariant());
        room.Spawn<Dart>(dart => dart.X = 5);
        foreach (var step in steps)
        {
            tape.Now = (double)step["at"] / 1000;
            tape.Play(room, step.TryGetValue("message", out object message) ? Bytes(message) : null);
            if (message != null) continue;
            foreach (var dart in room.All<Dart>()) dart.Places.Add(dart.Path[0]);
            // A dart is drawn in the very frame that shows the step which threw it.
            Equal(darts.Count, 2 * Math.Min(room.Avatar<Thrower>().Count / 15, 3));
        }
        Equal(tape.Errors.Select(error => error.ToString()), []);
        Equal(
            darts.Select(dart => ((long)dart.Net.Id, dart.Reason)),
            Objects(file["darts"]).Select(dart => (Number(dart, "id"), (string)dart["reason"])));
        foreach (var places in darts.Select(dart => dart.Places))
        {
            bool even = places.Zip(places.Skip(1), (from, to) => Math.Abs(to - from - 0.5)).All(error => error < 0.05);
            Check(places.Count > 8 && places[0] % 100 <= 1 && even, string.Join(" ", places));
        }
        Equal(room.Stats.Corrections, 0L);
    }

    private static Field<T, double> Only<T>() where T : Entity =>
        new(0, (cells, at) => cells[at].Number, (cells, at, value) => cells[at].Number = value);

    private sealed class Thrower : Entity
    {
        public int Count { get => (int)Only<Thrower>().Get(this); set => Only<Thrower>().Set(this, value); }
    }

    private sealed class Dart : Entity
    {
        public double X { get => Only<Dart>().Get(this); set => Only<Dart>().Set(this, value); }
        public List<double> Places { get; } = [];
        public FieldPath Path { get; set; }
        public string Reason { get; set; }
    }
}
