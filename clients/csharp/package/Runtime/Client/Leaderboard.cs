using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using JsonObject = System.Collections.Generic.Dictionary<string, object?>;

namespace Tickwire
{
    /// <summary>A page of a leaderboard that the server publishes.</summary>
    public sealed class BoardPage
    {
        private BoardPage(JsonObject page)
        {
            static DateTimeOffset? Time(object? seconds) =>
                seconds is double given ? DateTimeOffset.FromUnixTimeSeconds((long)given) : null;
            (Starts, Ends) = (Time(page["starts"]), Time(page["ends"]));
            Entries = ((List<object?>)page["entries"]!).Select(entry => new BoardEntry((JsonObject)entry!)).ToArray();
        }

        /// <summary>When the period starts. An all-time board has no start and no end.</summary>
        public DateTimeOffset? Starts { get; }
        public DateTimeOffset? Ends { get; }
        public IReadOnlyList<BoardEntry> Entries { get; }

        /// <param name="client">Where the servers are.</param>
        /// <param name="board">The board's name.</param>
        /// <param name="count">How many ranks.</param>
        /// <param name="offset">How many to skip from the top.</param>
        /// <param name="around">Centres the page on this <see cref="Room.User"/>, in place of the offset.</param>
        /// <param name="ago">How many periods back: 1 is yesterday, or last week.</param>
        public static Task<BoardPage> Fetch(
            Client client, string board, int count = 10, int offset = 0, string? around = null, int ago = 0)
        {
            string place = around == null ? $"offset={offset}" : $"around={Uri.EscapeDataString(around)}";
            return client.Get(
                $"api/boards/{Uri.EscapeDataString(board)}?count={count}&ago={ago}&{place}",
                json => new BoardPage((JsonObject)Json.Parse(json)!));
        }
    }

    public sealed class BoardEntry
    {
        internal BoardEntry(JsonObject entry) => (Rank, Name, Score, You) =
            ((long)(double)entry["rank"]!, (string)entry["name"]!, (long)(double)entry["score"]!, (bool)entry["you"]!);

        /// <summary>From 1. Ties share a rank.</summary>
        public long Rank { get; }
        public string Name { get; }
        public long Score { get; }
        /// <summary>Whether it is the user that the page is around.</summary>
        public bool You { get; }
    }
}
