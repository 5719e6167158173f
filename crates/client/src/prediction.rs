//! Runs a player's own entities ahead of the server.
//!
//! The prediction is the server's last state with every unconfirmed input replayed on it. What is drawn lies between that and
//! one more step with the held input, so a key shows on the next frame and not the next tick. Whenever either end moves for
//! another reason, the difference goes into an offset that fades, so the picture never jumps.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use tickwire_protocol::{
    Capture, Data, EntityId, Field, Flags, Form, Kind, LaneType, Part, Put, Reader, Type, TypeSpec,
};

use crate::entity::Entity;
use crate::inputs::{Inputs, MAX_INPUTS};
use crate::interpolation::{FADE, align, blend, finite, normalize};
use crate::layout::{KindLayout, Leaf, PartLayout};
use crate::spawns::Cause;
use crate::world::World;

/// The prediction of one kind. `phase` is the fraction of a tick since the last input.
pub(crate) trait Predictor: Send {
    fn kind(&self) -> &'static str;
    /// Starts again from the server's state, and returns the number of entities that were mispredicted.
    fn reconcile(&mut self, world: &World, inputs: &Inputs, phase: f64) -> u64;
    /// Applies an input that has just been sent.
    fn step(&mut self, world: &World, inputs: &Inputs);
    /// Takes up a new held input.
    fn aim(&mut self, world: &World, inputs: &Inputs, phase: f64);
    fn draw(&mut self, world: &mut World, phase: f64, elapsed: f64);
}

pub(crate) type Step<K, I> = Box<dyn Fn(&mut K, &I, &World) + Send>;

pub(crate) struct Prediction<K, I> {
    model: Model<K, I>,
    forecasts: Vec<Forecast<K>>,
    before: Vec<f64>,
    after: Vec<f64>,
    previous: Pose,
}

struct Model<K, I> {
    step: Step<K, I>,
    /// This build's owner part, which has the predicted fields unrounded.
    layout: PartLayout,
    shown: Arc<[(Field, bool)]>,
    blends: Vec<LaneType>,
    /// Whether each lane is drawn between steps.
    smoothed: Vec<bool>,
    saved: Type,
    bytes: Vec<u8>,
    capture: Capture,
    numbers: Vec<f64>,
}

struct Forecast<K> {
    id: EntityId,
    entity: K,
    /// Present if a step spawned it: the steps that were added or left out to keep a replay within bounds.
    slip: Option<i64>,
    teleports: u8,
    now: Pose,
    ahead: Pose,
    offset: Vec<f64>,
}

impl<K> Forecast<K> {
    /// What its step's spawns for this input are put down to, if it may spawn.
    fn cause(&self, input: u64) -> Option<Cause> {
        self.slip.is_none().then_some(Cause { source: self.id, input })
    }
}

/// The owner part of an entity.
#[derive(Default)]
struct Pose {
    lanes: Vec<f64>,
    plain: Vec<u8>,
    leaves: Vec<Range<usize>>,
}

impl Pose {
    fn leaf(&self, leaf: usize) -> &[u8] {
        &self.plain[self.leaves[leaf].clone()]
    }
}

impl<K: Kind, I: Data> Prediction<K, I> {
    pub fn new(step: Step<K, I>) -> Self {
        let [_, _, layout] = KindLayout::new(&K::schema()).parts;
        let predicted = |flags: Flags| flags.contains(Flags::PREDICTED);
        assert!(
            layout.fields.iter().any(|field| predicted(field.flags)),
            "`{}` has no `#[net(predicted)]` field",
            K::NAME
        );
        let fields = || layout.fields.iter();
        let model = Model {
            step,
            shown: fields()
                .map(|field| (Field::new(&*field.name, field.smooth.clone()), predicted(field.flags)))
                .collect(),
            blends: fields().flat_map(|field| field.blends.clone()).collect(),
            smoothed: fields()
                .flat_map(|field| field.numbers.clone().map(|_| !field.flags.contains(Flags::SNAP)))
                .collect(),
            layout,
            saved: K::ty(TypeSpec::SAVED),
            bytes: Vec::new(),
            capture: Capture::default(),
            numbers: Vec::new(),
        };
        Self {
            model,
            forecasts: Vec::new(),
            before: Vec::new(),
            after: Vec::new(),
            previous: Pose::default(),
        }
    }
}

impl<K: Kind, I: Data> Model<K, I> {
    /// Decodes the input as the server will, so that both step with the same rounding.
    fn apply(&self, entity: &mut K, cause: Option<Cause>, input: &[u8], world: &World) {
        if let Some(Ok(input)) =
            world.schema().map(|schema| I::decode(&schema.input, &mut Reader::untrusted(input)))
        {
            let mut step = || (self.step)(entity, &input, world);
            match cause {
                Some(cause) => world.spawns().run(cause, step),
                None => step(),
            }
        }
    }

    /// Takes the server's values up to the newest input. A spawned entity moves with the room's ticks and not with inputs, so
    /// it is stepped by how much older it is here than there.
    fn replay(&self, sent: &Entity, slip: &mut Option<i64>, inputs: &Inputs, world: &World) -> K {
        let mut entity = sent.read(None);
        if let Some(origin) = sent.origin() {
            let exact = origin.steps(inputs.last(), world.tick().0);
            let steps = exact.saturating_add(slip.unwrap_or(0)).clamp(0, MAX_INPUTS as i64);
            *slip = Some(steps.saturating_sub(exact));
            (0..steps).for_each(|_| self.apply(&mut entity, None, inputs.newest(), world));
        } else {
            for (input, value) in inputs.unconfirmed() {
                self.apply(&mut entity, Some(Cause { source: sent.id(), input }), value, world);
            }
        }
        entity
    }

    fn pose(&mut self, entity: &K, pose: &mut Pose) {
        self.capture.clear();
        entity.capture_part(Part::Owner, &mut self.capture);
        mem::swap(&mut pose.plain, &mut self.capture.plain);
        let (mut reader, mut end) = (Reader::new(&pose.plain), 0);
        pose.leaves.clear();
        for leaf in &self.layout.plain {
            let start = end;
            end += leaf.ty.take(&mut reader).map_or(0, <[u8]>::len);
            pose.leaves.push(start..end);
        }
        let (lane, leaf) =
            (|lane| self.capture.lanes[lane], |leaf: usize| &pose.plain[pose.leaves[leaf].clone()]);
        pose.lanes.clear();
        pose.lanes.extend((0..self.layout.numbers.len()).map(|at| self.layout.number(at, lane, leaf)));
    }

    /// Works out both ends of what is drawn.
    fn refresh(&mut self, forecast: &mut Forecast<K>, inputs: &Inputs, world: &World) {
        self.pose(&forecast.entity, &mut forecast.now);
        let ahead = inputs.upcoming().and_then(|input| {
            self.bytes.clear();
            forecast.entity.encode(Form::Saved, &mut self.bytes);
            let mut copy = K::decode(&self.saved, &mut Reader::new(&self.bytes)).ok()?;
            self.apply(&mut copy, forecast.cause(inputs.last().wrapping_add(1)), input, world);
            Some(copy)
        });
        self.pose(ahead.as_ref().unwrap_or(&forecast.entity), &mut forecast.ahead);
    }

    /// The lanes at `phase`, with the offset.
    fn drawn(&mut self, forecast: &Forecast<K>, phase: f64, lanes: &mut Vec<f64>) {
        lanes.clone_from(&forecast.now.lanes);
        self.numbers.clone_from(&forecast.ahead.lanes);
        blend(&self.blends, lanes, &mut self.numbers, phase);
        for (at, lane) in lanes.iter_mut().enumerate() {
            *lane = if self.smoothed[at] { *lane + forecast.offset[at] } else { forecast.now.lanes[at] };
        }
    }

    /// Sets the offset so that the forecast is drawn at `before`.
    fn keep_at(&mut self, forecast: &mut Forecast<K>, phase: f64, before: &mut [f64], after: &mut Vec<f64>) {
        forecast.offset.fill(0.0);
        self.drawn(forecast, phase, after);
        align(&self.blends, after, before);
        forecast
            .offset
            .iter_mut()
            .zip(before.iter().zip(&*after))
            .for_each(|(offset, (old, new))| *offset = finite(old - new));
    }

    fn agree(&self, a: &Pose, b: &Pose) -> bool {
        let predicted = self.layout.fields.iter().filter(|field| field.flags.contains(Flags::PREDICTED));
        predicted.flat_map(|field| &field.leaves).all(|&leaf| match leaf {
            Leaf::Number(lane) => a.lanes[lane] == b.lanes[lane],
            Leaf::Plain(leaf) => a.leaf(leaf) == b.leaf(leaf),
        })
    }
}

impl<K: Kind, I: Data> Predictor for Prediction<K, I> {
    fn kind(&self) -> &'static str {
        K::NAME
    }

    fn reconcile(&mut self, world: &World, inputs: &Inputs, phase: f64) -> u64 {
        let model = &mut self.model;
        let is_own = |entity: &&Entity| entity.is_held() && entity.kind() == K::NAME;
        self.forecasts.retain_mut(|forecast| {
            world.entity(forecast.id).filter(is_own).map(|entity| forecast.id = entity.id()).is_some()
        });
        let mut corrections = 0;
        for sent in world.entities().filter(is_own) {
            let known = self.forecasts.iter_mut().find(|forecast| forecast.id == sent.id());
            let mut slip = known.as_ref().and_then(|forecast| forecast.slip);
            let entity = model.replay(sent, &mut slip, inputs, world);
            let teleports = sent.teleport_count();
            let Some(forecast) = known else {
                let (now, ahead, offset) = (Pose::default(), Pose::default(), vec![0.0; model.blends.len()]);
                let mut forecast = Forecast { id: sent.id(), entity, slip, teleports, now, ahead, offset };
                model.refresh(&mut forecast, inputs, world);
                if sent.gained_in(world.moment().latest) {
                    model.drawn(&forecast, phase, &mut self.before);
                    for field in &model.layout.fields {
                        let shown = sent.interpolated(&field.name, world.moment());
                        if let Some((_, shown)) =
                            shown.filter(|(_, shown)| shown.len() == field.numbers.len())
                        {
                            self.before[field.numbers.clone()].copy_from_slice(&shown);
                        }
                    }
                    model.keep_at(&mut forecast, phase, &mut self.before, &mut self.after);
                }
                self.forecasts.push(forecast);
                continue;
            };
            model.drawn(forecast, phase, &mut self.before);
            mem::swap(&mut self.previous, &mut forecast.now);
            (forecast.entity, forecast.slip) = (entity, slip);
            model.refresh(forecast, inputs, world);
            if mem::replace(&mut forecast.teleports, teleports) != teleports {
                forecast.offset.fill(0.0);
            } else if !model.agree(&self.previous, &forecast.now) {
                corrections += 1;
                model.keep_at(forecast, phase, &mut self.before, &mut self.after);
            }
        }
        corrections
    }

    fn step(&mut self, world: &World, inputs: &Inputs) {
        for forecast in &mut self.forecasts {
            let cause = forecast.cause(inputs.last());
            self.model.apply(&mut forecast.entity, cause, inputs.newest(), world);
            self.model.refresh(forecast, inputs, world);
        }
    }

    fn aim(&mut self, world: &World, inputs: &Inputs, phase: f64) {
        for forecast in &mut self.forecasts {
            self.model.drawn(forecast, phase, &mut self.before);
            self.model.refresh(forecast, inputs, world);
            self.model.keep_at(forecast, phase, &mut self.before, &mut self.after);
        }
    }

    fn draw(&mut self, world: &mut World, phase: f64, elapsed: f64) {
        let fade = (-elapsed / FADE).exp();
        for forecast in &mut self.forecasts {
            forecast
                .offset
                .iter_mut()
                .for_each(|offset| *offset = if offset.abs() < 1e-6 { 0.0 } else { *offset * fade });
            let Some(entity) = world.predicted_mut(forecast.id) else { continue };
            self.model.drawn(forecast, phase, &mut self.after);
            normalize(&self.model.blends, &mut self.after);
            let bytes = entity.show_predicted(&self.model.shown);
            for &leaf in self.model.layout.fields.iter().flat_map(|field| &field.leaves) {
                match leaf {
                    Leaf::Number(lane) => bytes.put_f64(self.after[lane]),
                    Leaf::Plain(leaf) => bytes.extend_from_slice(forecast.now.leaf(leaf)),
                }
            }
        }
    }
}
