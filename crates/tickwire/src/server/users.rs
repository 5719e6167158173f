//! Users, wherever they are: finding, banning, linking, exporting and deleting them.

use std::time::Duration;

use tickwire_protocol::{Data, DecodeError, json};

use super::{Handle, Server};
use crate::accounts::Linked;
use crate::cluster::UserSeat;
use crate::error::HandleError;
use crate::store;

impl Handle {
    /// The seats that a user has in running rooms, on any node.
    pub async fn locate(&self, user: &str) -> Result<Vec<UserSeat>, HandleError> {
        let user = user.to_owned();
        self.run(async move |services| services.users.locate(&user).await).await
    }

    /// Ends those seats, and returns how many there were. The user is told the reason, and may join again.
    pub async fn kick(&self, user: &str, reason: &str) -> Result<usize, HandleError> {
        let (user, reason) = (user.to_owned(), reason.to_owned());
        self.run(async move |services| services.users.kick(&user, reason).await).await
    }

    /// Ends a user's seats, in stored rooms too, and keeps them out for `duration`, or with `None` for good. They are told the
    /// reason. It holds on every node and across restarts, and takes the place of any earlier ban.
    pub async fn ban(&self, user: &str, reason: &str, duration: Option<Duration>) -> Result<(), HandleError> {
        let (user, reason) = (user.to_owned(), reason.to_owned());
        self.run(async move |services| services.bans.ban(&user, reason, duration).await).await
    }

    /// Returns whether they were banned.
    pub async fn unban(&self, user: &str) -> Result<bool, HandleError> {
        let user = user.to_owned();
        self.run(async move |services| services.bans.unban(&user).await).await
    }

    /// Ends a guest's seats, and moves their profiles and scores to an account in one transaction. It can be repeated.
    /// From then on the guest's token opens nothing, and scores and edits for the guest go to the account.
    ///
    /// A join that has both a guest's token and an account's does this by itself. Here both users are taken on trust,
    /// but the call fails unless the first is a guest and the second is not.
    pub async fn link_guest(&self, guest: &str, account: &str) -> Result<Linked, HandleError> {
        let (guest, account) = (guest.to_owned(), account.to_owned());
        self.run(async move |services| services.linker.link(&guest, &account).await).await
    }

    /// All that is stored of a user, as JSON: their `profiles`, server-only fields included, their `scores` and any `ban`.
    pub async fn export_user(&self, user: &str) -> Result<String, HandleError> {
        let user = user.to_owned();
        self.run(async move |services| Ok(store::json(&services.users.export(&user).await?))).await
    }

    /// Ends a user's seats, and deletes their profiles, their scores and what they are carrying between rooms. A ban stays.
    /// Whatever comes later for a linked guest is dropped if either they or their account has been deleted.
    pub async fn delete_user(&self, user: &str) -> Result<(), HandleError> {
        let user = user.to_owned();
        self.run(async move |services| services.users.delete(&user).await).await
    }
}

impl Server {
    /// Says how a guest's profile goes into that of the account which they sign in to, if that has one already. Without this, the
    /// two stay apart. It may run more than once for one link, and only its last run counts.
    pub fn merge_profiles<P: Data>(mut self, merge: impl Fn(&mut P, P) + Send + Sync + 'static) -> Self {
        let merge = move |account: &str, guest: &str| {
            let read =
                |stored| json::from_stored::<P>(stored).map_err(|error: DecodeError| error.to_string());
            let mut account = read(account)?;
            merge(&mut account, read(guest)?);
            Ok(json::to_stored(&account))
        };
        self.merges.insert(json::stored_name::<P>(), Box::new(merge));
        self
    }
}
