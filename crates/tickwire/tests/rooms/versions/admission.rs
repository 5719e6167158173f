//! A test server judges a new build as a real one does.

use tickwire::client::Join;
use tickwire::prelude::*;
use tickwire::testkit::TestServer;

#[derive(Data, Default)]
#[net(stored_as = "Hero")]
struct Titled {
    gold: u32,
    title: String,
}

#[derive(Data, Default)]
#[net(stored_as = "Hero")]
struct Forgetful {
    gold: u32,
}

#[derive(Data, Default)]
#[net(stored_as = "Hero", dropped = "title")]
struct Deliberate {
    gold: u32,
}

/// A persistent game whose profiles are `P`s, and whose rooms each hold an `R`.
#[derive(Data, Default)]
struct Town<P, R> {
    mayor: R,
    statue: Option<P>,
}

#[game]
impl<P: Data + Default, R: Data> Game for Town<P, R> {
    type Profile = P;

    fn settings() -> Settings {
        Settings { persistent: true, ..Settings::default() }
    }
}

fn build<P: Data + Default, R: Data + Default>() -> Server {
    Server::new().game::<Town<P, R>>("town")
}

#[test]
fn a_test_server_refuses_a_build_that_would_lose_data_and_goes_on_with_the_old() {
    let mut test = TestServer::new(build::<Titled, Titled>());
    test.join::<Town<Titled, Titled>>("ann", Join::new("town").room("main"));
    test.edit_profile::<Titled>("ann", "gift", |hero| hero.gold = 5).unwrap();
    for (server, lost) in [
        (build::<Forgetful, Titled>(), "\"ann\": title: "),
        (build::<Titled, Forgetful>(), "game.mayor.title: "),
    ] {
        let refusal = test.try_upgrade(server).unwrap_err().to_string();
        assert!(refusal.contains(lost), "{refusal}");
    }
    test.upgrade(build::<Deliberate, Deliberate>());
    assert_eq!(test.profile::<Deliberate>("ann").unwrap().unwrap().gold, 5);
}
