//! Encode once, copy many times.
//!
//! Each part of an entity is in the pages of one or more groups. A tick compares what the game touched with what was last
//! sent, writes each page's changes once, and then builds each client's frame by copying from the pages that it watches.
//! Motion and patches are against the pages as they stood after the last tick; entities change pages only after that.
//! A tick calls this file's steps in the order that they are written.

mod feeds;
mod groups;
mod pages;
mod shadow;
mod traffic;
mod watchlist;

use std::cell::Cell;

use tickwire_protocol::{Part, PartKey, Tick};

pub(crate) use self::feeds::FrameBuffers;
use self::groups::{Group, groups, last_cell, within_a_step};
pub(crate) use self::pages::Pages;
use self::shadow::Workspace;
pub use self::traffic::FieldTraffic;
pub(crate) use self::traffic::Overhead;
pub(crate) use self::watchlist::{Frame, Watchlist};

use crate::interest::Observer;
use crate::world::{Entity, Visibility, World};

/// Touched entities are fetched this many at a time, and then compared.
const FETCHED_TOGETHER: usize = 64;

thread_local! {
    /// Shared by a thread's rooms, so that it stays in the cache and an idle room holds none.
    static WORKSPACE: Cell<Workspace> = Cell::default();
}

/// The parts that an entity's kind has.
#[inline]
fn parts(entity: &Entity, world: &World) -> impl Iterator<Item = (Part, PartKey)> {
    let kind = world.definition().kind(entity.kind);
    Part::ALL
        .into_iter()
        .filter(|&part| kind.has(part))
        .map(|part| (part, PartKey::new(entity.id.index(), part)))
}

/// Keeps each entity's changes in this tick from the groups that it is about to leave.
pub(crate) fn start_tick(
    pages: &mut Pages,
    world: &World,
    now: Tick,
    team_of: impl Fn(&Entity) -> Option<u8>,
) {
    pages.start_tick(now);
    for entity in world.regrouped() {
        if !pages.has_sent(entity.id) {
            continue;
        }
        let (cell, team) = (last_cell(entity, world), team_of(entity));
        for (part, key) in parts(entity, world) {
            let wanted = groups(entity, cell, part, team);
            pages.mute(key, |group| match group {
                // No choice is made about the dead, and one might have hidden them.
                Group::Shown(_) => !entity.is_alive(),
                from => !wanted.iter().any(|&to| within_a_step(from, to)),
            });
        }
    }
}

/// Keeps this tick's changes from a player who has lost sight of them, by their view, their team or the game's rule.
#[inline]
pub(crate) fn hide_from(pages: &mut Pages, observer: Observer<'_>, watchlist: &mut Watchlist, world: &World) {
    watchlist.drop_lost_pages(observer, pages);
    for &(id, part) in observer.sight.shown.lost().iter().filter(|(id, _)| world.entity(*id).is_some()) {
        pages.mute_in(PartKey::new(id.index(), part), Group::Shown(observer.player));
    }
}

/// Encodes this tick's moves, patches and despawns into their pages.
pub(crate) fn encode(pages: &mut Pages, world: &World, team_of: impl Fn(&Entity) -> Option<u8>) {
    if world.touched().is_empty() {
        return;
    }
    let mut workspace = WORKSPACE.take();
    workspace.moves.clear();
    for indexes in world.touched().chunks(FETCHED_TOGETHER) {
        let entities = indexes.iter().filter_map(|&index| world.at(index));
        for entity in entities.clone() {
            pages.shadows.prefetch(entity.id.index());
            world.prefetch_fields(entity);
        }
        for entity in entities {
            for part in Part::ALL {
                if world.definition().kind(entity.kind).has(part) {
                    pages.compare(world, entity, part, &mut workspace);
                }
            }
        }
    }
    pages.pack_motion(&workspace.moves);
    WORKSPACE.set(workspace);
    for dead in world.regrouped().filter(|entity| !entity.is_alive()) {
        for (part, key) in parts(dead, world) {
            pages.destroy(key, || groups(dead, last_cell(dead, world), part, team_of(dead)));
        }
    }
}

/// Puts the entities that were spawned or regrouped in this tick into their pages.
pub(crate) fn arrange(pages: &mut Pages, world: &World, team_of: impl Fn(&Entity) -> Option<u8>) {
    for entity in world.regrouped().filter(|entity| entity.is_alive()) {
        let team = team_of(entity);
        for (part, key) in parts(entity, world) {
            pages.regroup(key, groups(entity, entity.cell, part, team));
        }
    }
}

/// Makes a player's own group match what has been chosen for them.
#[inline]
pub(crate) fn apply_shown(
    pages: &mut Pages,
    observer: Observer<'_>,
    watchlist: &mut Watchlist,
    world: &World,
) {
    let (shown, group) = (&observer.sight.shown, Group::Shown(observer.player));
    // The dead leave all their pages as they are destroyed.
    for &(id, part) in
        shown.lost().iter().filter(|(id, _)| world.at(id.index()).is_some_and(|it| it.id == *id))
    {
        pages.remove_from(PartKey::new(id.index(), part), group);
    }
    for &(id, part) in shown.gained() {
        let key = PartKey::new(id.index(), part);
        // A cap keeps no secret: without it they would have had this part with the rest of its cell.
        let is_for_everyone = world.entity(id).is_some_and(|it| it.visibility() == Visibility::Everyone);
        if part != Part::Public || !is_for_everyone {
            pages.forget_past(key);
        }
        if !pages.has_free_slot(group) {
            watchlist.invalidate();
        }
        pages.enter(key, group, None);
    }
}
