//! Cuts a division into tiles and laps that fit the local memories and the instructions' fields.

use pecring_spec::Config;
use pecring_spec::isa::{BLOCK_BITS, COUNT_BITS, TAP_BITS, UNIT_BYTES};

use super::Flow;
use super::division::Division;
use crate::cost::BARRIER_CYCLES;
use crate::cost::engine::typical_pace;
use crate::direct::{halvings, pass_size};
use crate::fields::field_max;
use crate::kernel::Pass;
use crate::view::{Span, Tile, tiles, whole};
use crate::{Transport, WeightLoading};

/// Cycles that a mover takes over a transfer, beyond a cycle a word.
const TRANSFER_CYCLES: usize = 14;
/// How much of the shorter of computing and loading shows, though it hides behind the other.
const HIDDEN: f32 = 0.1;
/// What it is worth not to fetch the input, or have it handed over, once more for further output channels.
const REFETCH: f32 = 0.05;

/// Bytes of one buffer of each kind, in every core of the group.
#[derive(Clone, Copy, Debug, Default)]
pub struct Buffers {
    pub input: usize,
    pub weights: usize,
    pub sums: usize,
    pub band: usize,
    pub results: usize,
}

/// For how long a core keeps its weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Layer,
    /// While the output channels stay the same.
    Channels,
    Lap,
    Step,
}

/// The space that a layer has.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub local_bytes: usize,
    /// Whether results pass through the local memory on their way off chip.
    pub stages_results: bool,
}

/// One journey of the slices round the group. A filter that is too large for one takes several.
#[derive(Clone, Copy, Debug)]
pub struct Lap {
    taps: [Span; 2],
    /// Which of how many parts of a slice's depth.
    depth: (usize, usize),
    term: usize,
}

impl Lap {
    /// What the lap covers of the input channels in `slice`.
    pub fn pass(&self, slice: Span) -> Pass {
        let (index, parts) = self.depth;
        Pass { taps: [self.taps[0], self.taps[1], slice.share(index, parts, 1)], term: self.term }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    tile: [usize; 3],
    pass: [usize; 3],
    pub buffers: Buffers,
    pub keep: Keep,
    /// A quick estimate, for comparing shapes and dropping hopeless schemes.
    pub cycles: f32,
}

impl Shape {
    pub fn exists(division: &Division, limits: Limits, config: &Config) -> bool {
        Search { division, limits, config }.fits([1; 3], [1; 3])
    }

    /// The fastest, if any fits.
    pub fn choose(division: &Division, limits: Limits, config: &Config) -> Option<Self> {
        let search = Search { division, limits, config };
        let (lanes, outputs) = (config.lanes as usize, division.outputs());
        let most = |axis: usize| {
            outputs[axis].div_ceil(if division.axis == Some(axis) { division.members } else { 1 })
        };
        let blocks = halvings(most(2).div_ceil(lanes)).map(|blocks| (blocks * lanes).min(most(2)));
        let fits = |part: [usize; 3]| search.fits(part, [1; 3]);
        let depths = blocks.chain(halvings(lanes.min(most(2))).skip(1));
        let mut shapes = Vec::new();
        for depth in depths.filter(|&depth| fits([1, 1, depth])).take(5) {
            for width in halvings(most(1)).filter(|&width| fits([1, width, depth])).take(5) {
                let parts = halvings(most(0)).map(|height| [height, width, depth]);
                shapes.extend(parts.filter(|&part| fits(part)).take(3).filter_map(|part| search.shape(part)));
            }
        }
        shapes.into_iter().min_by(|a, b| a.cycles.total_cmp(&b.cycles))
    }

    /// Rows go first where the weights allow, so that the next group can start on them.
    pub fn tiles(&self, division: &Division) -> Vec<Tile> {
        let mut tiles: Vec<_> = tiles(whole(division.outputs()), self.tile).collect();
        if self.keep == Keep::Channels {
            tiles.sort_by_key(|tile| tile[2].start);
        }
        tiles
    }

    pub fn laps(&self, division: &Division) -> Vec<Lap> {
        let [rows, columns, _] = division.kernel.filter_dims();
        let (parts, terms) = (division.step_depth().div_ceil(self.pass[2]), division.kernel.weights.terms());
        let lap = move |[rows, columns, depth]: Tile| {
            (0..terms).map(move |term| Lap { taps: [rows, columns], depth: (depth.start, parts), term })
        };
        tiles(whole([rows, columns, parts]), [self.pass[0], self.pass[1], 1]).flat_map(lap).collect()
    }
}

#[derive(Clone, Copy)]
struct Search<'a> {
    division: &'a Division,
    limits: Limits,
    config: &'a Config,
}

fn product(dims: [usize; 3]) -> usize {
    dims.iter().product()
}

impl Search<'_> {
    fn flow(&self) -> Flow {
        self.division.scheme.flow
    }

    /// The outputs of the instruction that convolves.
    fn task(&self, part: [usize; 3]) -> [usize; 3] {
        if self.flow() == Flow::SumExchange { self.division.tile_size(part) } else { part }
    }

    fn blocks(&self, outputs: [usize; 3]) -> usize {
        outputs[2].div_ceil(self.config.lanes as usize)
    }

    fn weight_rows(&self, part: [usize; 3], pass: [usize; 3]) -> usize {
        self.blocks(self.task(part)) * self.division.kernel.walk(pass, self.config).weight_rows
    }

    /// The part of the filter that one step would cover if all fitted.
    fn filter(&self) -> [usize; 3] {
        let [rows, columns] = self.division.kernel.window.kernel;
        [rows, columns, self.division.step_depth()]
    }

    fn laps(&self, pass: [usize; 3]) -> usize {
        self.division.kernel.weights.terms()
            * product([0, 1, 2].map(|axis| self.filter()[axis].div_ceil(pass[axis])))
    }

    /// The input that a core holds, padding included.
    fn reach(&self, part: [usize; 3], pass: [usize; 3]) -> [usize; 3] {
        let [rows, columns, depth] =
            self.division.kernel.source_bounds(&whole(self.task(part)), &whole(pass)).dims;
        [rows, columns, if self.flow() == Flow::WeightRelay { depth * self.division.members } else { depth }]
    }

    fn input(&self, part: [usize; 3], pass: [usize; 3]) -> [usize; 3] {
        let reach = self.reach(part, pass);
        std::array::from_fn(|axis| reach[axis].min(self.division.kernel.source.dims[axis]))
    }

    fn buffers(&self, part: [usize; 3], pass: [usize; 3]) -> Buffers {
        let words = |bytes: usize| bytes.next_multiple_of(self.config.word_bytes() as usize);
        let only = |flow: Flow, bytes: usize| if self.flow() == flow { words(bytes) } else { 0 };
        let sums = match self.flow() {
            Flow::Broadcast | Flow::RowRelay if self.laps(pass) == 1 => 0,
            Flow::WeightRelay => product(part),
            _ => product(self.division.tile_size(part)),
        };
        let weights = self.weight_rows(part, pass) * self.config.weight_row_bytes() as usize;
        Buffers {
            input: words(product(self.input(part, pass))),
            weights: only(Flow::WeightRelay, weights),
            sums: words(4 * sums),
            band: only(Flow::SumExchange, 4 * product(part)),
            results: if self.limits.stages_results { words(product(part)) } else { 0 },
        }
    }

    /// The most weight rows of a step. Half of the buffer lets the next step's arrive meanwhile.
    fn row_budget(&self) -> usize {
        let together = self.division.loading == WeightLoading::UpFront && self.flow() == Flow::DepthRelay;
        self.config.weight_rows as usize / if together { self.division.members } else { 2 }
    }

    fn fits(&self, part: [usize; 3], pass: [usize; 3]) -> bool {
        let Self { division, limits, config } = *self;
        let Buffers { input, weights, sums, band, results } = self.buffers(part, pass);
        let sums = if band > 0 { 2 * sums + division.members * band } else { sums };
        let (task, reach) = (self.task(part), self.reach(part, pass));
        2 * (input + weights + results) + sums <= limits.local_bytes
            && (division.scheme.transport == Transport::Ring
                || input.max(weights).max(band) <= division.scheme.mailbox_bytes(config))
            && self.weight_rows(part, pass) <= self.row_budget()
            && self.blocks(task) <= field_max(BLOCK_BITS)
            && self.blocks(part) * config.block_steps() as usize <= config.channel_rows as usize
            && reach[0].max(task[1]) <= field_max(COUNT_BITS)
            && (task[0] == 1 || division.kernel.window.stride[0] <= field_max(TAP_BITS))
            && reach[1] * reach[2] <= field_max(config.address_bits())
    }

    fn keep(&self, part: [usize; 3], pass: [usize; 3], [positions, chunks]: [usize; 2]) -> Keep {
        let Self { division, config, .. } = *self;
        let slices = if self.flow() == Flow::DepthRelay { division.members } else { 1 };
        let adding = if self.flow() == Flow::SumExchange { self.blocks(part) } else { 0 };
        let rows = self.laps(pass) * slices * self.weight_rows(part, pass) + adding;
        let holds = |chunks: usize| {
            chunks * rows <= config.weight_rows as usize
                && chunks * self.blocks(part) * config.block_steps() as usize <= config.channel_rows as usize
        };
        match (self.flow(), division.loading) {
            (Flow::WeightRelay, _) | (_, WeightLoading::Stepwise) => Keep::Step,
            _ if positions > 1 && holds(chunks) => Keep::Layer,
            _ if positions > 1 && holds(1) => Keep::Channels,
            (Flow::RowRelay, _) | (_, WeightLoading::UpFront) => Keep::Lap,
            _ => Keep::Step,
        }
    }

    fn shape(&self, part: [usize; 3]) -> Option<Shape> {
        let Self { division, config, .. } = *self;
        let fits = |pass| self.fits(part, pass);
        let pass = pass_size(&division.kernel, self.filter(), self.row_budget(), config, fits)?;
        let tile = division.tile_size(part);
        let [rows, columns, chunks] = [0, 1, 2].map(|axis| division.outputs()[axis].div_ceil(tile[axis]));
        let keep = self.keep(part, pass, [rows * columns, chunks]);
        let shape = Shape { tile, pass, buffers: self.buffers(part, pass), keep, cycles: 0.0 };
        fits(pass).then(|| Shape { cycles: self.cycles(&shape, part, [rows * columns, chunks]), ..shape })
    }

    fn cycles(&self, shape: &Shape, part: [usize; 3], [positions, chunks]: [usize; 2]) -> f32 {
        let (Self { division, config, .. }, Shape { pass, buffers, keep, .. }) = (*self, *shape);
        let (members, steps, laps) = (division.members, division.steps(), self.laps(pass));
        let (word, task) = (config.word_bytes() as usize, self.task(part));
        let copies = if division.scheme.transport == Transport::Shared { 2 } else { 1 };

        let pace = typical_pace(&division.kernel, pass, task[2], buffers.sums > 0, config).position;
        let computing = (self.blocks(task) * task[0] * task[1]) as f32 * pace + BARRIER_CYCLES as f32;
        let [rows, columns, depth] = self.input(part, pass);
        let is_sliced = depth < division.kernel.source.strides[1];
        let fetching =
            if is_sliced { rows * columns * depth.div_ceil(word) } else { buffers.input / word + rows };
        let (moving, transfers) = match self.flow() {
            Flow::Broadcast if copies == 1 => (members * (fetching / 2 + TRANSFER_CYCLES), members),
            Flow::Broadcast | Flow::SumExchange => (0, 1),
            Flow::WeightRelay => ((copies + 1) * (buffers.weights / word + TRANSFER_CYCLES), copies + 1),
            _ => (copies * (buffers.input / word + TRANSFER_CYCLES), copies),
        };
        let step = computing.max(moving as f32);
        let mut tile = laps as f32 * ((steps - 1) as f32 * step + step.max(fetching as f32));
        let mut instructions = laps * steps * members * (2 + transfers);
        if self.flow() == Flow::SumExchange {
            let adding = self.blocks(part) * part[0] * part[1] * config.block_steps() as usize * members;
            let sending = copies * members * (buffers.band / word * members / 2 + TRANSFER_CYCLES);
            tile = tile.max(sending as f32) + adding as f32 + BARRIER_CYCLES as f32;
            instructions += members * (2 + copies * members);
        }

        let loads = match (self.flow(), keep) {
            (_, Keep::Layer | Keep::Channels) => {
                members * if self.flow() == Flow::DepthRelay { steps } else { 1 }
            }
            (Flow::WeightRelay, _) | (Flow::RowRelay, Keep::Lap) => positions * members,
            _ => positions * members * steps,
        };
        let weights =
            loads * chunks * laps * self.weight_rows(part, pass) * config.weight_row_bytes() as usize;
        let code = positions * chunks * instructions * UNIT_BYTES as usize;
        let (busy, bus) =
            ((positions * chunks) as f32 * tile, (weights + code) as f32 / config.bus_bytes as f32);
        let stays =
            laps == 1 && keep != Keep::Channels && matches!(self.flow(), Flow::Broadcast | Flow::WeightRelay);
        let refetches = if stays { 0 } else { chunks - 1 };
        (busy.max(bus) + HIDDEN * busy.min(bus) + fetching as f32) * (1.0 + REFETCH * refetches.min(4) as f32)
    }
}
