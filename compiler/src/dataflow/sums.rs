//! Each core convolves its own slice of the depth. Bands of the partial sums are exchanged, and every core
//! adds up one.

use pecring_spec::isa::Space;

use super::carry::{Message, packed};
use super::crew::{Crew, Job};
use super::division::is_empty;
use super::shape::Lap;
use crate::code::{Place, Sums, Task};
use crate::kernel::Pass;
use crate::view::{Bounds, Tile, whole};

/// The sums of `tile` as bytes.
fn bytes_of(crew: &mut Crew, tile: &Tile, address: usize) -> Place {
    let mut bounds = Bounds::of(tile);
    (bounds.start[2], bounds.dims[2]) = (4 * bounds.start[2], 4 * bounds.dims[2]);
    packed(crew.code, bounds, Space::Local, address)
}

/// One lap of each core over its own slice.
fn convolve(crew: &mut Crew, sums: Sums, lap: &Lap, is_first: bool, input: usize) {
    let (division, tile) = (crew.division, sums.tile);
    let passes: Vec<_> = division.depths.iter().map(|&depth| lap.pass(depth)).collect();
    let boxes: Vec<_> = passes.iter().map(|pass| division.input(&tile, &pass.taps)).collect();
    let sources = crew.carrier.scatter(crew.code, &boxes, input);
    let job = |(member, (pass, source))| Job {
        member,
        task: Task { kernel: division.kernel.clone(), tile, pass, finishes: false },
        source,
        weights: None,
        earlier: (!is_first).then_some(sums),
        sums: Some(sums),
    };
    let jobs = passes.into_iter().zip(sources).enumerate().map(job);
    crew.step(&tile, jobs.filter(|job| !is_empty(&job.task.pass.taps)).collect(), Vec::new());
}

/// Sends band `i` of every core's sums to the `inbox` of core `i`, which adds them and requantises.
fn exchange(crew: &mut Crew, sums: Sums, inbox: usize) {
    let (division, term_step) = (crew.division, crew.shape.buffers.band);
    let members = division.members;
    let senders: Vec<_> = (0..members).filter(|&member| division.depths[member].count > 0).collect();
    let from = bytes_of(crew, &sums.tile, sums.address);
    let mut messages = Vec::new();
    for distance in (0..members).rev() {
        for (term, &sender) in senders.iter().enumerate() {
            let receiver = (sender + distance) % members;
            let (band, core) = (division.part(sums.tile, receiver), crew.core(receiver));
            if !is_empty(&band) {
                let to = bytes_of(crew, &band, inbox + term * term_step);
                let (sender, from) = (crew.core(sender), from.clone());
                messages.push(Message { sender, from, receivers: core..core + 1, to });
            }
        }
    }
    crew.carrier.send(crew.code, messages);

    // A window of one value of padding adds nothing of its own.
    let padding = packed(crew.code, Bounds::image([0; 3]), Space::Local, 0);
    let pass = Pass { taps: whole([1; 3]), term: 0 };
    let job = |member| {
        let tile = division.part(sums.tile, member);
        Job {
            member,
            task: Task { kernel: division.kernel.clone(), tile, pass, finishes: true },
            source: padding.clone(),
            weights: None,
            earlier: Some(Sums { terms: senders.len(), term_step, ..Sums::new(Space::Local, inbox, tile) }),
            sums: None,
        }
    };
    let jobs = (0..members).map(job).filter(|job| !is_empty(&job.task.tile));
    crew.step(&sums.tile, jobs.collect(), Vec::new());
}

/// One tile's bands travel while the next tile is convolved.
pub fn emit(crew: &mut Crew) {
    let (division, shape) = (crew.division, crew.shape);
    let (mut inputs, mut buffers) = (crew.pair(shape.buffers.input), crew.pair(shape.buffers.sums));
    let inbox = crew.reserve(division.members * shape.buffers.band);
    let (laps, mut unsent) = (shape.laps(division), None);
    for tile in shape.tiles(division) {
        let sums = Sums::new(Space::Local, buffers.take(), tile);
        for (index, lap) in laps.iter().enumerate() {
            convolve(crew, sums, lap, index == 0, inputs.take());
        }
        unsent.replace(sums).into_iter().for_each(|earlier| exchange(crew, earlier, inbox));
    }
    crew.flush();
    unsent.into_iter().for_each(|last| exchange(crew, last, inbox));
}
