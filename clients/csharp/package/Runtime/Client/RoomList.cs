using System;
using System.Collections.Generic;
using System.Linq;
using JsonObject = System.Collections.Generic.Dictionary<string, object?>;

namespace Tickwire
{
    /// <summary>A game's public rooms, kept up to date by the server. It takes no seat, and connects again by itself.</summary>
    public sealed class RoomList : IDisposable
    {
        private readonly Watcher _watcher;
        private string? _last;

        /// <param name="client">Where the servers are.</param>
        /// <param name="game">A generated room's <c>Game</c>.</param>
        /// <param name="filter">What a room's metadata must match.</param>
        public RoomList(Client client, Game game, IReadOnlyDictionary<string, string>? filter = null) =>
            _watcher = new Watcher(game, client, new JoinSettings { Filter = filter, OnRooms = Take });

        /// <summary>The last list that came, with the fullest open room first.</summary>
        public IReadOnlyList<RoomListing> Rooms { get; private set; } = Array.Empty<RoomListing>();

        /// <summary>Why the list will change no more.</summary>
        public TickwireException? CloseReason => _watcher.CloseReason;

        /// <summary>Receives, and returns whether the list has come or changed. Call it once a frame.</summary>
        public bool Poll()
        {
            string? before = _last;
            _watcher.Poll();
            return _last != before;
        }

        public void Dispose() => _watcher.Close(Room.Left());

        internal static RoomListing[] Parse(string json) =>
            ((List<object?>)Json.Parse(json)!).Select(room => new RoomListing((JsonObject)room!)).ToArray();

        private void Take(string json)
        {
            if (json != _last) (Rooms, _last) = (Parse(json), json);
        }

        /// <summary>A room that is never welcomed, for the sake of its session.</summary>
        private sealed class Watcher : Room
        {
            public Watcher(Game game, Client client, JoinSettings how) : base(game, client, null, how) { }

            private protected override void Deliver(Value[] call, Entity? entity) { }

            private protected override void NoteFrame(long? input) { }

            private protected override void RestartInputs(long? numberedAbove) { }

            private protected override void Play(double seconds, bool sendInput) { }
        }
    }
}
