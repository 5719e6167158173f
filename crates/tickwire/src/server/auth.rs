//! Who a new player is. A resume is not asked again: its token is the credential, so a match outlasts
//! the JWT that began it.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::Algorithm::*;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;
use tickwire_protocol::{Close, CloseCode};
use tickwire_room::Identity;

use super::admin_token::{AdminToken, check_strength};
use super::{BoxFuture, Options, ServerError};
use crate::matchmaking::random_id;

const HOOK_DEADLINE: Duration = Duration::from_secs(10);

pub(super) type Hook = Arc<dyn Fn(Login) -> BoxFuture<Result<Identity, String>> + Send + Sync>;

/// What the [authentication hook](super::Server::auth) is given.
#[non_exhaustive]
pub struct Login {
    pub game: String,
    /// The hello's `auth`.
    pub token: Option<String>,
    /// `None` for a player in the server's own process.
    pub address: Option<IpAddr>,
}

enum Method {
    Guests,
    Jwt(Box<JwtRules>),
    Hook(Hook),
}

/// A token may be signed for any of the keys.
type JwtRules = (Vec<DecodingKey>, Validation);

pub(crate) struct Auth {
    method: Method,
    allow_guests: bool,
    pub admin_token: AdminToken,
}

impl Auth {
    pub(super) fn new(
        hook: Option<Hook>,
        admin_token: AdminToken,
        options: &Options,
    ) -> Result<Self, ServerError> {
        let method = match (hook, jwt_rules(options)?) {
            (Some(_), Some(_)) => {
                return Err(ServerError(
                    "this game authenticates players itself; remove the --jwt options".into(),
                ));
            }
            (Some(hook), None) => Method::Hook(hook),
            (None, Some(rules)) => Method::Jwt(Box::new(rules)),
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
            return Ok(Identity { user: "admin".into(), admin: true, ..Identity::default() });
        }
        let identity = self.identify_player(login).await;
        // A token that signs nobody in may have been a try at the admin's.
        if let Some(address) = guesser.filter(|_| !identity.as_ref().is_ok_and(|identity| !identity.guest)) {
            self.admin_token.count_wrong_guess(address);
        }
        identity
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
            (Method::Jwt(rules), Some(token)) => verify(token, &rules.0, &rules.1),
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

fn jwt_rules(options: &Options) -> Result<Option<JwtRules>, ServerError> {
    let (keys, algorithms) = match (&options.jwt_secret, &options.jwt_public_key) {
        (None, None) if options.jwt_issuer.is_none() && options.jwt_audience.is_none() => return Ok(None),
        (Some(secret), None) => {
            check_strength("--jwt-secret", secret.trim(), options)?;
            // A secret from a file often ends in a line break, which its issuer may or may not sign with.
            let mut forms = vec![secret.trim(), secret.as_str()];
            forms.dedup();
            let keys: Vec<_> = forms.iter().map(|form| DecodingKey::from_secret(form.as_bytes())).collect();
            (keys, vec![HS256, HS384, HS512])
        }
        (None, Some(path)) => public_key(path).map(|(key, algorithms)| (vec![key], algorithms))?,
        _ => {
            return Err(ServerError(
                "to check JWTs, give exactly one of --jwt-secret and --jwt-public-key".into(),
            ));
        }
    };
    let mut validation = Validation::default();
    validation.algorithms = algorithms;
    validation.validate_nbf = true;
    validation.required_spec_claims.insert("sub".into());
    if let Some(issuer) = &options.jwt_issuer {
        validation.set_issuer(&[issuer]);
        validation.required_spec_claims.insert("iss".into());
    }
    if let Some(audience) = &options.jwt_audience {
        validation.set_audience(&[audience]);
        validation.required_spec_claims.insert("aud".into());
    }
    Ok(Some((keys, validation)))
}

fn public_key(path: &Path) -> Result<(DecodingKey, Vec<Algorithm>), ServerError> {
    let unusable = |cause: &str| ServerError(format!("--jwt-public-key {}: {cause}", path.display()));
    let pem = std::fs::read(path).map_err(|error| unusable(&error.to_string()))?;
    // The library takes a private RSA key here, and then finds every signature wrong.
    if String::from_utf8_lossy(&pem).contains("PRIVATE KEY-----") {
        return Err(unusable("it is a private key; give its public half, as from `openssl pkey -pubout`"));
    }
    (DecodingKey::from_rsa_pem(&pem).map(|key| (key, vec![RS256, RS384, RS512, PS256, PS384, PS512])))
        .or_else(|_| DecodingKey::from_ec_pem(&pem).map(|key| (key, vec![ES256, ES384])))
        .or_else(|_| DecodingKey::from_ed_pem(&pem).map(|key| (key, vec![EdDSA])))
        .map_err(|_| unusable("it is not an RSA, EC or Ed25519 public key in PEM form"))
}

fn verify(token: &str, keys: &[DecodingKey], validation: &Validation) -> Result<Identity, String> {
    let decoded = keys
        .iter()
        .map(|key| jsonwebtoken::decode::<serde_json::Map<String, Value>>(token, key, validation))
        .find(|decoded| !matches!(decoded, Err(error) if matches!(error.kind(), ErrorKind::InvalidSignature)))
        .unwrap_or_else(|| Err(ErrorKind::InvalidSignature.into()));
    let claims = decoded.map(|token| token.claims).map_err(|error| match error.kind() {
        ErrorKind::ExpiredSignature => "your sign-in has expired".to_owned(),
        ErrorKind::MissingRequiredClaim(claim) => format!("the token has no `{claim}`"),
        ErrorKind::InvalidAudience | ErrorKind::InvalidIssuer => {
            "the token is for another service".to_owned()
        }
        _ => "the token is not valid".to_owned(),
    })?;
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(Identity {
        user: claims.get("sub").map(text).unwrap_or_default(),
        guest: false,
        admin: claims.get("admin") == Some(&Value::Bool(true)),
        claims: claims.iter().map(|(name, value)| (name.clone(), text(value))).collect(),
    })
}
