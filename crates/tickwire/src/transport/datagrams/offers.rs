//! The players who have been offered datagrams, by the secret path of each.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tickwire_protocol::repair::Offer;

use super::player::Player;

#[derive(Default)]
pub(super) struct Offers {
    players: Mutex<HashMap<String, Arc<Player>>>,
    certificates: Mutex<Vec<[u8; 32]>>,
}

impl Offers {
    pub fn set_certificates(&self, hashes: Vec<[u8; 32]>) {
        *self.certificates.lock() = hashes;
    }

    pub fn make(&self, player: Arc<Player>, host: String, port: u16) -> Offer {
        let path = player.path().to_owned();
        self.players.lock().insert(path.clone(), player);
        Offer { host, port, path, certificates: self.certificates.lock().clone() }
    }

    pub fn withdraw(&self, player: &Player) {
        self.players.lock().remove(player.path());
    }

    /// A page's session must come from the origin that its WebSocket was let in with.
    pub fn find(&self, path: &str, origin: Option<&str>) -> Option<Arc<Player>> {
        let player = self.players.lock().get(path).cloned()?;
        (origin.is_none() || origin == player.origin()).then_some(player)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_needs_a_standing_offer_and_the_origin_of_its_websocket() {
        let (offers, page) = (Offers::default(), "https://game.example");
        let player = Arc::new(Player::new(Some(page.into())));
        let Offer { path, .. } = offers.make(player.clone(), String::new(), 0);
        assert!(offers.find(&path, Some(page)).is_some());
        assert!(
            offers.find(&path, Some("https://other.example")).is_none()
                && offers.find("/", Some(page)).is_none()
        );
        offers.withdraw(&player);
        assert!(offers.find(&path, Some(page)).is_none());
    }
}
