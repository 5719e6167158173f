using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using JsonObject = System.Collections.Generic.Dictionary<string, object?>;

namespace Tickwire
{
    /// <summary>Which room to join, and how. By default the server picks an open room or makes one.</summary>
    public sealed class JoinSettings
    {
        /// <summary>A room's id: joined, or created if absent.</summary>
        public string? Room { get; set; }

        /// <summary>If this join creates a room, leave it out of matchmaking and the room list.</summary>
        public bool Private { get; set; }

        /// <summary>What the room's metadata must match.</summary>
        public IReadOnlyDictionary<string, string>? Filter { get; set; }

        /// <summary>Wait for a group of this size with near ratings, then share a new room.</summary>
        public (int Size, double Rating)? Queue { get; set; }

        public bool Spectate { get; set; }

        /// <summary>A seat that the server has reserved for this user. It names the room.</summary>
        public Transfer? Reserved { get; set; }

        /// <summary>
        /// A room's <see cref="Tickwire.Room.Seat"/>, to take back that seat. If it is gone, the join gets a new one.
        /// </summary>
        public string? Seat { get; set; }

        /// <summary>
        /// Runs for the first scene and each change, one at a time. The scene's entities come once it has finished.
        /// </summary>
        public Func<string, Task>? LoadScene { get; set; }

        /// <summary>Told how many players are in the queue, while waiting in it.</summary>
        public Action<int>? OnWaiting { get; set; }

        /// <summary>With false, entities show the latest values, which suits a bot.</summary>
        public bool Interpolate { get; set; } = true;

        /// <summary>The session whose transfer this join follows.</summary>
        internal Session? After { get; set; }

        /// <summary>Makes it a session with no seat, which hears the room list as JSON.</summary>
        internal Action<string>? OnRooms { get; set; }
    }

    /// <summary>A seat that is kept for one user in a room. The reservation works once.</summary>
    public sealed class Transfer
    {
        public Transfer(string game, string room, string reservation) => (Game, Room, Reservation) = (game, room, reservation);

        public string Game { get; }
        public string Room { get; }
        public string Reservation { get; }

        /// <summary>Reads one that a game's route gave as JSON, or that <see cref="ToJson"/> wrote.</summary>
        /// <exception cref="FormatException">The text is not a transfer.</exception>
        public static Transfer FromJson(string json)
        {
            var members = Json.Parse(json) as JsonObject;
            string Text(string key) => members?.GetValueOrDefault(key) as string ?? throw new FormatException($"It has no {key}.");
            return new Transfer(Text("game"), Text("room"), Text("reservation"));
        }

        public string ToJson() => Json.Write(new JsonObject { ["game"] = Game, ["room"] = Room, ["reservation"] = Reservation });
    }

    public sealed class RoomListing
    {
        internal RoomListing(JsonObject room)
        {
            (Id, Game, Locked) = ((string)room["id"]!, (string)room["game"]!, (bool)room["locked"]!);
            (Players, Capacity, Spectators) =
                ((int)(double)room["players"]!, (int)(double)room["capacity"]!, (int)(double)room["spectators"]!);
            Metadata = ((JsonObject)room["metadata"]!).ToDictionary(entry => entry.Key, entry => (string)entry.Value!);
        }

        public string Id { get; }
        public string Game { get; }
        public int Players { get; }
        public int Capacity { get; }
        public int Spectators { get; }
        public bool Locked { get; }
        public IReadOnlyDictionary<string, string> Metadata { get; }
    }
}
