//! Who may watch a recording, and how many at once.

use std::sync::Arc;

use ring::hmac;
use subtle::ConstantTimeEq;
use tickwire_protocol::{Close, CloseCode, Hello, Transfer};
use tickwire_room::Identity;
use tickwire_room::host::{Recording, Replay};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::block_in_place;

use super::Folder;
use super::viewing::{Showing, ViewerRequest};
use crate::lifecycle::{Lifecycle, Phase};
use crate::random::hex;
use crate::runtime::Rooms;
use crate::transport::{Connection, Ended};

/// A room's id that starts with this is a recording's name.
const ROOM_PREFIX: &str = "~replay-";
/// The megabytes that viewers other than admins may hold between them. Each counts as their file and this many more.
const MEGABYTES: usize = 512;
const MEGABYTES_EACH: u64 = 8;

/// Makes the texts with which the dashboard's links open a recording, so that the admin token itself is in none.
#[derive(Clone)]
pub(crate) struct Passes(hmac::Key);

impl Passes {
    pub fn new(admin_token: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, admin_token.as_bytes()))
    }

    pub fn to(&self, name: &str) -> String {
        hex(&hmac::sign(&self.0, format!("watch {name}").as_bytes()).as_ref()[..16])
    }
}

pub(crate) struct Watchers {
    folder: Arc<Folder>,
    passes: Passes,
    rooms: Arc<Rooms>,
    lifecycle: Arc<Lifecycle>,
    megabytes: Semaphore,
    /// Opening and seeking take one core between all viewers.
    seeking: Semaphore,
}

/// The one answer for a recording that is not here, and for one that is not theirs to see.
fn not_found() -> Close {
    Close::new(CloseCode::NotFound, "there is no such recording here, or it has not been shared")
}

impl Watchers {
    pub fn new(folder: Arc<Folder>, passes: Passes, rooms: Arc<Rooms>, lifecycle: Arc<Lifecycle>) -> Self {
        Self {
            folder,
            passes,
            rooms,
            lifecycle,
            megabytes: Semaphore::new(MEGABYTES),
            seeking: Semaphore::new(1),
        }
    }

    /// Whether a hello is for a recording, and not for a room.
    pub fn is_asked_for(hello: &Hello) -> bool {
        hello.room.as_ref().is_some_and(|room| room.starts_with(ROOM_PREFIX))
    }

    /// Shows the recording until the viewer or the server leaves.
    pub async fn serve(&self, connection: &mut Connection, hello: &Hello, identity: &Identity) -> Ended {
        let watching = async {
            let (replay, end, wish, _held) =
                connection.attend(0, self.open(hello, identity)).await?.map_err(Ended::Fault)?;
            let room = hello.room.as_deref().unwrap_or_default();
            Showing::new(connection, replay, end, (room, &identity.user), &self.seeking).run(wish).await
        };
        tokio::select! {
            Err(ended) = watching => ended,
            () = self.lifecycle.reach(Phase::Leaving) => {
                Ended::Fault(Close::new(CloseCode::Unavailable, "the server is stopping"))
            }
        }
    }

    /// Also gives the last position that they may see, and what a page with controls first wishes for.
    async fn open(
        &self,
        hello: &Hello,
        identity: &Identity,
    ) -> Result<(Replay, u64, Option<ViewerRequest>, Option<SemaphorePermit<'_>>), Close> {
        if hello.resume.is_some() {
            return Err(Close::new(CloseCode::SeatGone, "a viewer has no seat to come back to"));
        }
        let (room, pass) =
            (hello.room.clone().unwrap_or_default(), hello.reservation.clone().unwrap_or_default());
        let name = room.strip_prefix(ROOM_PREFIX).unwrap_or_default();
        let sees_all = identity.admin || pass.as_bytes().ct_eq(self.passes.to(name).as_bytes()).into();
        let path = self.folder.path_of(name).ok_or_else(not_found)?;
        let megabytes = block_in_place(|| path.metadata()).map_err(|_| not_found())?.len() >> 20;
        let cost = u32::try_from(megabytes + MEGABYTES_EACH).unwrap_or(u32::MAX);
        let held = (!sees_all).then(|| self.megabytes.try_acquire_many(cost)).transpose().map_err(|_| {
            Close::new(CloseCode::Unavailable, "too many recordings are being watched; try again later")
        })?;
        let _seeking = self.seeking.acquire().await;
        let unplayable = |error| {
            let reason = format!("the recording cannot be played: {error}");
            Close::new(CloseCode::RoomFailed, reason)
        };
        block_in_place(|| {
            let recording = Recording::read(std::fs::read(&path).map_err(|_| not_found())?);
            let recording =
                recording.map_err(|error| if sees_all { unplayable(error) } else { not_found() })?;
            let game = self.rooms.games().get(recording.game()).ok_or_else(not_found)?;
            let recording = recording.for_build(game.blueprint(), false);
            let length = recording.length();
            let (recording, end) =
                if sees_all { (recording, length) } else { recording.into_shared().ok_or_else(not_found)? };
            if recording.game() != hello.game {
                return Err(Transfer {
                    game: recording.game().to_owned(),
                    room: room.clone(),
                    reservation: pass,
                }
                .to_close());
            }
            let wish =
                hello.options.get("replay").map(|wish| ViewerRequest::first(wish, &recording)).transpose()?;
            Ok((
                Replay::open(game.blueprint(), Arc::new(recording), false).map_err(unplayable)?,
                end,
                wish,
                held,
            ))
        })
    }
}
