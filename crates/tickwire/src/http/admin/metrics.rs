//! This node's figures for Prometheus. Every label's values are fixed by the program, never by a player.

use std::collections::BTreeMap;
use std::fmt;

use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::encoding::{EncodeMetric, MetricEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use crate::cluster::Members;
use crate::effects::Tally;
use crate::lifecycle::{Lifecycle, Phase};
use crate::runtime::{Counters, Rooms};

type Labels = Vec<(&'static str, String)>;

pub(super) fn page(
    rooms: &Rooms,
    members: &Members,
    effects: BTreeMap<String, Tally>,
    connections: usize,
    lifecycle: &Lifecycle,
) -> impl IntoResponse + use<> {
    let mut page = Registry::with_prefix("tickwire");
    let gauge = |value: usize| ConstGauge::new(value as u64);
    page.register(
        "uptime_seconds",
        "Time since this node started",
        ConstGauge::new(lifecycle.uptime().as_secs_f64()),
    );
    page.register(
        "ready",
        "1 until the node begins to drain",
        gauge((lifecycle.phase() == Phase::Serving).into()),
    );
    page.register(
        "nodes",
        "Live nodes in the cluster, this one included",
        gauge(members.siblings().len() + 1),
    );
    page.register("workers", "Threads that run rooms", gauge(rooms.workers().count()));
    page.register("connections", "Open connections from players, relayed ones included", gauge(connections));
    page.register(
        "store_up",
        "1 if the store answers and takes checkpoints",
        gauge(members.store_is_up().into()),
    );
    page.register("store_failures", "Failed writes to the store", ConstCounter::new(rooms.failed_writes()));

    let games = Series(
        rooms
            .games()
            .iter()
            .map(|(name, game)| (vec![("game", name.clone())], game.totals().clone()))
            .collect(),
    );
    page.register("rooms", "Running rooms", games.map(|game| gauge(game.population.rooms)));
    page.register(
        "players",
        "Connected players and spectators",
        games.map(|game| gauge(game.population.connected())),
    );
    let count = |count: fn(&Counters) -> u64| games.map(|game| ConstCounter::new(count(&game.counters)));
    page.register("late_ticks", "Ticks that began over half a tick late", count(|all| all.late_ticks));
    page.register("skipped_ticks", "Ticks given up to overload", count(|all| all.skipped_ticks));
    page.register("received_bytes", "Bytes of messages from players", count(|all| all.bytes_in));
    page.register("sent_bytes", "Bytes of messages to players", count(|all| all.bytes_out));
    page.register("checkpoints", "Checkpoints taken", count(|all| all.checkpoints));
    let seconds = games.map(|game| ConstCounter::new(game.counters.checkpoint_time.as_secs_f64()));
    page.register("checkpoint_seconds", "Time spent taking them", seconds);
    let events = games.split("event", |all| {
        Counters::EVENTS.iter().map(|(event, _)| event.to_string()).zip(all.counters.events).collect()
    });
    page.register("events", "What rooms handled, and what they dropped", events);
    let closes = games.split("code", |all| {
        all.counters.closes.iter().map(|(code, &count)| (code.to_string(), count)).collect()
    });
    page.register("closes", "Connections that rooms closed", closes);
    page.register(
        "tick_seconds",
        "How long ticks took, sending included",
        games.map(|game| TickTimes(game.counters.clone())),
    );

    if !effects.is_empty() {
        let effects =
            Series(effects.into_iter().map(|(name, tally)| (vec![("effect", name)], tally)).collect());
        page.register(
            "effects_pending",
            "Effects in the store",
            effects.map(|all| ConstGauge::new(all.pending)),
        );
        page.register(
            "effects_failing",
            "Those that have failed",
            effects.map(|all| ConstGauge::new(all.failing)),
        );
        let outcomes = |all: &Tally| vec![("succeeded".into(), all.succeeded), ("failed".into(), all.failed)];
        page.register(
            "effect_attempts",
            "This node's attempts at effects",
            effects.split("outcome", outcomes),
        );
    }

    let mut text = String::new();
    prometheus_text::encode(&mut text, &page).expect("a string takes any text");
    ([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text)
}

/// One value for each set of labels.
#[derive(Debug)]
struct Series<T>(Vec<(Labels, T)>);

impl<S> Series<S> {
    fn map<T>(&self, value: impl Fn(&S) -> T) -> Series<T> {
        Series(self.0.iter().map(|(labels, one)| (labels.clone(), value(one))).collect())
    }

    /// Several counts for each value, told apart by another label.
    fn split(&self, label: &'static str, counts: fn(&S) -> Vec<(String, u64)>) -> Series<ConstCounter> {
        let of_one = |(labels, one): &(Labels, S)| {
            let count =
                |(value, count)| ([labels.clone(), vec![(label, value)]].concat(), ConstCounter::new(count));
            counts(one).into_iter().map(count).collect::<Vec<_>>()
        };
        Series(self.0.iter().flat_map(of_one).collect())
    }
}

impl<T: EncodeMetric> EncodeMetric for Series<T> {
    fn encode(&self, mut encoder: MetricEncoder<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(labels, value)| value.encode(encoder.encode_family(labels)?))
    }

    fn metric_type(&self) -> MetricType {
        self.0.first().map_or(MetricType::Counter, |(_, value)| value.metric_type())
    }
}

#[derive(Debug)]
struct TickTimes(Counters);

impl EncodeMetric for TickTimes {
    fn encode(&self, mut encoder: MetricEncoder<'_>) -> fmt::Result {
        let Counters { ticks, tick_time, tick_buckets, .. } = self.0;
        let bounded = Counters::TICK_BUCKETS.iter().map(|bound| bound.as_secs_f64()).zip(tick_buckets);
        let buckets: Vec<_> = bounded.chain([(f64::MAX, ticks - tick_buckets.iter().sum::<u64>())]).collect();
        encoder.encode_histogram::<NoLabelSet>(tick_time.as_secs_f64(), ticks, &buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Histogram
    }
}
