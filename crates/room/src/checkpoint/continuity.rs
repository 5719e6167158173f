//! What a room remembers of its last moments. A room can be loaded without it, but then would not play on quite as one that
//! was never saved.

use std::collections::BTreeMap;

use glam::{IVec2, Vec3};
use tickwire_protocol::{Data, EntityId, PlayerId, Tick};

use crate::rewind::SavedTrails;
use crate::room_core::RoomCore;
use crate::seat::Seat;
use crate::world::Placement;

#[derive(Data)]
pub(super) struct Continuity {
    /// The ticks for which the room has had no seat.
    empty_for: u64,
    /// The side of the grid's cells, and the number and the reach of each level.
    grid: Option<(f32, Vec<(u8, f32)>)>,
    /// In the order of the room's seats.
    seats: Vec<SeatContinuity>,
    world: Past,
}

#[derive(Data, Default)]
struct Past {
    trails: SavedTrails<Vec3>,
    placements: SavedTrails<Placement>,
    written: BTreeMap<EntityId, Tick>,
}

#[derive(Data)]
struct SeatContinuity {
    player: PlayerId,
    input_credit: u64,
    /// The ticks for which its commands are put off.
    held_for: Option<f64>,
    /// On each level, the first and the last cell that its view holds.
    cells: Vec<[i32; 4]>,
    is_crowded: bool,
}

impl Continuity {
    pub fn of(core: &RoomCore) -> Self {
        let (now, settings) = (core.record.now, &core.definition.settings);
        let of_seat = |seat: &Seat| {
            let (input_credit, held_for) = seat.inbox().pace(now, settings.limits.input_catch_up);
            let cells = seat.sight().corners().map(|(min, max)| [min.x, min.y, max.x, max.y]).collect();
            let is_crowded = seat.sight().is_crowded();
            SeatContinuity { player: seat.record.player, input_credit, held_for, cells, is_crowded }
        };
        // A room that was put away for being empty is loaded for someone, and must wait for them.
        let empty_for = Some(core.empty_for());
        let (trails, placements) = core.trails.save(&core.world, core.frame());
        Self {
            empty_for: empty_for.filter(|&ticks| ticks < core.definition.intervals.empty).unwrap_or(0),
            grid: settings.grid.zip(core.world.grid().map(|grid| grid.reaches())),
            seats: core.seats.iter().filter(|seat| seat.is_seated()).map(of_seat).collect(),
            world: Past { trails, placements, written: core.owner_writes.save(&core.world) },
        }
    }

    /// Restores all of it around `assume_sent`, which works out the present.
    pub fn restore(self, core: &mut RoomCore, assume_sent: impl FnOnce(&mut RoomCore)) {
        let now = core.record.now;
        core.set_empty_for(self.empty_for);
        let reaches = self.grid.filter(|&(side, _)| Some(side) == core.definition.settings.grid);
        let levels = reaches.map(|(_, reaches)| core.world.restore_reaches(&reaches)).unwrap_or_default();
        for SeatContinuity { player, input_credit, held_for, cells, is_crowded } in self.seats {
            let Some(seat) = core.seats.get_mut(player) else { continue };
            let corners = cells.iter().map(|&[a, b, c, d]| (IVec2::new(a, b), IVec2::new(c, d)));
            seat.restore_pace(now, input_credit, held_for);
            seat.restore_sight(levels.iter().copied().zip(corners), is_crowded);
        }
        let views = Vec::from_iter(core.seats.iter().map(|seat| seat.record.view));
        assume_sent(core);
        core.seats.iter_mut().zip(views).for_each(|(seat, view)| seat.record.view = view);
        let (Past { trails, placements, written }, frame) = (self.world, core.frame());
        core.trails.restore(&core.world, (trails, placements), frame);
        core.owner_writes.restore(&core.world, &written);
    }
}
