//! The tilings of a kernel that fit the memories.

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_spec::isa::{BLOCK_BITS, SUM_BYTES, Space, TAP_BITS};

use super::load::{WAVES, load};
use super::tiling::{KernelSite, PerOperand, SourceStaging, StagingBuffers, Tiling};
use crate::estimate::Load;
use crate::fields::field_max;
use crate::kernel::Kernel;
use crate::tiling::{Extent, Found, TileSpace, fastest, fits_fields, holds, search, shortlist};
use crate::view::{Dims, counts, evened, tile_counts, volume, whole, with};

/// The fastest tilings of different kinds, fastest first. Only a site in a fused group can lack the room for any.
pub fn best(kernel: &Kernel, site: &KernelSite) -> Vec<Found<Tiling>> {
    shortlist(candidates(kernel, site), |tiling| {
        let waves = volume(tile_counts(site.outputs(kernel), tiling.tile)).next_power_of_two();
        (tiling.grid, tiling.block, tiling.pass, tiling.pass_cores, tiling.stages_locally, waves)
    })
}

/// The best tiling if each instruction costs `price` cycles more.
pub fn cheapest(kernel: &Kernel, site: &KernelSite, price: f32) -> Option<Found<Tiling>> {
    let priced =
        |found: Found<Tiling>| Found { cycles: found.cycles + price * found.load.instructions, ..found };
    fastest(candidates(kernel, site).into_iter().map(priced))
}

fn candidates(kernel: &Kernel, site: &KernelSite) -> Vec<Found<Tiling>> {
    let all =
        |stages_locally, staging| search(&Staged { kernel, site, stages_locally, staging }, site.target);
    let must = site.sends_source || !site.target.config.has_shared();
    let mut found = all(must, SourceStaging::Tiles);
    // Where whole windows fit for only some of the lanes, a part of them for all lanes may be faster.
    let lanes = kernel.dest.dims[Channels].min(site.target.config.lanes as usize);
    let is_narrow = |found: &Found<Tiling>| found.tiling.tile[Channels] < lanes;
    // Likewise where they fit for so few pixels that the weights take longer to arrive than to use.
    let is_starved = |found: &Found<Tiling>| {
        let pixels = found.tiling.tile[Height] * found.tiling.tile[Width];
        site.staged().source && pixels < kernel.dest.pixels() && found.load.constants > found.load.computing
    };
    let is_poor =
        found.iter().all(is_narrow) || fastest(found.iter().copied()).as_ref().is_some_and(is_starved);
    if found.is_empty() || site.part_rows.is_none() && is_poor {
        found.extend(all(must, SourceStaging::Passes));
    }
    // These take more memory.
    if !site.target.saves_memory() && !site.source.is_on_chip() {
        found.extend(all(must, SourceStaging::Whole));
        if !must && site.staged() == (PerOperand { source: true, side: false, dest: false }) {
            found.extend(
                [SourceStaging::Tiles, SourceStaging::Whole]
                    .into_iter()
                    .flat_map(|staging| all(true, staging)),
            );
        }
    }
    found
}

/// A kernel with one way of staging.
struct Staged<'a> {
    kernel: &'a Kernel,
    site: &'a KernelSite<'a>,
    stages_locally: bool,
    staging: SourceStaging,
}

impl TileSpace for Staged<'_> {
    type Tiling = Tiling;

    fn kernel(&self) -> &Kernel {
        self.kernel
    }

    fn extent(&self) -> Extent {
        let most = self.site.cut.map_or(self.site.outputs(self.kernel), |cut| cut.tile);
        let tile_sizes = match (self.is_staged(), most[Height]) {
            (false, _) => [1; 3],
            (true, 1) => [1, 5, 3],
            (true, _) => [5, 3, 3],
        };
        Extent {
            most,
            least: [self.site.part_rows.unwrap_or(1), 1, self.least_channels()],
            filter: self.kernel.filter_dims(),
            weight_rows: self.site.target.config.weight_rows as usize,
            tile_sizes,
            pass_sizes: 2,
        }
    }

    fn fits(&self, tile: Dims, pass: Dims) -> bool {
        let Self { kernel, site, .. } = *self;
        let pixel = match site.staged().source {
            true => self.staged_source(tile, pass)[Channels],
            false => kernel.source.strides[Width],
        };
        fits_fields(
            kernel,
            site.cut.map_or(tile, |cut| tile_counts(tile, cut.grid)),
            pass,
            pixel,
            site.target.config,
        ) && tile[Channels].is_multiple_of(self.least_channels())
            && self.spare_bytes(tile, pass).is_some()
    }

    /// Tiles that cut `tile` into [`WAVES`]: evenly, and into what the cores can share evenly.
    fn other_tiles(&self, tile: Dims) -> Vec<Dims> {
        if self.is_staged() || self.site.part_rows.is_some() || self.site.cut.is_some() {
            return Vec::new();
        }
        if self.kernel.walks_downwards() {
            // Two columns for each core keep the cores' banks apart.
            return vec![with(tile, Height, tile[Height].min(2 * self.site.cores.len()))];
        }
        let axis = if tile[Height] > 1 { Height } else { Width };
        let sizes = [1, self.site.cores.len()].map(|unit| tile[axis].div_ceil(WAVES).next_multiple_of(unit));
        sizes.into_iter().filter(|&size| size < tile[axis]).map(|size| with(tile, axis, size)).collect()
    }

    fn tilings(&self, tile: Dims, pass: Dims) -> Vec<(Tiling, Load)> {
        let Self { kernel, site, .. } = *self;
        let mut tilings = Vec::new();
        for block in self.block_widths(tile) {
            for grid in self.grids(tile, block) {
                let pass_cores = [1].into_iter().chain(self.pass_cores(tile, grid, pass));
                tilings.extend(
                    pass_cores.filter_map(|pass_cores| self.tiling(tile, grid, pass_cores, block, pass)),
                );
            }
        }
        let source = self.staged_source(tile, pass);
        tilings.into_iter().map(|tiling| (tiling, load(kernel, site, &tiling, source))).collect()
    }
}

impl Staged<'_> {
    fn is_staged(&self) -> bool {
        let staged = self.site.staged();
        staged.source || staged.dest || staged.side && !self.kernel.is_on_rows()
    }

    fn least_channels(&self) -> usize {
        if self.kernel.is_on_rows() {
            self.kernel.dest.dims[Channels]
        } else {
            self.kernel.channel_units()[0]
        }
    }

    /// All lanes, and narrower blocks where those keep reads aligned or give every core some channels.
    fn block_widths(&self, tile: Dims) -> Vec<usize> {
        let (config, channels) = (self.site.target.config, tile[Channels]);
        if self.kernel.is_on_rows() {
            return vec![channels];
        }
        let (lanes, cores) = (config.lanes as usize, self.site.cores.len());
        let power = lanes.next_power_of_two() / 2;
        let is_even = lanes.is_power_of_two() && channels.div_ceil(lanes) >= cores;
        let narrower = [power, power / 2].into_iter().filter(|_| self.site.cut.is_none() && !is_even);
        let is_useful = |&width: &usize| config.step_lanes() as usize * 2 <= width && width < channels;
        [lanes].into_iter().chain(narrower.filter(is_useful)).collect()
    }

    /// The ways to lay the cores over a tile.
    fn grids(&self, tile: Dims, block: usize) -> Vec<Dims> {
        if let Some(cut) = self.site.cut {
            return (cut.tile == tile).then_some(cut.grid).into_iter().collect();
        }
        let cores = self.site.cores.len();
        let most_rows = match self.site.part_rows {
            Some(_) => 1,
            None => tile[Height].min(field_max(TAP_BITS) / self.kernel.window.stride[Height]).max(1),
        };
        let mut grids = Vec::new();
        for blocks in (1..=cores.min(tile[Channels].div_ceil(block))).rev() {
            let heights = (1..=most_rows.min(cores / blocks)).rev();
            grids.extend(heights.map(|rows| [rows, tile[Width].min(cores / blocks / rows), blocks]));
        }
        grids
    }

    /// The largest box of the source that a tile stages at once.
    fn staged_source(&self, tile: Dims, pass: Dims) -> Dims {
        let image = self.kernel.source.dims;
        let reach = match self.staging {
            SourceStaging::Whole => return image,
            SourceStaging::Tiles => self.kernel.reach(tile, self.kernel.filter_dims()),
            SourceStaging::Passes => self.kernel.reach(tile, pass),
        };
        // A part moves, so its rows are not clipped.
        let moves = |axis| axis == Height && self.site.part_rows.is_some();
        Axis::ALL.map(|axis| if moves(axis) { reach[axis] } else { reach[axis].min(image[axis]) })
    }

    fn buffers(&self, tile: Dims, pass: Dims) -> PerOperand<StagingBuffers> {
        let (kernel, outputs, staged) = (self.kernel, self.site.outputs(self.kernel), self.site.staged());
        let one_source = match self.staging {
            SourceStaging::Whole => true,
            SourceStaging::Tiles if kernel.convolves() => with(tile, Channels, outputs[Channels]) == outputs,
            SourceStaging::Tiles => tile == outputs,
            SourceStaging::Passes => false,
        };
        let buffers = |is_staged: bool, is_single: bool, bytes: usize| StagingBuffers {
            count: usize::from(is_staged) * if is_single { 1 } else { 2 },
            bytes: bytes.next_multiple_of(self.site.target.config.word_bytes() as usize),
        };
        let side =
            kernel.side.map_or(0, |(_, view)| view.packed_bytes(counts(&kernel.side_tile(&whole(tile)))));
        PerOperand {
            source: buffers(
                staged.source,
                one_source,
                kernel.source.packed_bytes(self.staged_source(tile, pass)),
            ),
            side: buffers(staged.side, tile == outputs || kernel.is_on_rows(), side),
            dest: buffers(staged.dest, tile == outputs, kernel.dest.packed_bytes(tile)),
        }
    }

    /// What the staging buffers leave of their area, if they fit it.
    fn spare_bytes(&self, tile: Dims, pass: Dims) -> Option<usize> {
        let mut buffers = self.buffers(tile, pass);
        buffers.side.count *= usize::from(!self.site.has_constants_apart(self.kernel));
        let taken = buffers.all().iter().map(|buffers| buffers.count * buffers.bytes).sum();
        self.site.staging_area(self.stages_locally).1.len().checked_sub(taken)
    }

    /// Cores that can share each block's passes, where a single position would leave them idle.
    fn pass_cores(&self, tile: Dims, grid: Dims, pass: Dims) -> Option<usize> {
        let Self { kernel, site, .. } = *self;
        let cores = (site.cores.len() / grid[Channels]).min(kernel.pass_count(pass) - 1);
        let room = match (site.cut, site.staging_area(self.stages_locally).0) {
            (Some(cut), _) if cut.has_helpers => site.sums_bytes(true),
            (None, Space::Shared) => self.spare_bytes(tile, pass)?,
            _ => 0,
        };
        let suits = cores > 1
            && site.outputs(kernel) == [1, 1, tile[Channels]]
            && self.staging != SourceStaging::Passes
            && room >= cores * tile[Channels] * SUM_BYTES as usize;
        suits.then_some(cores)
    }

    /// The outputs of one instruction, within a core's share of `blocks` blocks at `rows` by `columns` positions.
    fn task(&self, [rows, columns, blocks]: Dims, tile: Dims, block: usize, pass: Dims) -> Option<Dims> {
        let Self { kernel, site, .. } = *self;
        let (config, lanes) = (site.target.config, site.target.config.lanes as usize);
        if kernel.is_on_rows() {
            return Some([rows, columns, block]);
        }
        if kernel.pass_count(pass) > 1 {
            let positions =
                site.sums_bytes(self.stages_locally) / (SUM_BYTES as usize * block.min(tile[Channels]));
            let width =
                evened(columns, Some(positions / site.part_rows.unwrap_or(1)).filter(|&most| most > 0)?);
            return Some([evened(rows, positions / width), width, block]);
        }
        // A quarter of each buffer, so that what comes next has room to arrive.
        let by_weights = config.weight_rows as usize / kernel.walk(pass, config).weight_rows;
        let room = by_weights.min((config.channel_rows / config.block_steps()) as usize) / 4;
        let most = if block < lanes {
            1
        } else if kernel.is_uniform() {
            blocks
        } else {
            room
        };
        Some([rows, columns, evened(blocks, most.clamp(1, field_max(BLOCK_BITS))) * block])
    }

    fn tiling(&self, tile: Dims, grid: Dims, pass_cores: usize, block: usize, pass: Dims) -> Option<Tiling> {
        let Self { kernel, site, stages_locally, staging } = *self;
        let config = site.target.config;
        let blocks = tile[Channels].div_ceil(block).div_ceil(grid[Channels]);
        let [rows, columns] = Axis::PLANE.map(|axis| tile[axis].div_ceil(grid[axis]));
        let block_rows = kernel.pass_count(pass) * kernel.walk(pass, config).weight_rows;
        let all_blocks = if kernel.is_uniform() {
            1
        } else {
            blocks * kernel.dest.dims[Channels].div_ceil(tile[Channels])
        };
        Some(Tiling {
            tile,
            grid,
            pass_cores,
            block,
            task: self.task([rows, columns, blocks], tile, block, pass)?,
            pass,
            stages_locally,
            staging,
            holds_passes: holds(block_rows, 1, block, config),
            holds_all: holds(all_blocks * block_rows, all_blocks, block.min(tile[Channels]), config),
            buffers: self.buffers(tile, pass),
        })
    }
}
