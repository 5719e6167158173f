using Tickwire.Games.Fixture;

namespace Tickwire.Tests;

public static class AuthorityTests
{
    public static void an_owners_write_shows_at_once_and_reaches_the_others()
    {
        var (_, bo, kite) = AnnsKite();
        kite.Transform = new Transform3 { At = new Vec3(1, 2, 3), Rotation = new Quat(0, 1, 0, 0) };
        Equal(kite.Transform.At.Y, 2);
        Until(() => bo.Only<Kite>().Transform is { At.Y: 2, Rotation.Y: 1 });
    }

    public static void a_write_keeps_the_fields_that_the_bindings_lack()
    {
        var (ann, bo, kite) = AnnsKite();
        kite.Transform = new Transform3 { Rotation = new Quat(0, 1, 0, 0) };
        ann.Fire(kite, Kite.Fields.Flap);
        Until(() => bo.Only<Kite>() is { Flap.Count: 1, Transform.Rotation.Y: 1 });

        var link = new Link { Incoming = message => Rename(Rename(message, "flap"), "rotation") };
        var old = Join(client: Connect(link: link), how: new() { Seat = ann.Suspend() }).Only<Kite>();
        Check(old is { Flap.Count: 0, Transform.Rotation.Y: 0 });
        old.Transform = old.Transform with { At = new Vec3(1, 0, 0) };
        old.Transform = old.Transform with { At = new Vec3(2, 0, 0) };
        var seen = bo.Only<Kite>();
        Until(() => Kite.Fields.Transform.Latest(seen).At.X == 2);
        Check(Kite.Fields.Flap.Latest(seen).Count == 1 && Kite.Fields.Transform.Latest(seen).Rotation.Y == 1);

        // The server then seems to have fields of other names than those that the bindings know.
        static byte[] Rename(byte[] message, string field)
        {
            byte[] name = [(byte)field.Length, .. System.Text.Encoding.UTF8.GetBytes(field)];
            for (int at; message is [0, 1, ..] && (at = message.AsSpan().IndexOf(name)) >= 0;) message[at + 1] = (byte)'_';
            return message;
        }
    }

    public static void a_write_that_the_server_amends_corrects_the_owner()
    {
        var (_, _, kite) = AnnsKite();
        kite.Transform = new Transform3 { At = new Vec3(50, 1, 0) };
        Until(() => kite.Transform.At is { X: 10, Y: 1 });
        Fails(ErrorCode.BadValue, () => kite.Transform = new Transform3 { At = new Vec3(float.NaN, 0, 0) });
        Equal(kite.Transform.At.X, 10);
    }

    public static void without_authority_nothing_is_written_or_sent()
    {
        var (ann, bo, _) = AnnsKite();
        var kite = bo.Only<Kite>();
        Check(!Kite.Fields.Transform.Set(kite, new Transform3 { At = new Vec3(1, 0, 0) }) && kite.Transform.At.X == 0);
        Check(!bo.SendTo(kite, new Tug()) && !bo.Fire(kite, Kite.Fields.Flap) && !bo.Play(kite, Kite.Fields.Flight, Flight.Dive));
        Check(Throws<InvalidOperationException>(() => ann.Hero().At = default).Message.Contains("Hero.at"));
    }

    public static void authority_moves_with_the_right_to_write_and_command()
    {
        var (ann, bo, kite) = AnnsKite();
        var (owners, tugs) = (new List<(PlayerId, PlayerId)>(), new List<int>());
        ann.OnOwner<Kite>((given, old) => owners.Add((given.Net.Owner, old)));
        ann.OnCall<News.Tugged>((tugged, _) => tugs.Add(tugged.Strength));
        ann.Send(new Order.Give(kite.Net.Id, bo.Player));
        Until(() => bo.Only<Kite>().Net.Mine);
        Check(bo.SendTo(bo.Only<Kite>(), new Tug { Strength = 3 }));
        bo.Only<Kite>().Transform = new Transform3 { At = new Vec3(0, 0, 4) };
        Until(() => kite.Transform.At.Z == 4 && tugs is [3]);
        Equal(owners, [(bo.Player, ann.Player)]);
    }

    public static void an_owner_plays_animations_and_a_late_joiner_gets_the_pose()
    {
        var (ann, bo, kite) = AnnsKite();
        int flaps = 0;
        bo.OnChange(Kite.Fields.Flap, (_, _, _) => flaps++);
        Check(ann.Play(kite, Kite.Fields.Flight, Flight.Dive) && ann.Fire(kite, Kite.Fields.Flap));
        Until(() => flaps == 1 && bo.Only<Kite>().Flight.State == Flight.Dive);
        var late = Join("Cy");
        Equal(late.Only<Kite>().Flight, kite.Flight);
        Until(() => late.AnimationTime(late.Only<Kite>().Flight) > 0);
    }

    public static void a_write_that_was_lost_with_the_connection_is_sent_again()
    {
        var link = new Link();
        var ann = Join(client: Connect(link: link));
        ann.Send(new Order.SpawnKite(false));
        var kite = ann.Only<Kite>();
        link.Cut();
        kite.Transform = new Transform3 { At = new Vec3(5, 0, 0) };
        ann.Flush();
        Until(() => Kite.Fields.Transform.Latest(kite).At.X == 5);
    }

    private static (FixtureRoom Ann, FixtureRoom Bo, Kite Kite) AnnsKite()
    {
        var (ann, bo) = (Join(), Join("Bo"));
        ann.Send(new Order.SpawnKite(false));
        return (ann, bo, ann.Only<Kite>());
    }
}
