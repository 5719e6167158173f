//! Builds a node's parts, gives each the others that it uses, and takes them down.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::drain::Drain;
use super::handle::Services;
use super::listener::Listener;
use super::peers::PeerService;
use super::{BoxFuture, Handle, Server, Task, TaskResult};
use crate::accounts::{Bans, Linker, Users};
use crate::boards;
use crate::cluster::{self, Broadcast, Members, Orders, Placement};
use crate::effects::{EffectReport, EffectRunner};
use crate::error::ServerError;
use crate::http::admin::{self, Inspector};
use crate::http::{GameRoutes, Http, OpenRequests, Site, Upgrades, status};
use crate::join::{AdminToken, Auth, Guests, JoinRouter, Joins, Provider, RoomLists};
use crate::lifecycle::{Lifecycle, Phase};
use crate::limits::{ConnectionLimits, PendingSockets};
use crate::new_build;
use crate::options::Options;
use crate::random::random_id;
use crate::runtime::{Announcements, Rooms};
use crate::store::{self, Location, Member, NodeRecord, SqliteStore};
use crate::transport::{DatagramServer, Lag};

/// Runs a node until it has stopped. `started` is called once it is listening.
pub(super) async fn run_node(
    server: Server,
    mut options: Options,
    tasks: Vec<Task>,
    started: impl FnOnce(Handle),
) -> Result<(), ServerError> {
    server.effects.check()?;
    let build = server.build()?;
    let admin_token = Arc::new(AdminToken::new(&mut options)?);
    let secrets = SqliteStore::files(&options.data).into_iter().chain(options.tls_key.clone());
    let secrets: Vec<_> = secrets.chain(server.config_file).collect();
    let site = options.site.clone().map(Site::directory).or(server.site);
    let site = site.map(|site| site.withholding(secrets));
    if let Some(site) = &site {
        site.prepare(server.games.iter().map(|(name, game)| (name.as_str(), game.schema())))?;
    }
    let provider = Provider::new(server.hook, &options).await?;
    let listener = Listener::bind(&options)?;
    let (id, (heard, incoming), (announced, outgoing)) =
        (random_id(), Announcements::new(), Announcements::new());
    let subscriber = Arc::new(move |message: &[u8]| heard.offer(message.to_vec()));
    let member = Member { node: id.clone(), lease: options.lease, expiry: options.room_expiry, subscriber };
    let location = Location::of(&options)?;
    new_build::refuse_before_upgrading(&location, &build).await?;
    let store = location.open(member)?;
    let own_ip = options.listen.ip().is_unspecified().then(|| store.local_ip()).flatten();
    let address =
        options.advertise.clone().unwrap_or_else(|| reachable(listener.address(), own_ip).to_string());
    let own = NodeRecord {
        id: id.clone(),
        address,
        public_url: options.public_url.clone(),
        ..NodeRecord::default()
    };
    let cores = options.workers.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);

    let (lifecycle, limits) = (Lifecycle::new(options.drain_timeout), ConnectionLimits::new(&options));
    server.games.values().for_each(|game| game.read_ranks_with(boards::reader(store.clone())));
    let rooms = Arc::new(Rooms::new(server.games, cores, announced)?);
    let members = Arc::new(Members::new(own, store.clone(), rooms.clone(), lifecycle.clone()));
    store.check().await?;
    store::ensure_whole(&*store).await?;
    new_build::admit(&*store, &build).await?;
    let guests = Guests::open(store.clone(), members.clone()).await?;
    let broadcast = Broadcast::new(rooms.clone(), members.clone());
    let (bans, following_bans) = Bans::open(store.clone(), rooms.clone(), broadcast.clone()).await?;
    // The first try also connects, which on a cold machine can take longer than a heartbeat may.
    let _ = members.heartbeat().await;
    members.heartbeat().await?;
    let workers = rooms.workers().spawn(&rooms, &lifecycle)?;
    let placement = Arc::new(Placement::new(
        store.clone(),
        rooms.clone(),
        members.clone(),
        limits.clone(),
        lifecycle.clone(),
        &options,
    ));
    let orders = Arc::new(Orders::new(store.clone(), rooms.clone(), members.clone(), placement.clone()));
    lifecycle.spawn_vital("stores rooms", rooms.clone().keep_storing(store.clone()));
    lifecycle.spawn_vital(
        "deletes old leaderboards",
        boards::keep_sweeping(store.clone(), server.boards.values().copied().collect()),
    );
    lifecycle.spawn_vital("loads due rooms", placement.clone().revive_due_rooms());
    let finishing =
        cluster::finish_transfers(store.clone(), rooms.clone(), orders.clone(), lifecycle.clone());
    lifecycle.spawn_vital("finishes transfers", finishing);
    lifecycle.spawn_vital("sends announcements", cluster::publish(members.clone(), store.clone(), outgoing));
    lifecycle.spawn_vital("receives announcements", cluster::listen(id, rooms.clone(), incoming));
    let beating = lifecycle.spawn_vital("renews the lease", members.clone().keep_in_touch(options.lease));

    let router = JoinRouter::start(
        &store,
        (placement.clone(), orders.clone()),
        rooms.clone(),
        members.clone(),
        limits.clone(),
        lifecycle.clone(),
        options.lease,
    );
    lifecycle.spawn_vital("keeps the guests' key", guests.clone().keep_keys_stored());
    lifecycle.spawn_vital("follows the bans", following_bans);
    let users = Arc::new(Users::new(store.clone(), rooms.clone(), orders.clone(), broadcast.clone()));
    let linker = Arc::new(Linker::new(
        store.clone(),
        rooms.clone(),
        members.clone(),
        orders.clone(),
        users.clone(),
        server.merges,
    ));
    let auth = Arc::new(Auth::new(provider, admin_token.clone(), guests, rooms.clone(), &options));
    let lag = Lag::of(&options);
    let room_lists = RoomLists::new(store.clone(), lifecycle.clone());
    let joins = Arc::new(Joins::new(
        auth.clone(),
        linker.clone(),
        lag,
        limits.clone(),
        rooms.clone(),
        router.clone(),
        room_lists,
    ));
    let services = Arc::new(Services {
        broadcast: broadcast.clone(),
        users: users.clone(),
        bans: bans.clone(),
        linker,
        store: store.clone(),
        orders: orders.clone(),
        joins: joins.clone(),
    });
    let handle =
        Handle::new(&services, server.app, lifecycle.clone(), reachable(listener.address(), None), &options);
    let report = EffectReport::new(store.clone(), server.effects.names());
    let effects =
        EffectRunner::new(server.effects.bind(&handle), store.clone(), lifecycle.clone(), report.clone());
    let inspector = Arc::new(Inspector::new(
        rooms.clone(),
        members.clone(),
        report.clone(),
        limits.clone(),
        lifecycle.clone(),
    ));
    let pending = Arc::new(PendingSockets::new(limits.clone(), options.trusted_proxy.clone()));
    let routes = status::routes(store.clone(), rooms.clone(), members.clone(), lifecycle.clone())
        .merge(crate::http::boards::routes(server.boards, store.clone()))
        .merge(admin::routes(inspector.clone(), users, bans, report, admin_token));
    let datagrams = DatagramServer::start(&options, listener.address());
    let upgrades = Upgrades::new(
        options.allow_origin.clone(),
        members.clone(),
        pending.clone(),
        joins.clone(),
        datagrams,
    );
    let peers = PeerService {
        broadcast,
        orders: orders.clone(),
        members: members.clone(),
        placement: placement.clone(),
        rooms: rooms.clone(),
        router,
        inspector,
    };
    let requests = OpenRequests::default();
    let routers = server.routers.into_iter().map(|router| router.with_state(handle.clone())).collect();
    let http = Http::new(routes, GameRoutes::new(routers, auth, requests.clone()), upgrades, site, &options);
    let has_clash = http.as_ref().inspect_err(|error| lifecycle.fail(error.0.clone())).is_err();
    let peers = options.is_in_cluster().then_some(peers);
    let accepting = lifecycle.spawn_vital("accepts connections", async move {
        if let Ok(http) = http {
            listener.run(pending, http, peers).await;
        }
    });
    // A node that has joined the cluster leaves it in good order, even if it cannot serve.
    if !has_clash {
        let (effects, rooms) = (effects.clone(), rooms.clone());
        lifecycle.spawn_vital("runs effects", async move { effects.run(rooms.effects_stored()).await });
        tasks.into_iter().for_each(|task| run_task(task(handle.clone()), lifecycle.clone()));
        started(handle);
    }

    lifecycle.reach(Phase::Unready).await;
    let drain = Drain {
        rooms: rooms.clone(),
        members: members.clone(),
        placement,
        limits,
        lifecycle: lifecycle.clone(),
        accepting,
    };
    let deadline = tokio::time::Instant::now() + options.drain_delay + options.drain_timeout;
    let drained = Arc::new(drain).run(options.drain_delay, options.drain_timeout).await;
    let _ =
        tokio::time::timeout_at(deadline, async { tokio::join!(requests.finish(), effects.finish()) }).await;
    members.say_goodbye(lifecycle.failure().or(drained.clone().err()).map(|error| error.0)).await;
    beating.abort();
    let left = store.leave().await.map_err(ServerError::from);
    rooms.workers().stop();
    // A worker that is stuck in a game's code must not keep the process from ending.
    let joining = tokio::task::spawn_blocking(|| workers.into_iter().for_each(|worker| drop(worker.join())));
    let _ = tokio::time::timeout(Duration::from_secs(1), joining).await;
    lifecycle.failure().map_or(drained.and(left), Err)
}

/// A task's error or panic stops the node.
fn run_task(task: BoxFuture<TaskResult>, lifecycle: Arc<Lifecycle>) {
    tokio::spawn(async move {
        if let Err(error) = tokio::spawn(task).await.unwrap_or_else(|panic| Err(panic.into())) {
            lifecycle.fail(error.to_string());
        }
    });
}

/// An address to connect to, for a listener that may be on all of them.
fn reachable(mut address: SocketAddr, own_ip: Option<IpAddr>) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(own_ip.unwrap_or(Ipv4Addr::LOCALHOST.into()));
    }
    address
}
