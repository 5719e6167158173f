//! Records, scores and increments, alone and in a room's write.

use super::*;
use crate::store::score::MAX_SCORE;

const HOUR: Duration = Duration::from_secs(3600);

pub(super) fn hero(id: &str) -> RecordKey {
    RecordKey::new("hero", id)
}

pub(super) fn put(id: &str, expect: Expect, stamp: &str, value: &str) -> Op {
    Op::Put { key: hero(id), expect, stamp: stamp.into(), value: Some(value.into()), due: None }
}

pub(super) fn put_due(id: &str, due: Option<Duration>) -> Op {
    Op::Put { key: hero(id), expect: Expect::Anything, stamp: "s".into(), value: None, due }
}

pub(super) fn score(board: &str, user: &str, value: i64, rule: ScoreRule) -> Op {
    Op::Score { board: board.into(), user: user.into(), name: format!("{user} at {value}"), value, rule }
}

pub(super) fn stamp(stamp: &str) -> Expect {
    Expect::Stamp(stamp.into())
}

pub(super) fn with_increment(base: u64, whole: &[u8], increment: &[u8]) -> Saved {
    Saved { increment: Some(Increment { base, bytes: increment.into() }), ..saved(whole) }
}

impl Fixture {
    /// A hero's stamp and value.
    pub(super) async fn hero(&self, id: &str) -> Option<String> {
        let found = self.store.read(&[hero(id)]).await.unwrap().remove(0);
        found.map(|record| format!("{} {}", record.stamp, record.value))
    }

    pub(super) async fn commit<const N: usize>(&self, ops: [Op; N]) -> bool {
        self.store.commit(ops.into()).await.unwrap()
    }

    pub(super) async fn total(&self, user: &str) -> i64 {
        self.store.user_scores(user).await.unwrap().iter().map(|(_, score)| score.value).sum()
    }

    pub(super) async fn checkpoint(&self, id: &str) -> Option<Vec<u8>> {
        self.store.peek(&key(id), &[]).await.unwrap()
    }
}

#[tokio::test]
async fn a_commit_applies_all_of_its_ops_or_none() {
    for fixture in Fixture::all(EXPIRY).await {
        assert!(
            fixture
                .commit([put("ann", Expect::Absent, "1", "5"), put("bo", Expect::Anything, "", "6")])
                .await
        );
        let failing = [
            put("bo", Expect::Absent, "2", "0"),
            put("bo", stamp("1"), "2", "0"),
            put("cy", stamp(""), "2", "0"),
            Op::Delete { key: hero("bo"), expect: stamp("absent") },
        ];
        for op in failing {
            let before = [put("ann", stamp("1"), "2", "0"), score("b", "ann", 1, ScoreRule::Sum)];
            assert!(!fixture.store.commit([&before[..], &[op]].concat()).await.unwrap());
        }
        assert_eq!((fixture.hero("ann").await.unwrap().as_str(), fixture.total("ann").await), ("1 5", 0));
        assert_eq!(fixture.store.count("hero").await.unwrap(), 2);

        let delete = |id, expect| Op::Delete { key: hero(id), expect };
        let ops = [
            put_due("ann", None),
            put_due("cy", None),
            delete("bo", stamp("")),
            delete("di", Expect::Absent),
        ];
        assert!(fixture.commit(ops).await);
        let all = [fixture.hero("ann").await, fixture.hero("bo").await, fixture.hero("cy").await];
        assert_eq!(all, [Some("s 5".into()), None, Some("s null".into())]);
        assert_eq!(fixture.store.collections().await.unwrap(), ["hero"]);
        assert!(fixture.commit(["ann", "cy"].map(|id| delete(id, Expect::Anything))).await);
        assert!(fixture.store.collections().await.unwrap().is_empty() && fixture.commit([]).await);
    }
}

#[tokio::test]
async fn of_many_who_swap_one_record_at_once_exactly_one_wins() {
    for fixture in Fixture::all(EXPIRY).await {
        let (fixture, mut expect) = (Arc::new(fixture), Expect::Absent);
        for round in ["1", "2"] {
            let mut callers = tokio::task::JoinSet::new();
            for caller in 0..200 {
                let own = put(&format!("{round}-{caller}"), Expect::Absent, "", "0");
                let (fixture, ops) = (fixture.clone(), [own, put("prize", expect.clone(), round, "0")]);
                callers.spawn(async move { fixture.commit(ops).await });
            }
            assert_eq!(callers.join_all().await.into_iter().filter(|&won| won).count(), 1);
            expect = stamp(round);
        }
        assert_eq!(fixture.store.count("hero").await.unwrap(), 3);
    }
}

#[tokio::test]
async fn ids_stamps_names_and_values_may_be_any_text() {
    let mut random = fastrand::Rng::with_seed(1);
    let long: String = (0..20_000).map(|_| random.char('\0'..='\u{2fff}')).collect();
    let mut ids = ["\0", "\0\0", "\u{1}", "\u{1}\u{1}", "A", "a", "a\0b", "a b'\"\\{}%", "é", "😀"]
        .map(String::from)
        .to_vec();
    ids.extend([format!("z{long}"), format!("z{long}!")]);
    let value = |id: &str| format!(r#"{{"z": 1e999,  "a": {}, "a": "\\u0000"}}"#, json(&id));
    for fixture in Fixture::all(EXPIRY).await {
        for id in &ids {
            assert!(
                fixture
                    .commit([put(id, Expect::Absent, id, &value(id)), score("b\0", id, 1, ScoreRule::Sum)])
                    .await
            );
            assert_eq!(fixture.hero(id).await.unwrap(), format!("{id} {}", value(id)));
            let held = Score { user: id.clone(), name: format!("{id} at 1"), value: 1 };
            assert_eq!(fixture.store.user_scores(id).await.unwrap(), [("b\0".to_owned(), held)]);
            assert!(fixture.commit([put(id, stamp(id), "", "0")]).await);
        }
        let mut found: Vec<String> = Vec::new();
        while let [next] = &fixture.store.scan("hero", found.last().map_or("", |id| id), 1).await.unwrap()[..]
        {
            found.push(next.id.clone());
        }
        let short = |ids: &[String]| ids.iter().filter(|id| id.len() < 100).cloned().collect::<Vec<_>>();
        assert_eq!(short(&found), short(&ids));
        assert!(found.len() == ids.len() && ids.iter().all(|id| found.contains(id)));
    }
}

#[tokio::test]
async fn a_due_record_is_given_once_until_it_is_due_again() {
    for fixture in Fixture::all(EXPIRY).await {
        let take = async |count, again| {
            let taken = fixture.store.take_due("hero", count, again).await.unwrap();
            taken.into_iter().map(|record| record.id + &record.stamp).collect::<String>()
        };
        let now = Some(Duration::ZERO);
        fixture.commit([put_due("z", now), put_due("cancelled", now), put_due("gone", now)]).await;
        tokio::time::sleep(Duration::from_millis(5)).await;
        fixture
            .commit([put_due("a", now), put_due("later", Some(HOUR)), put_due("last", Some(Duration::MAX))])
            .await;
        fixture
            .commit([put_due("cancelled", None), Op::Delete { key: hero("gone"), expect: stamp("s") }])
            .await;
        assert_eq!([take(1, HOUR).await, take(9, Duration::ZERO).await], ["zs", "as"]);
        assert_eq!([take(usize::MAX, HOUR).await, take(9, HOUR).await], ["as", ""]);
    }
}

#[tokio::test]
async fn scores_follow_their_rules_and_are_ranked_from_either_end() {
    use ScoreRule::{Highest, Latest, Lowest, Sum};
    for fixture in Fixture::all(EXPIRY).await {
        let store = &fixture.store;
        let ops = [
            ("ann", 8, Highest),
            ("ann", 5, Latest),
            ("ann", 3, Highest),
            ("bo", 9, Lowest),
            ("cy", i64::MAX, Sum),
            ("di", -7, Sum),
        ];
        fixture.commit(ops.map(|(user, value, rule)| score("b", user, value, rule))).await;
        let ops = [("bo", 5, Lowest), ("cy", 9, Sum), ("cy", -2, Sum), ("di", i64::MIN, Sum)];
        fixture.commit(ops.map(|(user, value, rule)| score("b", user, value, rule))).await;
        fixture.commit([score("a", "ann", 1, Sum), score("c", "bo", 1, Sum)]).await;
        let page = async |lowest_first, offset, count| {
            let scores = store.scores("b", lowest_first, offset, count).await.unwrap();
            scores.into_iter().map(|score| (score.user, score.value)).collect::<Vec<_>>()
        };
        let mut order = [("di", -MAX_SCORE), ("ann", 5), ("bo", 5), ("cy", MAX_SCORE - 2)]
            .map(|(user, value)| (user.to_owned(), value));
        for lowest_first in [true, false] {
            assert_eq!(page(lowest_first, 0, usize::MAX).await, order);
            assert_eq!(page(lowest_first, 1, 2).await, order[1..3]);
            assert_eq!([page(lowest_first, u64::MAX, 2).await, page(lowest_first, 0, 0).await], [[], []]);
            for (position, (user, _)) in (0..).zip(&order) {
                assert_eq!(store.position("b", lowest_first, user).await.unwrap(), Some(position));
            }
            assert_eq!(store.position("b", lowest_first, "nobody").await.unwrap(), None);
            assert_eq!(store.count_better("b", lowest_first, 5).await.unwrap(), 1);
            order.reverse();
        }
        let names = store
            .user_scores("ann")
            .await
            .unwrap()
            .into_iter()
            .map(|(board, score)| board + ": " + &score.name);
        assert_eq!(names.collect::<Vec<_>>(), ["a: ann at 1", "b: ann at 3"]);

        fixture.commit([Op::DeleteScores { user: "ann".into() }]).await;
        assert_eq!(
            (fixture.total("ann").await, store.boards().await.unwrap()),
            (0, vec!["b".into(), "c".into()])
        );
        fixture
            .commit([
                score("b", "bo", 50, Sum),
                Op::DeleteBoard { board: "b".into() },
                score("b", "bo", 2, Sum),
            ])
            .await;
        assert_eq!((page(true, 0, 9).await, fixture.total("bo").await), (vec![("bo".into(), 2)], 3));
    }
}

#[tokio::test]
async fn a_score_is_deleted_only_if_it_is_as_expected() {
    for fixture in Fixture::all(EXPIRY).await {
        let delete = |user: &str, expect| Op::DeleteScore { board: "b".into(), user: user.into(), expect };
        let pay_bo = score("b", "bo", 2, ScoreRule::Sum);
        fixture.commit([score("b", "ann", MAX_SCORE, ScoreRule::Sum)]).await;
        for wrong in [delete("ann", None), delete("ann", Some(MAX_SCORE - 1)), delete("cy", Some(0))] {
            assert!(!fixture.store.commit(vec![wrong, pay_bo.clone()]).await.unwrap());
        }
        assert_eq!([fixture.total("ann").await, fixture.total("bo").await], [MAX_SCORE, 0]);
        fixture.commit([delete("ann", Some(MAX_SCORE)), delete("bo", None), pay_bo.clone()]).await;
        fixture.commit([delete("bo", Some(2)), pay_bo]).await;
        assert_eq!([fixture.total("ann").await, fixture.total("bo").await], [0, 2]);
        fixture.commit([delete("bo", Some(2))]).await;
        assert!(fixture.store.boards().await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn a_write_that_conflicts_changes_nothing_and_takes_no_other_with_it() {
    for fixture in Fixture::all(EXPIRY).await {
        let [a, b, c] = [fixture.open("a").await.0, fixture.open("b").await.0, fixture.open("c").await.0];
        let with = |id, epoch, change, ops: &[Op]| RoomWrite { ops: ops.into(), ..write(id, epoch, change) };
        let writes = [
            with("a", a, Change::Checkpoint(saved(b"a")), &[put("ann", Expect::Absent, "a", "1")]),
            with(
                "b",
                b,
                Change::Release(Some(saved(b"b"))),
                &[put_due("bo", None), put("ann", Expect::Absent, "b", "2")],
            ),
            with("c", c, Change::Checkpoint(saved(b"c")), &[put("ann", stamp("a"), "c", "3")]),
        ];
        assert_eq!(
            fixture.write(writes).await,
            [WriteOutcome::Stored, WriteOutcome::Conflict, WriteOutcome::Stored]
        );
        assert_eq!([fixture.hero("ann").await, fixture.hero("bo").await], [Some("c 3".into()), None]);
        assert_eq!([fixture.checkpoint("a").await, fixture.checkpoint("b").await], [Some(b"a".into()), None]);
        let again = with("b", b, Change::Release(Some(saved(b"b"))), &[put_due("bo", None)]);
        assert_eq!(fixture.write([again]).await, [WriteOutcome::Stored]);
    }
}

#[tokio::test]
async fn a_repeated_write_applies_nothing_twice_and_one_of_an_old_epoch_nothing_at_all() {
    for fixture in Fixture::all(EXPIRY).await {
        let changes =
            [Change::Checkpoint(saved(b"one")), Change::Release(Some(saved(b"two"))), Change::Remove];
        for (total, change) in (1..).zip(changes) {
            let ops =
                vec![put(&total.to_string(), Expect::Absent, "", "0"), score("b", "ann", 1, ScoreRule::Sum)];
            let write = RoomWrite { ops, ..write("a", fixture.open("a").await.0, change) };
            for _ in 0..3 {
                assert_eq!(fixture.write([write.clone()]).await, [WriteOutcome::Stored]);
            }
            assert_eq!(fixture.total("ann").await, total);
        }
        fixture.put_away("b", saved(b"one")).await;
        let [old, _] = [fixture.open("b").await.0, fixture.open("b").await.0];
        let late = RoomWrite { ops: vec![put_due("late", None)], ..write("b", old, Change::Remove) };
        assert_eq!(fixture.write([late]).await, [WriteOutcome::Superseded]);
        assert!(fixture.hero("late").await.is_none() && fixture.checkpoint("b").await.is_some());
    }
}

#[tokio::test]
async fn a_full_batch_of_rooms_and_records_is_stored() {
    for fixture in Fixture::all(EXPIRY).await {
        let mut writes = Vec::new();
        for room in (0..256).map(|room: u32| room.to_string()) {
            let ops = (0..20).map(|seat| put(&format!("{room}/{seat}"), Expect::Absent, "", "{}")).collect();
            writes.push(RoomWrite { ops, ..write(&room, 1, Change::Checkpoint(saved(b"one"))) });
        }
        assert_eq!(fixture.store.write(writes.into()).await.unwrap(), vec![WriteOutcome::Stored; 256]);
        assert_eq!(fixture.store.scan("hero", "", usize::MAX).await.unwrap().len(), 5120);
    }
}

#[tokio::test]
async fn an_increment_follows_its_own_whole_checkpoint_which_is_written_once() {
    for fixture in Fixture::all(EXPIRY).await {
        let store = async |epoch, saved| {
            assert_eq!(
                fixture.write([write("a", epoch, Change::Checkpoint(saved))]).await,
                [WriteOutcome::Stored]
            );
            fixture.checkpoint("a").await.unwrap()
        };
        let epoch = fixture.open("a").await.0;
        assert_eq!(store(epoch, with_increment(1, b"\0one\xff", b"")).await, b"\0one\xff");
        assert_eq!(store(epoch, with_increment(1, b"not written", b"\0+1")).await, b"\0one\xff\0+1");
        assert_eq!(store(epoch, with_increment(2, b"two", b"+2")).await, b"two+2");
        let (epoch, checkpoint) = fixture.open("a").await;
        assert_eq!(checkpoint.unwrap().bytes, b"two+2");
        assert_eq!(store(epoch, with_increment(2, b"three", b"+3")).await, b"three+3");
        assert_eq!(store(epoch, saved(b"four")).await, b"four");
        assert_eq!(store(epoch, with_increment(2, b"three", b"+5")).await, b"three+5");
        fixture.write([write("a", epoch, Change::Release(Some(with_increment(2, b"three", b"+6"))))]).await;
        let checkpoint = fixture.open("a").await.1.unwrap();
        assert!(checkpoint.bytes == b"three+6" && checkpoint.is_final);
    }
}
