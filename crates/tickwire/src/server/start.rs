//! Builds the parts of a node that players and operators reach, gives each the others that it uses, and runs the node to its end.

use std::sync::Arc;

use super::drain::Drain;
use super::handle::Services;
use super::hosting::{Hosting, Parts, reachable};
use super::listener::Listener;
use super::peers::PeerService;
use super::{BoxFuture, Handle, Server, Task, TaskResult};
use crate::accounts::{Linker, Users};

use crate::effects::{EffectReport, EffectRunner};
use crate::error::ServerError;
use crate::http::admin::{self, Inspector};
use crate::http::{GameRoutes, Http, OpenRequests, Site, Upgrades, status};
use crate::join::{AdminToken, Auth, JoinRouter, Joins, Provider, RoomLists};
use crate::lifecycle::{Lifecycle, Phase};
use crate::limits::PendingSockets;

use crate::options::Options;
use crate::recordings::{DiskRecorder, Folder, Passes, Watchers};
use crate::transport::{DatagramServer, Lag};

/// Runs a node until it has stopped. `started` is called once it is listening.
pub(super) async fn run_node(
    mut server: Server,
    mut options: Options,
    tasks: Vec<Task>,
    started: impl FnOnce(Handle),
) -> Result<(), ServerError> {
    server.effects.check()?;
    let build = server.build()?;
    let admin_token = Arc::new(AdminToken::new(&mut options)?);
    let site = options.site.clone().map(Site::directory).or(server.site);
    let site = site.map(|site| site.withholding(&options, server.config_file));
    if let Some(site) = &site {
        site.prepare(server.games.iter().map(|(name, game)| (name.as_str(), game.schema())))?;
    }
    let provider = Provider::new(server.hook, &options).await?;
    let listener = Listener::bind(&options)?;
    let recordings = Arc::new(Folder::new(&options)?);
    let recorder = (options.recordings_size > 0)
        .then(|| DiskRecorder::start(recordings.clone(), options.record.is_some()))
        .transpose()?;
    if let Some(recorder) = &recorder {
        server.games.values_mut().for_each(|game| game.record_with(recorder.clone()));
    }
    let boards = server.boards.values().copied().collect();
    let (hosting, parts) = Hosting::start(server.games, boards, &build, listener.address(), &options).await?;
    let Parts { store, lifecycle, limits, rooms, members, placement, orders, broadcast, guests, bans } =
        parts;

    let router = JoinRouter::start(
        &store,
        (placement.clone(), orders.clone()),
        rooms.clone(),
        members.clone(),
        limits.clone(),
        lifecycle.clone(),
        options.lease,
    );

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
    let passes =
        Passes::new(options.admin_token.as_deref().expect("the server has just made one if it had none"));
    let watchers = Watchers::new(recordings.clone(), passes.clone(), rooms.clone(), lifecycle.clone());
    let joins = Arc::new(Joins::new(
        auth.clone(),
        linker.clone(),
        lag,
        limits.clone(),
        rooms.clone(),
        router.clone(),
        (room_lists, watchers),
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
        .merge(admin::routes(
            inspector.clone(),
            users,
            bans,
            report,
            admin::recordings::routes(recordings, passes),
            admin_token,
        ));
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
    let left = hosting.stop(lifecycle.failure().or(drained.clone().err())).await;
    if let Some(recorder) = recorder {
        recorder.stop().await;
    }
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
