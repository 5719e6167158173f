using System.Net;
using System.Net.Sockets;

namespace Tickwire.Tests;

/// <summary>Play over WebTransport, through the native library.</summary>
public static class DatagramTests
{
    public static void play_goes_on_through_a_slow_frame_a_cut_of_UDP_and_a_restart()
    {
        int port = Server.FreePort();
        var way = Own(new UdpWay(port));
        var server = Own(new Server(port: port, options: ["--udp-public", $"127.0.0.1:{way.Port}"]));
        var room = Join(client: Connect(server.Url));
        void PlaysOn(string transport)
        {
            Until(() => room.Transport == transport);
            room.Settle();
            room.Ticks(5);
        }
        PlaysOn("datagram");
        Thread.Sleep(400);
        PlaysOn("datagram");

        way.IsCut = true;
        room.Settle();
        PlaysOn("websocket");
        Equal(room.Loss, null);
        way.IsCut = false;
        PlaysOn("datagram");
        Equal(room.Stats.Resumes, 0);

        server.Stop();
        server.Start();
        Until(() => room.Stats.Resumes > 0);
        PlaysOn("datagram");
        Equal(room.Stats.DecodeErrors, 0);
    }

    public static void requests_are_answered_on_a_lossy_link_and_the_loss_is_shown()
    {
        var server = Own(new Server(options: ["--loss", "10%", "--duplication", "10%", "--reordering", "10%"]));
        var room = Join(client: Connect(server.Url));
        Until(() => room.Transport == "datagram");
        for (var watch = System.Diagnostics.Stopwatch.StartNew(); !(room.Loss > 0.02); room.Settle()) Check(watch.Elapsed < Patience);
        Equal(room.Stats.DecodeErrors, 0);
    }

    /// <summary>Carries one player's UDP to the server, and can be cut.</summary>
    private sealed class UdpWay : IDisposable
    {
        private readonly UdpClient _socket = new(new IPEndPoint(IPAddress.Loopback, 0));

        public UdpWay(int serverPort) =>
            new Thread(() => Carry(new IPEndPoint(IPAddress.Loopback, serverPort))) { IsBackground = true }.Start();

        public int Port => ((IPEndPoint)_socket.Client.LocalEndPoint).Port;
        public bool IsCut { get; set; }

        public void Dispose() => _socket.Dispose();

        private void Carry(IPEndPoint server)
        {
            IPEndPoint from = null, player = null;
            try
            {
                while (true)
                {
                    byte[] packet = _socket.Receive(ref from);
                    if (!from.Equals(server)) player = from;
                    if (!IsCut) _socket.Send(packet, packet.Length, from.Equals(server) ? player : server);
                }
            }
            catch (Exception error) when (error is SocketException or ObjectDisposedException)
            {
            }
        }
    }
}
