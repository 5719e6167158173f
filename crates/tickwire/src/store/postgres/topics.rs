//! Messages as notifications, which are text and under 8,000 bytes. Postgres delivers those of one transaction together and
//! in order, so each part need only say its number and how many there are.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// 7,800 bytes in Base64.
const PART: usize = 5850;

pub(super) fn split(message: &[u8]) -> Vec<String> {
    let count = message.len().div_ceil(PART).max(1);
    let mut parts = message.chunks(PART);
    let part =
        |number| format!("{number} {count} {}", BASE64_STANDARD.encode(parts.next().unwrap_or_default()));
    (1..=count).map(part).collect()
}

#[derive(Default)]
pub(super) struct Reassembly {
    message: Vec<u8>,
}

impl Reassembly {
    /// Gives the message with its last part. What another program sends on the channel is passed over.
    pub fn add(&mut self, part: &str) -> Option<Vec<u8>> {
        let mut words = part.splitn(3, ' ');
        let (number, count, bytes) =
            (words.next()?, words.next()?, BASE64_STANDARD.decode(words.next()?).ok()?);
        if number == "1" {
            self.message.clear();
        }
        self.message.extend(bytes);
        (number == count).then(|| std::mem::take(&mut self.message))
    }
}
