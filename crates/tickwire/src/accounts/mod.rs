//! What is kept of a user apart from any room: finding it, exporting and deleting it, linking a guest's to an account, and bans.

mod bans;
mod guest_names;
mod linking;
mod scores;
mod users;

pub(crate) use self::bans::Bans;
pub(crate) use self::guest_names::{is_guest, new_guest};
pub use self::linking::Linked;
pub(crate) use self::linking::{Linker, Merges};
pub(crate) use self::scores::keep_moving_late_scores;
pub(crate) use self::users::{UserData, Users};
use crate::error::HandleError;

pub(crate) const MAX_REASON_BYTES: usize = 1024;

fn check_user(user: &str) -> Result<(), HandleError> {
    if user.is_empty() { Err(HandleError::Invalid("the user is empty".into())) } else { Ok(()) }
}

fn check_reason(reason: &str) -> Result<(), HandleError> {
    let too_long = || HandleError::Invalid(format!("a reason has at most {MAX_REASON_BYTES} bytes"));
    (reason.len() <= MAX_REASON_BYTES).then_some(()).ok_or_else(too_long)
}
