using Tickwire.Games.Fixture;

namespace Tickwire.Tests;

public static class SessionTests
{
    public static void a_refusal_or_a_kick_gives_the_servers_reason_once()
    {
        Equal(Fails(ErrorCode.Kicked, () => Join("refused")).Message, "not you");
        var (room, reasons) = (Join(), new List<string>());
        room.OnClose(reason => reasons.Add(reason.Message));
        room.Send(new Order.Kick("enough"));
        Until(() => room.Status == RoomStatus.Closed);
        room.Dispose();
        Equal(reasons, ["enough"]);
    }

    public static void the_auth_token_reaches_the_servers_hook()
    {
        var client = Connect();
        client.Auth = () => Task.Run(() => "ada");
        Equal(((Answer.Identity)Await(Join(client: client).Request(new Question.Identity(), Patience))).User, "ada");
        client.Auth = () => Task.FromResult("forged");
        Fails(ErrorCode.Unauthorized, () => Join(client: client));
    }

    public static void filters_privacy_and_spectating_show_in_the_room_list()
    {
        var filter = new Dictionary<string, string> { ["map"] = RoomName };
        var (open, hidden) = (Join(how: new() { Filter = filter }), Join(how: new() { Filter = filter, Private = true }));
        Check(Join(how: new() { Room = open.Id, Spectate = true }).Avatar<Hero>() == null && hidden.Id != open.Id);
        RoomListing[] Listed() =>
            Await(Connect().Rooms(FixtureRoom.Game)).Where(room => room.Metadata.GetValueOrDefault("map") == RoomName).ToArray();
        Until(
            () =>
                Listed() is [{ Players: 1, Capacity: 4, Spectators: 1, Locked: false, Game: "fixture" } room]
                    && room.Id == open.Id);
    }

    public static void a_room_list_follows_the_rooms_that_match_its_filter()
    {
        var filter = new Dictionary<string, string> { ["map"] = RoomName };
        var list = Own(new RoomList(Connect(), FixtureRoom.Game, filter));
        Until(list.Poll);
        Equal(list.Rooms.Count, 0);
        var room = Join(how: new() { Filter = filter });
        Until(() => list.Poll() && list.Rooms is [{ Players: 1 }]);
        Equal((list.Rooms[0].Id, list.CloseReason?.Message), (room.Id, null));
    }

    public static void a_reservation_is_tried_again_when_its_seat_is_gone_and_then_forgotten()
    {
        var (tape, welcome) = (new Tape(), Tape.Record(_ => { }).First(message => message is [0, 1, ..]));
        static byte[] Close(ErrorCode code) => [0, 2, (byte)((int)code % 128 + 128), (byte)((int)code / 128), 0];
        var room = FixtureRoom.Join(tape.Client, new Entry(), new() { Reserved = new Transfer("fixture", "r", "kept") });
        (bool Resumes, bool Reserves) After(params byte[][] messages)
        {
            foreach (byte[] message in messages) tape.Play(room, message);
            room.Poll();
            return (tape.Hello.Contains("resume"), tape.Hello.Contains("kept"));
        }
        Equal(After(), (false, true));
        Equal(After(welcome, Close(ErrorCode.Moving)), (true, false));
        Equal(After(Close(ErrorCode.SeatGone)), (false, true));
        Equal(After(Close(ErrorCode.BadReservation)), (false, false));
        Check(room.CloseReason == null && tape.Hello.Contains(room.Id));
    }

    public static void a_queue_reports_the_wait_and_seats_a_group_together()
    {
        int waiting = 0;
        JoinSettings Queue() => new() { Queue = (2, 1500.5), OnWaiting = players => waiting = players };
        var ann = Start(how: Queue());
        Until(() => waiting == 1);
        Equal(Join("Bo", how: Queue()).Id, Joined(ann).Id);
    }

    public static void urls_are_tried_in_turn_and_a_server_that_is_gone_is_named()
    {
        var gone = Own(new Server(port: Server.FreePort()));
        gone.Kill();
        Join(client: new Client(gone.Url, Server.Fixture.Url) { JoinFor = Patience });
        var error = Fails(ErrorCode.Unreachable, () => Join(client: new Client(gone.Url) { JoinFor = TimeSpan.Zero }));
        Check(error.Message.Contains(new Uri(gone.Url).Authority));
        Throws<ArgumentException>(() => _ = new Client("localhost:3000"));
    }

    public static void commands_and_calls_arrive_exactly_once_across_lost_connections()
    {
        var (link, heard) = (new Link(), new List<uint>());
        var room = Join(client: Connect(link: link));
        var hero = room.Hero();
        room.OnCall<News.Counted>((counted, _) => heard.Add(counted.Value));
        uint[] numbers = Enumerable.Range(0, 60).Select(number => (uint)number).ToArray();
        foreach (uint number in numbers)
        {
            room.Send(new Order.Count(number));
            room.Flush();
            if (number % 10 == 9) Until(() => room.Status == RoomStatus.Playing && heard.Count > number - 10.0);
            if (number % 10 == 4) link.Cut();
            room.Poll();
        }
        room.Settle();
        Equal((heard, room.State.Counted), (numbers.ToList(), numbers));
        Check(room.Stats.Resumes >= 5 && room.Hero() == hero);
    }

    public static void a_silent_connection_is_given_up_and_resumed()
    {
        var (link, skipped) = (new Link(), 0.0);
        var (client, statuses) = (Connect(link: link), new List<RoomStatus>());
        var real = client.Now;
        client.Now = () => real() + skipped;
        var room = Join(client: client);
        room.OnStatus(statuses.Add);
        (link.Incoming, skipped) = (message => link.Dialled.Count == 1 ? null : message, 6);
        room.Settle();
        Until(() => room.Status == RoomStatus.Playing);
        Equal(statuses.Take(2), [RoomStatus.Reconnecting, RoomStatus.Playing]);
    }

    public static void a_slow_sign_in_and_a_slow_welcome_are_waited_for()
    {
        var (tape, signIn) = (new Tape(), new TaskCompletionSource<string>());
        tape.Client.Auth = () => signIn.Task;
        var room = Start(client: tape.Client);
        for (; tape.Now < 18; tape.Now += 0.25)
        {
            if (tape.Now == 8) signIn.SetResult("ada");
            room.Poll();
        }
        Equal((room.Status, tape.Dialled.Count), (RoomStatus.Connecting, 1));
    }

    public static void time_without_polls_does_not_count_against_a_join()
    {
        var tape = new Tape();
        var room = Start(client: tape.Client);
        room.Poll();
        tape.Now += 8;
        tape.Play(room, Closing(ErrorCode.Timeout));
        tape.Now += 0.11;
        room.Poll();
        Equal((room.Status, tape.Dialled.Count), (RoomStatus.Connecting, 2));
    }

    public static void a_fresh_join_that_takes_over_a_seat_carries_on_from_its_numbers()
    {
        // The server takes this hello for a resume, and the client knows nothing of the seat.
        var first = Join();
        first.SampleInput(() => new Walk { Direction = new Vec2(1, 0) });
        for (uint count = 0; count < 3; count++) first.Send(new Order.Count(count));
        first.Settle();
        Until(() => Games.Fixture.Hero.Fields.At.Latest(first.Hero()).X > 1);
        var (player, seat, link) = (first.Player, first.Suspend().Split(' '), new Link());
        string resume = $"{{\"resume\":{{\"token\":\"{seat[0]}\",\"timeline\":{seat[1]},\"calls\":{seat[2]}}},";
        link.Hello = hello => resume + hello[1..];

        var second = Join(client: Connect(link: link));
        second.SampleInput(() => new Walk { Direction = new Vec2(0, 1) });
        second.Send(new Order.Count(3));
        second.Settle();
        Until(() => Games.Fixture.Hero.Fields.At.Latest(second.Hero()).Y > 0);
        Equal((second.Player, string.Join("", second.State.Counted)), (player, "0123"));
    }

    public static void a_request_that_timed_out_during_an_outage_is_not_sent_after_it()
    {
        var link = new Link();
        var room = Join(client: Connect(link: link));
        link.Cut();
        Fails(ErrorCode.RequestTimeout, () => Await(room.Request(new Question.Identity(), TimeSpan.Zero)));
        int replies = 0;
        room.OnFrame(_ => replies = (int)Math.Max(replies, room.Frame.Deliveries.Max(delivery => delivery.Request) ?? 0));
        room.Settle();
        Equal(replies, 1);
    }

    public static void a_frozen_server_is_passed_over_for_the_next_url()
    {
        var frozen = Own(new Server());
        frozen.Signal("STOP");
        var room = Join(client: new Client(frozen.Url, Server.Fixture.Url) { JoinFor = Patience });
        Equal(room.Status, RoomStatus.Playing);
    }

    public static void a_client_that_is_leaving_takes_no_new_seat()
    {
        var (tape, messages) = (new Tape(), Tape.Record(_ => { }));
        var room = Start(client: tape.Client);
        messages.ForEach(message => tape.Play(room, message));
        room.Leave();
        tape.Play(room, Closing(ErrorCode.SeatGone));
        room.Poll();
        Equal((room.CloseReason?.Code, tape.Dialled.Count), (ErrorCode.Left, 1));
    }

    public static void one_damaged_frame_costs_a_resume_and_three_in_a_row_end_the_room()
    {
        var link = new Link();
        var room = Join(client: Connect(link: link));
        link.Incoming = message => message[0] != 0 && room.Stats.DecodeErrors == 0 ? [.. message, 0xFF] : message;
        room.Send(new Order.Hurt());
        Until(() => room.Hero().Health == 75 && room.Status == RoomStatus.Playing);
        link.Incoming = message => message[0] != 0 ? [.. message, 0xFF] : message;
        Until(() => room.Status == RoomStatus.Closed);
        Equal((room.CloseReason.Code, room.Stats.DecodeErrors), (ErrorCode.BadFrame, 4));
    }

    public static void a_suspended_seat_is_taken_back_and_one_that_is_gone_is_replaced()
    {
        var first = Join();
        var (keeper, id, seat) = (Join("Bo"), first.Hero().Net.Id, first.Suspend());
        var second = Join("ignored", how: new() { Seat = seat });
        Equal((second.Avatar<Hero>().Net.Id, second.Id), (id, keeper.Id));
        Await(second.Leave());
        Equal(Join("Cy", how: new() { Seat = seat }).Avatar<Hero>().Name, "Cy");
    }

    public static void a_restart_keeps_the_entities_and_a_crash_starts_afresh()
    {
        var server = Own(new Server(port: Server.FreePort()));
        var (room, reasons) = (Join(client: Connect(server.Url)), new List<RemoveReason>());
        room.OnRemove<Hero>((_, reason) => reasons.Add(reason));
        server.Stop();
        room.Send(new Order.Count(1));
        server.Start();
        room.Settle();
        Equal((room.State.Counted, reasons), ([1], []));

        var (pending, dropped) = (room.Request(new Question.Ignore(), Patience), new List<TickwireException>());
        room.OnError(error => dropped.Add((TickwireException)error));
        server.Kill();
        room.Send(new Order.Count(2));
        server.Start();
        Fails(ErrorCode.OutcomeUnknown, () => Await(pending));
        // The first command is among them if the server died before it acknowledged that.
        Check(dropped is [.., { Code: ErrorCode.Dropped, Command: Order.Count { Value: 2 } }]);
        Until(() => room.Status == RoomStatus.Playing);
        room.Settle();
        Equal((reasons, room.Hero().Net.Mine), ([RemoveReason.Reset], true));
    }

    public static void a_matched_player_whose_seat_is_gone_and_whose_room_is_full_is_matched_again()
    {
        var (port, signIn) = (Server.FreePort(), new TaskCompletionSource<string>());
        var crashing = Own(new Server(port: port));
        var client = Connect(crashing.Url);
        client.Auth = () => crashing == null ? signIn.Task : Task.FromResult<string>(null);
        var room = Join(client: client, how: new());
        string first = room.Id;
        crashing.Kill();
        crashing = null;
        var server = Own(new Server(port: port));
        foreach (char name in "abcd") Join($"{name}", Connect(server.Url), new() { Room = first });
        signIn.SetResult(null);
        Until(() => room.Status == RoomStatus.Playing && room.Id != first);
    }

    public static void a_client_is_redirected_to_its_room_and_follows_it_to_another_node()
    {
        var (redis, link) = (Own(new Redis()), new Link());
        var owner = Own(redis.Node());
        Join(client: Connect(owner.Url)).Suspend();
        var other = Own(redis.Node());
        var room = Join("Bo", Connect(other.Url, link));
        Equal(link.Dialled[^1].Port, new Uri(owner.Url).Port);
        var hero = room.Hero("Bo");
        room.Send(new Order.Count(1));
        owner.Stop();
        room.Send(new Order.Count(2));
        room.Settle();
        Check(room.State.Counted is [1, 2] && room.Hero("Bo") == hero && link.Dialled[^1].Port == new Uri(other.Url).Port);
    }

    public static void a_welcome_from_a_stale_owner_is_refused()
    {
        var (server, link) = (Own(new Server(port: Server.FreePort())), new Link());
        var welcomes = new List<byte[]>();
        link.Incoming = message =>
        {
            if (message is [0, 1, ..]) welcomes.Add(message);
            return message is [0, 1, ..] && welcomes.Count == 3 ? welcomes[0] : message;
        };
        var room = Join(client: Connect(server.Url, link));
        server.Stop();
        server.Start();
        room.Settle();
        link.Cut();
        room.Settle();
        Equal((welcomes.Count - room.Stats.Resumes, room.Stats.DecodeErrors), (2, 0));
    }

    private static byte[] Closing(ErrorCode code)
    {
        var message = new Writer();
        message.Bytes([0, 2]);
        message.UInt((long)code);
        message.String("");
        return message.Written.ToArray();
    }
}
