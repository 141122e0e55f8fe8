//! Chooses how a kernel is cut, within the memories and the instructions' fields.

use pecring_spec::Config;
use pecring_spec::isa::{BLOCK_BITS, COUNT_BITS, Operator, Space, TAP_BITS};

use super::Site;
use super::tiling::{SourceStaging, Tiling, halvings, largest, pass_size};
use crate::fields::field_max;
use crate::kernel::Kernel;
use crate::view::{evened, whole};

/// A layer that runs in this many slabs can start while the one before drains, since a slab's window
/// reaches no further than into the next.
pub const WAVES: usize = 3;

/// A search for one kernel's tiling, with one way of staging.
pub(super) struct Search<'a> {
    pub kernel: &'a Kernel,
    pub site: &'a Site,
    pub config: &'a Config,
    pub stages_locally: bool,
    pub staging: SourceStaging,
}

fn faster(tilings: impl Iterator<Item = Tiling>) -> Option<Tiling> {
    tilings.min_by(|a, b| a.cycles.total_cmp(&b.cycles))
}

impl Tiling {
    /// The fastest tiling. Only a site in a fused group can lack the room for any.
    pub fn choose(kernel: &Kernel, site: &Site, config: &Config) -> Option<Self> {
        let search =
            |stages_locally, staging| Search { kernel, site, config, stages_locally, staging }.best();
        let must = site.sends_source || !config.has_shared();
        let usual = search(must, SourceStaging::Slabs).or_else(|| search(must, SourceStaging::Passes))?;
        if site.frugal || site.source.is_on_chip() {
            return Some(usual);
        }
        // These take more memory.
        let may = !must && site.staged() == [true, false, false];
        let others = [
            (true, must, SourceStaging::Whole),
            (may, true, SourceStaging::Slabs),
            (may, true, SourceStaging::Whole),
        ];
        let others = others
            .into_iter()
            .filter(|other| other.0)
            .filter_map(|(_, locally, staging)| search(locally, staging));
        faster([usual].into_iter().chain(others))
    }
}

impl Search<'_> {
    fn best(&self) -> Option<Tiling> {
        let Self { kernel, site, config, .. } = *self;
        let [rows, columns, channels] = site.outputs(kernel);
        let least = [site.part_rows.unwrap_or(1), 1, 1];
        let filter = kernel.filter_dims();
        let block = [least[0], 1, channels.min(config.lanes as usize)];
        let pass_within = |weight_rows: u32| {
            let size =
                |slab| pass_size(kernel, filter, weight_rows as usize, config, |pass| self.fits(slab, pass));
            // Partial sums cannot carry a maximum, so there the block gives way and not the window.
            [block, least]
                .into_iter()
                .filter_map(size)
                .find(|&pass| kernel.operator != Operator::Max || pass == filter)
        };
        // A pass that takes half the buffer lets the next one arrive meanwhile; a larger one saves partial sums.
        let mut passes: Vec<_> =
            [config.weight_rows, config.weight_rows / 2].into_iter().filter_map(pass_within).collect();
        passes.dedup();

        let lanes = config.lanes as usize;
        let staged = site.staged().contains(&true);
        let choices = if staged { 3 } else { 1 };
        let mut best: Option<Tiling> = None;
        for pass in passes {
            let blocks = halvings(channels.div_ceil(lanes)).map(|blocks| (blocks * lanes).min(channels));
            let depths = blocks.chain(halvings(lanes.min(channels)).skip(1));
            for depth in depths.filter(|&depth| self.fits([least[0], 1, depth], pass)).take(choices) {
                let widths = halvings(columns).filter(|&width| self.fits([least[0], width, depth], pass));
                for width in widths.take(if staged && rows == 1 { 5 } else { choices }) {
                    let most = largest(rows, |height| self.fits([height.max(least[0]), width, depth], pass))?;
                    let heights = halvings(most).filter(|&height| height >= least[0]);
                    let slabs = heights.take(if staged { 5 } else { 1 }).map(|height| [height, width, depth]);
                    let slabs = slabs.chain(self.waves([most, width, depth]).filter(|_| !staged));
                    // A smaller slab can take more room, as there are then two of it.
                    let slabs = slabs.filter(|&slab| self.fits(slab, pass));
                    best = faster(best.into_iter().chain(slabs.flat_map(|slab| self.grids(slab, pass))));
                }
            }
        }
        best
    }

    /// Slabs that cut `slab` into [`WAVES`]: evenly, and into what the cores can share evenly.
    fn waves(&self, slab: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
        let axis = usize::from(slab[0] == 1);
        let sizes = [1, self.site.cores.len()].map(|unit| slab[axis].div_ceil(WAVES).next_multiple_of(unit));
        let sizes = sizes.into_iter().filter(move |&size| size < slab[axis] && self.site.part_rows.is_none());
        sizes.map(move |size| std::array::from_fn(|other| if other == axis { size } else { slab[other] }))
    }

    /// The largest box of the source that a slab stages at once.
    pub fn staged_source(&self, slab: [usize; 3], pass: [usize; 3]) -> [usize; 3] {
        if self.staging == SourceStaging::Whole {
            return self.kernel.source.dims;
        }
        let taps = if self.staging == SourceStaging::Passes { pass } else { self.kernel.filter_dims() };
        let reach = self.kernel.source_bounds(&whole(slab), &whole(taps)).dims;
        let clipped = |axis: usize| axis > 0 || self.site.part_rows.is_none();
        std::array::from_fn(|axis| {
            if clipped(axis) { reach[axis].min(self.kernel.source.dims[axis]) } else { reach[axis] }
        })
    }

    fn buffers(&self, slab: [usize; 3], pass: [usize; 3]) -> [(usize, usize); 3] {
        let (kernel, outputs) = (self.kernel, self.site.outputs(self.kernel));
        let side = kernel
            .side
            .map_or(0, |(_, view)| view.packed_bytes(kernel.side_tile(&whole(slab)).map(|span| span.count)));
        let sizes = [kernel.source.packed_bytes(self.staged_source(slab, pass)), side, slab.iter().product()];
        let one_source = match self.staging {
            SourceStaging::Whole => true,
            SourceStaging::Slabs => slab[..2] == outputs[..2] && (kernel.convolves() || slab == outputs),
            SourceStaging::Passes => false,
        };
        let single = [one_source, slab == outputs, slab == outputs];
        let staged = self.site.staged();
        std::array::from_fn(|operand| {
            let count = usize::from(staged[operand]) * if single[operand] { 1 } else { 2 };
            (count, sizes[operand].next_multiple_of(self.config.word_bytes() as usize))
        })
    }

    fn fits(&self, slab: [usize; 3], pass: [usize; 3]) -> bool {
        let Self { kernel, site, config, .. } = *self;
        let reach = kernel.source_bounds(&whole(slab), &whole(pass)).dims;
        let pixel =
            if site.staged()[0] { self.staged_source(slab, pass)[2] } else { kernel.source.strides[1] };
        let staging: usize = self.buffers(slab, pass).iter().map(|(count, bytes)| count * bytes).sum();
        reach[0].max(slab[1]) <= field_max(COUNT_BITS)
            && (slab[0] == 1 || kernel.window.stride[0] <= field_max(TAP_BITS))
            && (reach[1] - 1) * pixel + reach[2] <= field_max(config.address_bits())
            && staging <= site.staging(self.stages_locally, config).1.len()
    }

    /// A tiling for each way to lay the cores over a slab.
    fn grids(&self, slab: [usize; 3], pass: [usize; 3]) -> impl Iterator<Item = Tiling> {
        let cores = self.site.cores.len();
        let most_rows = match self.site.part_rows {
            Some(_) => 1,
            None => slab[0].min(field_max(TAP_BITS) / self.kernel.window.stride[0]).max(1),
        };
        let grids =
            (1..=cores.min(slab[2].div_ceil(self.config.lanes as usize))).rev().flat_map(move |blocks| {
                (1..=most_rows.min(cores / blocks))
                    .rev()
                    .map(move |rows| [rows, slab[1].min(cores / blocks / rows), blocks])
            });
        let tilings = move |grid| [1, self.team(slab, grid, pass)].map(|team| (grid, team));
        grids
            .flat_map(tilings)
            .filter(|&(_, team)| team > 0)
            .filter_map(move |(grid, team)| self.tiling(slab, grid, team, pass))
    }

    /// Cores that can share each block's passes, where a single position would leave them idle; else 0.
    fn team(&self, slab: [usize; 3], grid: [usize; 3], pass: [usize; 3]) -> usize {
        let Self { kernel, site, config, .. } = *self;
        let team = (site.cores.len() / grid[2]).min(self.pass_count(pass) - 1);
        let (space, area) = site.staging(self.stages_locally, config);
        let staging: usize = self.buffers(slab, pass).iter().map(|(count, bytes)| count * bytes).sum();
        let has_room = space == Space::Shared && staging + 4 * team * slab[2] <= area.len();
        if team > 1
            && has_room
            && self.staging != SourceStaging::Passes
            && site.outputs(kernel) == [1, 1, slab[2]]
        {
            team
        } else {
            0
        }
    }

    pub fn pass_count(&self, pass: [usize; 3]) -> usize {
        let filter = self.kernel.filter_dims();
        self.kernel.weights.terms() * (0..3).map(|axis| filter[axis].div_ceil(pass[axis])).product::<usize>()
    }

    fn tiling(&self, slab: [usize; 3], grid: [usize; 3], team: usize, pass: [usize; 3]) -> Option<Tiling> {
        let Self { kernel, site, config, stages_locally, staging } = *self;
        let [lanes, steps, weight_rows, channel_rows] =
            [config.lanes, config.block_steps(), config.weight_rows, config.channel_rows]
                .map(|size| size as usize);
        let (rows, columns) = (slab[0].div_ceil(grid[0]), slab[1].div_ceil(grid[1]));
        let blocks = slab[2].div_ceil(lanes).div_ceil(grid[2]);
        let (passes, pass_rows) = (self.pass_count(pass), kernel.walk(pass, config).weight_rows);
        let chunk = if passes > 1 {
            let positions = site.sums_bytes(stages_locally, config) / (4 * lanes.min(slab[2]));
            let width =
                evened(columns, Some(positions / site.part_rows.unwrap_or(1)).filter(|&most| most > 0)?);
            [evened(rows, positions / width), width, lanes]
        } else {
            // A quarter of each buffer, so that what comes next has room to arrive.
            let room = if kernel.is_uniform() {
                blocks
            } else {
                (weight_rows / pass_rows).min(channel_rows / steps) / 4
            };
            [rows, columns, evened(blocks, room.clamp(1, field_max(BLOCK_BITS))) * lanes]
        };
        let all_blocks =
            if kernel.is_uniform() { 1 } else { blocks * site.outputs(kernel)[2].div_ceil(slab[2]) };
        let holds =
            |blocks: usize| blocks * passes * pass_rows <= weight_rows && blocks * steps <= channel_rows;
        let buffers = self.buffers(slab, pass);
        let (holds_chunk, holds_all) = (holds(1), holds(all_blocks));
        let tiling = Tiling {
            slab,
            grid,
            team,
            chunk,
            pass,
            stages_locally,
            staging,
            holds_chunk,
            holds_all,
            buffers,
            cycles: 0.0,
            instructions: 0,
        };
        Some(self.costed(tiling))
    }
}
