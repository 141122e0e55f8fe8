//! Each core convolves its own slice of the depth. Bands of the partial sums are exchanged, and every core
//! adds up one.

use pecring_model::Axis::{Channels, Height, Width};
use pecring_model::DataType;
use pecring_spec::isa::Space;

use super::division::{Division, Members, Travels, longer_axis};
use super::messages::Message;
use super::rounds::{Private, Rounds};
use super::scheduler::Exchange;
use super::space::FilterPart;
use crate::kernel::{Kernel, Pass};
use crate::options::{Bands, Dataflow, PlanOptions};
use crate::schedule::{Place, Sums, Task};
use crate::view::{Bounds, Tile, is_empty, whole};

pub struct PartialSums;

impl Exchange for PartialSums {
    const DATAFLOW: Dataflow = Dataflow::PsumExchange;

    fn divide(&self, kernel: &Kernel, members: Members, options: &PlanOptions) -> Division {
        let axis = match (options.bands, kernel.dest.dims) {
            (_, [1, 1, _]) => Channels,
            (Bands::Rows, [rows, _, _]) if rows > 1 => Height,
            (Bands::Columns, [_, columns, _]) if columns > 1 => Width,
            _ => longer_axis(kernel, members),
        };
        Division::new(kernel, Travels::Sums, Some(axis), members, options)
    }

    /// One tile's bands travel while the next tile is convolved.
    fn list(&self, rounds: &mut Rounds) {
        let (division, tiling) = (rounds.division, rounds.tiling);
        let (mut inputs, mut buffers) =
            (rounds.pair(tiling.buffers.input), rounds.private_pair(tiling.buffers.sums));
        let inbox = rounds.reserve(division.members * tiling.buffers.band);
        let (parts, mut unsent) = (tiling.filter_parts(division), None);
        for tile in rounds.tiles() {
            let sums = (buffers.take(), tile);
            for (index, part) in parts.iter().enumerate() {
                convolve(rounds, sums, part, index == 0, inputs.take());
            }
            unsent.replace(sums).into_iter().for_each(|earlier| exchange(rounds, earlier, inbox));
        }
        rounds.wait_for_results();
        unsent.into_iter().for_each(|last| exchange(rounds, last, inbox));
    }

    fn remark(&self, kernel: &Kernel, options: &PlanOptions) -> Option<&'static str> {
        match (options.bands, kernel.dest.dims) {
            (Bands::Auto, _) => None,
            (_, [1, 1, _]) => Some("the bands are output channels, since there is one output position"),
            (Bands::Rows, [1, _, _]) => Some("the bands are columns of the one row"),
            (Bands::Columns, [_, 1, _]) => Some("the bands are rows of the one column"),
            _ => None,
        }
    }
}

/// Each core applies a part of the filter to its own slice.
fn convolve(
    rounds: &mut Rounds,
    (sums, tile): (Private, Tile),
    part: &FilterPart,
    is_first: bool,
    input: usize,
) {
    let division = rounds.division;
    let passes: Vec<_> = division.depths.iter().map(|&depth| part.pass(depth)).collect();
    let boxes: Vec<_> = passes.iter().map(|pass| division.input(&tile, &pass.taps)).collect();
    let sources = match division.reads_shared() || is_empty(&tile) {
        true => vec![rounds.messenger.nowhere(); division.members],
        false => rounds.messenger.scatter(&boxes, input),
    };
    rounds.begin(&tile, true);
    for (member, (pass, source)) in passes.into_iter().zip(sources).enumerate() {
        if !is_empty(&pass.taps) && !is_empty(&tile) {
            let sums = sums.sums(member, tile);
            let task = Task { kernel: division.kernel.clone(), tile, pass, finishes: false };
            rounds.assign(member, task, source, (!is_first).then_some(sums), Some(sums));
        }
    }
}

/// Sends band `i` of every core's sums to the `inbox` of core `i`, which adds them and requantises.
fn exchange(rounds: &mut Rounds, (sums, tile): (Private, Tile), inbox: usize) {
    let (division, term_step, messenger) =
        (rounds.division, rounds.tiling.buffers.band, &mut rounds.messenger);
    let members = division.members;
    let senders: Vec<_> = (0..members).filter(|&member| division.depths[member].count > 0).collect();
    let from = messenger.local(DataType::Int32, Bounds::of(&tile), 0);
    let mut messages = Vec::new();
    for distance in (0..members).rev() {
        for (term, &sender) in senders.iter().enumerate() {
            let receiver = (sender + distance) % members;
            let (band, core) = (division.part(tile, receiver), messenger.core(receiver));
            if !is_empty(&band) {
                let to = messenger.local(DataType::Int32, Bounds::of(&band), inbox + term * term_step);
                messages.push(Message {
                    sender: messenger.core(sender),
                    from: Place { space: sums.space, address: sums.address(sender), ..from.clone() },
                    receivers: core..core + 1,
                    to,
                });
            }
        }
    }
    messenger.send(messages);

    // A window of one value of padding adds nothing of its own.
    let padding = messenger.nowhere();
    let pass = Pass { taps: whole([1; 3]), term: 0 };
    rounds.begin(&tile, false);
    for member in 0..members {
        let tile = division.part(tile, member);
        if !is_empty(&tile) {
            let task = Task { kernel: division.kernel.clone(), tile, pass, finishes: true };
            let terms = Sums { terms: senders.len(), term_step, ..Sums::new(Space::Local, inbox, tile) };
            rounds.assign(member, task, padding.clone(), Some(terms), None);
        }
    }
}
