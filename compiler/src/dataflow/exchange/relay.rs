//! The rotation: slices of the input or of the weights go round the group, a step a round.

use pecring_model::Axis::Channels;
use pecring_spec::isa::Space;

use super::division::{Division, Travels};
use super::messages::Message;
use super::rounds::{Pair, Rounds};
use super::space::FilterPart;
use crate::options::WeightLoading;
use crate::schedule::{Place, Sums, Task};
use crate::view::{Bounds, Tile, is_empty};

/// The slice that a core has in a step: the first core of four has 0, 3, 2, 1.
fn slice_at(member: usize, step: usize, members: usize) -> usize {
    (member + members - step) % members
}

/// What a part of the filter makes of a slice, before the outputs are shared among the cores.
fn of_slice(division: &Division, tile: Tile, part: &FilterPart, slice: usize) -> Task {
    let mut task =
        Task { kernel: division.kernel.clone(), tile, pass: part.pass(division.depth()), finishes: false };
    match division.travels {
        Travels::InputChannels => task.pass = part.pass(division.depths[slice]),
        Travels::InputRows => task.tile = division.part(tile, slice),
        Travels::Weights => {
            task.pass.taps[Channels] = task.pass.taps[Channels].share(slice, division.members, 1)
        }
        Travels::Nothing | Travels::Sums => {}
    }
    task
}

/// A core's work in a step, if it has any, and whether it adds to earlier sums.
type Visit = Option<(Task, bool)>;

/// The visits of a tile, by part of the filter, step and core.
fn visits(division: &Division, tile: Tile, parts: &[FilterPart]) -> Vec<Visit> {
    let (members, steps) = (division.members, division.steps());
    let mut visits: Vec<Visit> = Vec::new();
    // The latest visit to each running result: a core has one, or one for each row slice.
    let mut latest = vec![None; members * members];
    for part in parts {
        for (step, member) in (0..steps).flat_map(|step| (0..members).map(move |member| (step, member))) {
            let slice = slice_at(member, step, members);
            let mut task = of_slice(division, tile, part, slice);
            let own = if division.owns_channels() { Division::owned } else { Division::part };
            task.tile = own(division, task.tile, member);
            let result = member * members + if division.travels == Travels::InputRows { slice } else { 0 };
            let has_work = !is_empty(&task.tile) && !is_empty(&task.pass.taps);
            visits.push(has_work.then(|| (task, latest[result].replace(visits.len()).is_some())));
        }
    }
    for last in latest.into_iter().flatten() {
        visits[last].iter_mut().for_each(|(task, _)| task.finishes = true);
    }
    visits
}

/// Each visit that has work, with its member.
fn tasks(visits: &[Visit], members: usize) -> impl Iterator<Item = (usize, (Task, bool))> {
    visits.iter().enumerate().filter_map(move |(index, visit)| Some((index % members, visit.clone()?)))
}

struct Relay<'a, 'b> {
    rounds: &'a mut Rounds<'b>,
    inputs: Pair,
    weights: Pair,
    sums: usize,
    /// The address of the first slices if they stay, and the places that the cores began the rotation with.
    own: Option<usize>,
    first: Vec<Place>,
    /// The boxes of the input that the cores began the latest rotation with.
    boxes: Vec<Bounds>,
    /// Where each core has its input, and its slice of the weights.
    held_inputs: Vec<Place>,
    held_weights: Vec<Place>,
}

impl Relay<'_, '_> {
    /// Gives each core what it starts a rotation with.
    fn load(&mut self, tile: Tile, part: &FilterPart) {
        let Rounds { division, messenger, .. } = self.rounds;
        let (members, travels) = (0..division.members, division.travels);
        let input = |member| {
            if travels == Travels::Weights {
                return division.input(&division.part(tile, member), &part.pass(division.depth()).taps);
            }
            let task = of_slice(division, tile, part, member);
            division.input(&task.tile, &task.pass.taps)
        };
        let boxes: Vec<_> = members.clone().map(input).collect();
        // An input that does not travel may still be there from the last rotation.
        if boxes != self.boxes || division.relays_input() {
            let address = self.own.filter(|_| division.relays_input()).unwrap_or_else(|| self.inputs.take());
            self.held_inputs = match travels {
                Travels::Nothing => vec![messenger.broadcast(boxes[0], address); division.members],
                _ => messenger.scatter(&boxes, address),
            };
        }
        self.boxes = boxes;
        if travels == Travels::Weights {
            let address = self.own.unwrap_or_else(|| self.weights.take());
            let load =
                |member| messenger.load_weights(member, of_slice(division, tile, part, member), address);
            self.held_weights = members.map(load).collect();
        }
        self.first.clone_from(if travels == Travels::Weights {
            &self.held_weights
        } else {
            &self.held_inputs
        });
    }

    /// Each core is sent its slice for `step`: by its neighbour, or by the core that started with it.
    fn pass_on(&mut self, step: usize) {
        let Rounds { division, messenger, .. } = self.rounds;
        let (members, relays_input) = (division.members, division.relays_input());
        let (held, address) = match relays_input {
            true => (&mut self.held_inputs, self.inputs.take()),
            false => (&mut self.held_weights, self.weights.take()),
        };
        let (sent, distance) = if division.sends_own { (&self.first, step) } else { (&*held, 1) };
        let message = |(member, from): (usize, &Place)| {
            let next = (member + distance) % members;
            let bounds = if relays_input { self.boxes[slice_at(next, step, members)] } else { from.bounds };
            let (to, receiver) = (messenger.local(from.data_type, bounds, address), messenger.core(next));
            Message {
                sender: messenger.core(member),
                from: from.clone(),
                receivers: receiver..receiver + 1,
                to,
            }
        };
        let messages: Vec<_> = sent.iter().enumerate().map(message).collect();
        *held = messages.iter().map(|message| message.to.clone()).collect();
        held.rotate_right(distance);
        messenger.send(messages);
    }

    fn assign(&mut self, tile: Tile, member: usize, (task, adds): (Task, bool)) {
        let division = self.rounds.division;
        let outputs = if division.owns_channels() { division.owned(tile, member) } else { task.tile };
        let (sums, source) = (Sums::new(Space::Local, self.sums, outputs), self.held_inputs[member].clone());
        let assignment = self.rounds.assign(member, task, source, adds.then_some(sums), Some(sums));
        assignment.relayed_weights = self.held_weights.get(member).map(|place| place.address);
    }

    /// Takes the slices once round the group, for one part of the filter.
    fn rotate(&mut self, tile: Tile, part: &FilterPart, visits: &[Visit]) {
        let (division, first) = (self.rounds.division, self.rounds.messenger.core(0));
        self.rounds.rotations += 1;
        for (step, now) in visits.chunks(division.members).enumerate() {
            match step {
                0 => self.load(tile, part),
                _ => self.pass_on(step),
            }
            let round = self.rounds.begin(&tile);
            if step == 0 && division.loading == WeightLoading::UpFront {
                let later = tasks(&visits[now.len()..], division.members);
                round.preloads = later.map(|(member, (task, _))| (first + member, task)).collect();
            }
            tasks(now, division.members).for_each(|(member, visit)| self.assign(tile, member, visit));
        }
    }
}

pub fn list(rounds: &mut Rounds) {
    let (division, tiling) = (rounds.division, rounds.tiling);
    let (inputs, weights) = (rounds.pair(tiling.buffers.input), rounds.pair(tiling.buffers.weights));
    let (sums, parts) = (rounds.reserve(tiling.buffers.sums), tiling.filter_parts(division));
    let own = division.sends_own.then(|| rounds.reserve(tiling.buffers.own));
    let mut relay = Relay {
        rounds,
        inputs,
        weights,
        sums,
        own,
        first: Vec::new(),
        boxes: Vec::new(),
        held_inputs: Vec::new(),
        held_weights: Vec::new(),
    };
    for tile in tiling.tiles(division) {
        let visits = visits(division, tile, &parts);
        for (part, visits) in parts.iter().zip(visits.chunks(division.steps() * division.members)) {
            relay.rotate(tile, part, visits);
        }
    }
}
