//! Who a new player is. A resume is not asked again: its token is the credential, so a match outlasts
//! the JWT that began it.

mod admin_token;
mod fetch;
mod guests;
mod jwt;
mod key_set;
mod keys;
mod rescans;

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::{Close, CloseCode};
use tickwire_room::Identity;

pub(crate) use self::admin_token::AdminToken;
pub(crate) use self::guests::Guests;
use self::guests::{TokenCheck, is_guest_token};
use self::jwt::Verifier;
use crate::accounts::{is_guest, new_guest};
use crate::error::ServerError;
use crate::options::Options;
use crate::runtime::Rooms;

const HOOK_DEADLINE: Duration = Duration::from_secs(10);

pub(crate) type Hook =
    Arc<dyn Fn(Login) -> Pin<Box<dyn Future<Output = Result<Identity, String>> + Send>> + Send + Sync>;

/// What the [authentication hook](crate::Server::auth) is given.
#[non_exhaustive]
pub struct Login {
    /// Empty for a request to one of the game's [routes](crate::Server::routes).
    pub game: String,
    /// The hello's `auth`, or a request's bearer token.
    pub token: Option<String>,
    /// `None` for a player in the server's own process.
    pub address: Option<IpAddr>,
    guest: String,
}

impl Login {
    /// What a hook returns to let them in as a guest: the same one as before, if their client has kept its token.
    pub fn guest(&self) -> Identity {
        Identity { user: self.guest.clone(), guest: true, ..Identity::default() }
    }
}

/// Who a hello is from.
#[derive(Default)]
pub(crate) struct SignIn {
    pub identity: Identity,
    /// For the client to keep, in place of any that it has.
    pub guest_token: Option<String>,
    /// The guest that this client was, before it signed in to an account.
    pub former_guest: Option<String>,
}

/// What a token that is neither a guest's nor the admin's is given to.
pub(crate) struct Provider(Method);

enum Method {
    Guests,
    Jwt(Box<Verifier>),
    Hook(Hook),
}

impl Provider {
    pub async fn new(hook: Option<Hook>, options: &Options) -> Result<Self, ServerError> {
        Ok(Self(match (hook, Verifier::new(options).await?) {
            (Some(_), Some(_)) => {
                return Err(ServerError(
                    "this game authenticates players itself; remove --jwks and the --jwt options".into(),
                ));
            }
            (Some(hook), None) => Method::Hook(hook),
            (None, Some(verifier)) => Method::Jwt(Box::new(verifier)),
            (None, None) => Method::Guests,
        }))
    }
}

pub(crate) struct Auth {
    method: Method,
    allow_guests: bool,
    admin_token: Arc<AdminToken>,
    guests: Arc<Guests>,
    rooms: Arc<Rooms>,
}

fn unauthorized<T>(reason: &str) -> Result<T, Close> {
    Err(Close::new(CloseCode::Unauthorized, reason))
}

impl Auth {
    pub fn new(
        Provider(method): Provider,
        admin_token: Arc<AdminToken>,
        guests: Arc<Guests>,
        rooms: Arc<Rooms>,
        options: &Options,
    ) -> Self {
        Self { method, allow_guests: options.allow_guests, admin_token, guests, rooms }
    }

    /// `token` and `guest_token` are the hello's `auth` and `guest`.
    pub async fn sign_in(
        &self,
        game: String,
        token: Option<String>,
        guest_token: Option<String>,
        address: Option<IpAddr>,
    ) -> Result<SignIn, Close> {
        let (guest, known, needs_token) = match self.guests.check(&guest_token.unwrap_or_default()).await {
            TokenCheck::Guest { user, is_of_today } => (user.clone(), Some(user), !is_of_today),
            // A client that signs in with it missed the link's end, and is told by its being repeated.
            TokenCheck::Linked { user } => (new_guest(), Some(user), true),
            TokenCheck::Invalid => (new_guest(), None, true),
            // They play as somebody else for now, and keep a token that may well be good.
            TokenCheck::Unknown => (new_guest(), None, false),
        };
        let identity = self.identify(Login { game, token, address, guest: guest.clone() }).await?;
        let is_account = !identity.guest && !["", Identity::ADMIN, &guest].contains(&identity.user.as_str());
        Ok(SignIn {
            guest_token: (needs_token && identity.user == guest).then(|| self.guests.token_for(&guest)),
            former_guest: known.filter(|_| is_account),
            identity,
        })
    }

    /// Who has sent a request with this token. It makes no new guest.
    pub async fn identify_bearer(&self, token: &str, address: IpAddr) -> Result<Identity, Close> {
        let (game, address) = (String::new(), Some(address));
        if !is_guest_token(token) {
            let stranger = new_guest();
            let identity = self
                .identify(Login { game, token: Some(token.to_owned()), address, guest: stranger.clone() })
                .await?;
            return if identity.user == stranger {
                unauthorized("the token is not valid")
            } else {
                Ok(identity)
            };
        }
        match self.guests.check(token).await {
            TokenCheck::Guest { user, .. } => {
                self.identify(Login { game, token: None, address, guest: user }).await
            }
            TokenCheck::Linked { .. } => {
                unauthorized("the guest has been linked to an account; sign in to that")
            }
            TokenCheck::Invalid => unauthorized("the guest's token has expired, or is not this server's"),
            TokenCheck::Unknown => {
                Err(Close::new(CloseCode::Unavailable, "the server cannot reach its store"))
            }
        }
    }

    async fn identify(&self, login: Login) -> Result<Identity, Close> {
        let guesser = login.address.filter(|_| login.token.is_some());
        if let Some(address) = guesser {
            self.admin_token.hold(address).await;
        }
        if login.token.as_ref().is_some_and(|token| self.admin_token.is(token.as_bytes())) {
            return Ok(Identity { user: Identity::ADMIN.into(), admin: true, ..Identity::default() });
        }
        let guest = login.guest.clone();
        let identity = self.identify_player(login).await;
        // A token that signs nobody in may have been a try at the admin's.
        if let Some(address) = guesser.filter(|_| !identity.as_ref().is_ok_and(|identity| !identity.guest)) {
            self.admin_token.count_wrong_guess(address);
        }
        let mut identity = identity?;
        if identity.guest && identity.user.is_empty() {
            identity.user.clone_from(&guest);
        }
        // A guest's user is public, and whoever can choose a name must not get that guest's profile by it.
        if is_guest(&identity.user) && identity.user != guest {
            return unauthorized("that name is kept for a guest");
        }
        self.rooms.bans().refusal(&identity.user).map_or(Ok(identity), Err)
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
            (Method::Guests, _) => Ok(login.guest()),
            (Method::Jwt(verifier), Some(token)) => return verifier.identify(token).await,
            // A player in the server's own process is its host, or a gateway that its operator chose.
            (Method::Jwt(_), None) if self.allow_guests || login.address.is_none() => Ok(login.guest()),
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
