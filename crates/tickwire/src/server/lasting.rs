//! Profiles and new rooms, from outside any room.

use tickwire_protocol::{Contract, Data};

use super::Handle;
use crate::cluster::in_time;
use crate::error::HandleError;
use crate::lasting::made_rooms::{self, MadeRoom};
use crate::lasting::{Access, Order, profiles};

impl Handle {
    /// A user's profile, whether they are offline or playing on any node. `None` if they have never had one.
    pub async fn profile<P: Data>(&self, user: &str) -> Result<Option<P>, HandleError> {
        let user = user.to_owned();
        self.run(|services| in_time(async move { profiles::read_as(&*services.orders, &user).await })).await
    }

    /// Changes a user's profile, wherever they are, once for each `key`. A user with none gets the type's default first.
    /// For a guest who has been linked, it changes the account's, which is also what [`profile`](Self::profile) gives.
    ///
    /// It returns once the change is stored, with `false` if it had been made before. After
    /// [`Unavailable`](HandleError::Unavailable) it may or may not have been, so call again with the same key. `change` runs
    /// again if the game changed the profile meanwhile, and only its last run counts.
    pub async fn edit_profile<P: Data>(
        &self,
        user: &str,
        key: &str,
        change: impl FnMut(&mut P) + Send + 'static,
    ) -> Result<bool, HandleError> {
        let (user, key) = (user.to_owned(), key.to_owned());
        self.run(|services| {
            in_time(async move { profiles::edit_as(&*services.orders, &user, &key, change).await })
        })
        .await
    }

    /// Makes a room with these parameters, and keeps a seat in it for each user, who arrives with the value beside their name.
    /// The room starts private and locked.
    pub async fn make_room<G: Contract>(
        &self,
        params: G::Params,
        seats: impl IntoIterator<Item = (String, G::Arrival)>,
    ) -> Result<MadeRoom, HandleError> {
        let seats = Vec::from_iter(seats);
        self.run(|services| async move {
            let (key, made) = in_time(made_rooms::make::<G>(&*services.orders, params, seats)).await?;
            // The order is stored, so the room is made later if it cannot be now.
            services.orders.ask(&key, Order::Start).await;
            Ok(made)
        })
        .await
    }
}
