//! The contract, held against every store, and against each way in which they fail.

mod copy;
mod fixture;
#[cfg(feature = "postgres")]
mod postgres;
mod records;
mod redis;
mod shared;
mod sqlite;

use self::fixture::*;
use super::*;

#[tokio::test]
async fn a_look_changes_nothing_and_a_claim_makes_the_checkpoint_no_longer_final() {
    for fixture in Fixture::all(EXPIRY).await {
        fixture.put_away("a", saved(b"one")).await;
        assert_eq!(fixture.store.peek(&key("a"), &[]).await.unwrap().unwrap(), b"one");
        assert_eq!(fixture.store.peek(&key("b"), &[]).await.unwrap(), None);
        let [(first, one), (second, two)] = [fixture.open("a").await, fixture.open("a").await];
        assert!(first < second && one.unwrap().is_final && !two.unwrap().is_final);
    }
}

#[tokio::test]
async fn a_room_is_due_once_it_has_expired_or_at_once_if_it_is_unfinished() {
    for (expiry, expected) in [(EXPIRY, &["unfinished"][..]), (Duration::ZERO, &["unfinished", "waiting"])] {
        for fixture in Fixture::all(expiry).await {
            fixture.put_away("waiting", saved(b"one")).await;
            fixture.put_away("unfinished", Saved { unfinished: true, ..saved(b"two") }).await;
            let world = RoomWrite::new(
                key("world"),
                fixture.open("world").await.0,
                true,
                Change::Release(Some(saved(b"3"))),
            );
            fixture.write([world]).await;
            tokio::time::sleep(Duration::from_millis(5)).await;
            let mut due = fixture.store.due("game").await.unwrap();
            due.sort();
            assert_eq!(due, expected);
            assert_eq!(fixture.store.due("game").await.unwrap(), [""; 0]);
            assert_eq!(fixture.open("waiting").await.1.unwrap().expired, expiry.is_zero());
            assert!(!fixture.open("world").await.1.unwrap().expired);
        }
    }
}

#[tokio::test]
async fn a_last_write_that_is_repeated_counts_as_stored_and_spares_a_newer_room() {
    for fixture in Fixture::all(EXPIRY).await {
        let remove = write("a", fixture.open("a").await.0, Change::Remove);
        fixture.write([remove.clone()]).await;
        let newer = write("a", fixture.open("a").await.0, Change::Checkpoint(saved(b"newer")));
        assert_eq!(fixture.write([newer, remove]).await, [WriteOutcome::Stored, WriteOutcome::Stored]);
        assert_eq!(fixture.store.peek(&key("a"), &[]).await.unwrap().unwrap(), b"newer");
    }
}

#[tokio::test]
async fn listings_are_found_by_their_rarest_term_in_order_and_go_with_their_room() {
    let [common, rare, absent] = ["common", "rare", "absent"].map(|word| Term::of(&word));
    for fixture in Fixture::all(EXPIRY).await {
        let mut epoch = 0;
        for (id, players, terms) in
            [("c", 1, vec![common]), ("b", 3, vec![common, rare]), ("a", 2, vec![common, rare])]
        {
            epoch = fixture.open(id).await.0;
            let list = |players| {
                let listed = ListedRoom {
                    id: id.into(),
                    players,
                    capacity: 4,
                    terms: terms.clone(),
                    ..ListedRoom::default()
                };
                write(id, epoch, Change::List(Some(listed)))
            };
            fixture.write([list(0), list(players)]).await;
        }
        let ids = async |terms: &[Term]| {
            let page = fixture.store.listings("game", terms, 0, 10).await.unwrap();
            page.rooms.into_iter().map(|room| room.id).collect::<String>()
        };
        assert_eq!(
            [ids(&[]).await, ids(&[common, rare]).await, ids(&[common, absent]).await],
            ["bac", "ba", ""]
        );
        fixture.write([write("a", epoch, Change::Remove)]).await;
        assert_eq!([ids(&[]).await, ids(&[rare]).await], ["bc", "b"]);
    }
}

#[tokio::test]
async fn one_bad_row_fails_its_own_operations_and_no_others() {
    for fixture in Fixture::all(Duration::ZERO).await {
        fixture.put_away("good", saved(b"one")).await;
        fixture.put_away("bad", saved(b"two")).await;
        let epoch = fixture.open("bad").await.0;
        if matches!(fixture.location, Location::Redis { .. }) {
            fixture.ask(&["MSET", "t:room:game/bad", "no hash", "t:notes:log", "no list"]);
            fixture.ask(&["HSET", "t:nodes", "bad", "no JSON"]);
            fixture.ask(&["HSET", "t:missing", "bad", "no time"]);
            fixture.ask(&["ZADD", "t:ranks:game", "0", "bad"]);
        } else if matches!(fixture.location, Location::Postgres { .. }) {
            fixture.sql("ALTER TABLE rooms ADD CHECK (id <> 'bad' OR checkpoint <> 'new')").await;
            fixture.sql("INSERT INTO nodes VALUES ('bad', 'no JSON', 1e15)").await;
            fixture.sql("UPDATE rooms SET checkpoint = NULL WHERE id = 'bad'").await;
        } else {
            let refuse = "CREATE TRIGGER bad BEFORE UPDATE ON rooms WHEN old.id = 'bad' BEGIN SELECT RAISE(FAIL, 'no'); END";
            fixture.database().execute(refuse, []).unwrap();
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
        assert_eq!(fixture.store.due("game").await.unwrap(), ["good"]);
        let good = fixture.open("good").await.0;
        let checkpoint = |id, epoch| write(id, epoch, Change::Checkpoint(saved(b"new")));
        let outcomes = fixture.write([checkpoint("bad", epoch), checkpoint("good", good)]).await;
        assert!(matches!(outcomes[..], [WriteOutcome::Failed(_), WriteOutcome::Stored]), "{outcomes:?}");
        assert_eq!(fixture.store.peek(&key("good"), &[]).await.unwrap().unwrap(), b"new");
        assert_eq!(fixture.store.heartbeat(&record("a"), &[]).await.unwrap().nodes.len(), 1);
        assert!(fixture.store.listings("game", &[], 0, 10).await.unwrap().rooms.is_empty());
        assert!(fixture.store.read_log("log", &LogVersion::default()).await.unwrap().lines.is_empty());
    }
}

#[tokio::test]
async fn a_game_gets_no_more_persistent_rooms_than_its_quota() {
    for fixture in Fixture::all(EXPIRY).await {
        let claim = async |id| {
            let room = key(id);
            match fixture.store.claim(ClaimRequest { quota: Some(2), ..claim_request(&room, "a", &[]) }).await
            {
                Ok((Claim::Won { epoch, .. }, _)) => Some(epoch),
                Ok((Claim::OverQuota, _)) => None,
                _ => panic!("{id} was neither won nor refused"),
            }
        };
        let end =
            async |id, epoch, change| fixture.write([RoomWrite::new(key(id), epoch, true, change)]).await;
        let [a, b] = [claim("a").await.unwrap(), claim("b").await.unwrap()];
        end("a", a, Change::Release(Some(saved(b"one")))).await;
        assert!(claim("c").await.is_none() && claim("a").await.is_some());
        end("b", b, Change::Remove).await;
        assert!(claim("c").await.is_some() && claim("d").await.is_none());
    }
}

#[tokio::test]
async fn a_log_takes_a_line_only_from_one_who_knows_its_end() {
    for fixture in Fixture::all(EXPIRY).await {
        let append = async |from, to, line: &str| {
            fixture.store.append_log("log\0", from, to, line.into()).await.unwrap()
        };
        let read = async |known| fixture.store.read_log("log\0", known).await.unwrap();
        let (none, one, anew) = (LogVersion::default(), LogVersion::anew(), LogVersion::anew());
        let two = one.extended();
        assert!(
            !append(&one, &two, "no").await
                && append(&none, &one, "one").await
                && !append(&none, &anew, "no").await
        );
        assert!(append(&one, &two, "two").await && !append(&one, &two, "no").await);
        assert_eq!(
            (read(&none).await.lines.concat(), read(&one).await.lines.concat()),
            ("onetwo".into(), "two".into())
        );
        assert!(append(&two, &anew, "three").await);
        let tail = read(&two).await;
        assert!(
            tail.lines == ["three"]
                && tail.version == anew
                && tail.now.abs_diff(unix_milliseconds()) < 60_000
        );
    }
}
