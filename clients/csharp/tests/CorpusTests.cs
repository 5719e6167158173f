using static Tickwire.Tests.Corpus;
using JsonObject = System.Collections.Generic.Dictionary<string, object>;

namespace Tickwire.Tests;

/// <summary>The files in corpus/, which the Rust and TypeScript clients read too.</summary>
public static class CorpusTests
{
    private static readonly string[] EventOrder = ["added", "changed", "call", "profile", "reply", "removed", "scene", "complete"];

    public static void every_recorded_message_gives_the_recorded_state_and_events()
    {
        foreach (var (name, steps) in Cases())
        {
            var viewer = new Viewer(steps);
            foreach (var (step, index) in steps.Select((step, index) => (step, index)))
            {
                try
                {
                    viewer.Verify(step);
                }
                catch (Exception error)
                {
                    throw new Exception($"{name}, step {index}", error);
                }
            }
        }
    }

    public static void a_damaged_message_is_either_decoded_or_refused_and_never_throws()
    {
        var (random, refused, rounds) = (new Random(6), 0, 0);
        foreach (var (_, steps) in Cases().Where(file => file.Steps.Count > 4))
        {
            for (int round = 0; round < 150; round++, rounds++)
            {
                var viewer = new Viewer(steps, interpolate: round % 2 == 0);
                int victim = random.Next(steps.Count);
                // Everything after the damage is played too, as it meets whatever state the damage left.
                for (int i = 0; i < steps.Count; i++)
                {
                    viewer.Play(i == victim ? Damage(Bytes(steps[i]["message"]), random) : Bytes(steps[i]["message"]));
                }
                Check(viewer.Tape.Errors.Count == 0, $"no errors, got {viewer.Tape.Errors.FirstOrDefault()}");
                refused += Math.Sign(viewer.Room.Stats.DecodeErrors);
            }
        }
        Check(refused > rounds / 4 && refused < rounds, $"some of {rounds} refused, got {refused}");
    }

    public static void values_are_encoded_or_refused_as_recorded()
    {
        foreach (var entry in Objects(Read("values.json")))
        {
            var reader = new Reader(Bytes(entry["type"]));
            var (type, writer) = (DataType.Read(ref reader), new Writer());
            void Encode()
            {
                var cells = new Value[type.Width];
                Json.ToCells(type, entry["value"], cells, 0);
                new Codec(type, type, "value").Write(writer, cells);
            }
            if (entry.ContainsKey("error")) Fails(ErrorCode.BadValue, Encode);
            else Encode();
            if (entry.TryGetValue("bytes", out object bytes))
            {
                Equal((entry["description"], writer.Written.ToArray()), (entry["description"], Bytes(bytes)));
            }
        }
    }

    public static void packets_are_written_as_recorded()
    {
        foreach (var entry in Objects(Read("packets.json")))
        {
            byte[] sent = null;
            var packets = new Packets(
                packet => sent = packet.ToArray(),
                () => Number(entry, "calls"))
            { Tick = Number(entry, "tick"), Owed = true };
            foreach (var item in Objects(entry["items"]))
            {
                var stamp = new Stamp
                {
                    Scene = Number(item, "scene"),
                    Seen = Number(item, "seen"),
                    Entity = (NetId)Number(item, "entity"),
                    Epoch = Number(item, "epoch"),
                    Number = Number(item, "number") + Number(item, "id"),
                };
                var body = packets.Begin(Enum.Parse<Item>((string)item["type"], ignoreCase: true), stamp);
                body.Bytes(Bytes(item.GetValueOrDefault("value", "")));
                packets.Add();
            }
            packets.Flush();
            Equal(sent, Bytes(entry["bytes"]));
        }
    }

    private static byte[] Damage(byte[] message, Random random)
    {
        int at = random.Next(message.Length);
        return random.Next(4) switch
        {
            0 => message[..at],
            1 => [.. message[..at], (byte)random.Next(256), .. message[(at + 1)..]],
            2 => [.. message[..at], (byte)(message[at] ^ (1 << random.Next(8))), .. message[(at + 1)..]],
            _ => [.. message[..at], .. Enumerable.Repeat((byte)0xFF, random.Next(1, 10)), .. message[at..]],
        };
    }

    private static List<(string Name, List<JsonObject> Steps)> Cases()
    {
        string[] files = Directory.GetFiles(Path.Join(Repository, "corpus/frames"));
        Check(files.Length > 0);
        return files.Order().Select(file => (Path.GetFileName(file), Objects(((JsonObject)Read(file))["steps"]))).ToList();
    }

    /// <summary>A whole client, with every field watched.</summary>
    private sealed class Viewer
    {
        private readonly List<JsonObject> _events = new();
        private readonly HashSet<Kind> _watched = new();
        private readonly Schema _schema;

        public Viewer(List<JsonObject> steps, bool interpolate = false)
        {
            var game = GameOf(Bytes(steps.First(step => step.ContainsKey("welcome"))["message"]));
            var how = new JoinSettings { Interpolate = interpolate, OnWaiting = players => Waiting = players };
            _schema = game.Schema;
            Room = new PlainRoom(game, Tape.Client, how, new((cells, at) => Json.FromCells(_schema.Call, cells, at), null));
            Room.OnAdd<Entity>(entity => Note("added", entity));
            Room.OnRemove<Entity>(
                (entity, reason) =>
                    Note("removed", entity)["reason"] = reason == RemoveReason.Destroyed ? "destroyed" : "outOfView");
            Room.OnCall((call, entity) => Note("call", entity)["call"] = call);
            Room.OnProfile(cells => _events.Add(new() { ["type"] = "profile", ["profile"] = Json.FromCells(_schema.Profile, cells, 0) }));
            Room.OnComplete(() => _events.Add(new() { ["type"] = "complete" }));
        }

        public Tape Tape { get; } = new();
        public PlainRoom Room { get; }
        private int Waiting { get; set; }

        public void Play(byte[] message)
        {
            _events.Clear();
            Tape.Now += 0.03;
            Tape.Play(Room, message);
            foreach (var entity in Room.Entities.Append(Room.State).Where(entity => _watched.Add(entity.Net.Type)))
            {
                Watch(entity.Net.Type);
            }
        }

        public void Verify(JsonObject step)
        {
            Play(Bytes(step["message"]));
            Equal(Room.Stats.DecodeErrors, step.ContainsKey("error") ? 1 : 0);
            Equal(Tape.Errors.Select(error => error.ToString()), []);
            if (step.GetValueOrDefault("control") is JsonObject control) VerifyControl(control);
            if (step.GetValueOrDefault("welcome") is JsonObject welcome)
            {
                Equal(
                    (Room.Id, Room.User, (long)Room.Player, Room.TickSeconds),
                    ((string)welcome["room"], (string)welcome["user"], Number(welcome, "player"), (double)welcome["secondsPerTick"]));
            }
            if (step.ContainsKey("error") || Room.Status == RoomStatus.Closed) return;

            Equal((Room.Tick, Room.Scene), (Number(step, "tick"), (string)step["scene"]));
            var visible = Room.Entities.Append(Room.State).Where(entity => entity.Net.Alive).OrderBy(entity => entity.Net.Id);
            Same(visible.Select(entity => Describe(entity.Net)).ToList(), step["entities"]);
            if (step.GetValueOrDefault("notes") is JsonObject notes) VerifyFrame(notes);
            var types = _events.Select(each => (string)each["type"]).Where(type => type is not ("reply" or "profile" or "scene")).ToList();
            Equal(types, types.OrderBy(type => Array.IndexOf(EventOrder, type)).ToList());
            Same(Sorted(_events), Sorted(Objects(step["events"])));
        }

        private static JsonObject Describe(NetState net) => new()
        {
            ["id"] = (double)net.Id,
            ["kind"] = net.Kind,
            ["owner"] = (double)net.Owner,
            ["epoch"] = (double)net.Header.Epoch,
            ["avatar"] = net.Avatar,
            ["placed"] = net.Placed,
            ["fields"] = Json.Parse(net.ToJson()),
        };

        private static List<JsonObject> Sorted(List<JsonObject> events) => events
            .OrderBy(each => Array.IndexOf(EventOrder, each["type"]))
            .ThenBy(each => each["type"] is "call" ? 0 : Number(each, "entity"))
            .ThenBy(each => each.GetValueOrDefault("field") as string)
            .ToList();

        private static void Same(object actual, object expected)
        {
            var (got, wanted) = (Json.Write(Canonical(actual)), Json.Write(Canonical(expected)));
            Check(got == wanted, $"\n{wanted}, got\n{got}");
        }

        private static object Canonical(object tree) => tree switch
        {
            JsonObject members =>
                members.OrderBy(member => member.Key).ToDictionary(member => member.Key, member => Canonical(member.Value)),
            IEnumerable<object> list => list.Select(Canonical).ToList(),
            _ => tree,
        };

        private void VerifyControl(JsonObject control)
        {
            var code = (ErrorCode)Number(control, "code");
            // This poll makes the next connection, where there is to be one.
            Tape.Now += 3;
            Room.Poll();
            if (control["type"] is "waiting") Equal(Waiting, Number(control, "players"));
            else if (control["type"] is "redirect") Equal(Tape.Dialled[^1].AbsoluteUri, control["url"]);
            else if (control["type"] is "guest") Equal(Tape.Client.Guest, control["token"]);
            else if (code == ErrorCode.Transferred) Same(Json.Parse(Room.CloseReason.Transfer.ToJson()), Json.Parse((string)control["reason"]));
            else if (code >= ErrorCode.Moving) Equal(Room.Status, RoomStatus.Reconnecting);
            else Equal((Room.CloseReason.Code, Room.CloseReason.Message), (code, (string)control["reason"]));
        }

        /// <summary>Nobody asked for these replies, so they and the notes are read off the frame.</summary>
        private void VerifyFrame(JsonObject notes)
        {
            var frame = Room.Frame;
            var ours = new JsonObject
            {
                ["applied"] = (double?)frame.Applied,
                ["input"] = (double?)frame.Input,
                ["pong"] = frame.Pong is var (id, held) ? new List<object> { (double)id, (double)held } : null,
                ["prompt"] = frame.Prompt ? true : null,
                ["scene"] = (double?)frame.Scene?.Number,
            };
            Same(ours.Where(note => note.Value != null).ToDictionary(), notes);
            if (frame.Scene != null) _events.Add(new() { ["type"] = "scene", ["name"] = Room.Scene });
            foreach (var reply in frame.Deliveries.Where(delivery => delivery.Request != null))
            {
                var (key, value) = reply.Error == null
                    ? ("reply", Json.FromCells(_schema.Reply, reply.Cells, 0))
                    : ("error", reply.Error);
                _events.Add(new() { ["type"] = "reply", ["number"] = (double)reply.Request, [key] = value });
            }
        }

        private void Watch(Kind kind)
        {
            kind.IsCompared = true;
            foreach (var field in kind.Fields)
            {
                field.Changed.Add(change =>
                {
                    var noted = Note("changed", change.Entity);
                    noted["field"] = field.Name;
                    if (field.Has(Flags.InStep)) noted["inStep"] = true;
                    foreach (var (key, cells) in new[] { ("new", change.Now), ("old", change.Old) })
                    {
                        if (field.IsPrivate && cells[change.At].Bits == 0) continue;
                        noted[key] = Json.FromCells(field.Type, cells, change.At + field.ValueStart - field.Start);
                    }
                });
            }
        }

        private JsonObject Note(string type, Entity entity)
        {
            _events.Add(new() { ["type"] = type, ["entity"] = (double)(entity?.Net.Id ?? 0) });
            return _events[^1];
        }
    }
}
