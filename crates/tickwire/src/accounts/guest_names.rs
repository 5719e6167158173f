//! The form of a guest's user.

use crate::random::{hex, random};

const PREFIX: &str = "guest-";

pub(crate) fn is_guest(user: &str) -> bool {
    user.strip_prefix(PREFIX)
        .is_some_and(|id| id.len() == 20 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Its 80 bits keep guests apart for good, however many there come to be.
pub(crate) fn new_guest() -> String {
    format!("{PREFIX}{}", hex(&random::<10>()))
}
