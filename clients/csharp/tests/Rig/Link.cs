using System.Text;

namespace Tickwire.Tests;

/// <summary>Sits between a client and real sockets, to watch and to interfere.</summary>
internal sealed class Link
{
    private Connection _current;

    public List<Uri> Dialled { get; } = new();

    /// <summary>Sees each message from the server, and gives what the client gets, or null to lose it.</summary>
    public Func<byte[], byte[]> Incoming { get; set; } = message => message;

    /// <summary>Gives the hello that the server gets.</summary>
    public Func<string, string> Hello { get; set; } = hello => hello;

    public ITransport Open(Uri url)
    {
        Dialled.Add(url);
        return _current = new Connection(this, new WebSocketTransport(url));
    }

    public void Cut() => _current.IsCut = true;

    private sealed class Connection(Link link, ITransport socket) : ITransport
    {
        private bool _greeted;

        public bool IsCut { get; set; }

        public TransportState State => IsCut ? TransportState.Closed : socket.State;

        public string Failure => socket.Failure;

        public bool TryReceive(out ReadOnlySpan<byte> message)
        {
            byte[] passed = null;
            while (passed == null && !IsCut && socket.TryReceive(out var received)) passed = link.Incoming(received.ToArray());
            message = passed;
            return passed != null;
        }

        public void Send(ReadOnlySpan<byte> message)
        {
            if (!IsCut) socket.Send(_greeted ? message : Encoding.UTF8.GetBytes(link.Hello(Encoding.UTF8.GetString(message))));
            _greeted = true;
        }

        public void Dispose() => socket.Dispose();
    }
}

/// <summary>Plays messages to a client with no server, on a clock that the test moves.</summary>
internal sealed class Tape : ITransport
{
    private byte[] _next;

    public Tape() =>
        Client = new Client("ws://tape.invalid") { Transport = Dial, Now = () => Now, Log = error => Errors.Add(error) };

    public Client Client { get; }
    public double Now { get; set; }
    public List<Uri> Dialled { get; } = new();
    /// <summary>The first message of the last connection.</summary>
    public string Hello { get; private set; }
    public List<Exception> Errors { get; } = new();
    public TransportState State => TransportState.Open;
    public string Failure => null;

    /// <summary>Joins the real fixture, lets <paramref name="play"/> run, and gives all that the server sent.</summary>
    public static List<byte[]> Record(Action<Games.Fixture.FixtureRoom> play, string url = null)
    {
        var (messages, link) = (new List<byte[]>(), new Link());
        link.Incoming = message =>
        {
            messages.Add(message);
            return message;
        };
        using var room = Join(client: Connect(url, link));
        play(room);
        return messages;
    }

    /// <summary>The number of ticks that a message moves the client on.</summary>
    public static long TicksIn(byte[] message) => new Reader(message).UInt();

    public void Play(Room room, byte[] message)
    {
        _next = message;
        room.Poll();
    }

    public bool TryReceive(out ReadOnlySpan<byte> message)
    {
        message = _next;
        return Interlocked.Exchange(ref _next, null) != null;
    }

    public void Send(ReadOnlySpan<byte> message) => Hello ??= Encoding.UTF8.GetString(message);

    public void Dispose() { }

    private ITransport Dial(Uri url)
    {
        Dialled.Add(url);
        Hello = null;
        return this;
    }
}
