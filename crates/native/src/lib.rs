//! The C functions behind C#'s `DatagramTransport`, which has no QUIC or repair of its own.
//!
//! # Safety
//! A layer is used from one thread at a time, and not after it is closed. Each pointer to bytes is valid for the length beside it
//! during the call, and may be null if that is 0. Nothing is kept from it.

#![allow(unsafe_code, reason = "a C interface cannot be written without it")]
#![allow(clippy::missing_safety_doc, reason = "the one contract above covers every function")]

mod layer;

use self::layer::Layer;

/// Rises whenever a function here, or the wire format, changes. C# leaves a library of another version unused.
const VERSION: i32 = 1;

unsafe fn slice<'a>(bytes: *const u8, length: u32) -> &'a [u8] {
    // SAFETY: the caller vouches for `length` bytes.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(bytes, length as usize) } }
}

#[unsafe(no_mangle)]
pub extern "C" fn tickwire_version() -> i32 {
    VERSION
}

/// Null if the offer is malformed. The host, in UTF-8, and the port are the WebSocket's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_open(
    offer: *const u8,
    offer_length: u32,
    host: *const u8,
    host_length: u32,
    port: u16,
) -> Option<Box<Layer>> {
    // SAFETY: as the crate's contract says.
    let (offer, host) = unsafe { (slice(offer, offer_length), slice(host, host_length)) };
    Layer::open(offer, str::from_utf8(host).ok()?, port).map(Box::new)
}

/// Gives it a message that came on the WebSocket, or else one to send.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_put(layer: &mut Layer, is_from_stream: u8, bytes: *const u8, length: u32) {
    // SAFETY: as the crate's contract says.
    let message = unsafe { slice(bytes, length) };
    if is_from_stream == 0 { layer.send(message) } else { layer.receive_stream(message) }
}

/// Reads and sends, without blocking. Returns 0 if the connection must end.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_run(layer: &mut Layer) -> u8 {
    layer.run().into()
}

/// The length of the next message for the WebSocket, or else for the client; or -1. It is taken only if it fits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_take(
    layer: &mut Layer,
    is_for_stream: u8,
    buffer: *mut u8,
    capacity: u32,
) -> i32 {
    let queue = layer.queue(is_for_stream != 0);
    let Some(length) = queue.front().map(|message| message.len()) else { return -1 };
    if let Some(message) = queue.pop_front_if(|_| length <= capacity as usize).filter(|_| length > 0) {
        // SAFETY: the buffer has room, and is the caller's own.
        unsafe { buffer.copy_from_nonoverlapping(message.as_ptr(), length) };
    }
    length as i32
}

/// The share of datagrams that are lost, or -1 while they are not in use.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_loss(layer: &Layer) -> f64 {
    layer.loss().unwrap_or(-1.0)
}

/// Leaves for the WebSocket all that has not been acknowledged.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_finish(layer: &mut Layer) {
    layer.finish();
}

#[unsafe(no_mangle)]
pub extern "C" fn tickwire_close(layer: Option<Box<Layer>>) {
    drop(layer);
}
