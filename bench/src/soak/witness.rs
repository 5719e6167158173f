//! Finds divergence, by holding the clients of a room to the same values at the same tick.
//!
//! A client that has just joined was sent each entity whole, while an old one has built it from changes, so an error
//! that builds up shows as well as a sudden one.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tickwire::client::internals::WorldInternals;
use tickwire::client::{Client, Value};
use tickwire::prelude::*;

/// Clients are compared at each tick that is a multiple of this.
pub const EVERY: u64 = 128;
/// Longer than any stall, so that a reader who is catching up is compared too.
const KEPT: Duration = Duration::from_secs(20);

/// A room, its timeline and a tick.
type Moment = (String, u64, Tick);

/// What the first client to see each thing said of it.
struct Account {
    opened: Instant,
    entities: Vec<EntityId>,
    values: HashMap<EntityId, Vec<(String, Value)>>,
}

#[derive(Default)]
pub struct Witness(Mutex<HashMap<Moment, Account>>);

impl Witness {
    /// Returns how many values were compared, or the first difference. With `sees_all`, clients must also hold the same entities.
    pub fn compare<G: tickwire::protocol::Contract>(
        &self,
        client: &Client<G>,
        sees_all: bool,
    ) -> Result<u64, String> {
        let Some(seat) = client.player().and(client.seat()) else { return Ok(0) };
        let place = |what: String| format!("{what}, in room {} at tick {}", seat.room, client.tick().0);
        let mut entities: Vec<EntityId> = client.latest_entities().map(|entity| entity.id()).collect();
        entities.sort();

        let mut accounts = self.0.lock().unwrap();
        let moment = (seat.room.clone(), seat.resume.timeline, client.tick());
        if !accounts.contains_key(&moment) {
            accounts.retain(|_, account| account.opened.elapsed() < KEPT);
        }
        let open = || Account { opened: Instant::now(), entities: entities.clone(), values: HashMap::new() };
        let account = accounts.entry(moment).or_insert_with(open);
        if sees_all && account.entities != entities {
            return Err(place(format!("clients hold {:?} and {entities:?}", account.entities)));
        }

        let mut compared = 0;
        // An owner is sent its predicted fields unrounded, so they rightly differ from everyone else's.
        for entity in client.latest_entities().filter(|entity| entity.owner() != client.player()) {
            match account.values.entry(entity.id()) {
                Entry::Vacant(first) => {
                    first.insert(entity.fields().map(|(name, value)| (name.to_owned(), value)).collect());
                }
                Entry::Occupied(first) => {
                    for (name, theirs) in first.get() {
                        let Some(ours) = entity.field(name) else { continue };
                        if ours != *theirs {
                            return Err(place(format!(
                                "{}.{name} is {theirs:?} and {ours:?}",
                                entity.kind()
                            )));
                        }
                        compared += 1;
                    }
                }
            }
        }
        Ok(compared)
    }
}

#[cfg(test)]
mod tests {
    use tickwire::testkit::*;
    use tickwire_arcade::balls::{Ball, Balls};
    use tickwire_arcade::chat;

    use super::*;

    /// Compares a client of one room with a client of its twin, to which `change` has been made.
    fn compare_twins(change: fn(&mut Room<Balls>)) -> Result<u64, String> {
        let witness = Witness::default();
        let [_, second] = [|_: &mut Room<Balls>| (), change].map(|change| {
            let mut test = TestRoom::<Balls>::new();
            test.join(chat::Join::named("Ann"));
            let spectator = test.spectate(chat::Join::named("Bob"));
            test.edit(|_, room| {
                room.all_mut::<Ball>().for_each(|ball| ball.hue = 1);
                change(room);
            });
            test.run_ticks(2);
            witness.compare(&test[spectator], true)
        });
        second
    }

    #[test]
    fn clients_that_agree_pass() {
        assert!(compare_twins(|_| ()).unwrap() > 0);
    }

    #[test]
    fn a_different_value_is_found() {
        let found = compare_twins(|room| room.all_mut::<Ball>().for_each(|ball| ball.hue = 2));
        assert!(found.unwrap_err().starts_with("Ball.hue is 1 and 2"));
    }

    #[test]
    fn a_missing_entity_is_found() {
        let found = compare_twins(|room| assert!(room.despawn(room.ids::<Ball>()[0])));
        assert!(found.unwrap_err().starts_with("clients hold"));
    }
}
