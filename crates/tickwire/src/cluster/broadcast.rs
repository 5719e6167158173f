//! Finds users and reaches rooms without knowing where they are, by asking every node about those that it runs.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tickwire_protocol::{Close, CloseCode, PlayerId};
use tickwire_room::host::PlayerReport;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Members;
use super::peer::{self, Answer, Request};
use crate::error::HandleError;
use crate::runtime::{Ban, HostedRoom, RoomHandle, Rooms};
use crate::store::{NodeRecord, RoomKey};

/// One of a user's seats, from [`Handle::locate`](crate::Handle::locate).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UserSeat {
    /// The name that the room's game is hosted under.
    pub game: String,
    /// The room's id.
    pub room: String,
    /// The user's id as a player of that room.
    #[serde(with = "PlayerNumber")]
    pub player: PlayerId,
    /// From `Room::set_label`.
    pub label: String,
    /// False while the seat waits for them to come back.
    pub connected: bool,
    /// Whether the seat is a spectator's.
    pub spectator: bool,
    /// The address of the node that runs the room.
    pub node: String,
}

impl UserSeat {
    pub(crate) fn key(&self) -> RoomKey {
        RoomKey { game: self.game.clone(), id: self.room.clone() }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PlayerId")]
struct PlayerNumber(u32);

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Instruction {
    Locate {
        user: String,
    },
    Kick {
        user: String,
        code: u16,
        reason: String,
    },
    /// `None` lifts it.
    Ban {
        user: String,
        ban: Option<Ban>,
    },
    /// An event is stored JSON.
    EventForGame {
        games: Vec<String>,
        event: String,
    },
    EventForSeat {
        seat: UserSeat,
        user: String,
        event: String,
    },
}

pub(crate) struct Broadcast {
    rooms: Arc<Rooms>,
    members: Arc<Members>,
}

impl Broadcast {
    pub fn new(rooms: Arc<Rooms>, members: Arc<Members>) -> Arc<Self> {
        Arc::new(Self { rooms, members })
    }

    pub async fn locate(self: &Arc<Self>, user: &str) -> Result<Vec<UserSeat>, HandleError> {
        let found: Vec<Vec<UserSeat>> = self.ask(None, Instruction::Locate { user: user.into() }).await?;
        let mut seats = found.concat();
        seats.sort_by_cached_key(|seat| (seat.game.clone(), seat.room.clone(), seat.player));
        Ok(seats)
    }

    /// Ends the user's seats, and returns where they were.
    pub async fn kick(self: &Arc<Self>, user: &str, close: Close) -> Result<Vec<UserSeat>, HandleError> {
        let kick = Instruction::Kick { user: user.into(), code: close.code.number(), reason: close.reason };
        Ok(self.ask::<Vec<UserSeat>>(None, kick).await?.concat())
    }

    /// Changes each node's copy of the bans, and ends the seats of a user who is banned.
    pub async fn set_ban(self: &Arc<Self>, user: &str, ban: Option<Ban>) -> Result<(), HandleError> {
        self.ask::<Value>(None, Instruction::Ban { user: user.into(), ban }).await.map(drop)
    }

    /// Returns how many rooms ran the event.
    pub async fn send_to_games(
        self: &Arc<Self>,
        games: Vec<String>,
        event: String,
    ) -> Result<usize, HandleError> {
        Ok(self.ask::<usize>(None, Instruction::EventForGame { games, event }).await?.iter().sum())
    }

    /// Returns whether the room ran the event, which it does only if the seat is still the user's.
    pub async fn send_to_seat(
        self: &Arc<Self>,
        seat: UserSeat,
        user: &str,
        event: String,
    ) -> Result<bool, HandleError> {
        let node = seat.node.clone();
        let send = Instruction::EventForSeat { seat, user: user.into(), event };
        Ok(self.ask(Some(&node), send).await?.contains(&true))
    }

    /// Asks the node at an address, or all of them. One that fails does not keep the others from doing their part.
    async fn ask<T: DeserializeOwned>(
        self: &Arc<Self>,
        address: Option<&str>,
        instruction: Instruction,
    ) -> Result<Vec<T>, HandleError> {
        let ask = |node: Arc<NodeRecord>| {
            let (own, instruction) = (self.clone(), json!(instruction));
            async move {
                let answer = match node.id == own.members.own().id {
                    true => timeout(peer::DEADLINE, own.answer(instruction)).await.ok(),
                    false => peer::ask(&node, Request::Broadcast { instruction })
                        .await
                        .ok()
                        .map(|(answer, _)| answer),
                };
                (node, answer)
            }
        };
        let nodes = self.members.everyone().into_iter();
        let asks: JoinSet<_> =
            nodes.filter(|node| address.is_none_or(|address| address == node.address)).map(ask).collect();
        let read = |(node, answer): (Arc<NodeRecord>, Option<Answer>)| {
            let outcome = match answer {
                Some(Answer::Broadcast { outcome }) => serde_json::from_value(outcome).ok(),
                _ => None,
            };
            outcome.ok_or_else(|| {
                HandleError::Unavailable(format!("the node at {} did not answer", node.address))
            })
        };
        asks.join_all().await.into_iter().map(read).collect()
    }

    /// Does this node's part.
    pub async fn answer(&self, instruction: Value) -> Answer {
        let Ok(instruction) = serde_json::from_value(instruction) else { return Answer::Unsupported };
        let outcome = match instruction {
            Instruction::Locate { user } => json!(self.locations(user).await),
            Instruction::Kick { user, code, reason } => {
                let code = CloseCode::from_number(code.into()).unwrap_or(CloseCode::Kicked);
                json!(self.end_seats(user, Close::new(code, reason)).await)
            }
            Instruction::Ban { user, ban } => {
                self.rooms.bans().set(user.clone(), ban);
                match self.rooms.bans().refusal(&user) {
                    Some(close) => json!(self.end_seats(user, close).await),
                    None => Value::Null,
                }
            }
            Instruction::EventForGame { games, event } => {
                let rooms = self.rooms.running().into_iter().filter(|room| games.contains(&room.key().game));
                json!(self.sum_over(rooms, move |room| room.run_event(&event).is_ok().into()).await)
            }
            Instruction::EventForSeat { seat, user, event } => {
                let (room, player) = (self.rooms.find(&seat.key()), seat.player);
                let send = move |room: &mut HostedRoom| {
                    let is_theirs =
                        room.machine().inspect().player(player).is_some_and(|seat| seat.user == user);
                    (is_theirs && room.run_event(&event).is_ok()).into()
                };
                json!(self.sum_over(room, send).await > 0)
            }
        };
        Answer::Broadcast { outcome }
    }

    async fn locations(&self, user: String) -> Vec<UserSeat> {
        let node = self.members.own().address.clone();
        let find = move |room: &mut HostedRoom| {
            let (key, seats) = (
                room.handle().key(),
                room.machine().inspect().find_players(|_, identity| identity.user == user),
            );
            let place = |PlayerReport { id, label, connected, spectator, .. }| {
                let (game, room, node) = (key.game.clone(), key.id.clone(), node.clone());
                UserSeat { game, room, player: PlayerId(id), label, connected, spectator, node }
            };
            seats.into_iter().map(place).collect::<Vec<_>>()
        };
        self.rooms.workers().each_room(find).await.concat()
    }

    async fn end_seats(&self, user: String, close: Close) -> Vec<UserSeat> {
        let seats = self.locations(user.clone()).await;
        let rooms = seats.iter().filter_map(|seat| self.rooms.find(&seat.key()));
        self.sum_over(rooms, move |room| room.end_seats(|whose| (whose == user).then(|| close.clone())))
            .await;
        seats
    }

    /// Visits the rooms all at once. One that has stopped counts for nothing.
    async fn sum_over(
        &self,
        rooms: impl IntoIterator<Item = Arc<RoomHandle>>,
        visit: impl Fn(&mut HostedRoom) -> usize + Send + Sync + 'static,
    ) -> usize {
        let (visit, (counted, mut counts)) = (Arc::new(visit), tokio::sync::mpsc::unbounded_channel());
        for room in rooms {
            let (visit, counted) = (visit.clone(), counted.clone());
            let count = move |room: Option<&mut HostedRoom>| _ = counted.send(room.map_or(0, &*visit));
            self.rooms.workers().send(&room, Box::new(count));
        }
        drop(counted);
        let mut sum = 0;
        while let Some(count) = counts.recv().await {
            sum += count;
        }
        sum
    }
}
