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

use super::direct::{Share, Wave};
use super::{Label, Outline, Proposal, Scheduler, Site, Unfit};
use crate::cost::engine::typical_pace;
use crate::estimate::{BARRIER, Cycles, Load, weight_row_cycles};
use crate::fields::field_max;
use crate::kernel::{Kernel, Pass, Weights};
use crate::schedule::{
    Assignment, KernelSchedule, Move, Operands, Owners, Place, Round, Route, SegmentSchedule, Sums, Task,
};
use crate::target::Target;
use crate::view::{Bounds, Span, whole, with};

pub struct Stacked;

impl fmt::Display for Stacked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("stacked")
    }
}

/// How a kernel's depth is cut. Each core has one stretch of it, and the last core finishes the sums.
pub struct Stacking {
    kernel: Arc<Kernel>,
    cores: usize,
    /// Slices that share rows of weights, and the depth of each.
    slices: usize,
    depth: usize,
    /// In each round, each core takes one stack of slices.
    rounds: usize,
}

impl Stacking {
    /// None unless the kernel suits it.
    pub fn new(kernel: &Kernel, cores: usize, config: &Config) -> Option<Self> {
        let is_dense = kernel.convolves() && kernel.window == Window::POINT && kernel.source.pixels() == 1;
        let is_plain = kernel.reads().count() == 1
            && kernel.weights.terms() == 1
            && !kernel.is_wide()
            && !kernel.two_of_four;
        let slices = (config.lanes as usize / kernel.dest.dims[Channels])
            .min(field_max(config.side_term_bits()) / cores);
        (is_dense && is_plain && kernel.dest.pixels() == 1 && slices > 1).then_some(())?;

        // The last task needs some of the depth too.
        let beat = config.scan_bytes() as usize;
        let beats = (kernel.source.dims[Channels] - 1) / (cores * slices * beat);
        let rounds = beats.div_ceil((config.weight_rows / 2 / config.scan_per_pec()) as usize);
        let depth = beats.checked_div(rounds)? * beat;
        let stacking = Self { kernel: Arc::new(kernel.clone()), cores, slices, depth, rounds };
        let last_rows = kernel.walk([1, 1, stacking.rest().count], config).weight_rows;
        (last_rows <= config.weight_rows as usize / 2).then_some(stacking)
    }

    /// That of a layer whose input all cores can read in the shared memory.
    fn in_shared(target: &Target, layer: usize) -> Option<Self> {
        let [kernel] = &target.network.layers[layer].kernels[..] else { return None };
        (target.config.has_shared() && target.is_free(kernel.source.storage)).then_some(())?;
        Self::new(kernel, target.groups[layer].cores.len(), target.config)
    }

    /// The depth that a core reads.
    pub fn share(&self, member: usize) -> Span {
        let each = self.rounds * self.slices * self.depth;
        Span::new(member * each, each + if member + 1 == self.cores { self.rest().count } else { 0 })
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

    pub fn sums_bytes(&self) -> usize {
        self.cores * self.slices * self.term_step()
    }

    /// The kernel of one stack.
    fn stack(&self, index: usize, config: &Config) -> Kernel {
        let Self { ref kernel, slices, depth, .. } = *self;
        let (filters, first) =
            (kernel.weights.constant().chunks(kernel.source.dims[Channels]), index * slices * depth);
        let slice =
            |slice: usize| filters.clone().flat_map(move |filter| &filter[first + slice * depth..][..depth]);
        Kernel {
            source: kernel.source.regrouped(first, slices, depth),
            dest: kernel.dest.reshaped([1, slices, slices * self.outputs()]),
            weights: Weights::fitted((0..slices).flat_map(slice).copied().collect::<Vec<_>>(), config),
            table: None,
            ..Kernel::clone(kernel)
        }
    }

    pub fn load(&self, target: &Target) -> Load {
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

    /// The wave has a share for each core. The sums take [`Self::sums_bytes`] from `room` on, in each core if that is local.
    pub fn schedule(
        &self,
        Wave { fetches, shares, stores }: Wave,
        (space, room): (Space, usize),
        config: &Config,
        owners: &mut Owners,
    ) -> KernelSchedule {
        let (kernel, last) = (self.kernel.clone(), &shares[self.cores - 1]);
        let sums_address = |member: usize| room + member * self.slices * self.term_step();
        let assign = |round: usize, member: usize| {
            let (index, Share { core, source, .. }) = (member * self.rounds + round, &shares[member]);
            let stack = Arc::new(self.stack(index, config));
            let tile = whole(stack.dest.dims);
            let sums = Some(Sums::new(space, sums_address(member), tile));
            let address = source.at([0, 0, (index * self.slices * self.depth) as isize]) as usize;
            let source = Place { address, owner: source.owner, ..Place::of(&stack.source, source.space, 0) };
            Assignment {
                core: *core,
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
            assignments: (0..self.cores).map(|member| assign(round, member)).collect(),
            ..Round::default()
        };
        let mut rounds: Vec<_> = (0..self.rounds).map(round).collect();
        rounds[0].fetches = fetches;

        let send = |member: usize| {
            let tile = whole([1, self.slices, self.outputs()]);
            let dense =
                Place::dense(DataType::Int32, Bounds::of(&tile), space, sums_address(member), owners.fresh());
            let terms = Place { strides: [self.slices * self.term_step(), self.term_step()], ..dense };
            let route = Route::Core { from: shares[member].core, to: last.core };
            Move::Tile { route, from: terms.clone(), to: terms, tile }
        };
        let fetches = (0..self.cores - 1).filter(|_| space == Space::Local).map(send).collect();
        let (tile, terms, term_step) = (whole(kernel.dest.dims), self.cores * self.slices, self.term_step());
        let earlier = Some(Sums { terms, term_step, ..Sums::new(space, room, tile) });
        let pass = Pass { taps: with(kernel.whole_pass().taps, Channels, self.rest()), term: 0 };
        let (source, dest) = (last.source.clone(), Some(last.dest.clone()));
        let finish = Assignment {
            core: last.core,
            task: Task { kernel: kernel.clone(), tile, pass, finishes: true },
            operands: Operands { source, side: None, earlier, sums: None, dest },
            relayed_weights: None,
        };
        rounds.push(Round {
            fetches,
            weight_set: self.rounds,
            assignments: vec![finish],
            stores,
            ..Round::default()
        });
        let summary = format!("stacks of {} slices of {} channels", self.slices, self.depth);
        KernelSchedule { kernel, cores: shares[0].core..last.core + 1, summary, rounds }
    }
}

impl Scheduler for Stacked {
    fn label(&self) -> Label {
        Label::DIRECT
    }

    fn propose(&self, target: &Target) -> Vec<Proposal> {
        let propose = |layer| {
            Some(Proposal::single(
                layer,
                Cycles::of(&Stacking::in_shared(target, layer)?.load(target), target),
            ))
        };
        (0..target.network.layers.len()).filter_map(propose).collect()
    }

    fn rooms(&self, Outline { target, layers, .. }: &Outline) -> Option<Vec<usize>> {
        let stacking = Stacking::in_shared(target, layers.start)?;
        Some(vec![stacking.sums_bytes() + stacking.outputs()])
    }

    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit> {
        let unfit = Unfit::Layer(site.layers.start);
        let stacking = Stacking::in_shared(site.target, site.layers.start).ok_or(unfit)?;
        let (cores, kernel, room) = (site.cores(), &stacking.kernel, site.rooms[0].start);
        let [source, home] = [kernel.source, kernel.dest].map(|view| site.placement.place(&view));
        source.is_on_chip().then_some(()).ok_or(unfit)?;

        let tile = whole(kernel.dest.dims);
        let (mut dest, mut stores) = (home.clone(), Vec::new());
        if !home.is_on_chip() {
            let address = room + stacking.sums_bytes();
            dest =
                Place::dense(DataType::Int8, Bounds::of(&tile), Space::Shared, address, site.owners.fresh());
            stores.push(Move::Tile { route: Route::Controller(0), from: dest.clone(), to: home, tile });
        }
        let share =
            |core| Share { core, outputs: tile, source: source.clone(), side: None, dest: dest.clone() };
        let wave = Wave { fetches: Vec::new(), shares: cores.map(share).collect(), stores };
        let schedule = stacking.schedule(wave, (Space::Shared, room), site.target.config, site.owners);
        Ok(SegmentSchedule::Whole(vec![schedule]))
    }
}
