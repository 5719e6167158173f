//! What only the stores that nodes share must do.

use super::records::{put, put_due, score, stamp};
use super::*;

#[tokio::test]
async fn a_checkpoint_that_may_be_behind_a_running_room_is_not_shown() {
    for fixture in Fixture::shared(EXPIRY).await {
        let is_shown =
            async |cleared: &[String]| fixture.store.peek(&key("a"), cleared).await.unwrap().is_some();
        fixture.put_away("a", saved(b"one")).await;
        assert!(is_shown(&[]).await);

        fixture.tamper(&["SET", "t:healing", "1"], "UPDATE cluster SET healing_until = 1e15").await;
        assert!(!is_shown(&[]).await, "the store may have lost its newest data");
        fixture.skip_healing().await;

        fixture.tamper(&["HSET", "t:room:game/a", "owner", "b"], "UPDATE rooms SET owner = 'b'").await;
        fixture.tamper(&["HSET", "t:nodes", "b", "{}"], "INSERT INTO nodes VALUES ('b', '{}', 1)").await;
        assert!(!is_shown(&[]).await, "the owner may only have lost touch with the store");
        assert!(is_shown(&["b".into()]).await);

        fixture.end_lease("a").await;
        assert!(!is_shown(&["b".into()]).await, "a promoted replica has not heard this node yet");
    }
}

#[tokio::test]
async fn a_connection_that_the_store_closed_while_it_was_idle_fails_no_operation() {
    for fixture in Fixture::shared(EXPIRY).await {
        let idle = fixture.other_node("idle", LEASE);
        idle.heartbeat(&record("idle"), &[]).await.unwrap();
        assert!(idle.commit(vec![put_due("ann", None)]).await.unwrap());
        let close = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'tickwire idle'";
        fixture.tamper(&["CLIENT", "KILL", "TYPE", "normal"], close).await;
        tokio::time::sleep(Duration::from_millis(200)).await;
        idle.heartbeat(&record("idle"), &[]).await.unwrap();
        assert!(idle.commit(vec![put_due("ann", None)]).await.unwrap());
    }
}

#[tokio::test]
async fn a_checkpoint_that_arrives_late_does_not_undo_a_newer_one() {
    for fixture in Fixture::shared(EXPIRY).await {
        let epoch = fixture.open("a").await.0;
        let [older, newer] =
            [b"older", b"newer"].map(|bytes| write("a", epoch, Change::Checkpoint(saved(bytes))));
        fixture.write([newer, older]).await;
        assert_eq!(fixture.store.peek(&key("a"), &[]).await.unwrap().unwrap(), b"newer");
    }
}

#[tokio::test]
async fn an_owners_write_puts_right_a_store_that_has_gone_back_to_older_data() {
    for fixture in Fixture::shared(EXPIRY).await {
        fixture.put_away("a", saved(b"older")).await;
        let running = unix_milliseconds() + 1000;
        assert_eq!(fixture.write([write("a", running, Change::List(None))]).await, [WriteOutcome::Stored]);
        let (epoch, checkpoint) = fixture.open("a").await;
        assert!(epoch > running && !checkpoint.unwrap().is_final);
    }
}

#[tokio::test]
async fn a_room_is_taken_from_a_node_without_a_lease_only_by_one_that_has_asked_it() {
    for fixture in Fixture::shared(EXPIRY).await {
        let (cut_off, room) = (fixture.other_node("b", LEASE), key("a"));
        cut_off.heartbeat(&record("b"), &[]).await.unwrap();
        let Ok((Claim::Won { epoch, .. }, None)) = cut_off.claim(claim_request(&room, "b", &[])).await else {
            panic!("not won")
        };
        fixture.end_lease("b").await;
        for _ in 0..2 {
            assert!(matches!(
                fixture.store.claim(claim_request(&room, "a", &[])).await,
                Ok((Claim::Wait, None))
            ));
            assert_eq!(fixture.store.heartbeat(&record("a"), &[]).await.unwrap().missing[0].id, "b");
        }
        let taken = fixture.store.claim(claim_request(&room, "a", &["b".into()])).await.unwrap();
        assert!(
            matches!(taken, (Claim::Won { .. }, Some(takeover)) if takeover.from == "b" && takeover.epoch > epoch)
        );
        // The second time, the room has ended and been forgotten.
        for _ in 0..2 {
            let late = cut_off.write(Arc::new([write("a", epoch, Change::Checkpoint(saved(b"late")))])).await;
            assert_eq!(late.unwrap(), [WriteOutcome::Superseded]);
            fixture.forget_room_a().await;
        }
    }
}

#[tokio::test]
async fn of_nodes_that_claim_a_room_at_once_one_wins_and_the_others_are_sent_there() {
    for fixture in Fixture::shared(EXPIRY).await {
        let nodes = ["b", "c", "d"].map(|id| (id, fixture.other_node(id, LEASE)));
        for (id, node) in &nodes {
            node.heartbeat(&record(id), &[]).await.unwrap();
        }
        for room in (0..20).map(|room: u32| key(&room.to_string())) {
            let claim = async |index: usize| match nodes[index]
                .1
                .claim(claim_request(&room, nodes[index].0, &[]))
                .await
            {
                Ok((Claim::Won { .. }, None)) => nodes[index].0.to_owned(),
                Ok((Claim::Elsewhere { owner, .. }, None)) => owner.id,
                _ => panic!("the claim had no answer"),
            };
            let (b, c, d) = tokio::join!(claim(0), claim(1), claim(2));
            assert!(b == c && c == d, "{b} {c} {d}");
        }
    }
}

#[tokio::test]
async fn nodes_that_move_gold_between_the_same_records_at_once_lose_none() {
    async fn trade(node: Arc<dyn Store>, seed: u64) -> i64 {
        let (mut random, mut made) = (fastrand::Rng::with_seed(seed), 0);
        for turn in 0..40 {
            let first = random.u32(..4);
            let ids = [first, (first + random.u32(1..4)) % 4].map(|id| id.to_string());
            let held = node.read(&ids.each_ref().map(|id| records::hero(id))).await.unwrap();
            let change = |((id, held), change): ((&String, Option<Record>), i64)| {
                let (expect, gold) =
                    held.map_or((Expect::Absent, 0), |it| (stamp(&it.stamp), it.value.parse().unwrap()));
                put(id, expect, &format!("{seed}.{turn}"), &(gold + change).to_string())
            };
            let ops = ids.iter().zip(held).zip([-3, 3]).map(change).chain([score(
                "trades",
                "all",
                1,
                ScoreRule::Sum,
            )]);
            made += i64::from(node.commit(ops.collect()).await.unwrap());
        }
        made
    }
    for fixture in Fixture::shared(EXPIRY).await {
        let nodes = (0..4).map(|seed| trade(fixture.other_node(&seed.to_string(), LEASE), seed));
        let made: i64 = tokio::task::JoinSet::from_iter(nodes).join_all().await.into_iter().sum();
        let heroes = fixture.store.scan("hero", "", 9).await.unwrap();
        assert_eq!(heroes.iter().map(|hero| hero.value.parse::<i64>().unwrap()).sum::<i64>(), 0);
        assert!(made >= 40 && fixture.total("all").await == made);
    }
}

#[tokio::test]
async fn a_write_whose_answer_was_lost_counts_once_though_its_room_is_long_forgotten() {
    for fixture in Fixture::shared(EXPIRY).await {
        let ops = vec![score("b", "ann", 1, ScoreRule::Sum)];
        // The first of these also connects.
        let warm_up =
            RoomWrite { ops: vec![score("b", "bo", 1, ScoreRule::Sum)], ..write("b", 1, Change::Remove) };
        fixture.write([warm_up]).await;
        let last = RoomWrite { ops, ..write("a", fixture.open("a").await.0, Change::Remove) };
        // The caller gives up after the store has committed, and before it has had the answer.
        let mut lost = fixture.store.write(Arc::new([last.clone()]));
        while fixture.total("ann").await == 0 {
            let poll = std::future::poll_fn(|context| std::task::Poll::Ready(lost.as_mut().poll(context)));
            assert!(poll.await.is_pending());
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
        drop(lost);
        for _ in 0..3 {
            fixture.forget_room_a().await;
            assert_eq!(fixture.write([last.clone()]).await, [WriteOutcome::Stored]);
        }
        assert_eq!(fixture.total("ann").await, 1);
    }
}

#[tokio::test]
async fn the_receipts_of_answered_writes_do_not_pile_up() {
    for fixture in Fixture::shared(EXPIRY).await {
        let epoch = fixture.open("a").await.0;
        for _ in 0..5 {
            fixture
                .write([RoomWrite {
                    ops: vec![put_due("ann", None)],
                    ..write("a", epoch, Change::Checkpoint(saved(b"one")))
                }])
                .await;
        }
        let kept: String = match fixture.location {
            Location::Redis { .. } => fixture.answer(&["SCARD", "t:receipts:a"]),
            _ => fixture.sql("SELECT count(*) FROM receipts").await,
        };
        assert_eq!(kept, "1");
    }
}

#[tokio::test]
async fn a_message_of_any_length_reaches_the_other_nodes_whole() {
    for fixture in Fixture::shared(EXPIRY).await {
        let (heard, mut messages) = tokio::sync::mpsc::unbounded_channel();
        let subscriber = Arc::new(move |message: &[u8]| drop(heard.send(message.to_vec())));
        let listener = fixture.location.open(OwnNode { subscriber, ..member("b", LEASE, EXPIRY) }).unwrap();
        listener.heartbeat(&record("b"), &[]).await.unwrap();
        for length in [0, 1, 5850, 5851, 200_000] {
            let [one, two] = [0, 255].map(|byte| vec![byte; length]);
            tokio::try_join!(fixture.store.publish(one.clone()), listener.publish(two.clone())).unwrap();
            let mut both = [messages.recv().await.unwrap(), messages.recv().await.unwrap()];
            both.sort();
            assert!(both == [one, two], "{length}");
        }
    }
}

#[tokio::test]
async fn the_layout_of_a_newer_build_is_refused() {
    for fixture in Fixture::shared(EXPIRY).await {
        fixture.store.check().await.unwrap();
        fixture.tamper(&["INCR", "t:layout"], "UPDATE cluster SET layout = layout + 1").await;
        assert!(fixture.store.check().await.unwrap_err().0.contains("newer Tickwire"));
    }
}
