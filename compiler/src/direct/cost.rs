//! A tiling's cycles in closed form: quick, and only good enough to choose between tilings.

use pecring_spec::isa::UNIT_BYTES;

use super::search::{Search, WAVES};
use super::tiling::{SourceStaging, Tiling};
use crate::cost::engine::{self, Pace};
use crate::cost::{BARRIER_CYCLES, MEMORY_LATENCY};
use crate::view::View;

/// What uneven zeros cost when the cores have different positions.
const IMBALANCE: f32 = 1.03;
/// What the shared memory's bank conflicts cost where zeros leave the scan to set the pace.
const CONFLICTS: f32 = 1.04;
/// Traffic that hides behind computing still gets in the way a little.
const HIDDEN_TRAFFIC: f32 = 0.03;

/// Transfers that copy a box of a view: one, unless both its pixels and its rows are apart.
fn transfers(view: &View, [rows, columns, channels]: [usize; 3]) -> f32 {
    let apart = columns > 1 && channels != view.strides[1] && columns * view.strides[1] != view.strides[0];
    if apart { rows as f32 } else { 1.0 }
}

impl Search<'_> {
    /// Bus cycles to copy a box of a view.
    fn copy_cycles(&self, view: &View, [rows, columns, channels]: [usize; 3]) -> f32 {
        let (runs, bytes) = if channels != view.strides[1] {
            (view.packed_bytes([rows, columns, 1]), channels)
        } else if columns * channels != view.strides[0] {
            (view.packed_bytes([rows, 1, 1]), columns * channels)
        } else {
            (1, rows * columns * channels)
        };
        (runs * (1 + bytes.div_ceil(self.config.bus_bytes.min(self.config.word_bytes()) as usize))) as f32
    }

    /// Fills in the cycles and the instructions.
    pub fn costed(&self, tiling: Tiling) -> Tiling {
        let Self { kernel, site, config, .. } = *self;
        let Tiling { slab, grid, team, chunk, pass, .. } = tiling;
        let outputs = site.outputs(kernel);
        let units = [1, 1, config.lanes as usize];
        let slabs: [usize; 3] = std::array::from_fn(|axis| outputs[axis].div_ceil(slab[axis]));
        // The first core's rows, columns and blocks over all slabs, and the chunks that they come in.
        let over_slabs = |axis: usize, size: usize| {
            let count = |length: usize| length.div_ceil(units[axis]).div_ceil(grid[axis]).div_ceil(size);
            (outputs[axis] / slab[axis] * count(slab[axis]) + count(outputs[axis] % slab[axis])) as f32
        };
        let [rows, columns, blocks] = [0, 1, 2].map(|axis| over_slabs(axis, 1));
        let chunks = [0, 1, 2].map(|axis| over_slabs(axis, chunk[axis] / units[axis]));
        let passes = self.pass_count(pass) as f32;
        let turns = ((passes - 1.0) / team as f32).ceil() + 1.0;
        let rounds = chunks.iter().product::<f32>() * turns;

        let Pace { position, row } =
            engine::pace_from(!self.stages_locally, kernel, pass, slab[2], passes > 1.0, config);
        let uneven = kernel.convolves() && config.zero_skip && grid[0] * grid[1] > 1;
        let walking = blocks * rows * (columns * position + chunks[1] * row) * turns;
        let walking = walking * if kernel.convolves() && !self.stages_locally { CONFLICTS } else { 1.0 };
        let between = if passes > 1.0 { BARRIER_CYCLES } else { 3 * engine::GAP_CYCLES };
        let computing = walking * if uneven { IMBALANCE } else { 1.0 } + rounds * between as f32;

        let pass_rows = kernel.walk(pass, config).weight_rows as f32;
        let row_cycles =
            (config.weight_row_bytes() as f32 / config.bus_bytes as f32).max(1.0 / config.fill_rows() as f32);
        let channel_cycles =
            (config.block_steps() * config.channel_row_bytes().div_ceil(config.bus_bytes)) as f32;
        let loads = match (tiling.holds_all, tiling.holds_chunk) {
            (true, _) => 1.0,
            (_, true) => (slabs[0] * slabs[1]) as f32,
            _ => chunks[0] * chunks[1],
        };
        let distinct = if kernel.is_uniform() { 1.0 } else { (slabs[2] * slab[2].div_ceil(units[2])) as f32 };
        let weights = loads * distinct * (passes * pass_rows * row_cycles + channel_cycles);
        let instruction_cycles = (2 * UNIT_BYTES).div_ceil(config.bus_bytes.min(UNIT_BYTES)) as f32;
        let half = config.weight_rows as f32 / 2.0;
        let early = weights.min((grid[2] * team) as f32 * half * row_cycles);
        // Rows for which there is no room until the last ones are released.
        let epoch_rows = if tiling.holds_chunk { passes * pass_rows } else { pass_rows };
        let late = (loads * distinct * passes * pass_rows / epoch_rows - grid[2] as f32).max(0.0)
            * 2.0
            * (pass_rows - half).max(0.0)
            * row_cycles;

        let all_slabs = slabs.iter().product::<usize>() as f32;
        let source_boxes = match (tiling.staging, kernel.convolves()) {
            (SourceStaging::Passes, _) => rounds,
            (SourceStaging::Whole, _) => slabs[usize::from(kernel.source.dims[0] == 1)] as f32,
            (_, true) => (slabs[0] * slabs[1]) as f32,
            _ => all_slabs,
        };
        let staged = site.staged();
        let copy = |operand: usize, view: &View, dims| {
            if staged[operand] { self.copy_cycles(view, dims) } else { 0.0 }
        };
        let streams = tiling.staging == SourceStaging::Whole;
        let source = copy(0, &kernel.source, self.staged_source(slab, pass))
            / if streams { source_boxes } else { 1.0 };
        let side = kernel.side.map_or(0.0, |(_, view)| copy(1, &view, slab));
        let dest = copy(2, &kernel.dest, slab);
        let boxes =
            [(&kernel.source, self.staged_source(slab, pass), source_boxes), (&kernel.dest, slab, all_slabs)];
        let boxes = boxes.into_iter().zip([staged[0], staged[2]]).filter(|&(_, staged)| staged);
        let copies: f32 = boxes.map(|((view, dims, count), _)| count * transfers(view, dims)).sum();
        let instructions = copies + rounds * (grid.iter().product::<usize>() * team) as f32;
        let reading =
            instructions * instruction_cycles + weights - early + source * source_boxes + side * all_slabs;
        // With two buffers, a box cannot be sent for before the one two ahead of it is done with.
        let boxes =
            if staged[usize::from(streams)..].contains(&true) { all_slabs.max(source_boxes) } else { 0.0 };
        let waiting = boxes * (2 * MEMORY_LATENCY + BARRIER_CYCLES) as f32 + reading + dest * all_slabs;
        let busiest = (computing + late).max(reading).max(dest * all_slabs).max((computing + waiting) / 2.0);
        let in_waves = slabs[0] * slabs[1] >= WAVES && computing > (WAVES as u64 * BARRIER_CYCLES) as f32;
        let barrier = if in_waves { 0.0 } else { 2.0 * BARRIER_CYCLES as f32 };
        // The first box shares the bus with the weights and the code.
        let ends = 2.0 * (source + side) + dest + barrier;
        let cycles = busiest + ends + HIDDEN_TRAFFIC * (reading + weights + dest * all_slabs);
        Tiling { cycles, instructions: instructions as usize, ..tiling }
    }
}
