//! The handlers of a game's effects.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::sync::Arc;

use tickwire_protocol::Data;
use tickwire_protocol::json::{self, StoredType};
use tickwire_room::Game;

use super::{BoxFuture, Handle, Server, TaskResult};
use crate::effects::{Delivery, Handler};
use crate::error::ServerError;

/// One try at an effect.
#[derive(Clone)]
pub struct Attempt {
    key: String,
    number: u32,
    game: String,
    room: String,
    handle: Handle,
}

impl Attempt {
    /// The same on each attempt at this effect, and never that of another. An effect may be given again after it has
    /// succeeded, so pass this on as the idempotency key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// One more than the attempts that are known to have failed.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The game that made the effect.
    pub fn game(&self) -> &str {
        &self.game
    }

    /// The room that made it, which may have ended since.
    pub fn room(&self) -> &str {
        &self.room
    }

    /// The server that runs this attempt, for a handler that acts on its rooms.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }
}

/// A function for [`Server::effects`]: it takes an effect and an [`Attempt`], and gives a future.
pub trait EffectHandler<E>:
    Fn(E, Attempt) -> <Self as EffectHandler<E>>::Future + Send + Sync + 'static
{
    /// What one attempt returns, to be awaited.
    type Future: Future<Output = TaskResult> + Send + 'static;
}

impl<E, H, F> EffectHandler<E> for H
where
    H: Fn(E, Attempt) -> F + Send + Sync + 'static,
    F: Future<Output = TaskResult> + Send + 'static,
{
    type Future = F;
}

type Erased = Box<dyn Fn(&str, Attempt) -> Result<BoxFuture<TaskResult>, String> + Send + Sync>;

/// The handlers that a server has been given, and those that its games need, by the effect's stored name.
#[derive(Default)]
pub(super) struct EffectHandlers {
    given: BTreeMap<String, (StoredType, Erased)>,
    needed: Vec<NeededHandler>,
}

struct NeededHandler {
    game: String,
    effect: String,
    type_id: TypeId,
    type_name: &'static str,
}

impl EffectHandlers {
    pub fn note_game<G: Game>(&mut self, name: &str) {
        let (type_id, type_name) = (TypeId::of::<G::Effect>(), type_name::<G::Effect>());
        if type_id != TypeId::of::<()>() {
            self.needed.push(NeededHandler {
                game: name.to_owned(),
                effect: json::stored_name::<G::Effect>(),
                type_id,
                type_name,
            });
        }
    }

    pub fn check(&self) -> Result<(), ServerError> {
        self.needed.iter().try_for_each(|NeededHandler { game, effect, type_id, type_name }| {
            let cure = match self.given.get(effect) {
                Some((handled, _)) if handled.id() == *type_id => return Ok(()),
                Some(_) => "the handler is for another type of that name; rename one of the two".to_owned(),
                None => format!("nothing handles them; add `.effects::<{effect}>(..)` to the server"),
            };
            Err(ServerError(format!("the game {game:?} makes effects of the type `{type_name}`, and {cure}")))
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.given.keys()
    }

    pub fn types(&self) -> impl Iterator<Item = &StoredType> {
        self.given.values().map(|(ty, _)| ty)
    }

    pub fn bind(self, handle: &Handle) -> BTreeMap<String, Handler> {
        let bind = |(name, (_, erased)): (String, (StoredType, Erased))| {
            let handle = handle.clone();
            let handler: Handler = Arc::new(move |Delivery { key, number, game, room, effect }| {
                let started = erased(&effect, Attempt { key, number, game, room, handle: handle.clone() });
                Box::pin(async { started?.await.map_err(|error| with_causes(&*error)) })
            });
            (name, handler)
        };
        self.given.into_iter().map(bind).collect()
    }
}

/// A library's error often says only "request failed", and keeps the reason in its source.
fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string);
    causes.fold(
        error.to_string(),
        |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") },
    )
}

impl Server {
    /// Handles the effects of type `E` that rooms make with `room.effect`.
    ///
    /// Each is given to `handler` on some node until it returns `Ok`, with longer and longer waits in between. A panic, or
    /// 30 s without a result, costs that attempt. Many run at once, in no order. One may come again after it has succeeded,
    /// so make the handler idempotent with [`Attempt::key`].
    ///
    /// # Panics
    /// If a type of that name has a handler already.
    pub fn effects<E: Data>(mut self, handler: impl EffectHandler<E>) -> Self {
        let erased: Erased = Box::new(move |stored, attempt| match json::from_stored(stored) {
            Ok(effect) => Ok(Box::pin(handler(effect, attempt))),
            Err(error) => Err(format!("this build cannot read it: {error}")),
        });
        let name = json::stored_name::<E>();
        let taken = self.effects.given.insert(name.clone(), (StoredType::of::<E>(), erased)).is_some();
        assert!(!taken, "two handlers are given for effects named {name:?}");
        self
    }
}
