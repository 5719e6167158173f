use axum::Router;

use super::{Handle, Server};

impl Server {
    /// Serves a game's own HTTP routes on the server's port. Their state is a [`Handle`], and a
    /// [`Caller`](crate::Caller) says who is asking. It may be called more than once.
    ///
    /// A panic costs only its request. A route that clashes with one of the server's own keeps it from starting.
    ///
    /// ```
    /// use tickwire::axum::{Router, routing::get};
    /// use tickwire::{Caller, Options, Server};
    ///
    /// let routes = Router::new().route("/me", get(async |caller: Caller| caller.user.clone()));
    /// let server = Server::new().routes(routes).start(Options::ephemeral())?;
    /// # Ok::<(), tickwire::ServerError>(())
    /// ```
    pub fn routes(mut self, router: Router<Handle>) -> Self {
        self.routers.push(router);
        self
    }
}
