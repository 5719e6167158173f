//! What the module imports from `tickwire/sockets`.
//!
//! Only numbers cross, and bytes go four at a time. So the page needs neither this module's memory nor its exports, and any
//! loader that can supply imports will do: wasm-bindgen's, macroquad's or the browser's own.

use bytes::Bytes;

#[expect(unsafe_code, reason = "imports cannot be declared without it")]
#[link(wasm_import_module = "tickwire/sockets")]
// SAFETY: these take and give plain numbers, and have no access to the module's memory.
unsafe extern "C" {
    #[link_name = "now"]
    pub(super) safe fn milliseconds() -> f64;
    safe fn put(word: u32);
    safe fn take() -> u32;
    #[link_name = "connect"]
    safe fn connect_to(url_length: usize, datagrams: bool) -> u32;
    #[link_name = "get"]
    safe fn get_from(url_length: usize, path_length: usize) -> u32;
    #[link_name = "send"]
    safe fn send_on(link: u32, length: usize);
    #[link_name = "receive"]
    safe fn receive_on(link: u32) -> i32;
    #[link_name = "isOpen"]
    safe fn is_open(link: u32) -> bool;
    #[link_name = "loss"]
    safe fn loss_on(link: u32) -> f64;
    #[link_name = "close"]
    safe fn close_link(link: u32);
}

/// A connection or a request that the page keeps, until this is dropped.
pub(super) struct Link(u32);

impl Link {
    pub fn connect(url: &str, datagrams: bool) -> Self {
        write(url.as_bytes());
        Self(connect_to(url.len(), datagrams))
    }

    /// Its one message is a status of two bytes, and then the body.
    pub fn get(socket_url: &str, path: &str) -> Self {
        write([socket_url, path].concat().as_bytes());
        Self(get_from(socket_url.len(), path.len()))
    }

    pub fn send(&self, message: &[u8]) {
        write(message);
        send_on(self.0, message.len());
    }

    /// The next message, or why there will be no more.
    pub fn receive(&self) -> Option<Result<Bytes, String>> {
        match receive_on(self.0) {
            -1 => None,
            length @ 0.. => Some(Ok(read(length as usize).into())),
            ended => Some(Err(String::from_utf8_lossy(&read((-2 - ended) as usize)).into_owned())),
        }
    }

    pub fn is_open(&self) -> bool {
        is_open(self.0)
    }

    pub fn loss(&self) -> Option<f64> {
        Some(loss_on(self.0)).filter(|loss| !loss.is_nan())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        close_link(self.0);
    }
}

fn write(bytes: &[u8]) {
    for chunk in bytes.chunks(4) {
        put(chunk.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
    }
}

fn read(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    for chunk in bytes.chunks_mut(4) {
        chunk.copy_from_slice(&take().to_le_bytes()[..chunk.len()]);
    }
    bytes
}
