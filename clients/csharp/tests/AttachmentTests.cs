using static Tickwire.Tests.Corpus;
using JsonObject = System.Collections.Generic.Dictionary<string, object>;

namespace Tickwire.Tests;

/// <summary>Attachment, against the corpus's recordings.</summary>
public static class AttachmentTests
{
    public static void it_draws_riders_as_recorded()
    {
        string[] files = Directory.GetFiles(Path.Join(Repository, "corpus/attachment"));
        Check(files.Length > 0);
        foreach (string file in files) Play(file, new JoinSettings(), Compare);
    }

    public static void without_interpolation_riders_are_where_they_last_were_sent()
    {
        bool compared = false;
        Play(Path.Join(Repository, "corpus/attachment/raft.json"), new JoinSettings { Interpolate = false }, (room, step, isLast) =>
        {
            if (isLast) Compare(room, step, compared = true);
        });
        Check(compared);
    }

    public static void a_predicted_spawn_is_drawn_on_the_parent_that_it_is_given()
    {
        int seen = 0;
        Play(Path.Join(Repository, "corpus/attachment/raft.json"), new JoinSettings(), (room, _, _) =>
        {
            var plain = (PlainRoom)room;
            plain.Predict<Walker>((walker, _, _) => plain.Spawn<Crate>(_ => { }, walker));
            plain.SampleInput(() => default);
            foreach (var crate in room.All<Crate>().Where(crate => crate.Net.Id == NetId.None))
            {
                var (own, parents) = (crate.Net.WorldPosition.Value.At, crate.Net.Parent.Net.WorldPosition.Value.At);
                Check(crate.Net.Parent is Walker && Math.Abs(own.X - parents.X) + Math.Abs(own.Z - parents.Z) < 1e-3);
                seen++;
            }
        });
        Check(seen > 0);
    }

    private static void Play(string file, JoinSettings how, Action<Room, JsonObject, bool> drawn)
    {
        var (steps, tape) = (Objects(((JsonObject)Read(file))["steps"]), new Tape());
        Func<Entity>[] kinds = [() => new Raft(), () => new Walker(), () => new Crate(), () => new Kite(), () => new Lamp()];
        using var room = new PlainRoom(GameOf(Bytes(steps[0]["message"]), kinds), tape.Client, how, null);
        room.Predict<Walker>((_, _, _) => { });
        foreach (var step in steps)
        {
            tape.Now = (double)step["at"] / 1000;
            tape.Play(room, step.TryGetValue("message", out object message) ? Bytes(message) : null);
            if (message == null) drawn(room, step, step == steps[^1]);
        }
        Equal(tape.Errors.Select(error => error.ToString()), []);
    }

    private static void Compare(Room room, JsonObject step, bool isLast)
    {
        var drawn = room.Entities.OrderBy(entity => entity.Net.Id).ToList();
        var expected = ((List<object>)step["entities"]).Select(entity => ((List<object>)entity).Cast<double>().ToList()).ToList();
        Equal(
            drawn.Select(entity => (step["at"], (double)entity.Net.Id, (double)(entity.Net.Parent?.Net.Id ?? 0))),
            expected.Select(entity => (step["at"], entity[0], entity[1])));
        foreach (var (entity, wanted) in drawn.Zip(expected))
        {
            var world = entity.Net.WorldPosition.Value;
            var (at, turn) = (world.At, world.Rotation);
            float[] found = entity switch
            {
                Raft or Crate => [at.X, at.Z, world.Angle],
                Walker => [world.Ground.X, world.Ground.Y],
                Lamp => [at.X, at.Y, at.Z],
                _ => [at.X, at.Y, at.Z, turn.X, turn.Y, turn.Z, turn.W],
            };
            Check(
                found.Length == wanted.Count - 2 && found.Zip(wanted.Skip(2), (a, b) => Math.Abs(a - b)).Max() < 2e-3,
                $"at {step["at"]} ms, a {entity.Net.Kind} at {string.Join(" ", wanted.Skip(2))}, got {string.Join(" ", found)}");
        }
    }

    private sealed class Raft : Entity;

    private sealed class Walker : Entity;

    private sealed class Crate : Entity;

    private sealed class Kite : Entity;

    private sealed class Lamp : Entity;
}
