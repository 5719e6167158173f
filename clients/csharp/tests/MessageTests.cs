using Tickwire.Games.Fixture;

namespace Tickwire.Tests;

public static class MessageTests
{
    public static void a_burst_far_past_the_window_is_applied_once_and_in_order()
    {
        var room = Join();
        uint[] numbers = Enumerable.Range(0, 1500).Select(number => (uint)number).ToArray();
        foreach (uint number in numbers) room.Send(new Order.Count(number));
        room.Settle();
        Equal(room.State.Counted, numbers);
    }

    public static void calls_wait_for_the_first_listener()
    {
        var (room, names) = (Join(), new List<string>());
        room.Settle();
        room.OnCall<News.Greeted>((greeted, _) => names.Add(greeted.Name));
        room.Poll();
        Equal(names, ["Ann"]);
    }

    public static void as_many_calls_as_a_seat_holds_wait_for_it_and_any_more_are_reported()
    {
        var (tape, numbers) = (new Tape(), new List<uint>());
        var room = Start(client: tape.Client);
        tape.Play(room, Tape.Record(_ => { }).First(message => message is [0, 1, ..]));
        // A frame with no motion, whose records are each a call of three bytes: no entity, and Counted with its number.
        tape.Play(room, [1, .. Enumerable.Range(0, 16_460).SelectMany(i => new byte[] { 3 * 16 + 10, 0, 1, (byte)(i % 100) })]);
        room.OnCall<News.Counted>((counted, _) => numbers.Add(counted.Value));
        room.Poll();
        Equal((numbers.Count, numbers[0]), (16_384, 76u));
        Equal(tape.Errors.Single().Message, "76 calls before OnCall were dropped.");
    }

    public static void a_call_on_an_entity_reaches_its_audience_with_the_entity()
    {
        var (ann, bo, poked) = (Join(), Join("Bo"), new List<string>());
        ann.OnCall<News.Poked>((_, entity) => poked.Add($"Ann on {((Hero)entity).Name}"));
        bo.OnCall<News.Poked>((_, entity) => poked.Add($"Bo on {((Hero)entity).Name}"));
        ann.Send(new Order.Poke(ann.Hero().Net.Id, Whom.Others));
        ann.Settle();
        bo.Settle();
        Equal(poked, ["Bo on Ann"]);
    }

    public static void a_request_can_be_refused_time_out_or_be_cut_short()
    {
        var room = Join();
        Equal(Fails(ErrorCode.Refused, () => Await(room.Request(new Question.Refuse(), Patience))).Message, "no");
        Fails(ErrorCode.RequestTimeout, () => Await(room.Request(new Question.Ignore(), TimeSpan.FromMilliseconds(50))));
        var pending = room.Request(new Question.Ignore(), Patience);
        room.Send(new Order.Close());
        Fails(ErrorCode.OutcomeUnknown, () => Await(pending));
    }

    public static void a_value_that_the_server_would_refuse_names_its_field_and_is_not_sent()
    {
        var room = Join();
        string Refusal(Sampler sampler) => Fails(ErrorCode.BadValue, () => room.Send(new Order.Store(sampler))).Message;
        Equal(Refusal(new() { Digit = 10 }), "command.Store.value.digit is 10, outside 0 to 9");
        Check(Refusal(new() { Float = float.NaN }).Contains(".float is NaN"));
        Check(Refusal(new() { Text = new('é', 9) }).Contains(".text has 18 bytes"));
        var huge = new Sampler { Map = Enumerable.Range(0, 100).ToDictionary(key => (uint)key, _ => new Pose[1000]) };
        Check(Refusal(huge).Contains("bytes"));
        room.Settle();
    }

    public static void large_commands_are_split_over_packets_and_held_to_the_byte_window()
    {
        var room = Join();
        var large = new Sampler { Map = Enumerable.Range(0, 40).ToDictionary(key => (uint)key, _ => new Pose[1000]) };
        for (int digit = 0; digit < 10; digit++) room.Send(new Order.Store(large with { Digit = digit }));
        room.Settle();
        Equal((room.State.Sampler.Digit, room.State.Sampler.Map.Count), (9, 40));
    }

    public static void the_backlog_is_bounded()
    {
        var room = Join();
        for (int i = 0; i < 16_384; i++) room.Send(new Order.Default());
        Fails(ErrorCode.Backlog, () => room.Send(new Order.Default()));
    }

    public static void sending_before_joining_or_after_leaving_says_so()
    {
        var room = Start();
        Fails(ErrorCode.NotJoined, () => room.Send(new Order.Default()));
        Joined(room).Send(new Order.Count(1));
        var bo = Join("Bo");
        room.Send(new Order.Count(2));
        Await(room.Leave());
        Equal(room.CloseReason.Code, ErrorCode.Left);
        Fails(ErrorCode.Closed, () => room.Send(new Order.Default()));
        Fails(ErrorCode.Closed, () => room.OnAdd<Hero>(_ => { }));
        Until(() => bo.All<Hero>().Count == 1 && bo.State.Counted is [1, 2]);
    }
}
