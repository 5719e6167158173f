//! Opens the UDP port, and knows where to send players.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use super::endpoint::{self, EndpointThread};
use super::offers::Offers;
use super::socket::Socket;
use crate::options::Options;
use crate::options::origin_pattern::host;
use crate::transport::Lag;

const BIND_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// It stops when it is dropped. Connections hold it too, so it serves them while the node drains.
pub(crate) struct DatagramServer {
    socket: Arc<Socket>,
    offers: Arc<Offers>,
    /// Where players are sent. An empty host and a port of 0 stand for the WebSocket's.
    host: String,
    port: u16,
    _endpoint: EndpointThread,
}

impl DatagramServer {
    /// `listening` is the TCP address. Players use WebSocket alone while the cell is empty, and the log says why if that is a
    /// surprise.
    pub fn start(options: &Options, listening: SocketAddr) -> Arc<OnceLock<Arc<Self>>> {
        let cell = Arc::new(OnceLock::new());
        if options.no_udp {
            return cell;
        }
        let address = options.udp_listen.unwrap_or(listening);
        let started = match Self::start_on(address, options, listening) {
            // Any port would do for TCP, so any will for UDP.
            Err(error)
                if error.kind() == ErrorKind::AddrInUse
                    && options.udp_listen.unwrap_or(options.listen).port() == 0 =>
            {
                Self::start_on(SocketAddr::new(address.ip(), 0), options, listening)
            }
            started => started,
        };
        let cure = "free that port, choose another with --udp-listen, or pass --no-udp";
        match started {
            Ok(server) => _ = cell.set(Arc::new(server)),
            Err(error) => {
                tracing::warn!(
                    "cannot use UDP on {address}: {error}; players will use WebSocket alone; {cure}"
                );
                if error.kind() == ErrorKind::AddrInUse {
                    tokio::spawn(Self::start_when_free(
                        Arc::downgrade(&cell),
                        address,
                        options.clone(),
                        listening,
                    ));
                }
            }
        }
        cell
    }

    /// The node that this one replaces holds the port until it has drained.
    async fn start_when_free(
        cell: Weak<OnceLock<Arc<Self>>>,
        address: SocketAddr,
        options: Options,
        listening: SocketAddr,
    ) {
        loop {
            tokio::time::sleep(BIND_AGAIN_AFTER).await;
            let Some(cell) = cell.upgrade() else { return };
            if let Ok(server) = Self::start_on(address, &options, listening) {
                let _ = cell.set(Arc::new(server));
                return tracing::info!(
                    "UDP on {address} is now free, so players who connect are offered datagrams"
                );
            }
        }
    }

    fn start_on(address: SocketAddr, options: &Options, listening: SocketAddr) -> io::Result<Self> {
        let (socket, offers) = (Socket::bind(address, Lag::of(options))?, Arc::<Offers>::default());
        let own_port = socket.address().port();
        let (host, port) = match options.udp_public.as_ref().and_then(|public| public.rsplit_once(':')) {
            Some((host, port)) => (host.to_owned(), port.parse().map_err(io::Error::other)?),
            None if options.udp_listen.is_none() && own_port == listening.port() => (String::new(), 0),
            None => (String::new(), own_port),
        };
        let (socket, endpoint) =
            endpoint::start(socket, offers.clone(), options.max_connections_per_address)?;
        Ok(Self { socket, offers, host, port, _endpoint: endpoint })
    }

    pub(super) fn socket(&self) -> &Socket {
        &self.socket
    }

    pub(super) fn offers(&self) -> &Offers {
        &self.offers
    }

    /// The host and port to offer a client whose request had this Host.
    pub(super) fn place(&self, asked_for: &str) -> (String, u16) {
        let own = self.socket.address().ip();
        // For TCP a browser tries each of localhost's addresses, and for QUIC only the first.
        let is_localhost = host(asked_for).is_some_and(|name| name == "localhost");
        let is_ambiguous = self.host.is_empty() && is_localhost && own.is_ipv4() && own.is_loopback();
        (if is_ambiguous { own.to_string() } else { self.host.clone() }, self.port)
    }
}
