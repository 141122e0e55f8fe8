//! The rotation: slices of the input or of the weights go round the group, a step a round.

use pecring_model::Axis::Channels;

use super::division::{Division, Travels};
use super::messages::Message;
use super::rounds::{Pair, Private, Rounds};
use super::space::FilterPart;
use crate::options::WeightLoading;
use crate::schedule::{Place, Task};
use crate::view::{Bounds, Span, Tile, is_empty};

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
            let depth = &mut task.pass.taps[division.depth_axis];
            *depth = depth.share(slice, division.members, 1);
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
    sums: Private,
    /// The address of the first slices if they stay, and the places that the cores began the rotation with.
    own: Option<usize>,
    first: Vec<Place>,
    /// The boxes of the input that the cores began the latest rotation with.
    boxes: Vec<Bounds>,
    /// The output channels whose first slices of weights are cached, and those slices for each rotation so far.
    cached: (Option<Span>, Vec<Vec<Place>>),
    /// The place in that cache of the latest rotation's.
    slot: Option<usize>,
    /// Where each core has its input, and its slice of the weights. Each slice of those may have its own input.
    held_inputs: Vec<Place>,
    held_weights: Vec<Place>,
}

impl Relay<'_, '_> {
    /// Gives each core its input: the first slice, or in a weight relay what all slices read.
    fn load_inputs(&mut self, tile: Tile, part: &FilterPart) {
        let Rounds { division, messenger, tiling, .. } = self.rounds;
        let (members, keeps_input) = (division.members, division.travels == Travels::Weights);
        if division.reads_shared() {
            return self.held_inputs = vec![messenger.nowhere(); members];
        }
        let input = |index: usize| {
            let taps = match division.packs_input() {
                true => of_slice(division, tile, part, index / members).pass.taps,
                false => part.pass(division.depth()).taps,
            };
            division.input(&division.part(tile, index % members), &taps)
        };
        let slice = |index: usize| {
            let task = of_slice(division, tile, part, index);
            division.input(&task.tile, &task.pass.taps)
        };
        let boxes: Vec<_> = match keeps_input {
            true => (0..division.input_boxes() * members).map(input).collect(),
            false => (0..members).map(slice).collect(),
        };
        // An input that does not travel may still be there from the last rotation.
        if boxes != self.boxes || division.relays_input() {
            let address = self.own.filter(|_| division.relays_input()).unwrap_or_else(|| self.inputs.take());
            let addresses = (0..members).map(|slice| address + slice * (tiling.buffers.input / members));
            self.held_inputs = match division.travels {
                Travels::Nothing => vec![messenger.broadcast(boxes[0], address); members],
                _ => boxes
                    .chunks(members)
                    .zip(addresses)
                    .flat_map(|(boxes, at)| messenger.scatter(boxes, at))
                    .collect(),
            };
        }
        self.boxes = boxes;
        self.first.clone_from(&self.held_inputs);
        // The buffer has been free for a whole rotation, or else for a step.
        let rounds = if keeps_input { members } else { tiling.tasks().count() };
        self.rounds.load_early(rounds);
    }

    /// Gives each core its first slice of the weights for rotation `number` of a tile, unless it has kept it.
    fn load_weights(&mut self, tile: Tile, (number, part): (usize, &FilterPart)) {
        let Rounds { division, messenger, tiling, .. } = self.rounds;
        let (channels, cached) = &mut self.cached;
        if channels.replace(tile[Channels]) != Some(tile[Channels]) || !division.caches_weights {
            cached.clear();
        }
        let slot = if division.caches_weights { number } else { 0 };
        if cached.len() == slot {
            let address =
                self.own.map_or_else(|| self.weights.take(), |own| own + slot * tiling.buffers.weights);
            let load =
                |member| messenger.load_weights(member, of_slice(division, tile, part, member), address);
            cached.push((0..division.members).map(load).collect());
        }
        self.held_weights.clone_from(&cached[slot]);
        self.first.clone_from(&cached[slot]);
        let steps = division.steps();
        if self.slot.replace(slot).is_some_and(|before| before != slot) {
            self.rounds.load_early(steps);
        }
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
        self.rounds.send_early(self.rounds.tiling.tasks().count());
    }

    /// Assigns some `channels` of a visit.
    fn assign(
        &mut self,
        (tile, channels): (Tile, Span),
        [member, step]: [usize; 2],
        (mut task, adds): (Task, bool),
    ) {
        let division = self.rounds.division;
        let outputs = if division.owns_channels() { division.owned(tile, member) } else { task.tile };
        task.tile[Channels] = task.tile[Channels].run(channels.start, channels.count);
        if is_empty(&task.tile) {
            return;
        }
        let slice = if division.input_boxes() > 1 { slice_at(member, step, division.members) } else { 0 };
        let (sums, source) =
            (self.sums.sums(member, outputs), self.held_inputs[slice * division.members + member].clone());
        let assignment = self.rounds.assign(member, task, source, adds.then_some(sums), Some(sums));
        assignment.relayed_weights = self.held_weights.get(member).map(|place| place.address);
    }

    /// Takes the slices once round the group, for one part of the filter.
    fn rotate(&mut self, tile: Tile, part: (usize, &FilterPart), visits: &[Visit]) {
        let (division, first) = (self.rounds.division, self.rounds.messenger.core(0));
        self.rounds.rotations += 1;
        for (step, now) in visits.chunks(division.members).enumerate() {
            match step {
                _ if is_empty(&tile) => {}
                0 => {
                    self.load_inputs(tile, part.1);
                    if division.travels == Travels::Weights {
                        self.load_weights(tile, part);
                    }
                }
                _ => self.pass_on(step),
            }
            for channels in self.rounds.tiling.tasks() {
                let round = self.rounds.begin(&tile, true);
                if step == 0 && division.loading == WeightLoading::UpFront {
                    let later = tasks(&visits[now.len()..], division.members);
                    round.preloads = later.map(|(member, (task, _))| (first + member, task)).collect();
                }
                tasks(now, division.members)
                    .for_each(|(member, visit)| self.assign((tile, channels), [member, step], visit));
            }
        }
    }
}

pub fn list(rounds: &mut Rounds) {
    let (division, tiling) = (rounds.division, rounds.tiling);
    let (inputs, weights) = (rounds.pair(tiling.buffers.input), rounds.pair(tiling.buffers.weights));
    let (sums, parts) = (rounds.private(tiling.buffers.sums), tiling.filter_parts(division));
    let own = (division.sends_own || division.caches_weights).then(|| rounds.reserve(tiling.buffers.own));
    let tiles = rounds.tiles();
    let mut relay = Relay {
        rounds,
        inputs,
        weights,
        sums,
        own,
        first: Vec::new(),
        boxes: Vec::new(),
        cached: (None, Vec::new()),
        slot: None,
        held_inputs: Vec::new(),
        held_weights: Vec::new(),
    };
    for tile in tiles {
        let visits = visits(division, tile, &parts);
        for (part, visits) in parts.iter().enumerate().zip(visits.chunks(division.steps() * division.members))
        {
            relay.rotate(tile, part, visits);
        }
    }
}
