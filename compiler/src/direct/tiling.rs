//! Chooses how a kernel is cut, within the memories and the instructions' fields.

use std::iter::successors;

use pecring_spec::Config;
use pecring_spec::isa::{BLOCK_BITS, COUNT_BITS, Operator, TAP_BITS};

use super::Site;
use crate::code::field_max;
use crate::kernel::{Kernel, Pass};
use crate::view::{Bounds, Tile, evened, tiles, whole};

/// All sizes are rows, columns and channels.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// Outputs that are on chip together.
    pub slab: [usize; 3],
    /// Cores along each axis of a slab.
    pub grid: [usize; 3],
    /// Outputs of one instruction.
    pub chunk: [usize; 3],
    /// The part of the filter that one instruction applies.
    pub pass: [usize; 3],
    /// Whether the source is staged for each pass, since whole windows do not fit.
    pub stages_passes: bool,
    /// Whether a core's buffers hold the constants of all passes of a chunk, and those of all its chunks.
    pub holds_chunk: bool,
    pub holds_all: bool,
    /// The count and the bytes of the staging buffers of the source, the side operand and the destination.
    pub buffers: [(usize, usize); 3],
    /// A quick estimate, for comparing tilings.
    pub cycles: f32,
}

/// The largest count up to `most` that fits, where every smaller one fits too.
fn largest(most: usize, fits: impl Fn(usize) -> bool) -> Option<usize> {
    if fits(most) {
        return Some(most);
    }
    let (mut good, mut bad) = (0, most);
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *(if fits(middle) { &mut good } else { &mut bad }) = middle;
    }
    (good > 0).then_some(good)
}

/// Sizes that cut `count` evenly into 1, 2, 4 and more runs.
pub fn halvings(count: usize) -> impl Iterator<Item = usize> {
    successors(Some(count), |&size| (size > 1).then(|| size.div_ceil(2)))
}

/// The largest pass within `filter` that takes at most `weight_rows`, fits the fields and passes `fits`.
pub fn pass_size(
    kernel: &Kernel,
    filter: [usize; 3],
    weight_rows: usize,
    config: &Config,
    fits: impl Fn([usize; 3]) -> bool,
) -> Option<[usize; 3]> {
    let most_taps = field_max(TAP_BITS);
    let fits = |size: [usize; 3]| {
        let walk = kernel.walk(size, config);
        walk.weight_rows <= weight_rows
            && walk.tap_rows.max(walk.tap_columns) <= most_taps
            && (size[0] == 1 || kernel.window.dilation[0] <= most_taps)
            && fits(size)
    };
    let mut size = filter;
    for axis in 0..3 {
        let with = |count| std::array::from_fn(|other| if other == axis { count } else { size[other] });
        if let Some(most) = largest(size[axis], |count| fits(with(count))) {
            // Whole beats keep the scans of a cut run aligned.
            let unit = if axis == 2 && most < size[2] { config.scan_bytes() as usize } else { 1 };
            let unit = if most >= unit { unit } else { 1 };
            return Some(with(evened(size[axis].div_ceil(unit), most / unit) * unit));
        }
        size[axis] = 1;
    }
    None
}

pub fn passes(kernel: &Kernel, size: [usize; 3]) -> Vec<Pass> {
    let taps = tiles(whole(kernel.filter_dims()), size);
    taps.flat_map(|taps| (0..kernel.terms).map(move |term| Pass { taps, term })).collect()
}

/// What is staged of the source for `taps` of a slab. A part moves, so its rows are not clipped.
pub(super) fn staged_bounds(kernel: &Kernel, site: &Site, slab: &Tile, taps: &Tile) -> Bounds {
    let reach = kernel.source_bounds(slab, taps);
    let mut bounds = reach.intersection(&Bounds::image(kernel.source.dims));
    if site.part_rows.is_some() {
        (bounds.start[0], bounds.dims[0]) = (reach.start[0], reach.dims[0]);
    }
    bounds
}

/// A search for one kernel's tiling, with or without staging each pass.
pub(super) struct Search<'a> {
    pub kernel: &'a Kernel,
    pub site: &'a Site,
    pub config: &'a Config,
    pub stages_passes: bool,
}

impl Tiling {
    /// The fastest tiling. Only a site in a fused group can lack the room for any.
    pub fn choose(kernel: &Kernel, site: &Site, config: &Config) -> Option<Self> {
        [false, true]
            .into_iter()
            .find_map(|stages_passes| Search { kernel, site, config, stages_passes }.best())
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
                    // All the outputs need one buffer of each kind, and may fit where half of them need two.
                    let heights = halvings(most)
                        .filter(|&height| height >= least[0] && self.fits([height, width, depth], pass));
                    for height in heights.take(if staged { 5 } else { 1 }) {
                        let tilings = self.grids([height, width, depth], pass);
                        best = best.into_iter().chain(tilings).min_by(|a, b| a.cycles.total_cmp(&b.cycles));
                    }
                }
            }
        }
        best
    }

    /// The largest box of the source that a slab stages at once.
    pub fn staged_source(&self, slab: [usize; 3], pass: [usize; 3]) -> [usize; 3] {
        let taps = if self.stages_passes { pass } else { self.kernel.filter_dims() };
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
        let one_source = slab[..2] == outputs[..2] && kernel.convolves() && !self.stages_passes;
        let single = [one_source || slab == outputs && !self.stages_passes, slab == outputs, slab == outputs];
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
            && staging <= site.staging(config).1.len()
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
        grids.filter_map(move |grid| self.tiling(slab, grid, pass))
    }

    pub fn pass_count(&self, pass: [usize; 3]) -> usize {
        let filter = self.kernel.filter_dims();
        self.kernel.terms * (0..3).map(|axis| filter[axis].div_ceil(pass[axis])).product::<usize>()
    }

    fn tiling(&self, slab: [usize; 3], grid: [usize; 3], pass: [usize; 3]) -> Option<Tiling> {
        let Self { kernel, site, config, stages_passes } = *self;
        let [lanes, steps, weight_rows, channel_rows] =
            [config.lanes, config.block_steps(), config.weight_rows, config.channel_rows]
                .map(|size| size as usize);
        let (rows, columns) = (slab[0].div_ceil(grid[0]), slab[1].div_ceil(grid[1]));
        let blocks = slab[2].div_ceil(lanes).div_ceil(grid[2]);
        let (passes, pass_rows) = (self.pass_count(pass), kernel.walk(pass, config).weight_rows);
        let chunk = if passes > 1 {
            let positions = site.sums_bytes(config) / (4 * lanes.min(slab[2]));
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
        let tiling =
            Tiling { slab, grid, chunk, pass, stages_passes, holds_chunk, holds_all, buffers, cycles: 0.0 };
        Some(Tiling { cycles: self.cycles(&tiling), ..tiling })
    }
}
