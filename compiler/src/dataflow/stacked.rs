//! The stacked dataflow, for a deep dense layer with so few outputs that most lanes would be idle.
//!
//! Rows of weights would be mostly empty, yet each takes a cycle to load and a row of the buffer. So the weights of
//! several slices of the depth share their rows, side by side in the lanes. A core walks those slices as pixels, and
//! the last task adds up, from each slice's sums, the lanes that had its own weights.

use std::fmt;
use std::sync::Arc;

use pecring_model::Axis::Channels;
use pecring_model::{DataType, Window};
use pecring_spec::Config;
use pecring_spec::isa::{SUM_BYTES, Space};

use super::{Label, Outline, Proposal, Scheduler, Site, Unfit};
use crate::cost::engine::typical_pace;
use crate::estimate::{BARRIER, Cycles, Load, weight_row_cycles};
use crate::fields::field_max;
use crate::kernel::{Kernel, Pass, Weights};
use crate::schedule::{
    Assignment, KernelSchedule, Move, Operands, Place, Round, Route, SegmentSchedule, Sums, Task,
};
use crate::target::Target;
use crate::view::{Bounds, Span, whole, with};

pub struct Stacked;

impl fmt::Display for Stacked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("stacked")
    }
}

/// How a layer's depth is cut.
struct Stacking<'a> {
    kernel: &'a Kernel,
    cores: usize,
    /// Slices that share rows of weights, and the depth of each.
    slices: usize,
    depth: usize,
    /// In each round, each core takes one stack of slices.
    rounds: usize,
}

impl<'a> Stacking<'a> {
    fn new(target: &Target<'a>, layer: usize) -> Option<Self> {
        let (config, cores) = (target.config, target.groups[layer].cores.len());
        let [kernel] = &target.network.layers[layer].kernels[..] else { return None };
        let is_dense = kernel.convolves() && kernel.window == Window::POINT && kernel.source.pixels() == 1;
        let is_plain = kernel.reads().count() == 1 && kernel.weights.terms() == 1 && !kernel.is_wide();
        let is_on_chip = config.has_shared() && target.is_free(kernel.source.storage);
        let slices = (config.lanes as usize / kernel.dest.dims[Channels])
            .min(field_max(config.side_term_bits()) / cores);
        (is_dense && is_plain && is_on_chip && kernel.dest.pixels() == 1 && slices > 1).then_some(())?;

        // The last task needs some of the depth too.
        let beat = config.scan_bytes() as usize;
        let beats = (kernel.source.dims[Channels] - 1) / (cores * slices * beat);
        let rounds = beats.div_ceil((config.weight_rows / 2 / config.scan_per_pec()) as usize);
        let stacking = Self { kernel, cores, slices, depth: beats.checked_div(rounds)? * beat, rounds };
        let last_rows = kernel.walk([1, 1, stacking.rest().count], config).weight_rows;
        (last_rows <= config.weight_rows as usize / 2).then_some(stacking)
    }

    fn outputs(&self) -> usize {
        self.kernel.dest.dims[Channels]
    }

    /// The depth that is left for the last task.
    fn rest(&self) -> Span {
        let stacked = self.rounds * self.cores * self.slices * self.depth;
        Span::new(stacked, self.kernel.source.dims[Channels] - stacked)
    }

    /// Bytes from one slice's own sums to the next's.
    fn term_step(&self) -> usize {
        (self.slices + 1) * self.outputs() * SUM_BYTES as usize
    }

    fn sums_bytes(&self) -> usize {
        self.cores * self.slices * self.term_step()
    }

    /// The kernel of one stack.
    fn stack(&self, index: usize, config: &Config) -> Kernel {
        let Self { kernel, slices, depth, .. } = *self;
        let (filters, first) =
            (kernel.weights.constant().chunks(kernel.source.dims[Channels]), index * slices * depth);
        let slice =
            |slice: usize| filters.clone().flat_map(move |filter| &filter[first + slice * depth..][..depth]);
        Kernel {
            source: kernel.source.regrouped(first, slices, depth),
            dest: kernel.dest.reshaped([1, slices, slices * self.outputs()]),
            weights: Weights::fitted((0..slices).flat_map(slice).copied().collect::<Vec<_>>(), config),
            table: None,
            ..kernel.clone()
        }
    }

    fn load(&self, target: &Target) -> Load {
        let (config, stack) = (target.config, self.stack(0, target.config));
        let (pass, lanes) = (stack.filter_dims(), stack.dest.dims[Channels]);
        let walking = self.slices as f32 * typical_pace(&stack, pass, lanes, false, config).position;
        let rows = (self.cores * stack.walk(pass, config).weight_rows) as f32;
        let constants = rows * weight_row_cycles(&stack, lanes, target);
        Load {
            computing: self.rounds as f32 * (walking + BARRIER) + (self.cores * self.slices) as f32,
            constants: self.rounds as f32 * constants,
            early_constants: constants,
            instructions: (self.rounds * self.cores + 1) as f32,
            exposed: BARRIER,
            ..Load::default()
        }
    }
}

impl Scheduler for Stacked {
    fn label(&self) -> Label {
        Label::DIRECT
    }

    fn propose(&self, target: &Target) -> Vec<Proposal> {
        let propose = |layer| {
            Some(Proposal::single(layer, Cycles::of(&Stacking::new(target, layer)?.load(target), target)))
        };
        (0..target.network.layers.len()).filter_map(propose).collect()
    }

    fn rooms(&self, Outline { target, layers, .. }: &Outline) -> Option<Vec<usize>> {
        let stacking = Stacking::new(target, layers.start)?;
        Some(vec![stacking.sums_bytes() + stacking.outputs()])
    }

    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit> {
        let (target, cores, unfit) = (site.target, site.cores(), Unfit::Layer(site.layers.start));
        let stacking = Stacking::new(target, site.layers.start).ok_or(unfit)?;
        let (kernel, room) = (Arc::new(stacking.kernel.clone()), site.rooms[0].start);
        let [source, home] = [kernel.source, kernel.dest].map(|view| site.placement.place(&view));
        source.is_on_chip().then_some(()).ok_or(unfit)?;

        let assign = |round: usize, member: usize| {
            let stack = Arc::new(stacking.stack(round * stacking.cores + member, target.config));
            let tile = whole(stack.dest.dims);
            let sums =
                Some(Sums::new(Space::Shared, room + member * stacking.slices * stacking.term_step(), tile));
            let source = site.placement.place(&stack.source);
            Assignment {
                core: cores.start + member,
                operands: Operands {
                    source,
                    side: None,
                    earlier: sums.filter(|_| round > 0),
                    sums,
                    dest: None,
                },
                task: Task { tile, pass: stack.whole_pass(), kernel: stack, finishes: false },
                relayed_weights: None,
            }
        };
        let round = |round| Round {
            weight_set: round,
            assignments: (0..stacking.cores).map(|member| assign(round, member)).collect(),
            ..Round::default()
        };
        let mut rounds: Vec<_> = (0..stacking.rounds).map(round).collect();

        let tile = whole(kernel.dest.dims);
        let (mut dest, mut stores) = (home.clone(), Vec::new());
        if !home.is_on_chip() {
            let address = room + stacking.sums_bytes();
            dest =
                Place::dense(DataType::Int8, Bounds::of(&tile), Space::Shared, address, site.owners.fresh());
            stores.push(Move::Tile { route: Route::Controller(0), from: dest.clone(), to: home, tile });
        }
        let (terms, term_step) = (stacking.cores * stacking.slices, stacking.term_step());
        let earlier = Some(Sums { terms, term_step, ..Sums::new(Space::Shared, room, tile) });
        let pass = Pass { taps: with(kernel.whole_pass().taps, Channels, stacking.rest()), term: 0 };
        let last = Assignment {
            core: cores.start,
            task: Task { kernel: kernel.clone(), tile, pass, finishes: true },
            operands: Operands { source, side: None, earlier, sums: None, dest: Some(dest) },
            relayed_weights: None,
        };
        rounds.push(Round {
            weight_set: stacking.rounds,
            assignments: vec![last],
            stores,
            ..Round::default()
        });
        let summary = format!("stacks of {} slices of {} channels", stacking.slices, stacking.depth);
        Ok(SegmentSchedule::Whole(vec![KernelSchedule { kernel, cores, summary, rounds }]))
    }
}
