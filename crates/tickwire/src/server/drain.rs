//! Stopping without ending a match: every room goes to the store, and from there to another node if
//! there is one.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::{Node, Phase, ServerError};
use crate::cluster::heartbeat;
use crate::cluster::peer::{self, Request};
use crate::rooms::{self, Place, RoomHandle, Wanted};
use crate::worker::Hosted;

const POLL: Duration = Duration::from_millis(5);
/// How long players who know only this node's address have to ask it where their room went.
const REDIRECT_WINDOW: Duration = Duration::from_millis(500);
const GOODBYE_DEADLINE: Duration = Duration::from_secs(1);

pub(super) async fn drain(node: &Arc<Node>) -> Result<(), ServerError> {
    tracing::info!(rooms = node.rooms.len(), "stopping");
    let _ = heartbeat(node).await;
    sleep(node.options.drain_delay).await;
    let deadline = Instant::now() + node.options.drain_timeout;
    // While there is nowhere to put the rooms, they are best left running.
    let _ = timeout_at(deadline, until(|| node.members.store_is_up() || node.rooms.len() == 0)).await;

    let had_players = node.door.open() > 0;
    let relays_end = node.pace(node.door.open());
    node.advance(Phase::Leaving);
    let stored = timeout_at(deadline, hand_over(node)).await;
    let unstored = node.rooms.len();
    if had_players && super::entrance::public_sibling(node).is_some() {
        sleep(REDIRECT_WINDOW).await;
    }
    let _ = timeout(relays_end + GOODBYE_DEADLINE, until(|| node.door.open() == 0)).await;
    match stored {
        Err(_) if unstored > 0 => Err(ServerError(format!(
            "{unstored} rooms could not be stored; they will go on from their last checkpoints"
        ))),
        _ => Ok(()),
    }
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(POLL).await;
    }
}

async fn hand_over(node: &Arc<Node>) {
    let has_successors = node.members.siblings().iter().any(|sibling| !sibling.draining);
    let mut adoptions = JoinSet::new();
    // Rooms that were opening are caught by a later pass.
    while node.rooms.len() > 0 {
        let rooms = node.rooms.running();
        let players: usize = rooms.iter().map(|room| room.players()).sum();
        let per_player =
            if has_successors { node.pace(players) / players.max(1) as u32 } else { Duration::ZERO };
        let mut next = Instant::now();
        for room in rooms {
            // One after another, so that each room's players wait only for their own reconnections.
            if next > Instant::now() {
                sleep_until(next).await;
            }
            next += per_player * room.players() as u32;
            adoptions.spawn(release(node.clone(), room, has_successors));
        }
        while adoptions.join_next().await.is_some() {}
        sleep(POLL).await;
    }
}

async fn release(node: Arc<Node>, room: Arc<RoomHandle>, has_successors: bool) {
    node.workers.visit(&room, Hosted::release).await;
    if !has_successors {
        return;
    }
    until(|| !node.rooms.holds(&room)).await;
    if let Place::Elsewhere { owner, .. } = rooms::open(&node, &Wanted::existing(room.key.clone())).await {
        // Only a head start: a node that fails to hear this loads the room when a player asks for it.
        let _ = peer::ask(&owner, Request::Adopt(room.key.clone())).await;
    }
}
