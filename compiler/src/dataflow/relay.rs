//! Slices of the input or of the weights go round the group. A broadcast is the relay of a single slice
//! that every core starts with.

use pecring_spec::isa::Space;

use super::Flow;
use super::carry::{Message, packed};
use super::crew::{Crew, Job, Pair};
use super::division::{Division, is_empty};
use super::shape::Lap;
use crate::WeightLoading;
use crate::code::{Place, Route, Sums, Task};
use crate::view::{Bounds, Span, Tile};

/// The slice that a core has in a step: the first core of four has 0, 3, 2, 1.
fn slice_at(member: usize, step: usize, members: usize) -> usize {
    (member + members - step) % members
}

/// What a lap makes of a slice, before the outputs are shared among the cores.
fn of_slice(division: &Division, tile: Tile, lap: &Lap, slice: usize) -> Task {
    let depth = Span::new(0, division.kernel.source.dims[2]);
    let mut task = Task { kernel: division.kernel.clone(), tile, pass: lap.pass(depth), finishes: false };
    match division.scheme.flow {
        Flow::DepthRelay => task.pass = lap.pass(division.depths[slice]),
        Flow::RowRelay => task.tile = division.part(tile, slice),
        Flow::WeightRelay => task.pass.taps[2] = task.pass.taps[2].share(slice, division.members, 1),
        Flow::Broadcast | Flow::SumExchange => {}
    }
    task
}

/// A core's work in a step, if it has any, and whether it adds to earlier sums.
type Visit = Option<(Task, bool)>;

/// The visits of a tile, by lap, step and core.
fn visits(division: &Division, tile: Tile, laps: &[Lap]) -> Vec<Visit> {
    let (members, steps, flow) = (division.members, division.steps(), division.scheme.flow);
    let mut visits: Vec<Visit> = Vec::new();
    // The latest visit to each running result: a core has one, or one for each row slice.
    let mut latest = vec![None; members * members];
    for lap in laps {
        for (step, member) in (0..steps).flat_map(|step| (0..members).map(move |member| (step, member))) {
            let slice = slice_at(member, step, members);
            let mut task = of_slice(division, tile, lap, slice);
            let own = if flow.owns_channels() { Division::owned } else { Division::part };
            task.tile = own(division, task.tile, member);
            let result = &mut latest[member * members + if flow == Flow::RowRelay { slice } else { 0 }];
            let has_work = !is_empty(&task.tile) && !is_empty(&task.pass.taps);
            visits.push(has_work.then(|| (task, result.replace(visits.len()).is_some())));
        }
    }
    for last in latest.into_iter().flatten() {
        visits[last].iter_mut().for_each(|(task, _)| task.finishes = true);
    }
    visits
}

struct Relay<'a, 'b> {
    crew: &'a mut Crew<'b>,
    inputs: Pair,
    weights: Pair,
    sums: usize,
    /// The boxes of the input that the cores began the latest lap with.
    boxes: Vec<Bounds>,
    /// Where each core has its input, and its slice of the weights.
    held_inputs: Vec<Place>,
    held_weights: Vec<Place>,
}

impl Relay<'_, '_> {
    /// Gives each core what it starts a lap with.
    fn load(&mut self, tile: Tile, lap: &Lap) {
        let Crew { code, division, carrier, .. } = self.crew;
        let (members, flow) = (0..division.members, division.scheme.flow);
        let input = |member| {
            if flow == Flow::WeightRelay {
                let taps = lap.pass(Span::new(0, division.kernel.source.dims[2])).taps;
                return division.input(&division.part(tile, member), &taps);
            }
            let task = of_slice(division, tile, lap, member);
            division.input(&task.tile, &task.pass.taps)
        };
        let boxes: Vec<_> = members.clone().map(input).collect();
        // An input that does not travel may still be there from the last lap.
        if boxes != self.boxes || matches!(flow, Flow::DepthRelay | Flow::RowRelay) {
            let address = self.inputs.take();
            self.held_inputs = match flow {
                Flow::Broadcast => vec![carrier.broadcast(code, boxes[0], address); division.members],
                _ => carrier.scatter(code, &boxes, address),
            };
        }
        self.boxes = boxes;
        if flow == Flow::WeightRelay {
            let address = self.weights.take();
            let load = |member| {
                let home = code.weights_home(&of_slice(division, tile, lap, member));
                let place = packed(code, home.bounds, Space::Local, address);
                code.fill(Route::Loader(1 << (carrier.cores.start + member)), &home, &place);
                place
            };
            self.held_weights = members.map(load).collect();
        }
    }

    /// Each core passes its slice to its neighbour, for `step`.
    fn pass_on(&mut self, step: usize) {
        let Crew { code, division, carrier, .. } = self.crew;
        let (members, first) = (division.members, carrier.cores.start);
        let relays_weights = division.scheme.flow == Flow::WeightRelay;
        let (held, address) = match relays_weights {
            true => (&mut self.held_weights, self.weights.take()),
            false => (&mut self.held_inputs, self.inputs.take()),
        };
        let mut message = |(member, from): (usize, &Place)| {
            let next = (member + 1) % members;
            let bounds = if relays_weights { from.bounds } else { self.boxes[slice_at(next, step, members)] };
            let to = packed(code, bounds, Space::Local, address);
            Message {
                sender: first + member,
                from: from.clone(),
                receivers: first + next..first + next + 1,
                to,
            }
        };
        let messages: Vec<_> = held.iter().enumerate().map(&mut message).collect();
        *held = messages.iter().map(|message| message.to.clone()).collect();
        held.rotate_right(1);
        carrier.send(code, messages);
    }

    fn job(&self, tile: Tile, member: usize, (task, adds): (Task, bool)) -> Job {
        let division = self.crew.division;
        let owns_channels = division.scheme.flow.owns_channels();
        let outputs = if owns_channels { division.owned(tile, member) } else { task.tile };
        let sums = Sums::new(Space::Local, self.sums, outputs);
        Job {
            member,
            task,
            source: self.held_inputs[member].clone(),
            weights: self.held_weights.get(member).map(|place| place.address),
            earlier: adds.then_some(sums),
            sums: Some(sums),
        }
    }
}

fn tasks(visits: &[Visit], members: usize) -> impl Iterator<Item = (usize, (Task, bool))> {
    visits.iter().enumerate().filter_map(move |(index, visit)| Some((index % members, visit.clone()?)))
}

pub fn emit(crew: &mut Crew) {
    let (division, shape) = (crew.division, crew.shape);
    let (members, laps) = (division.members, shape.laps(division));
    let (inputs, weights) = (crew.pair(shape.buffers.input), crew.pair(shape.buffers.weights));
    let sums = crew.reserve(shape.buffers.sums);
    let mut relay = Relay {
        crew,
        inputs,
        weights,
        sums,
        boxes: Vec::new(),
        held_inputs: Vec::new(),
        held_weights: Vec::new(),
    };
    for tile in shape.tiles(division) {
        for (lap, visits) in laps.iter().zip(visits(division, tile, &laps).chunks(division.steps() * members))
        {
            relay.crew.begin_lap();
            for (step, now) in visits.chunks(members).enumerate() {
                match step {
                    0 => relay.load(tile, lap),
                    _ => relay.pass_on(step),
                }
                let jobs =
                    tasks(now, members).map(|(member, visit)| relay.job(tile, member, visit)).collect();
                let early =
                    if step == 0 && division.loading == WeightLoading::UpFront { visits } else { &[] };
                let preloads = tasks(early, members).map(|(member, (task, _))| (member, task)).collect();
                relay.crew.step(&tile, jobs, preloads);
            }
        }
    }
}
