//! Who a new player is. A resume is not asked again: its token is the credential, so a match outlasts
//! the JWT that began it.

mod admin_token;
mod fetch;
mod jwt;
mod key_set;
mod keys;

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::{Close, CloseCode};
use tickwire_room::Identity;

pub(crate) use self::admin_token::AdminToken;
use self::jwt::Verifier;
use crate::error::ServerError;
use crate::options::Options;
use crate::random::random_id;

const HOOK_DEADLINE: Duration = Duration::from_secs(10);

pub(crate) type Hook =
    Arc<dyn Fn(Login) -> Pin<Box<dyn Future<Output = Result<Identity, String>> + Send>> + Send + Sync>;

/// What the [authentication hook](super::Server::auth) is given.
#[non_exhaustive]
pub struct Login {
    /// Empty for a request to one of the game's [routes](super::Server::routes).
    pub game: String,
    /// The hello's `auth`, or a request's bearer token.
    pub token: Option<String>,
    /// `None` for a player in the server's own process.
    pub address: Option<IpAddr>,
}

enum Method {
    Guests,
    Jwt(Box<Verifier>),
    Hook(Hook),
}

pub(crate) struct Auth {
    method: Method,
    allow_guests: bool,
    admin_token: Arc<AdminToken>,
}

impl Auth {
    pub async fn new(
        hook: Option<Hook>,
        admin_token: Arc<AdminToken>,
        options: &Options,
    ) -> Result<Self, ServerError> {
        let method = match (hook, Verifier::new(options).await?) {
            (Some(_), Some(_)) => {
                return Err(ServerError(
                    "this game authenticates players itself; remove --jwks and the --jwt options".into(),
                ));
            }
            (Some(hook), None) => Method::Hook(hook),
            (None, Some(verifier)) => Method::Jwt(Box::new(verifier)),
            (None, None) => Method::Guests,
        };
        Ok(Self { method, allow_guests: options.allow_guests, admin_token })
    }

    pub async fn identify(&self, login: Login) -> Result<Identity, Close> {
        let guesser = login.address.filter(|_| login.token.is_some());
        if let Some(address) = guesser {
            self.admin_token.hold(address).await;
        }
        if login.token.as_ref().is_some_and(|token| self.admin_token.is(token.as_bytes())) {
            return Ok(Identity { user: Identity::ADMIN.into(), admin: true, ..Identity::default() });
        }
        let identity = self.identify_player(login).await;
        // A token that signs nobody in may have been a try at the admin's.
        if let Some(address) = guesser.filter(|_| !identity.as_ref().is_ok_and(|identity| !identity.guest)) {
            self.admin_token.count_wrong_guess(address);
        }
        identity
    }

    /// Who has sent a request with this token. It makes no new guest.
    pub async fn identify_bearer(&self, token: &str, address: IpAddr) -> Result<Identity, Close> {
        let login = Login { game: String::new(), token: Some(token.to_owned()), address: Some(address) };
        let identity = Some(self.identify(login).await?).filter(|identity| !identity.guest);
        identity.ok_or_else(|| Close::new(CloseCode::Unauthorized, "the token is not valid"))
    }

    /// A player's rating in the queue. What they `say` counts only on a server that signs nobody in,
    /// where there is no other source and no rating to protect.
    pub fn rating(&self, identity: &Identity, say: f64) -> f64 {
        let claim = identity.claims.get("rating").and_then(|rating| rating.parse::<f64>().ok());
        match self.method {
            Method::Guests => say,
            _ => claim.filter(|rating| rating.is_finite()).unwrap_or_default(),
        }
    }

    async fn identify_player(&self, login: Login) -> Result<Identity, Close> {
        let identity = match (&self.method, &login.token) {
            (Method::Guests, _) => Ok(guest()),
            (Method::Jwt(verifier), Some(token)) => return verifier.identify(token).await,
            // A player in the server's own process is its host, or a gateway that its operator chose.
            (Method::Jwt(_), None) if self.allow_guests || login.address.is_none() => Ok(guest()),
            (Method::Jwt(_), None) => Err("this server needs you to sign in".to_owned()),
            (Method::Hook(hook), _) => {
                let hook = hook.clone();
                // A task of its own contains a panic.
                let asking =
                    tokio::spawn(async move { tokio::time::timeout(HOOK_DEADLINE, hook(login)).await });
                let Ok(Ok(identity)) = asking.await else {
                    tracing::error!("the authentication hook panicked or took more than {HOOK_DEADLINE:?}");
                    return Err(Close::new(CloseCode::Unavailable, "signing in failed on the server"));
                };
                identity
            }
        };
        identity.map_err(|reason| Close::new(CloseCode::Unauthorized, reason))
    }
}

fn guest() -> Identity {
    Identity { user: format!("guest-{}", random_id()), guest: true, ..Identity::default() }
}
