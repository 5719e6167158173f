//! Effects reach their handler, whatever fails.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use tickwire::prelude::*;
use tickwire::{Options, Running, TaskResult};

use crate::rig::*;

#[derive(Data)]
struct Payout {
    amount: u64,
}

/// Whoever joins orders so many payouts, of the largest amounts that there are.
#[derive(Data, Default)]
struct Casino;

#[game]
impl Game for Casino {
    type Effect = Payout;
    type Options = u32;

    fn join(&mut self, room: &mut Room<Self>, _: PlayerId, count: u32) {
        (0..count).for_each(|number| room.effect(Payout { amount: u64::MAX - u64::from(number) }));
    }
}

fn order(node: &Running, count: u32) {
    Socket::open(node.address()).hello(json!({ "game": "casino", "room": "a", "options": count })).welcome();
}

/// Each attempt's key, number and amount.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<(String, u32, u64)>>>);

impl Log {
    fn server<F>(&self, pay: impl Fn(u32) -> F + Send + Sync + 'static) -> Server
    where
        F: Future<Output = TaskResult> + Send + 'static,
    {
        let log = self.clone();
        Server::new().game::<Casino>("casino").effects::<Payout>(move |payout, attempt| {
            assert_eq!((attempt.game(), attempt.room()), ("casino", "a"));
            log.0.lock().unwrap().push((attempt.key().to_owned(), attempt.number(), payout.amount));
            pay(attempt.number())
        })
    }

    fn attempts(&self) -> Vec<(String, u32, u64)> {
        self.0.lock().unwrap().clone()
    }
}

fn report(node: &Running) -> Value {
    admin(node.address(), "effects", None).1[0].take()
}

fn metric(node: &Running, name: &str) -> u64 {
    let page = get(node.address(), "/metrics").1;
    page.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
}

#[test]
fn a_game_with_effects_and_no_handler_does_not_start() {
    let error = Server::new().game::<Casino>("casino").start(Options::ephemeral()).err().unwrap().to_string();
    assert!(error.contains("\"casino\"") && error.contains(".effects::<Payout>"), "{error}");
}

#[test]
fn two_nodes_give_each_effect_once_and_each_runs_only_so_many_at_a_time() {
    on_each_store(|store| {
        let (log, gate) = (Log::default(), Arc::new(tokio::sync::Semaphore::new(0)));
        let nodes = embed_pair(store, || {
            let gate = gate.clone();
            log.server(move |_| {
                let gate = gate.clone();
                async move { Ok(gate.acquire().await.map(drop)?) }
            })
        });
        order(&nodes[0], 600);
        eventually(|| log.attempts().len() >= 512);
        assert_eq!((report(&nodes[0])["pending"].take(), log.attempts().len()), (json!(600), 512));
        gate.add_permits(1);
        eventually(|| report(&nodes[1])["pending"] == 0);
        let (keys, amounts): (BTreeSet<_>, BTreeSet<_>) =
            log.attempts().into_iter().map(|(key, _, amount)| (key, amount)).unzip();
        assert_eq!(
            (log.attempts().len(), keys.len(), amounts),
            (600, 600, (u64::MAX - 599..=u64::MAX).collect())
        );
    });
}

#[test]
fn an_error_or_a_panic_costs_one_attempt_which_the_dashboard_and_the_metrics_show() {
    let (log, is_mended) = (Log::default(), Arc::new(AtomicBool::new(false)));
    let mended = is_mended.clone();
    let node = log.server(move |number| {
        let is_mended = mended.load(SeqCst);
        async move {
            assert!(number > 1, "as ordered");
            if is_mended { Ok(()) } else { Err("the bank is shut".into()) }
        }
    });
    let node = node.start(signing_in()).unwrap();
    order(&node, 1);
    let failure = || report(&node)["failures"][0].clone();
    eventually(|| failure()["attempts"].as_u64() >= Some(2));
    let key = log.attempts()[0].0.clone();
    let retry = || admin(node.address(), "retry", Some(json!({ "name": "Payout", "key": key }))).0;
    // Without the retries, the eighth attempt would come after more than the test's patience.
    eventually(|| failure()["attempts"].as_u64() >= Some(8) || retry() == 404);
    let shown = failure();
    assert_eq!(
        [&shown["error"], &shown["key"], &shown["room"]],
        [&json!("the bank is shut"), &json!(key), &json!("a")]
    );
    assert_eq!(metric(&node, r#"tickwire_effects_failing{effect="Payout"}"#), 1);

    is_mended.store(true, SeqCst);
    eventually(|| retry() == 404);
    assert_eq!(
        report(&node),
        json!({ "name": "Payout", "handled": true, "pending": 0, "failing": 0, "failures": [] })
    );
    let attempts = log.attempts();
    assert!(
        attempts.iter().zip(1..).all(|(attempt, number)| *attempt == (key.clone(), number, u64::MAX)),
        "{attempts:?}"
    );
    let failed = metric(&node, r#"tickwire_effect_attempts_total{effect="Payout",outcome="failed"}"#);
    assert_eq!(failed as usize, attempts.len() - 1);
}

#[test]
fn an_effect_outlasts_a_build_that_has_no_handler_and_one_that_cannot_read_it() {
    mod next {
        #[derive(tickwire::Data)]
        pub struct Payout {
            pub amount: Vec<bool>,
        }
    }
    let (data, log) = (tempfile::TempDir::new().unwrap(), Log::default());
    let start = |server: Server| server.start(Options { data: data.path().into(), ..signing_in() }).unwrap();
    let node = start(log.server(async |_| Err("not yet".into())));
    order(&node, 1);
    eventually(|| report(&node)["failing"] == 1);
    drop(node);

    let unhandled = report(&start(Server::new()));
    assert_eq!([&unhandled["handled"], &unhandled["pending"]], [&json!(false), &json!(1)]);
    let next = Server::new().effects::<next::Payout>(|_, _| async { Ok(()) });
    let refusal = next.start(Options { data: data.path().into(), ..signing_in() }).err().unwrap().to_string();
    assert!(refusal.contains("`Payout` effects") && refusal.contains("amount"), "{refusal}");

    let node = start(log.server(async |_| Ok(())));
    eventually(|| report(&node)["pending"] == 0);
    let (first, last) = (log.attempts()[0].clone(), log.attempts().pop().unwrap());
    assert_eq!((last.0, last.2), (first.0, u64::MAX));
}

#[test]
fn a_server_that_stops_lets_an_attempt_finish_and_leaves_one_that_hangs_to_the_next() {
    let (data, log) = (tempfile::TempDir::new().unwrap(), Log::default());
    let start = |server: Server| server.start(Options { data: data.path().into(), ..signing_in() }).unwrap();
    let begun = Arc::new(tokio::sync::Semaphore::new(0));
    let node = start(Server::new().game::<Casino>("casino").app(begun.clone()).effects::<Payout>(
        |payout, attempt| async move {
            attempt.handle().app::<Arc<tokio::sync::Semaphore>>().add_permits(1);
            attempt.handle().draining().await;
            tokio::time::sleep(if payout.amount == u64::MAX { PATIENCE } else { Duration::from_millis(300) })
                .await;
            Ok(())
        },
    ));
    order(&node, 2);
    eventually(|| begun.available_permits() == 2);
    node.stop().unwrap();
    let node = start(log.server(async |_| Ok(())));
    eventually(|| report(&node)["pending"] == 0);
    assert!(matches!(log.attempts()[..], [(_, 1, u64::MAX)]), "{:?}", log.attempts());
}

#[test]
fn another_node_takes_over_the_effect_of_one_that_is_cut_off_but_only_after_that_has_given_up() {
    let (redis, log, running) = (Redis::start(), Log::default(), Arc::new(()));
    let (link, weak) = (Link::to(redis.address), Arc::downgrade(&running));
    let hang = move |_| {
        let held = weak.upgrade();
        async move { std::future::pending::<TaskResult>().await.inspect(|()| drop(held)) }
    };
    let first = embed_through(&redis, link.address, log.server(hang));
    order(&first, 1);
    eventually(|| Arc::strong_count(&running) == 2);
    let second = embed(&redis, log.server(async |_| Ok(())));
    link.cut();
    eventually(|| report(&second)["pending"] == 0);
    assert_eq!(Arc::strong_count(&running), 1);
    assert!(matches!(&log.attempts()[..], [first, second] if first == second));
    link.mend();
}
