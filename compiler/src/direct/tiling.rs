//! How a kernel is cut.

use std::iter::successors;

use pecring_spec::Config;
use pecring_spec::isa::TAP_BITS;

use super::Site;
use crate::fields::field_max;
use crate::kernel::{Kernel, Pass};
use crate::view::{Bounds, Tile, evened, tiles, whole};

/// What is brought on chip at a time of a source that the cores do not read where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceStaging {
    /// There is room for all of it, so each slab adds only its new rows.
    Whole,
    /// All that a slab reads.
    Slabs,
    /// What a slab reads in one pass, since whole windows do not fit.
    Passes,
}

/// All sizes are rows, columns and channels.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// Outputs that are on chip together.
    pub slab: [usize; 3],
    /// Cores along each axis of a slab.
    pub grid: [usize; 3],
    /// Cores that have the same share, and different passes. Their partial sums meet in the shared memory.
    pub team: usize,
    /// Outputs of one instruction.
    pub chunk: [usize; 3],
    /// The part of the filter that one instruction applies.
    pub pass: [usize; 3],
    /// Whether operands are staged in the local memories, where reads never wait for a bank.
    pub stages_locally: bool,
    pub staging: SourceStaging,
    /// Whether a core's buffers hold the constants of all passes of a chunk, and those of all its chunks.
    pub holds_chunk: bool,
    pub holds_all: bool,
    /// The count and the bytes of the staging buffers of the source, the side operand and the destination.
    pub buffers: [(usize, usize); 3],
    /// A quick estimate, for comparing tilings.
    pub cycles: f32,
    /// About how many instructions it takes.
    pub instructions: usize,
}

/// The largest count up to `most` that fits, where every smaller one fits too.
pub(super) fn largest(most: usize, fits: impl Fn(usize) -> bool) -> Option<usize> {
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
    taps.flat_map(|taps| (0..kernel.weights.terms()).map(move |term| Pass { taps, term })).collect()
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
