#if UNITY_WEBGL
using System;
using System.Runtime.InteropServices;

namespace Tickwire.Unity
{
    /// <summary>
    /// The browser's WebSocket and WebTransport, through <c>Plugins/Tickwire.jslib</c>. Web builds have no sockets or threads of their own.
    /// </summary>
    public sealed class WebGLTransport : IDatagramTransport
    {
        private readonly int _id;
        private byte[] _received = new byte[16 << 10];
        private readonly byte[] _sent = new byte[64 << 10];

        public WebGLTransport(Uri url, bool datagrams = true) => _id = TickwireOpen(url.AbsoluteUri, datagrams ? 1 : 0);

        public TransportState State => (TransportState)TickwireState(_id);

        /// <summary>Browsers do not say.</summary>
        public string? Failure => null;

        public double? Loss => TickwireLoss(_id) is var loss and >= 0 ? loss : (double?)null;

        public bool TryReceive(out ReadOnlySpan<byte> message)
        {
            int length;
            while ((length = TickwireReceive(_id, _received, _received.Length)) > _received.Length)
            {
                _received = new byte[length * 2];
            }
            message = _received.AsSpan(0, Math.Max(length, 0));
            return length >= 0;
        }

        public void Send(ReadOnlySpan<byte> message) =>
            TickwireSend(_id, message.TryCopyTo(_sent) ? _sent : message.ToArray(), message.Length);

        public void Dispose() => TickwireClose(_id);

        [DllImport("__Internal")]
        private static extern int TickwireOpen(string url, int datagrams);

        [DllImport("__Internal")]
        private static extern double TickwireLoss(int id);

        [DllImport("__Internal")]
        private static extern int TickwireState(int id);

        [DllImport("__Internal")]
        private static extern int TickwireReceive(int id, [Out] byte[] buffer, int capacity);

        [DllImport("__Internal")]
        private static extern void TickwireSend(int id, byte[] bytes, int length);

        [DllImport("__Internal")]
        private static extern void TickwireClose(int id);
    }
}
#endif
