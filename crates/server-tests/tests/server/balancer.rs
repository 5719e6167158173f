//! A cluster behind nginx, with the configuration in `deploy/`.

use std::net::{SocketAddr, TcpStream};
use std::process::Command;

use tally::first::Counter;
use tempfile::TempDir;

use crate::rig::*;

fn start_nginx(folder: &TempDir, nodes: &[Node]) -> (Process, SocketAddr) {
    let address = SocketAddr::from(([127, 0, 0, 1], reserve_port()));
    let scratch =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|name| format!("{name}_temp_path {name};"));
    let mut config = include_str!("../../../../deploy/nginx.conf")
        .replace("listen 8080", &format!("listen {address}"))
        .replace("http {", &format!("http {{ {}", scratch.concat()));
    for (number, node) in (1..).zip(nodes) {
        config = config.replace(&format!("node{number}:3000"), &node.address.to_string());
    }
    std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
    let mut command = Command::new("nginx");
    command.args([
        "-e",
        "stderr",
        "-c",
        "nginx.conf",
        "-g",
        "daemon off; master_process off; pid nginx.pid;",
        "-p",
    ]);
    let nginx = Process::spawn(command.arg(folder.path()));
    eventually(|| TcpStream::connect(address).is_ok());
    (nginx, address)
}

#[test]
fn a_rolling_restart_behind_nginx_loses_no_player_command_or_state() {
    let (redis, folder) = (Redis::start(), TempDir::new().unwrap());
    let mut nodes = [redis.node(), redis.node(), redis.node()];
    let (_nginx, address) = start_nginx(&folder, &nodes);
    assert!(Socket::request(address, "/ws", "Origin: https://game.test\r\n").is_ok());
    assert_eq!(Socket::request(address, "/ws", "Origin: https://other.test\r\n").err(), Some(403));
    let mut players = ["a", "a", "a", "b", "b", "b", "c", "c", "c"].map(|room| join(address, room));
    let avatars = players.each_ref().map(|player| player.avatar_id::<Counter>());

    let mut rounds = 0;
    std::thread::scope(|scope| {
        let deploy = scope.spawn(|| {
            for node in &mut nodes {
                node.command.env("TALLY_BUILD", "next");
                node.restart();
            }
        });
        eventually(|| {
            players.iter_mut().for_each(|player| player.order(Order::Add { amount: 1 }));
            rounds += 1;
            deploy.is_finished()
        });
    });

    players.iter_mut().for_each(|player| player.order(Order::Add { amount: 1_000_000 }));
    until(players.each_mut(), |players| players.iter().all(|player| player.sum() >= 3_000_000));
    for (player, avatar) in players.iter().zip(avatars) {
        assert!(player.has_resumed());
        assert_eq!((player.sum(), player.avatar_id::<Counter>()), (3 * (1_000_000 + rounds), avatar));
    }
}
