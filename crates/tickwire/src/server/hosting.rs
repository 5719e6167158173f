//! Builds the parts of a node that run rooms, joins them to the cluster, and takes them down.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tickwire_room::boards::Board;
use tickwire_room::host::Blueprint;

use crate::accounts::{Bans, keep_moving_late_scores};
use crate::boards;
use crate::cluster::{self, Broadcast, Members, Orders, Placement};
use crate::error::ServerError;
use crate::join::Guests;
use crate::lifecycle::Lifecycle;
use crate::limits::ConnectionLimits;
use crate::new_build::{self, Build};
use crate::options::Options;
use crate::random::random_id;
use crate::runtime::{Announcements, Rooms};
use crate::store::{self, Location, NodeRecord, OwnNode, Store};

const EARLY_HEARTBEATS: usize = 8;

/// What the rest of the node is built on. Only the wiring sees it whole.
pub(super) struct Parts {
    pub store: Arc<dyn Store>,
    pub lifecycle: Arc<Lifecycle>,
    pub limits: Arc<ConnectionLimits>,
    pub rooms: Arc<Rooms>,
    pub members: Arc<Members>,
    pub placement: Arc<Placement>,
    pub orders: Arc<Orders>,
    pub broadcast: Arc<Broadcast>,
    pub guests: Arc<Guests>,
    pub bans: Arc<Bans>,
}

/// The node's place in the cluster, and its workers.
pub(super) struct Hosting {
    store: Arc<dyn Store>,
    rooms: Arc<Rooms>,
    members: Arc<Members>,
    beating: tokio::task::AbortHandle,
    workers: Vec<thread::JoinHandle<()>>,
}

impl Hosting {
    /// `address` is the listener's.
    pub async fn start(
        games: BTreeMap<String, Blueprint>,
        boards: Vec<Board>,
        build: &Build,
        address: SocketAddr,
        options: &Options,
    ) -> Result<(Self, Parts), ServerError> {
        let (id, (heard, incoming), (announced, outgoing)) =
            (random_id(), Announcements::new(), Announcements::new());
        let subscriber = Arc::new(move |message: &[u8]| heard.offer(message.to_vec()));
        let member =
            OwnNode { node: id.clone(), lease: options.lease, expiry: options.room_expiry, subscriber };
        let location = Location::of(options)?;
        new_build::refuse_before_upgrading(&location, build).await?;
        let store = location.open(member)?;
        let own_ip = options.listen.ip().is_unspecified().then(|| store.local_ip()).flatten();
        let address = options.advertise.clone().unwrap_or_else(|| reachable(address, own_ip).to_string());
        let own = NodeRecord {
            id: id.clone(),
            address,
            public_url: options.public_url.clone(),
            ..NodeRecord::default()
        };
        let cores = options.workers.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);

        let (lifecycle, limits) = (Lifecycle::new(options.drain_timeout), ConnectionLimits::new(options));
        games.values().for_each(|game| game.read_ranks_with(boards::reader(store.clone())));
        let rooms = Arc::new(Rooms::new(games, cores, announced)?);
        let members = Arc::new(Members::new(own, store.clone(), rooms.clone(), lifecycle.clone()));
        store.check().await?;
        store::ensure_whole(&*store).await?;
        new_build::admit(&*store, build).await?;
        let guests = Guests::open(store.clone(), members.clone()).await?;
        let broadcast = Broadcast::new(rooms.clone(), members.clone());
        let (bans, following_bans) = Bans::open(store.clone(), rooms.clone(), broadcast.clone()).await?;
        // The first tries also connect, which on a cold or busy machine can take longer than a heartbeat may.
        for _ in 0..EARLY_HEARTBEATS {
            if members.heartbeat().await.is_ok() {
                break;
            }
        }
        members.heartbeat().await?;
        let workers = rooms.workers().spawn(&rooms, &lifecycle)?;
        let placement = Arc::new(Placement::new(
            store.clone(),
            rooms.clone(),
            members.clone(),
            limits.clone(),
            lifecycle.clone(),
            options,
        ));
        let orders = Arc::new(Orders::new(store.clone(), rooms.clone(), members.clone(), placement.clone()));
        lifecycle.spawn_vital("stores rooms", rooms.clone().keep_storing(store.clone()));
        lifecycle.spawn_vital("deletes old leaderboards", boards::keep_sweeping(store.clone(), boards));
        lifecycle.spawn_vital("loads due rooms", placement.clone().revive_due_rooms());
        let finishing =
            cluster::finish_transfers(store.clone(), rooms.clone(), orders.clone(), lifecycle.clone());
        lifecycle.spawn_vital("finishes transfers", finishing);
        lifecycle
            .spawn_vital("sends announcements", cluster::publish(members.clone(), store.clone(), outgoing));
        lifecycle.spawn_vital("receives announcements", cluster::listen(id, rooms.clone(), incoming));
        let beating = lifecycle.spawn_vital("renews the lease", members.clone().keep_in_touch(options.lease));
        lifecycle.spawn_vital("keeps the guests' key", guests.clone().keep_keys_stored());
        lifecycle.spawn_vital("follows the bans", following_bans);
        lifecycle.spawn_vital(
            "moves linked guests' scores",
            keep_moving_late_scores(store.clone(), orders.clone()),
        );
        let hosting =
            Self { store: store.clone(), rooms: rooms.clone(), members: members.clone(), beating, workers };
        Ok((
            hosting,
            Parts { store, lifecycle, limits, rooms, members, placement, orders, broadcast, guests, bans },
        ))
    }

    /// For a node that has drained. `failure` is why it is stopping, if that is an error.
    pub async fn stop(self, failure: Option<ServerError>) -> Result<(), ServerError> {
        let Self { store, rooms, members, beating, workers } = self;
        members.say_goodbye(failure.map(|error| error.0)).await;
        beating.abort();
        let left = store.leave().await.map_err(ServerError::from);
        rooms.workers().stop();
        // A worker that is stuck in a game's code must not keep the process from ending.
        let joining =
            tokio::task::spawn_blocking(|| workers.into_iter().for_each(|worker| drop(worker.join())));
        let _ = tokio::time::timeout(Duration::from_secs(1), joining).await;
        left
    }
}

/// An address to connect to, for a listener that may be on all of them.
pub(super) fn reachable(mut address: SocketAddr, own_ip: Option<IpAddr>) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(own_ip.unwrap_or(Ipv4Addr::LOCALHOST.into()));
    }
    address
}
