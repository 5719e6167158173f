//! Shows riders to those who see their parents, where being in the parent's cell does not do that already.

use rustc_hash::FxHashMap;
use tickwire_protocol::EntityId;

use super::Observer;
use crate::world::{Cell, Entity, Visibility, World};

/// Why a player's sight of a root and its riders is worked out. Of several, the first counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// The rule or the cap has chosen it.
    Chosen,
    /// The player's avatar rides on it, so it need not be in view.
    CarriesAvatar,
    Other,
}

/// The working space for one frame.
#[derive(Default)]
pub(super) struct Riders {
    /// The roots that groups hold, but which carry something that only some may see. Those that need no view are under `None`.
    mixed: Option<FxHashMap<Option<Cell>, Vec<EntityId>>>,
    roots: Vec<(EntityId, Cause)>,
    asked: Vec<EntityId>,
}

impl Riders {
    pub fn start_frame(&mut self) {
        self.mixed = None;
    }

    /// Adds to `chosen` the riders of what the player sees, and what their avatars ride on.
    pub fn add(
        &mut self,
        chosen: &mut Vec<EntityId>,
        observer: Observer<'_>,
        world: &World,
        rule: &dyn Fn(&mut Vec<EntityId>),
        team_of: &dyn Fn(&Entity) -> Option<u8>,
    ) {
        let Self { mixed, roots, asked } = self;
        let (links, sight) = (world.links(), observer.sight);
        let carries = |id: &EntityId| !links.riders(*id).is_empty();
        roots.extend(chosen.iter().copied().filter(carries).map(|id| (id, Cause::Chosen)));
        let mut walk = Walk { observer, world, rule, team_of, asked, chosen };
        for &own in world.owned(observer.player) {
            let root = links.root(own);
            if carries(&root) && world.entity(root).is_some_and(|root| !walk.is_in_their_groups(root)) {
                // An arrow must not tell where its target has gone, and nor must a root tell of something hidden that it carries.
                let is_avatar = world.entity(own).is_some_and(|entity| entity.traits.avatar);
                let is_told = is_avatar && root != own && links.upwards(own).all(|id| walk.may_see(id));
                roots.push((root, if is_told { Cause::CarriesAvatar } else { Cause::Other }));
            }
        }
        let mixed = mixed.get_or_insert_with(|| mixed_roots(world));
        if !mixed.is_empty() {
            let cells = sight.watched().map(Some).chain([None]);
            roots.extend(cells.filter_map(|cell| mixed.get(&cell)).flatten().map(|&id| (id, Cause::Other)));
        }
        roots.sort_unstable();
        roots.dedup_by_key(|(root, _)| *root);
        for (root, cause) in roots.drain(..) {
            match cause {
                Cause::Chosen => walk.visit_riders(root, true),
                _ => walk.visit(root, cause == Cause::CarriesAvatar),
            }
        }
    }
}

fn mixed_roots(world: &World) -> FxHashMap<Option<Cell>, Vec<EntityId>> {
    let (links, mut mixed) = (world.links(), FxHashMap::<_, Vec<_>>::default());
    for root in links.chosen().iter().filter_map(|&rider| world.entity(links.root(rider))) {
        match root.visibility() {
            Visibility::Everyone => mixed.entry(root.cell).or_default().push(root.id),
            Visibility::Always | Visibility::Team => mixed.entry(None).or_default().push(root.id),
            Visibility::Owner | Visibility::Ruled | Visibility::Nobody => {}
        }
    }
    mixed
}

/// One player's way from roots to their riders.
struct Walk<'a> {
    observer: Observer<'a>,
    world: &'a World,
    rule: &'a dyn Fn(&mut Vec<EntityId>),
    team_of: &'a dyn Fn(&Entity) -> Option<u8>,
    asked: &'a mut Vec<EntityId>,
    chosen: &'a mut Vec<EntityId>,
}

impl Walk<'_> {
    /// `is_offered` says whether the player gets the entity if its own visibility allows.
    fn visit(&mut self, id: EntityId, is_offered: bool) {
        let Some(entity) = self.world.entity(id) else { return };
        let is_held = self.is_own(entity) || self.is_in_their_groups(entity);
        let is_chosen = !is_held && is_offered && self.allows(entity);
        if is_chosen {
            self.chosen.push(id);
        }
        self.visit_riders(id, is_held || is_chosen);
    }

    /// Whether the entity's own visibility allows the player.
    fn may_see(&mut self, id: EntityId) -> bool {
        self.world.entity(id).is_some_and(|entity| self.is_own(entity) || self.allows(entity))
    }

    fn is_own(&self, entity: &Entity) -> bool {
        entity.traits.owner == Some(self.observer.player) && entity.visibility() != Visibility::Nobody
    }

    fn visit_riders(&mut self, parent: EntityId, is_seen: bool) {
        self.world.links().riders(parent).iter().for_each(|&rider| self.visit(rider, is_seen));
    }

    /// Whether they get it with the room, their team or a cell.
    fn is_in_their_groups(&self, entity: &Entity) -> bool {
        match entity.visibility() {
            Visibility::Everyone => entity.cell.is_none_or(|cell| self.observer.sight.watches(cell)),
            Visibility::Always => true,
            Visibility::Team => self.is_teammate(entity),
            Visibility::Owner | Visibility::Ruled | Visibility::Nobody => false,
        }
    }

    fn allows(&mut self, entity: &Entity) -> bool {
        match entity.traits.visibility {
            Visibility::Everyone | Visibility::Always => true,
            Visibility::Team => self.is_teammate(entity),
            Visibility::Ruled => {
                self.asked.push(entity.id);
                (self.rule)(self.asked);
                self.asked.pop().is_some()
            }
            Visibility::Owner | Visibility::Nobody => false,
        }
    }

    fn is_teammate(&self, entity: &Entity) -> bool {
        self.observer.team.is_some() && (self.team_of)(entity) == self.observer.team
    }
}
