//! Values that a whole server shares, found by their types.

use std::any::{Any, type_name};
use std::sync::Arc;

/// What [`Room::app`](crate::Room::app) reads: at most one value of each type.
#[derive(Clone, Default)]
pub struct AppState {
    values: Vec<(&'static str, Arc<dyn Any + Send + Sync>)>,
}

impl AppState {
    /// # Panics
    /// If it has a `T` already.
    #[track_caller]
    pub fn add<T: Send + Sync + 'static>(&mut self, value: T) {
        assert!(
            self.find::<T>().is_none(),
            "`app` was given two values of the type `{}`; wrap one in a struct of its own",
            type_name::<T>()
        );
        self.values.push((type_name::<T>(), Arc::new(value)));
    }

    /// # Panics
    /// If it has no `T`.
    #[track_caller]
    pub fn get<T: Send + Sync + 'static>(&self) -> Arc<T> {
        let Some(value) = self.find() else {
            let given: Vec<_> = self.values.iter().map(|(name, _)| name).collect();
            panic!(
                "the app has no `{}`; give one to `Server::app`, or to the test builder's `app`. It has {given:?}",
                type_name::<T>()
            );
        };
        value
    }

    fn find<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.values.iter().find(|(_, value)| (**value).is::<T>())?.1.clone().downcast().ok()
    }
}
