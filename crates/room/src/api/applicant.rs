use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::definition::Definition;
use crate::seat::Identity;

/// Someone who asks for a seat, as [`Game::admit`](crate::Game::admit) sees them.
pub struct Applicant<'a> {
    /// Who the server's authentication takes them for.
    pub identity: &'a Identity,
    /// The room that they named, which may not exist. `None` if they leave the choice to the server.
    pub room: Option<&'a str>,
    /// Their own text. It becomes the metadata of a room that their join makes.
    pub filter: &'a BTreeMap<String, String>,
    /// They ask for a spectator's seat.
    pub spectate: bool,
    /// They ask that a room which their join makes be private.
    pub private: bool,
    /// The size of the group that they would queue for.
    pub queue: Option<u32>,
    pub(crate) definition: &'a Definition,
}

impl Applicant<'_> {
    /// The server's state of this type, as [`Room::app`](crate::Room::app) gives it.
    #[track_caller]
    pub fn app<T: Any + Send + Sync>(&self) -> Arc<T> {
        self.definition.app().get()
    }
}
