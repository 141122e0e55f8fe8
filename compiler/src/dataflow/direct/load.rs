//! Counts what a tiling asks of each unit.

use pecring_model::Axis::{self, Channels, Height, Width};

use super::tiling::{KernelSite, SourceStaging, Tiling};
use crate::cost::engine::{self, Pace};
use crate::estimate::{
    BARRIER, Load, channel_cycles, copy_cycles, copy_transfers, move_cycles, weight_row_cycles,
};
use crate::kernel::{Kernel, Matrix};
use crate::view::{Dims, counts, tile_counts, volume, whole, with};

/// A layer that runs in this many tiles lets the next start while it drains, since a tile's window reaches no
/// further than into the next.
pub const WAVES: usize = 3;
/// Cycles that a round takes however small it is: its instructions are fetched and sent, and the next may wait for it.
const LEAST_ROUND: f32 = 40.0;
/// What uneven zeros cost when the cores have different positions.
const IMBALANCE: f32 = 1.03;

struct Counts<'a> {
    kernel: &'a Kernel,
    site: &'a KernelSite<'a>,
    tiling: &'a Tiling,
    /// On each axis.
    tiles: Dims,
    /// The first core's rows, columns and blocks over all tiles, and the tasks that they come in.
    share: [f32; 3],
    tasks: [f32; 3],
    passes: f32,
    /// Rounds that the passes of one task's outputs take.
    turns: f32,
}

/// `source` is the largest box of the source that is staged at once.
pub fn load(kernel: &Kernel, site: &KernelSite, tiling: &Tiling, source: Dims) -> Load {
    let Tiling { tile, grid, task, .. } = *tiling;
    let (outputs, units) = (site.outputs(kernel), [1, 1, tiling.block]);
    let over_tiles = |axis: Axis, size: usize| {
        let count = |length: usize| length.div_ceil(units[axis]).div_ceil(grid[axis]).div_ceil(size);
        (outputs[axis] / tile[axis] * count(tile[axis]) + count(outputs[axis] % tile[axis])) as f32
    };
    let passes = kernel.pass_count(tiling.pass) as f32;
    let counts = Counts {
        kernel,
        site,
        tiling,
        tiles: tile_counts(outputs, tile),
        share: Axis::ALL.map(|axis| over_tiles(axis, 1)),
        tasks: Axis::ALL.map(|axis| over_tiles(axis, task[axis] / units[axis])),
        passes,
        turns: ((passes - 1.0) / tiling.pass_cores as f32).ceil() + 1.0,
    };
    let mut load = counts.engines();
    if !kernel.is_on_rows() {
        counts.add_constants(&mut load);
    }
    counts.add_staging(&mut load, source);
    load
}

impl Counts<'_> {
    fn rounds(&self) -> f32 {
        self.tasks.iter().product::<f32>() * self.turns
    }

    /// The tiles that have the first channels.
    fn places(&self) -> f32 {
        (self.tiles[Height] * self.tiles[Width]) as f32
    }

    /// How much slower the cores are for reading the same few banks. A lanewise block stays in some of them if its
    /// pixels are an even number of words apart, and then only other blocks lie in the others.
    fn crowding(&self) -> f32 {
        let Self { kernel, tiling, .. } = *self;
        let (config, is_staged) = (self.site.target.config, self.site.staged().source);
        let pixel = if is_staged { tiling.tile[Channels] } else { kernel.source.byte_strides()[Width] };
        let (word, banks) = (config.word_bytes() as usize, config.shared_banks as usize);
        if kernel.convolves() || kernel.is_on_rows() || pixel == 0 || !pixel.is_multiple_of(word) {
            return 1.0;
        }
        let visited = banks >> (pixel / word).trailing_zeros().min(banks.ilog2());
        // Cores that walk down different columns are this many words apart, and each reads a few adjacent ones.
        let [mut apart, mut reach] = [0, 1];
        if kernel.walks_downwards() {
            let (pitch, [rows, _, channels]) =
                (kernel.source.strides[Height], kernel.reach(with(tiling.task, Height, 1), tiling.pass));
            apart = tiling.task[Height] * kernel.window.stride[Height] * pitch / word;
            reach = ((rows - 1) * pitch + channels).div_ceil(word);
        }
        let classes = banks / visited;
        let meets = |core: &usize| (core * apart % classes).min(classes - core * apart % classes) < reach;
        let alike = (0..tiling.grid[Height]).filter(meets).count() * tiling.grid[Width];
        let blocks = if kernel.walks_downwards() { tiling.grid[Channels] } else { 1 };
        ((alike * blocks) as f32 / visited as f32).max(1.0)
    }

    fn engines(&self) -> Load {
        let Self { kernel, tiling, share: [rows, columns, blocks], .. } = *self;
        let (config, partial) = (self.site.target.config, self.passes > 1.0);
        let shared = !tiling.stages_locally && !self.site.has_constants_apart(kernel);
        let Pace { position, row } = engine::pace_from(
            shared,
            kernel,
            tiling.pass,
            tiling.tile[Channels].min(tiling.block),
            partial,
            config,
        );
        let mut walking = blocks * rows * (columns * position + self.tasks[Width] * row) * self.turns;
        if shared {
            walking *= self.crowding();
        }
        if kernel.convolves() && config.zero_skip && tiling.grid[Height] * tiling.grid[Width] > 1 {
            walking *= IMBALANCE;
        }
        let computing =
            walking + self.rounds() * if partial { BARRIER } else { 3.0 * engine::GAP_CYCLES as f32 };
        let computing = computing.max(self.rounds() * LEAST_ROUND);
        let in_waves =
            !kernel.walks_downwards() && self.places() >= WAVES as f32 && computing > WAVES as f32 * BARRIER;
        Load {
            computing,
            instructions: self.rounds() * (volume(tiling.grid) * tiling.pass_cores) as f32,
            exposed: if in_waves { 0.0 } else { 2.0 * BARRIER },
            ..Load::default()
        }
    }

    fn add_constants(&self, load: &mut Load) {
        let Self { kernel, tiling, passes, .. } = *self;
        let (target, config) = (self.site.target, self.site.target.config);
        let width = if tiling.block < config.lanes as usize { tiling.block } else { tiling.tile[Channels] };
        let (pass_rows, row_cycles) =
            (kernel.walk(tiling.pass, config).weight_rows as f32, weight_row_cycles(kernel, width, target));
        let loads = match (tiling.holds_all, tiling.holds_passes) {
            (true, _) => 1.0,
            (_, true) => self.places(),
            _ => self.tasks[Height] * self.tasks[Width],
        };
        if let Some(matrix) = kernel.weights.matrix() {
            return self.add_matrix(load, matrix, loads);
        }
        let tile_blocks = tiling.tile[Channels].div_ceil(tiling.block);
        let blocks =
            loads * if kernel.is_uniform() { 1.0 } else { (self.tiles[Channels] * tile_blocks) as f32 };
        load.constants = blocks
            * (passes * pass_rows * row_cycles
                + channel_cycles(target) * width.min(tiling.block) as f32 / config.lanes as f32);
        let (half, sharing) = (config.weight_rows as f32 / 2.0, tiling.grid[Channels] as f32);
        load.early_constants = load.constants.min(sharing * tiling.pass_cores as f32 * half * row_cycles);

        // The engine waits for rows that have no room until the last ones are released.
        let weight_sets = blocks * if tiling.holds_passes { 1.0 } else { passes };
        load.computing += (weight_sets - sharing).max(0.0) * 2.0 * (pass_rows - half).max(0.0) * row_cycles;
    }

    /// Each core takes its own blocks of a matrix `loads` times, and its multipliers wait meanwhile.
    fn add_matrix(&self, load: &mut Load, matrix: &Matrix, loads: f32) {
        let (target, config, tiling) = (self.site.target, self.site.target.config, self.tiling);
        let (depth, lanes) = (tiling.pass[Channels], tiling.tile[Channels].min(config.lanes as usize));
        let writes = if matrix.transposed {
            lanes * depth.div_ceil(config.transposed_bytes() as usize)
        } else {
            depth
        };
        let (blocks, cores) = (loads * self.share[Channels] * self.turns, volume(tiling.grid) as f32);
        load.computing += blocks * writes as f32;
        load.moving = blocks * (writes as f32 + move_cycles(0, target));
        load.instructions += 2.0 * blocks * cores;
        load.constants = blocks * tiling.grid[Channels] as f32 / self.turns * channel_cycles(target);
        if self.site.matrix.as_ref().is_some_and(|home| !home.is_on_chip()) {
            let block = if matrix.transposed { [1, lanes, depth] } else { [1, depth, lanes] };
            load.reading += blocks * tiling.grid[Channels] as f32 * copy_cycles(&matrix.view, block, target);
        }
    }

    fn add_staging(&self, load: &mut Load, source: Dims) {
        let Self { kernel, tiling, .. } = *self;
        let (target, staged, tiles) = (self.site.target, self.site.staged(), volume(self.tiles) as f32);
        let streams = tiling.staging == SourceStaging::Whole;
        let source_boxes = match tiling.staging {
            SourceStaging::Passes => self.rounds(),
            SourceStaging::Whole => self.tiles[kernel.source.outer_axis()] as f32,
            SourceStaging::Tiles if kernel.convolves() => self.places(),
            SourceStaging::Tiles => tiles,
        };
        // The first box shares the bus with the weights and the code, so it counts twice.
        if staged.source {
            let cycles =
                copy_cycles(&kernel.source, source, target) / if streams { source_boxes } else { 1.0 };
            load.reading += source_boxes * cycles;
            load.instructions += source_boxes * copy_transfers(&kernel.source, source);
            load.exposed += 2.0 * cycles;
        }
        if let (true, Some((_, side))) = (staged.side, &kernel.side) {
            let cycles = copy_cycles(side, counts(&kernel.side_tile(&whole(tiling.tile))), target);
            load.reading += cycles * if kernel.is_on_rows() { 1.0 } else { tiles };
            load.exposed += 2.0 * cycles;
        }
        if staged.dest {
            let cycles = copy_cycles(&kernel.dest, tiling.tile, target);
            load.writing += tiles * cycles;
            load.instructions += tiles * copy_transfers(&kernel.dest, tiling.tile);
            load.exposed += cycles;
        }
        if staged.source && !streams || staged.side && !kernel.is_on_rows() || staged.dest {
            load.boxes = tiles.max(source_boxes);
        }
    }
}
