//! Writes `corpus/`, or fails if it is out of date.

mod attachment;
mod crafted;
mod drawing;
mod recorded;
mod repair;
mod retry;
mod sent;
mod spawns;

use serde_json::{Map, Value, json};
use tickwire::client::internals::{FrameNotes, WorldInternals};
use tickwire::client::{Event, Removal, RequestId, Untyped, World};
use tickwire::testkit::check_file;
use tickwire_protocol::{Control, DecodeError, EntityId, Flags, PlayerId, Welcome};

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn lines(values: &[Value]) -> String {
    format!("[\n{}\n]", values.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n"))
}

fn check(name: &str, json: &str) {
    check_file(format!("{}/../../corpus/{name}.json", env!("CARGO_MANIFEST_DIR")), &format!("{json}\n"));
}

/// Holds a file to what the client makes of these messages, and returns its steps.
fn check_frames(name: &str, description: &str, messages: &[Vec<u8>]) -> Vec<Value> {
    let mut transcript = Transcript::default();
    transcript.world.add_watch(None);
    let step = |message: &Vec<u8>| {
        let mut step = transcript.step(message).unwrap_or_else(|_| json!({ "error": true }));
        step["message"] = hex(message).into();
        step
    };
    let steps: Vec<_> = messages.iter().map(step).collect();
    check(
        &format!("frames/{name}"),
        &format!("{{\"description\":{},\"steps\":{}}}", json!(description), lines(&steps)),
    );
    steps
}

struct Transcript {
    world: World,
    /// The player and timeline of the last welcome.
    seat: Option<(PlayerId, u64)>,
}

impl Default for Transcript {
    fn default() -> Self {
        Self { world: World::unsmoothed(), seat: None }
    }
}

impl Transcript {
    fn step(&mut self, message: &[u8]) -> Result<Value, DecodeError> {
        let mut step = match Control::decode(message)? {
            None => {
                json!({ "notes": notes(self.world.apply(message, |number, result| Some(Event::Reply { request: RequestId(number), result }))?) })
            }
            Some(Control::Welcome(welcome)) => json!({ "welcome": self.welcome(&welcome) }),
            Some(Control::Close(close)) => {
                json!({ "control": { "type": "close", "code": close.code.number(), "reason": close.reason } })
            }
            Some(Control::Redirect { url, room }) => {
                json!({ "control": { "type": "redirect", "url": url, "room": room } })
            }
            Some(Control::Guest { token }) => json!({ "control": { "type": "guest", "token": token } }),
            Some(Control::Rooms { .. }) => return Err(DecodeError::new("no room list was asked for")),
            Some(Control::Waiting { players }) => {
                json!({ "control": { "type": "waiting", "players": players } })
            }
        };
        step["tick"] = self.world.tick().0.into();
        step["scene"] = self.world.scene().into();
        step["events"] = self.events().into();
        step["entities"] = self.entities().into();
        Ok(step)
    }

    fn welcome(&mut self, welcome: &Welcome) -> Value {
        let seat = Some((welcome.player, welcome.timeline));
        let continues = std::mem::replace(&mut self.seat, seat) == seat;
        self.world.welcome(welcome, continues);
        json!({
            "room": welcome.room, "player": welcome.player.0, "epoch": welcome.epoch, "timeline": welcome.timeline,
            "secondsPerTick": welcome.seconds_per_tick, "commandsApplied": welcome.commands_applied,
            "callsDelivered": welcome.calls_delivered, "lastInput": welcome.last_input, "scene": welcome.scene,
            "user": welcome.user, "continues": continues,
        })
    }

    fn entities(&self) -> Vec<Value> {
        let mut entities: Vec<_> = self.world.entities().collect();
        entities.sort_by_key(|entity| entity.id());
        let describe = |entity: &tickwire::client::Entity| {
            let fields: Map<_, _> =
                entity.fields().map(|(name, value)| (name.to_owned(), value.json())).collect();
            json!({
                "id": entity.id().0, "kind": entity.kind(), "owner": entity.owner().unwrap_or_default().0,
                "epoch": entity.authority_epoch(), "avatar": entity.is_avatar(),
                "placed": entity.placed_as().unwrap_or_default(), "fields": fields,
            })
        };
        entities.into_iter().map(describe).collect()
    }

    fn events(&mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.world.next_event() {
            events.extend(self.event(event));
        }
        let unordered =
            |event: &Value| ["added", "changed", "removed"].contains(&event["type"].as_str().unwrap());
        for run in events.chunk_by_mut(|a, b| a["type"] == b["type"] && unordered(a)) {
            run.sort_by_key(|event| (event["entity"].as_u64(), event["field"].to_string()));
        }
        events
    }

    fn event(&self, event: Event<Untyped>) -> Option<Value> {
        Some(match event {
            Event::Added(EntityId::ROOM) | Event::Removed { entity: EntityId::ROOM, .. } => return None,
            Event::Added(entity) => json!({ "type": "added", "entity": entity.0 }),
            Event::Changed(change) => {
                let mut event =
                    json!({ "type": "changed", "entity": change.entity.0, "field": *change.field });
                change.old.inspect(|old| event["old"] = old.json());
                change.new.inspect(|new| event["new"] = new.json());
                let kind = self.world.entity(change.entity)?.kind();
                let kind = self.world.schema()?.kinds.iter().find(|schema| schema.name == kind)?;
                let mut fields = kind.parts.iter().flatten();
                if fields.any(|field| *field.name == *change.field && field.flags.contains(Flags::IN_STEP)) {
                    event["inStep"] = true.into();
                }
                event
            }
            Event::Call { entity, call } => {
                json!({ "type": "call", "entity": entity.unwrap_or_default().0, "call": call.json() })
            }
            Event::Reply { request, result: Ok(reply) } => {
                json!({ "type": "reply", "number": request.0, "reply": reply.json() })
            }
            Event::Reply { request, result: Err(error) } => {
                json!({ "type": "reply", "number": request.0, "error": error.to_string() })
            }
            Event::Removed { entity, reason } => {
                let reason = if reason == Removal::Destroyed { "destroyed" } else { "outOfView" };
                json!({ "type": "removed", "entity": entity.0, "reason": reason })
            }
            Event::Profile(profile) => json!({ "type": "profile", "profile": profile.json() }),
            Event::Scene(name) => json!({ "type": "scene", "name": name }),
            Event::Complete => json!({ "type": "complete" }),
            _ => return None,
        })
    }
}

fn notes(notes: FrameNotes) -> Value {
    let FrameNotes { applied, input, pong, prompt, scene, .. } = notes;
    let mut notes = json!({ "applied": applied, "input": input, "pong": pong, "prompt": prompt.then_some(true), "scene": scene });
    notes.as_object_mut().unwrap().retain(|_, note| !note.is_null());
    notes
}
