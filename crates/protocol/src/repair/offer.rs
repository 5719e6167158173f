//! The control message in which a server says how to reach it by datagrams.

use crate::{DecodeError, Put, Reader};

const TAG: [u8; 2] = [0, 8];

/// Follows the welcome, for a client that asked with [`Offer::QUERY`].
#[derive(Clone, PartialEq, Eq)]
pub struct Offer {
    /// If empty, the WebSocket's own.
    pub host: String,
    /// If 0, the WebSocket's own.
    pub port: u16,
    /// The session's path, which is a secret that names this connection.
    pub path: String,
    /// The SHA-256 of each certificate that the server may show.
    pub certificates: Vec<[u8; 32]>,
}

impl Offer {
    /// What a client adds to the query of the WebSocket's URL.
    pub const QUERY: &str = "datagrams=1";

    pub fn encode(&self) -> Vec<u8> {
        let mut out = TAG.to_vec();
        out.put_str(&self.host);
        out.put_uint(self.port.into());
        out.put_str(&self.path);
        out.extend(self.certificates.as_flattened());
        out
    }

    /// `None` for any other message.
    pub fn decode(message: &[u8]) -> Result<Option<Self>, DecodeError> {
        let Some(mut reader) = message.strip_prefix(&TAG).map(Reader::new) else { return Ok(None) };
        let (host, port, path) = (reader.str()?.to_owned(), reader.narrow()?, reader.str()?.to_owned());
        match reader.rest().as_chunks() {
            (certificates @ [_, ..], []) => {
                Ok(Some(Self { host, port, path, certificates: certificates.to_vec() }))
            }
            _ => Err(DecodeError::new("an offer's certificates are malformed")),
        }
    }
}
