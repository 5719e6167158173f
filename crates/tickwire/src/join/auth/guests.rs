//! The token with which a guest comes back as the same user: `USER.KEY.DAY.SIGNATURE`.
//!
//! The keys are in the store, so every node and every restart has them. A node reads them when it starts, and checks a token
//! without the store, which is only asked whether its guest has been linked.
//! A token that names any other key waits for them to be read again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::RwLock;
use ring::hmac;

use super::rescans::Rescans;
use crate::accounts::is_guest;
use crate::cluster::Members;
use crate::lasting::links;
use crate::random::{hex, random, random_id};
use crate::store::{self, Expect, Op, Record, RecordKey, Store, json};

/// Browsers keep a cookie for as long. Each use on a later day starts it again.
const LIFETIME_DAYS: u64 = 400;
const KEYS: &str = "guest-key";
/// There is one, unless the first nodes of a cluster started at the same moment.
const MAX_KEYS: usize = 1024;
const KEY_CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// Guests play while the store is down, so they wait no longer than this to be found unlinked.
const LINK_WAIT: Duration = Duration::from_secs(2);

/// What a token turned out to be.
#[derive(Debug, PartialEq)]
pub(super) enum TokenCheck {
    Guest {
        user: String,
        is_of_today: bool,
    },
    /// The guest's name now stands for an account, which their token must not open.
    Linked {
        user: String,
    },
    Invalid,
    /// Its key may be one that another node has stored, and the store is down.
    Unknown,
}

struct GuestToken<'a> {
    user: &'a str,
    key: &'a str,
    day: u64,
    signed: &'a str,
    signature: Vec<u8>,
}

impl<'a> GuestToken<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (signed, signature) = text.rsplit_once('.')?;
        let mut parts = signed.splitn(3, '.');
        let user = parts.next().filter(|user| is_guest(user))?;
        let key = parts
            .next()
            .filter(|key| key.len() == 12 && key.bytes().all(|byte| byte.is_ascii_alphanumeric()))?;
        let (day, signature) = (parts.next()?.parse().ok()?, URL_SAFE_NO_PAD.decode(signature).ok()?);
        Some(Self { user, key, day, signed, signature })
    }

    fn write(user: &str, key: &str, secret: &str, day: u64) -> String {
        let signed = format!("{user}.{key}.{day}");
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(hmac::sign(&signer(secret), signed.as_bytes())))
    }

    fn check(&self, secret: &str, today: u64) -> TokenCheck {
        let is_signed = hmac::verify(&signer(secret), self.signed.as_bytes(), &self.signature).is_ok();
        match is_signed && today.saturating_sub(self.day) <= LIFETIME_DAYS {
            true => TokenCheck::Guest { user: self.user.to_owned(), is_of_today: self.day >= today },
            false => TokenCheck::Invalid,
        }
    }
}

/// Whether this has the form of a guest's token, and so is no other kind.
pub(super) fn is_guest_token(text: &str) -> bool {
    GuestToken::parse(text).is_some()
}

fn signer(secret: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
}

fn today() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 86_400
}

fn key_of(record: Record) -> Option<(String, String)> {
    Some((record.id, serde_json::from_str(&record.value).ok()?))
}

async fn stored_keys(store: &dyn Store) -> store::Result<BTreeMap<String, String>> {
    Ok(store.scan(KEYS, "", MAX_KEYS).await?.into_iter().filter_map(key_of).collect())
}

pub(crate) struct Guests {
    store: Arc<dyn Store>,
    members: Arc<Members>,
    /// Each key's secret, by its id. There is always one, and the first signs.
    keys: RwLock<BTreeMap<String, String>>,
    rescans: Rescans,
}

impl Guests {
    /// Makes a key if the store has none.
    pub async fn open(store: Arc<dyn Store>, members: Arc<Members>) -> store::Result<Arc<Self>> {
        let mut keys = stored_keys(&*store).await?;
        if keys.is_empty() {
            keys.insert(random_id(), hex(&random::<32>()));
        }
        let guests = Arc::new(Self { store, members, keys: RwLock::new(keys), rescans: Rescans::default() });
        // A store that is full must not keep a node from starting, and this is tried again.
        let _ = guests.store_keys().await;
        Ok(guests)
    }

    /// Gives the keys back to a store that has come back empty, for ever.
    pub async fn keep_keys_stored(self: Arc<Self>) {
        loop {
            tokio::time::sleep(KEY_CHECK_INTERVAL).await;
            if self.members.store_is_reachable() {
                let _ = self.store_keys().await;
            }
        }
    }

    async fn store_keys(&self) -> store::Result<()> {
        let keys = self.keys.read().clone();
        let names: Vec<_> = keys.keys().map(|id| RecordKey::new(KEYS, id)).collect();
        let stored = self.store.read(&names).await?;
        for ((key, secret), _) in
            names.into_iter().zip(keys.values()).zip(stored).filter(|(_, stored)| stored.is_none())
        {
            let value = Some(json(secret).into());
            self.store
                .commit(vec![Op::Put { key, expect: Expect::Absent, stamp: random_id(), value, due: None }])
                .await?;
        }
        Ok(())
    }

    pub(super) fn token_for(&self, user: &str) -> String {
        let keys = self.keys.read();
        let (key, secret) = keys.first_key_value().expect("there is always a key");
        GuestToken::write(user, key, secret, today())
    }

    pub(super) async fn check(&self, token: &str) -> TokenCheck {
        match self.check_signature(token).await {
            TokenCheck::Guest { user, .. } if self.is_known_to_be_linked(&user).await => {
                TokenCheck::Linked { user }
            }
            verdict => verdict,
        }
    }

    async fn is_known_to_be_linked(&self, user: &str) -> bool {
        if !self.members.store_is_reachable() {
            return false;
        }
        let key = [links::key(user)];
        let Ok(Ok(records)) = tokio::time::timeout(LINK_WAIT, self.store.read(&key)).await else {
            return false;
        };
        records.iter().any(Option::is_some)
    }

    async fn check_signature(&self, token: &str) -> TokenCheck {
        let Some(token) = GuestToken::parse(token) else { return TokenCheck::Invalid };
        if let Some(secret) = self.keys.read().get(token.key) {
            return token.check(secret, today());
        }
        if !self.members.store_is_reachable() {
            return TokenCheck::Unknown;
        }
        let rescan =
            async { stored_keys(&*self.store).await.map(|keys| self.keys.write().extend(keys)).is_ok() };
        let is_current = self.rescans.share(rescan).await;
        match self.keys.read().get(token.key) {
            Some(secret) => token.check(secret, today()),
            None if is_current => TokenCheck::Invalid,
            None => TokenCheck::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::accounts::new_guest;

    const KEY: &str = "0123456789ab";

    fn check(token: &str, secret: &str, today: u64) -> TokenCheck {
        GuestToken::parse(token).map_or(TokenCheck::Invalid, |token| token.check(secret, today))
    }

    #[test]
    fn a_token_is_renewed_after_a_day_and_lasts_for_400() {
        let user = new_guest();
        let token = GuestToken::write(&user, KEY, "secret", 1000);
        let guest = |is_of_today| TokenCheck::Guest { user: user.clone(), is_of_today };
        let verdicts = [999, 1000, 1001, 1400, 1401].map(|today| check(&token, "secret", today));
        assert_eq!(verdicts, [guest(true), guest(true), guest(false), guest(false), TokenCheck::Invalid]);
    }

    #[test]
    fn a_token_with_any_character_changed_or_from_another_server_is_invalid() {
        let token = GuestToken::write(&new_guest(), KEY, "secret", 1000);
        assert_eq!(check(&token, "another", 1000), TokenCheck::Invalid);
        for (at, letter) in token.char_indices() {
            let changed =
                format!("{}{}{}", &token[..at], if letter == '1' { '2' } else { '1' }, &token[at + 1..]);
            assert_eq!(
                [check(&changed, "secret", 1000), check(&token[..at], "secret", 1000)],
                [TokenCheck::Invalid, TokenCheck::Invalid]
            );
        }
    }
}
