use std::sync::Arc;

use tickwire_protocol::Contract;

use super::Room;

impl<G: Contract> Room<G> {
    /// The `T` that was given to `Server::app`. Every room of the process shares it, and it is never saved.
    ///
    /// # Panics
    /// If none was given.
    #[track_caller]
    pub fn app<T: Send + Sync + 'static>(&self) -> Arc<T> {
        self.core.definition.app().get()
    }
}
