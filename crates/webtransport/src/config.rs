//! How each end sets up QUIC.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn_proto::{
    AckFrequencyConfig, ClientConfig, ConnectionHandle, Endpoint, EndpointConfig,
    RandomConnectionIdGenerator, ServerConfig, TransportConfig, VarInt,
};
use rustls::crypto::CryptoProvider;
use rustls::version::TLS13;
use tickwire_protocol::repair::Offer;

use crate::certificate::{Certificate, Pinned};
use crate::congestion;
use crate::session::Session;

const HTTP_3: &[u8] = b"h3";
/// In milliseconds. Frames come twice a second, and the WebSocket has long taken over by then.
const IDLE_TIMEOUT: u32 = 10_000;
/// A client that hears nothing for this long speaks up, so that the server learns of its new address.
const KEEP_ALIVE: Duration = Duration::from_millis(600);
/// Streams carry only the handshake, whose headers may have 16 KiB.
const STREAM_BYTES: u32 = 32 << 10;

type Failure = Box<dyn Error + Send + Sync>;

fn transport() -> TransportConfig {
    // QUIC's acknowledgements can wait for the repair layer's, and share their packets.
    let mut acknowledgements = AckFrequencyConfig::default();
    acknowledgements
        .ack_eliciting_threshold(VarInt::from_u32(4))
        .max_ack_delay(Some(Duration::from_millis(50)));
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(VarInt::from_u32(2))
        .max_concurrent_uni_streams(VarInt::from_u32(8))
        .stream_receive_window(STREAM_BYTES.into())
        .receive_window(STREAM_BYTES.into())
        .datagram_receive_buffer_size(Some(u16::MAX.into()))
        .max_idle_timeout(Some(VarInt::from_u32(IDLE_TIMEOUT).into()))
        .initial_rtt(Duration::from_millis(100))
        .mtu_discovery_config(None)
        .ack_frequency_config(Some(acknowledgements))
        .congestion_controller_factory(Arc::new(congestion::Factory));
    config
}

pub fn server_config(
    certificate: &Certificate,
    provider: Arc<CryptoProvider>,
) -> Result<Arc<ServerConfig>, Failure> {
    let (chain, key) = certificate.chain_and_key();
    let builder = rustls::ServerConfig::builder_with_provider(provider).with_protocol_versions(&[&TLS13])?;
    let mut tls = builder.with_no_client_auth().with_single_cert(chain, key)?;
    (tls.alpn_protocols, tls.send_tls13_tickets) = (vec![HTTP_3.to_vec()], 0);
    let mut config = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls)?));
    config.transport_config(Arc::new(transport()));
    Ok(Arc::new(config))
}

pub fn server_endpoint(config: Arc<ServerConfig>) -> Endpoint {
    Endpoint::new(Arc::default(), Some(config), false, None)
}

/// Starts the session that `offer` describes, on an endpoint of its own.
pub fn connect(
    offer: &Offer,
    server: SocketAddr,
    provider: Arc<CryptoProvider>,
    now: Instant,
) -> Result<(Endpoint, ConnectionHandle, Session), Failure> {
    let pinned = Arc::new(Pinned { hashes: offer.certificates.clone(), provider: provider.clone() });
    let builder = rustls::ClientConfig::builder_with_provider(provider).with_protocol_versions(&[&TLS13])?;
    let mut tls = builder.dangerous().with_custom_certificate_verifier(pinned).with_no_client_auth();
    (tls.alpn_protocols, tls.resumption) = (vec![HTTP_3.to_vec()], rustls::client::Resumption::disabled());
    let (mut config, mut transport) =
        (ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls)?)), transport());
    transport.keep_alive_interval(Some(KEEP_ALIVE));
    config.transport_config(Arc::new(transport));

    // The socket has one connection, so the server's packets need not name it.
    let mut own = EndpointConfig::default();
    own.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(0)));
    let mut endpoint = Endpoint::new(Arc::new(own), None, false, None);
    let url = format!("https://{}{}", SocketAddr::new(server.ip(), server.port()), offer.path).parse()?;
    let (handle, connection) = endpoint.connect(now, config, server, "tickwire")?;
    Ok((endpoint, handle, Session::dial(connection, url)))
}
