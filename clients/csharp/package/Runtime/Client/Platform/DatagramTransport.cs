using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Tickwire
{
    /// <summary>
    /// Starts on a WebSocket, and moves to datagrams while they work, so that a lost packet costs one tick. It needs the native
    /// library <c>tickwire_native</c>, which does its work on the polling thread.
    /// </summary>
    public sealed class DatagramTransport : IDatagramTransport
    {
        private const string Library = "tickwire_native";
        private const int LibraryVersion = 1;
        private const byte Offer = 8;
        private const byte ForClient = 0, ForStream = 1;

        private readonly Uri _url;
        private readonly ITransport _socket;
        /// <summary>From the server's offer on.</summary>
        private Layer? _layer;
        private byte[] _received = new byte[4 << 10], _streamed = new byte[4 << 10];
        private bool _hasFailed;

        private DatagramTransport(Uri url, Func<Uri, ITransport> socket) =>
            (_url, _socket) = (url, socket(new Uri(url.GetLeftPart(UriPartial.Query) + (url.Query == "" ? "?" : "&") + "datagrams=1")));

        /// <summary>Whether the native library is there, and of this version.</summary>
        public static bool IsAvailable { get; } = FindLibrary();

        public TransportState State => _hasFailed ? TransportState.Closed : _socket.State;

        public string? Failure => _hasFailed ? "the server's datagram layer sent something malformed" : _socket.Failure;

        public double? Loss => _layer != null && tickwire_loss(_layer) is var loss and >= 0 ? loss : (double?)null;

        /// <summary>Datagrams beside the WebSocket that <paramref name="socket"/> makes, or that alone if there is no library.</summary>
        public static ITransport Beside(Uri url, Func<Uri, ITransport> socket) =>
            IsAvailable ? new DatagramTransport(url, socket) : socket(url);

        public bool TryReceive(out ReadOnlySpan<byte> message)
        {
            while (_layer == null)
            {
                if (!_socket.TryReceive(out message)) return false;
                if (message.Length < 2 || message[0] != 0 || message[1] != Offer) return true;
                byte[] host = Encoding.UTF8.GetBytes(_url.HostNameType == UriHostNameType.Dns ? _url.IdnHost : _url.Host);
                var layer = tickwire_open(ref MemoryMarshal.GetReference(message), message.Length, host, host.Length, (ushort)_url.Port);
                if (!layer.IsInvalid) _layer = layer;
            }
            if (TryTake(_layer, ForClient, ref _received, out message)) return true;
            while (_socket.TryReceive(out var bytes)) tickwire_put(_layer, ForStream, ref MemoryMarshal.GetReference(bytes), bytes.Length);
            Run(_layer);
            return TryTake(_layer, ForClient, ref _received, out message);
        }

        public void Send(ReadOnlySpan<byte> message)
        {
            if (_layer == null)
            {
                _socket.Send(message);
                return;
            }
            tickwire_put(_layer, ForClient, ref MemoryMarshal.GetReference(message), message.Length);
            Run(_layer);
        }

        /// <summary>The WebSocket first takes whatever has not been acknowledged, such as a leave.</summary>
        public void Dispose()
        {
            if (_layer != null)
            {
                tickwire_finish(_layer);
                WriteStream(_layer);
                _layer.Dispose();
                _layer = null;
            }
            _socket.Dispose();
        }

        private void Run(Layer layer)
        {
            _hasFailed = tickwire_run(layer) == 0;
            WriteStream(layer);
        }

        private void WriteStream(Layer layer)
        {
            while (TryTake(layer, ForStream, ref _streamed, out var bytes)) _socket.Send(bytes);
        }

        private static bool TryTake(Layer layer, byte queue, ref byte[] buffer, out ReadOnlySpan<byte> message)
        {
            int length;
            while ((length = tickwire_take(layer, queue, ref buffer[0], buffer.Length)) > buffer.Length) buffer = new byte[length * 2];
            message = buffer.AsSpan(0, Math.Max(length, 0));
            return length >= 0;
        }

        private static bool FindLibrary()
        {
            try
            {
                return tickwire_version() == LibraryVersion;
            }
            catch (Exception error) when (error is TypeLoadException or BadImageFormatException or NotSupportedException)
            {
                return false;
            }
        }

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern int tickwire_version();

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern Layer tickwire_open(ref byte offer, int offerLength, byte[] host, int hostLength, ushort port);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern void tickwire_put(Layer layer, byte isFromStream, ref byte bytes, int length);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern byte tickwire_run(Layer layer);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern int tickwire_take(Layer layer, byte isForStream, ref byte buffer, int capacity);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern double tickwire_loss(Layer layer);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern void tickwire_finish(Layer layer);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern void tickwire_close(IntPtr layer);

        private sealed class Layer : SafeHandle
        {
            public Layer() : base(IntPtr.Zero, true) { }

            public override bool IsInvalid => handle == IntPtr.Zero;

            protected override bool ReleaseHandle()
            {
                tickwire_close(handle);
                return true;
            }
        }
    }
}
