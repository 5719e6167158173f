using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Net.Http;
using System.Threading.Tasks;

namespace Tickwire
{
    /// <summary>
    /// Where the servers are and how to reach them. It opens nothing until a generated room's <c>Join</c> is given it.
    /// </summary>
    public sealed class Client
    {
        private static readonly Lazy<HttpClient> Http = new(() => new HttpClient { Timeout = TimeSpan.FromSeconds(10) });

        /// <param name="urls">
        /// <c>http</c>, <c>https</c>, <c>ws</c> or <c>wss</c> URLs, which are tried in turn. One with no path means <c>/ws</c>.
        /// </param>
        public Client(params string[] urls)
        {
            if (urls.Length == 0) throw new ArgumentException("A client needs a server's URL.", nameof(urls));
            Urls = urls
                .Select(url => SocketUrl(url) ?? throw new ArgumentException($"\"{url}\" is not an http, https, ws or wss URL."))
                .ToArray();
        }

        /// <summary>Gives a token for the server's authentication hook. It is asked before each connection.</summary>
        public Func<Task<string>>? Auth { get; set; }

        /// <summary>
        /// The token of the guest that this client is, which the server gives and renews. It is a secret. Keep it from
        /// <see cref="OnGuest"/>, and set it before a later day's first join.
        /// </summary>
        public string? Guest { get; set; }

        /// <summary>Hears each new <see cref="Guest"/>, and null once the guest has been linked to an account.</summary>
        public Action<string?>? OnGuest { get; set; }

        /// <summary>How long to keep trying after a connection is lost.</summary>
        public TimeSpan RetryFor { get; set; } = TimeSpan.FromMinutes(5);

        /// <summary>How long a first join keeps trying.</summary>
        public TimeSpan JoinFor { get; set; } = TimeSpan.FromSeconds(5);

        /// <summary>By default a WebSocket, with datagrams beside it if their native library is there.</summary>
        public Func<Uri, ITransport> Transport { get; set; } = url => DatagramTransport.Beside(url, at => new WebSocketTransport(at));

        /// <summary>Makes the HTTP requests for <see cref="Rooms"/> and <see cref="BoardPage"/>.</summary>
        public Func<Uri, Task<string>> Fetch { get; set; } = url => Http.Value.GetStringAsync(url);

        /// <summary>A monotonic clock, in seconds.</summary>
        public Func<double> Now { get; set; } = () => (double)Stopwatch.GetTimestamp() / Stopwatch.Frequency;

        /// <summary>Where errors go when a room has no <see cref="Room.OnError"/> listener.</summary>
        public Action<Exception> Log { get; set; } = error => Console.Error.WriteLine(error);

        internal Uri[] Urls { get; }

        /// <summary>Lists a game's public rooms.</summary>
        public Task<IReadOnlyList<RoomListing>> Rooms(Game game) =>
            Get<IReadOnlyList<RoomListing>>($"api/rooms?game={Uri.EscapeDataString(game.Name)}", RoomList.Parse);

        /// <summary>Asks each server in turn.</summary>
        internal async Task<T> Get<T>(string path, Func<string, T> parse)
        {
            Exception? failure = null;
            foreach (var url in Urls)
            {
                var site = new UriBuilder(url) { Scheme = url.Scheme == "wss" ? "https" : "http" }.Uri;
                try
                {
                    return parse(await Fetch(new Uri(site, path)));
                }
                catch (Exception error)
                {
                    failure = error;
                }
            }
            throw new TickwireException(ErrorCode.Unreachable, $"No server answered {path}: {failure?.Message}", failure);
        }

        internal static Uri? SocketUrl(string text)
        {
            if (!Uri.TryCreate(text, UriKind.Absolute, out var url) || url.Scheme is not ("http" or "https" or "ws" or "wss"))
            {
                return null;
            }
            return new UriBuilder(url)
            {
                Scheme = url.Scheme is "https" or "wss" ? "wss" : "ws",
                Path = url.AbsolutePath == "/" ? "/ws" : url.AbsolutePath,
                Fragment = "",
            }.Uri;
        }
    }
}
