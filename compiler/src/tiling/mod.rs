//! The tile search. A dataflow describes what fits and what each tiling costs, as a [`TileSpace`], and
//! [`search`] picks the sizes to try.

mod arrange;
mod downwards;
mod two_of_four;

use std::iter::successors;

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_spec::Config;
use pecring_spec::isa::{BLOCK_BITS, COUNT_BITS, SPARSE_GROUP, TAP_BITS};

pub use arrange::arrange;
pub use downwards::downwards;

use crate::cost::engine::typical_pace;
use crate::estimate::Load;
use crate::fields::field_max;
use crate::kernel::{Kernel, Pass};
use crate::target::Target;
use crate::view::{Dims, evened, tiles, whole, with};

/// The quick estimate cannot be trusted to rank tilings that are within this ratio.
const CLOSE: f32 = 1.15;
/// Most tilings of a kernel that the event model is asked to compare.
const SHORTLIST: usize = 5;

/// Staging buffers can always have this much, in the shared memory or else in the local ones.
pub fn least_staging_bytes(config: &Config) -> usize {
    if config.has_shared() { 2048 } else { config.local_bytes() as usize / 4 * 3 }
}

/// Where a search looks.
pub struct Extent {
    /// The largest tile, and the smallest.
    pub most: Dims,
    pub least: Dims,
    /// The largest pass, and the most weight rows that it may take for a block.
    pub filter: Dims,
    pub weight_rows: usize,
    /// How many sizes to try on each axis of the tile, from the largest that fits on.
    pub tile_sizes: Dims,
    /// Likewise, for the pass.
    pub pass_sizes: usize,
}

/// The ways in which one dataflow can cut one kernel.
pub trait TileSpace {
    type Tiling;

    fn kernel(&self) -> &Kernel;

    fn extent(&self) -> Extent;

    /// Whether the memories and the instructions' fields have room for a tile and a pass of these sizes.
    fn fits(&self, tile: Dims, pass: Dims) -> bool;

    /// Tiles to try beside the halvings of `tile`, which is as tall as fits.
    fn other_tiles(&self, _tile: Dims) -> Vec<Dims> {
        Vec::new()
    }

    /// The tilings that have these sizes, which fit.
    fn tilings(&self, tile: Dims, pass: Dims) -> Vec<(Self::Tiling, Load)>;
}

/// A tiling that a search has found.
#[derive(Clone, Copy, Debug)]
pub struct Found<T> {
    pub tiling: T,
    pub load: Load,
    /// By the quick estimate.
    pub cycles: f32,
}

/// Of equally fast tilings, the first.
pub fn fastest<T>(found: impl IntoIterator<Item = Found<T>>) -> Option<Found<T>> {
    found.into_iter().min_by(|a, b| a.cycles.total_cmp(&b.cycles))
}

/// The fastest tiling of each `kind` that comes close to the fastest of all, fastest first.
pub fn shortlist<T, K: PartialEq>(mut found: Vec<Found<T>>, kind: impl Fn(&T) -> K) -> Vec<Found<T>> {
    let least = found.iter().map(|found| found.cycles).fold(f32::INFINITY, f32::min);
    found.retain(|found| found.cycles <= CLOSE * least);
    found.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
    let mut kinds = Vec::new();
    found.retain(|found| {
        let kind = kind(&found.tiling);
        let is_new = kinds.len() < SHORTLIST && !kinds.contains(&kind);
        kinds.extend(is_new.then_some(kind));
        is_new
    });
    found
}

/// The tilings worth comparing, largest first. There is none if nothing fits.
pub fn search<S: TileSpace>(space: &S, target: &Target) -> Vec<Found<S::Tiling>> {
    let extent = space.extent();
    let mut found = Vec::new();
    for pass in pass_sizes(space, &extent, target.config) {
        for tile in tile_sizes(space, &extent, pass, target.config) {
            let tilings = space.tilings(tile, pass).into_iter();
            found.extend(tilings.map(|(tiling, load)| Found { tiling, load, cycles: load.cycles(target) }));
        }
    }
    found
}

/// A large pass saves partial sums. A smaller one leaves room for the next to arrive, and for larger tiles.
fn pass_sizes(space: &impl TileSpace, extent: &Extent, config: &Config) -> Vec<Dims> {
    let kernel = space.kernel();
    let block = with(extent.least, Channels, extent.most[Channels].min(config.lanes as usize));
    let within = |weight_rows: usize| {
        let size =
            |tile| largest_pass(kernel, extent.filter, weight_rows, config, |pass| space.fits(tile, pass));
        // Where there can be only one pass, the block gives way and not the window.
        let mut sizes = [block, extent.least].into_iter().filter_map(size);
        sizes.find(|&pass| !kernel.takes_one_pass() || pass == extent.filter)
    };
    let half = within(extent.weight_rows / 2);
    let smaller = successors(half, |&pass| within(kernel.walk(pass, config).weight_rows / 2));
    let mut passes: Vec<_> =
        within(extent.weight_rows).into_iter().chain(smaller).take(extent.pass_sizes).collect();
    passes.dedup();
    passes
}

fn tile_sizes(space: &impl TileSpace, extent: &Extent, pass: Dims, config: &Config) -> Vec<Dims> {
    let ([rows, columns, channels], least_rows) = (extent.most, extent.least[Height]);
    let (lanes, fits) = (config.lanes as usize, |tile: Dims| space.fits(tile, pass));
    let blocks = halvings(channels.div_ceil(lanes)).map(|blocks| (blocks * lanes).min(channels));
    let depths = blocks.chain(halvings(lanes.min(channels)).skip(1));
    let mut sizes = Vec::new();
    for depth in depths.filter(|&depth| fits([least_rows, 1, depth])).take(extent.tile_sizes[Channels]) {
        let widths = halvings(columns).filter(|&width| fits([least_rows, width, depth]));
        for width in widths.take(extent.tile_sizes[Width]) {
            let tallest = largest(rows, |height| fits([height.max(least_rows), width, depth])).unwrap_or(1);
            let heights = halvings(tallest).filter(|&height| height >= least_rows);
            sizes.extend(heights.take(extent.tile_sizes[Height]).map(|height| [height, width, depth]));
            sizes.extend(space.other_tiles([tallest, width, depth]));
        }
    }
    // A smaller tile can take more room, as there are then two of it.
    sizes.retain(|&tile| fits(tile));
    sizes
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
fn halvings(count: usize) -> impl Iterator<Item = usize> {
    successors(Some(count), |&size| (size > 1).then(|| size.div_ceil(2)))
}

/// The largest pass within `filter` that takes at most `weight_rows`, fits the fields and passes `fits`.
fn largest_pass(
    kernel: &Kernel,
    filter: Dims,
    weight_rows: usize,
    config: &Config,
    fits: impl Fn(Dims) -> bool,
) -> Option<Dims> {
    let most_taps = field_max(TAP_BITS);
    let fits = |size: Dims| {
        let walk = kernel.walk(size, config);
        walk.weight_rows <= weight_rows
            && walk.index_rows <= config.index_rows() as usize
            && walk.tap_rows.max(walk.tap_columns) <= most_taps
            && (size[Height] == 1 || kernel.window.dilation[Height] <= most_taps)
            && fits(size)
    };
    let mut size = filter;
    for axis in Axis::ALL {
        let depth_unit = kernel.weights.matrix().map_or(1, |matrix| matrix.depth_unit);
        let least = if axis == Channels { kernel.channel_units()[1].max(depth_unit) } else { 1 };
        if let Some(units) = largest(size[axis] / least, |units| fits(with(size, axis, units * least))) {
            let most = units * least;
            // Whole beats keep the scans of a cut run aligned.
            let unit = if axis == Channels && most < size[axis] { config.scan_bytes() as usize } else { 1 };
            let least = if axis == Channels && kernel.two_of_four { SPARSE_GROUP as usize } else { least };
            let unit = if most >= unit { unit.max(least) } else { least };
            return (most >= unit)
                .then(|| with(size, axis, evened(size[axis].div_ceil(unit), most / unit) * unit));
        }
        size[axis] = 1;
    }
    None
}

/// Whether one `Compute` can describe a `pass` over `outputs`, whose source has `pixel` elements a pixel.
pub fn fits_fields(kernel: &Kernel, outputs: Dims, pass: Dims, pixel: usize, config: &Config) -> bool {
    let [rows, columns, channels] = kernel.reach(outputs, pass);
    rows.max(outputs[Width]) <= field_max(COUNT_BITS)
        && (outputs[Height] == 1 || kernel.window.stride[Height] <= field_max(TAP_BITS))
        && ((columns - 1) * pixel + channels) * kernel.source.data_type.bytes()
            <= field_max(config.address_bits())
}

/// Whether a core's buffers hold `weight_rows`, and the biases and scales of `blocks` of `width` channels, at once.
pub fn holds(weight_rows: usize, blocks: usize, width: usize, config: &Config) -> bool {
    weight_rows <= config.weight_rows as usize
        && blocks * width.div_ceil(config.step_lanes() as usize) <= config.channel_rows as usize
}

/// Whether one `Compute` can make all of a kernel, if its operands are on chip.
pub fn is_one_task(kernel: &Kernel, config: &Config) -> bool {
    let (filter, blocks) = (kernel.filter_dims(), kernel.dest.dims[Channels].div_ceil(config.lanes as usize));
    let fits = |pass| {
        holds(blocks * kernel.walk(pass, config).weight_rows, blocks, config.lanes as usize, config)
            && fits_fields(kernel, kernel.dest.dims, pass, kernel.source.strides[Width], config)
    };
    let pass = largest_pass(kernel, filter, usize::MAX, config, fits);
    pass.is_some_and(|pass| kernel.pass_count(pass) == 1) && blocks <= field_max(BLOCK_BITS)
}

/// Cycles of one core for all of an arranged kernel, if its operands are on chip and it takes one pass.
pub fn kernel_cycles(kernel: &Kernel, config: &Config) -> f32 {
    let [rows, columns, channels] = kernel.dest.dims;
    let pace = typical_pace(kernel, kernel.filter_dims(), channels, false, config);
    (rows * channels.div_ceil(config.lanes as usize)) as f32 * (columns as f32 * pace.position + pace.row)
}

/// Whether one pass of at most `weight_rows` can apply a kernel's whole filter.
pub fn is_one_pass(kernel: &Kernel, weight_rows: usize, config: &Config) -> bool {
    let pass = largest_pass(kernel, kernel.filter_dims(), weight_rows, config, |_| true);
    pass.is_some_and(|pass| kernel.pass_count(pass) == 1)
}

/// The passes of `size` that apply all of `filter`, with each term of the weights.
pub fn passes(kernel: &Kernel, filter: Dims, size: Dims) -> Vec<Pass> {
    let taps = tiles(whole(filter), size);
    taps.flat_map(|taps| (0..kernel.weights.terms()).map(move |term| Pass { taps, term })).collect()
}
