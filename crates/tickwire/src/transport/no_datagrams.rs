//! Stands in for `datagrams/` in a build without that feature. There is never a server, and so never a connection.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use super::{Ended, ReadBuffer, Received, WebSocket};
use crate::options::Options;

pub(crate) enum DatagramServer {}
pub(crate) enum DatagramConnection {}
#[derive(Clone)]
pub(crate) struct Gauge;

impl DatagramServer {
    pub fn start(options: &Options, _: SocketAddr) -> Arc<OnceLock<Arc<Self>>> {
        if options.udp_listen.is_some() || options.udp_public.is_some() {
            tracing::warn!(
                "this build lacks tickwire's `datagrams` feature, so players will use WebSocket alone"
            );
        }
        Arc::default()
    }
}

impl Gauge {
    pub fn loss(&self) -> Option<f64> {
        None
    }
}

impl DatagramConnection {
    pub fn new(server: Arc<DatagramServer>, _: WebSocket, _: Option<String>, _: &str) -> Self {
        match *server {}
    }

    pub fn websocket(&mut self) -> &mut WebSocket {
        match *self {}
    }

    pub fn gauge(&self) -> Gauge {
        Gauge
    }

    pub fn wake_with(&mut self, _: &Waker) {}

    pub(super) fn next(&mut self, _: &mut ReadBuffer) -> Result<Received, Ended> {
        match *self {}
    }

    pub fn send(&mut self, _: &[u8]) -> io::Result<()> {
        match *self {}
    }

    pub fn close(&mut self, _: u16, _: &str) {}
}
