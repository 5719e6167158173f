use tickwire_protocol::{Contract, Data, EntityId, Form, Has, Kind, TypeSpec};

use super::Room;
use crate::calls::{Audience, Message, Recipients, Ticket, To};
use crate::host_tasks::HostTask;
use crate::topics::{Notice, Shape, What};

impl<G: Contract> Room<G> {
    /// Sends a call. Each player gets it exactly once, in order, and after this tick's state, even across a reconnection.
    pub fn call(&mut self, to: To, call: G::Call) {
        let through = self.core.record.last_player;
        let to = match to {
            To::All => Recipients::Everyone { through, except: None },
            To::AllBut(player) => Recipients::Everyone { through, except: Some(player) },
            To::One(player) => Recipients::One(player),
            To::Team(team) => Recipients::Some(self.seated(|seat| seat.record.team == Some(team))),
            To::Some(mut players) => {
                players.sort_unstable();
                players.dedup();
                Recipients::Some(players)
            }
        };
        self.core.send(to, None, Message::call(EntityId::NONE, &call, self.core.record.scene));
    }

    /// Sends a call on a living entity. It arrives even if the entity is despawned later in this tick.
    pub fn call_on(&mut self, id: impl Into<EntityId>, audience: Audience, call: G::Call) {
        let id = id.into();
        let Some(entity) = self.core.world.entity(id) else { return };
        let (through, owner) = (self.core.record.last_player, entity.traits.owner);
        let to = match audience {
            Audience::Observers => Recipients::Everyone { through, except: None },
            Audience::Others => Recipients::Everyone { through, except: owner },
            Audience::Owner => Recipients::Some(owner.into_iter().collect()),
        };
        self.core.send(to, Some(id), Message::call(id, &call, self.core.record.scene));
    }

    /// Answers a request. If the player has left, nothing happens.
    pub fn reply(&mut self, ticket: Ticket, reply: Result<G::Reply, String>) {
        self.core.reply(ticket.player, ticket.number, &reply);
    }

    /// Subscribes the room itself: notices come with `to` set to [`EntityId::ROOM`].
    pub fn subscribe(&mut self, topic: impl Into<String>) {
        self.core.record.topics.subscribe(EntityId::ROOM, topic.into());
    }

    /// Ends the room's own subscription to the topic, if it has one. Entities keep theirs.
    pub fn unsubscribe(&mut self, topic: &str) {
        self.core.record.topics.unsubscribe(EntityId::ROOM, topic);
    }

    /// Gives each of a topic's subscribers a notice, once the running hook has returned.
    pub fn publish(&mut self, topic: &str, event: G::Event) {
        self.notify(topic, &What::Published(event));
    }

    pub(crate) fn notify(&mut self, topic: &str, what: &What<G::Event>) {
        let notice = |to| Notice { to, topic: topic.to_owned(), what: what.clone() };
        self.pending.notices.extend(self.core.record.topics.subscribers(topic).map(notice));
    }

    /// Publishes in every room of this game, this one included, on every node. Each gets it at most once, a little later.
    pub fn announce(&mut self, topic: &str, event: G::Event) {
        // The type goes along, since another node may run another build.
        let mut payload = Vec::new();
        G::Event::ty(TypeSpec::SAVED).write(&mut payload);
        event.encode(Form::Saved, &mut payload);
        self.core.tasks.push(HostTask::Announce { topic: topic.to_owned(), payload });
    }

    /// Makes `topic` publish when the centre of a `K` enters or leaves `shape`, as found at the end of each tick. Calling it
    /// again moves the zone.
    pub fn zone<K: Kind>(&mut self, topic: impl Into<String>, shape: Shape)
    where
        G: Has<K>,
    {
        self.core.record.topics.set_zone(topic.into(), K::NAME, shape);
    }

    /// Removes a zone, publishing nothing.
    pub fn remove_zone(&mut self, topic: &str) {
        self.core.record.topics.remove_zone(topic);
    }

    /// The living entities that have entered a zone and not left it.
    pub fn in_zone(&self, topic: &str) -> Vec<EntityId> {
        self.core.record.topics.in_zone(topic).iter().copied().filter(|&id| self.exists(id)).collect()
    }
}
