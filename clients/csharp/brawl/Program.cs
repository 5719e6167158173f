// Fights one duel in Brawl's classic room: it walks up to the nearest fighter and swings until one of them falls.
//
//   dotnet run --project clients/csharp/brawl -- http://127.0.0.1:3000 Ada

using Tickwire;
using Tickwire.Games.Brawl;

if (args is not [string url, string name])
{
    Console.Error.WriteLine("usage: Brawl URL NAME");
    return 2;
}

using var room = BrawlRoom.Join(new Client(url), new Entry { Name = name }, new JoinSettings { Room = "classic" });
long swungAt = -1000;
bool leaving = false;

room.Predict<Fighter>((fighter, stride, seconds) => Walking.Step(fighter, stride, room.State.Rules, Level.Classic, seconds));
room.SampleInput(() => Duel() is var (me, foe)
    ? new Stride { Goal = IsClose(me, foe) ? null : foe.At, Look = Walking.Bearing(foe.At - me.At) }
    : default);
room.OnFrame(_ =>
{
    if (leaving || room.SecondsSince(swungAt) < room.State.Rules.SwingTime) return;
    if (Duel() is not var (me, foe) || !IsClose(me, foe)) return;
    room.Send(new Order.Swing());
    swungAt = (long)room.RenderTick + 2;
});
room.OnAdd<Fighter>(fighter =>
{
    if (!fighter.Net.Mine) room.Request(new Say { Text = $"En garde, {fighter.Name}!" });
});
room.OnChange(Chat.Fields.Lines, (lines, _, _) =>
{
    if (lines is [.., Line.Said said]) Console.WriteLine($"{said.Name}: {said.Text}");
});
room.OnChange(Fighter.Fields.Health, (health, _, fighter) =>
    Console.WriteLine($"{fighter.Name} has {health} health at {fighter.At.X:F2} / {fighter.At.Y:F2}"));
room.OnCall<News.Killed>((killed, _) =>
{
    Console.WriteLine($"{killed.KillerName} killed {killed.VictimName}");
    leaving |= room.Avatar<Fighter>()?.Net.Id is { } id && (id == killed.Killer || id == killed.Victim);
    if (leaving) room.Leave();
});

while (room.Status != RoomStatus.Closed)
{
    room.Poll();
    Thread.Sleep(10);
}
Console.WriteLine(room.CloseReason!.Message);
Console.WriteLine($"{room.Stats.Frames} frames, {room.Stats.Corrections} corrections, {room.Stats.DecodeErrors} decode errors");
return room.CloseReason.Code == ErrorCode.Left ? 0 : 1;

(Fighter Me, Fighter Foe)? Duel()
{
    if (room.Avatar<Fighter>() is not { } me) return null;
    var foes = room.All<Fighter>().Where(other => other != me && other.Health > 0);
    return foes.MinBy(foe => (foe.At - me.At).Length) is { } nearest ? (me, nearest) : null;
}

static bool IsClose(Fighter me, Fighter foe) => (foe.At - me.At).Length < 6;
