//! Asks the game's rule, and applies the caps on views, once for each frame.

use std::cell::Cell;

use tickwire_protocol::Part;

use crate::dyn_game::DynGame;
use crate::interest::Chooser;
use crate::room_core::RoomCore;
use crate::world::Visibility;

thread_local! {
    /// Shared by a thread's rooms, so that it stays in the cache and an idle room holds none.
    static CHOOSER: Cell<Option<Box<Chooser>>> = const { Cell::new(None) };
}

pub(super) fn choose_shown(game: &mut dyn DynGame) {
    let mut chooser = CHOOSER.take().unwrap_or_default();
    chooser.start_frame();
    for position in 0..game.core().seats.len() {
        let (world, seats) = (&game.core().world, &game.core().seats);
        if seats[position].is_seated() {
            let observer = seats[position].observer();
            let rule = |entities: &mut _| game.keep_seen(observer.player, entities);
            chooser.choose(observer, world, &rule, |entity| seats.team_of(entity));
            chooser.show(game.core_mut().seats[position].shown_mut());
        } else {
            // The rule is not asked about a player who has left. What only a cap chose is no secret, and may have last calls for them.
            let RoomCore { world, seats, .. } = game.core_mut();
            let is_open = |id| world.entity(id).is_some_and(|it| it.visibility() == Visibility::Everyone);
            seats[position].shown_mut().retain(|id, part| part == Part::Public && is_open(id));
        }
    }
    CHOOSER.set(Some(chooser));
}
