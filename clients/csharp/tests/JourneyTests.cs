using Tickwire.Games.Cave;
using Tickwire.Games.Town;

namespace Tickwire.Tests;

/// <summary>Games that have profiles and send players to each other.</summary>
public static class JourneyTests
{
    private static TownRoom Visit(Client client, JoinSettings how = null) =>
        Own(TownRoom.Join(client, new Visitor { Name = "Ann" }, how));

    public static void a_guest_takes_their_profile_to_another_game_and_back_and_has_it_on_a_later_day()
    {
        var server = Own(new Server("journey-server"));
        var (client, golds) = (Connect(server.Url), new List<uint>());
        string kept = null;
        client.OnGuest = token => kept = token;
        var town = Visit(client);
        town.OnProfile(purse => golds.Add(purse.Gold));
        Await(Joined(town).Request(new Errand.Earn(5), Patience));
        Equal(golds, [0, 5]);
        var board = Await(BoardPage.Fetch(client, "earned", around: town.User));
        Check(board is { Starts: null, Entries: [{ Rank: 1, Name: "Ann", Score: 5, You: true }] });
        Check(Await(BoardPage.Fetch(client, "earned", offset: 1)).Entries.Count == 0);

        (CaveRoom cave, TownRoom home) = (null, null);
        town.OnTransfer(TownRoom.Game, Visit, _ => throw new Exception("The transfer is to another game."));
        town.OnTransfer(CaveRoom.Game, CaveRoom.Join, next => cave = Own(next));
        town.Request(new Errand.Descend());
        Joined(Until(() => cave));
        Equal((town.CloseReason.Code, cave.State.Depth, cave.Profile.Gold, cave.User), (ErrorCode.Transferred, 3, 5u, town.User));
        cave.OnTransfer(TownRoom.Game, Visit, next => home = next);
        cave.Send(new Climb { Find = "gem" });
        Equal(Joined(Until(() => home)).Id, "square");
        Await(home.Leave());

        var later = Connect(server.Url);
        later.Guest = kept;
        Equal(Joined(Visit(later)).Profile.Finds, ["gem"]);
        Equal(Joined(Visit(later, new() { Spectate = true })).Profile.Gold, 0u);
    }

    public static void a_stored_transfer_is_followed_after_a_restart_by_its_own_user_alone()
    {
        var server = Own(new Server("journey-server"));
        var client = Connect(server.Url);
        var town = Joined(Visit(client));
        town.Request(new Errand.Descend());
        string stored = Until(() => town.CloseReason).Transfer.ToJson();
        CaveRoom Arrive(Client from) => Joined(Own(CaveRoom.Join(from, new() { Reserved = Transfer.FromJson(stored) })));
        Fails(ErrorCode.BadReservation, () => Arrive(Connect(server.Url)));
        Equal(Arrive(client).State.Depth, 3);
    }

    public static void a_seat_that_is_saved_at_any_moment_of_a_transfer_leads_to_the_new_room()
    {
        var server = Own(new Server("journey-server"));
        var client = Connect(server.Url);
        var town = Joined(Visit(client));
        town.Request(new Errand.Descend());
        var transfer = Until(() => town.CloseReason).Transfer;

        var restarted = Visit(client, new() { Seat = town.Suspend() });
        Equal(Until(() => restarted.CloseReason).Transfer, transfer);
        string onTheWay = CaveRoom.Join(client, new() { Reserved = transfer }).Suspend();
        var cave = Joined(Own(CaveRoom.Join(client, new() { Seat = onTheWay })));
        Equal((cave.Id, cave.State.Depth), (transfer.Room, 3));
        Equal(Joined(Own(CaveRoom.Join(client, new() { Seat = cave.Seat }))).Player, cave.Player);
    }
}
