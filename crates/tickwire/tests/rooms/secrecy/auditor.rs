//! Holds everything that frames say of an entity to the manual's rules of who may see it, as they stood at that tick.

use std::collections::{BTreeMap, BTreeSet};

use tickwire_protocol::Part;

use super::wiretap::{Mention, Wiretap};
use crate::sandbox::*;

/// How many cells past its box a view can learn of: the whole cells that it touches, their reach and slack, and one step.
const MARGIN: f32 = 2.7;

#[derive(Debug, Clone)]
struct Subject {
    visibility: Visibility,
    owner: Option<PlayerId>,
    team: Option<u8>,
    at: Vec2,
    radius: f32,
    alive: bool,
}

#[derive(Debug, Clone)]
struct Observer {
    team: Option<u8>,
    view: Option<View>,
    revealed: BTreeSet<EntityId>,
}

/// The room at the end of a tick, with those who died or left in it as they last were.
#[derive(Default)]
struct Facts {
    subjects: BTreeMap<EntityId, Subject>,
    observers: BTreeMap<PlayerId, Observer>,
}

#[derive(Default)]
pub struct Auditor {
    grid: Option<f32>,
    /// The ticks for each frame, less one.
    unsent_ticks: u64,
    /// By frame.
    past: BTreeMap<Tick, Facts>,
    next: Facts,
    /// For each client, known by its first message: its wiretap, and how many messages that has read.
    taps: BTreeMap<Vec<u8>, (Wiretap, usize)>,
    judged: usize,
}

impl Auditor {
    pub fn new(grid: Option<f32>) -> Self {
        Self { grid, ..Self::default() }
    }

    pub fn at_send_rate(self, send_every: u32) -> Self {
        Self { unsent_ticks: u64::from(send_every) - 1, ..self }
    }

    pub fn judged(&self) -> usize {
        self.judged
    }

    /// Call this before anything that may despawn an entity.
    pub fn note(&mut self, game: &Sandbox, room: &Room<Sandbox>) {
        let units = room.each::<Unit>().map(|(id, unit)| (id.entity(), unit.at, unit.radius));
        let runners = room.each::<Runner>().map(|(id, runner)| (id.entity(), runner.at, 0.0));
        let ground = |at: Vec3| Vec2::new(at.x, at.z);
        let drones = room.each::<Drone>().map(|(id, drone)| (id.entity(), ground(drone.place.at), 0.0));
        self.next.subjects.values_mut().for_each(|subject| subject.alive = false);
        for (id, at, radius) in units.chain(runners).chain(drones) {
            let (visibility, owner, team) = (room.visibility(id).unwrap(), room.owner(id), room.team_of(id));
            self.next.subjects.insert(id, Subject { visibility, owner, team, at, radius, alive: true });
        }
        for player in [room.players(), room.spectators()].concat() {
            let revealed = game.revealed.get(&player).cloned().unwrap_or_default();
            let observer = Observer { team: room.team(player), view: room.view(player), revealed };
            self.next.observers.insert(player, observer);
        }
    }

    /// A loaded room starts from its state between two ticks, of which there are no facts.
    pub fn forget_from(&mut self, tick: Tick) {
        self.past.split_off(&Tick(tick.0 / (self.unsent_ticks + 1)));
    }

    /// Runs a tick, and judges all that clients have received.
    pub fn run_tick(&mut self, test: &mut Test) {
        self.note(test.game(), test.room());
        test.run_ticks(1);
        self.note(test.game(), test.room());
        let (now, send_every) = (test.room().now().0, self.unsent_ticks + 1);
        if now.is_multiple_of(send_every) {
            self.past.insert(Tick(now / send_every), std::mem::take(&mut self.next));
        }
        for player in test.clients().filter_map(|client| client.player()) {
            let received = test.received(player);
            let (tap, read) = self.taps.entry(received[0].clone()).or_default();
            let unread = &received[std::mem::replace(read, received.len())..];
            let mentions: Vec<_> = unread.iter().flat_map(|message| tap.read(message)).collect();
            let of_entities = mentions.into_iter().filter(|mention| mention.entity != EntityId::ROOM);
            of_entities.for_each(|mention| self.judge(mention));
        }
    }

    fn judge(&mut self, mention: Mention) {
        let tick = mention.frame - u64::from(mention.of_the_past);
        // Ticks that passed while a client joined were not watched.
        let Some((facts, at_frame)) = self.past.get(&tick).zip(self.past.get(&mention.frame)) else { return };
        let Some(observer) = facts.observers.get(&mention.to) else { return };
        let subject = facts.subjects.get(&mention.entity).unwrap_or_else(|| panic!("{mention:?} of nothing"));
        // The dead go on following their owner's team.
        let owners_team =
            subject.owner.filter(|_| !subject.alive).and_then(|id| facts.observers.get(&id)?.team);
        let teammate = observer.team.is_some() && [subject.team, owners_team].contains(&observer.team);
        let in_view = |observer: &Observer| self.is_in_view(subject, observer.view);
        let owns = subject.owner == Some(mention.to);
        let sees = match subject.visibility {
            Visibility::Nobody => false,
            _ if owns => true,
            Visibility::Owner => false,
            Visibility::Always => true,
            Visibility::Team => teammate,
            Visibility::Everyone => in_view(observer) || in_view(&at_frame.observers[&mention.to]),
            Visibility::Ruled => {
                subject.alive && observer.revealed.contains(&mention.entity) && in_view(observer)
            }
        };
        let entitled = owns || mention.part == Part::Public || (mention.part == Part::Team && teammate);
        assert!(sees && entitled, "a leak: {mention:?}, of {subject:?}, to {observer:?}");
        self.judged += 1;
    }

    fn is_in_view(&self, subject: &Subject, view: Option<View>) -> bool {
        let Some(mut side) = self.grid else { return true };
        while side < 2.0 * subject.radius {
            side *= 2.0;
        }
        view.is_some_and(|view| {
            ((subject.at - view.centre()).abs() - view.size() / 2.0).max_element() <= MARGIN * side
        })
    }
}
