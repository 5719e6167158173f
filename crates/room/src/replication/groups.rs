//! Which groups each part belongs in, and so who may see it.

use smallvec::SmallVec;
use tickwire_protocol::{Part, PlayerId};

use crate::world::{Cell, Entity, Visibility, World};

/// A set of parts that the same clients may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Group {
    Room,
    Team(u8),
    /// What a player owns.
    Player(PlayerId),
    /// What a player is shown one by one. Its pages come and go without the layout's rising, since they have one watcher.
    Shown(PlayerId),
    Cell(Cell),
    /// The team parts of one team's entities in a cell.
    TeamCell(u8, Cell),
}

pub(super) type Groups = SmallVec<[Group; 2]>;

/// The groups that a part is in, widest first, apart from those of the players who are shown it one by one.
pub(super) fn groups(entity: &Entity, cell: Option<Cell>, part: Part, team: Option<u8>) -> Groups {
    use Visibility::*;
    let shared = match (part, entity.visibility(), cell) {
        (_, Nobody, _) => return SmallVec::new(),
        (Part::Owner, _, _) | (_, Owner | Ruled, _) => None,
        (Part::Public, Everyone, Some(cell)) => Some(Group::Cell(cell)),
        (Part::Team, Everyone, Some(cell)) => team.map(|team| Group::TeamCell(team, cell)),
        (Part::Public, Everyone | Always, _) => Some(Group::Room),
        (Part::Public, Team, _) | (Part::Team, _, _) => team.map(Group::Team),
    };
    let own = entity.traits.owner.filter(|_| shared != Some(Group::Room)).map(Group::Player);
    shared.into_iter().chain(own).collect()
}

/// The cell that an entity ends the tick in. The grid does not follow one that has been despawned.
pub(super) fn last_cell(entity: &Entity, world: &World) -> Option<Cell> {
    if entity.is_alive() || entity.is_riding() {
        return entity.cell;
    }
    Some(world.grid()?.cell_at(entity.cell?.level, world.bounds(entity)?.ground()))
}

/// Whether two groups are the same, or only a step across a cell's edge apart. Steps are most of what a grid does, so
/// they are shared by the watchers of both cells: those at the edge of their view learn of one place in the next cell.
pub(super) fn within_a_step(from: Group, to: Group) -> bool {
    let adjacent = |from: Cell, to: Cell| from.level == to.level && from.at.chebyshev_distance(to.at) <= 1;
    match (from, to) {
        (Group::Cell(from), Group::Cell(to)) => adjacent(from, to),
        (Group::TeamCell(team, from), Group::TeamCell(same, to)) => team == same && adjacent(from, to),
        _ => from == to,
    }
}
