//! The ways in which the cores can share a kernel.

use std::sync::Arc;

use pecring_model::Axis::Channels;
use pecring_spec::isa::SUM_BYTES;

use super::region::{Region, enclosing};
use crate::dataflow::direct::Cut;
use crate::dataflow::stacked::Stacking;
use crate::estimate::Load;
use crate::kernel::Kernel;
use crate::target::Target;
use crate::view::{Bounds, Span, Tile, View, is_empty, whole, with};

/// The counts of waves that are tried. With several, one wave's copies run beside another's computing.
const WAVES: [usize; 4] = [1, 2, 3, 6];

/// What one core computes in one wave.
#[derive(Clone, Debug)]
pub struct Band {
    pub outputs: Tile,
    /// The source, and any side operand.
    pub reads: Vec<Region>,
    pub dest: Region,
}

/// A kernel's bands, wave by wave.
pub struct Bands {
    pub kernel: Arc<Kernel>,
    pub cut: Cut,
    /// If the cores share the depth. Only the cut's room for sums counts then.
    pub stacking: Option<Stacking>,
    pub waves: Vec<Vec<Band>>,
    /// For each operand, all that each core reads of it.
    pub reads: Vec<Vec<Region>>,
    /// Without any copies.
    pub load: Load,
}

/// Run `index` of `parts`. It lies at the same fraction of every image, whatever the image's size, so a core's
/// band is mostly made of what that core made in the layer before.
fn in_proportion(all: Span, index: usize, parts: usize) -> Span {
    let [first, end] = [index, index + 1].map(|index| index * all.count / parts);
    all.run(first, end - first)
}

/// The cores form `lines` bands of positions, each of `blocks` shares of the channels.
fn list(kernel: &Kernel, [lines, blocks]: [usize; 2], waves: usize, lanes: usize) -> Vec<Vec<Band>> {
    let (axis, all) = (kernel.dest.outer_axis(), whole(kernel.dest.dims));
    let band = |wave: usize, core: usize| {
        // Neighbours go in opposite directions, so they make the rows next to each other at the same time.
        let wave = if (core / blocks).is_multiple_of(2) { wave } else { waves - 1 - wave };
        let mut outputs =
            with(all, axis, in_proportion(all[axis], core / blocks, lines).share(wave, waves, 1));
        outputs[Channels] = all[Channels].share(core % blocks, blocks, lanes);
        (!is_empty(&outputs)).then(|| {
            let region = |view: View, bounds: Bounds| Region {
                core,
                view,
                bounds: bounds.intersection(&Bounds::image(view.dims)),
            };
            let source = region(kernel.source, kernel.source_bounds(&outputs, &kernel.whole_pass().taps));
            let side = kernel.side.map(|(_, view)| region(view, Bounds::of(&kernel.side_tile(&outputs))));
            let dest = region(kernel.dest, Bounds::of(&outputs));
            Band { outputs, reads: [source].into_iter().chain(side).collect(), dest }
        })
    };
    (0..waves).map(|wave| (0..lines * blocks).filter_map(|core| band(wave, core)).collect()).collect()
}

/// Gives each band `cores` cores, all but the first of which only help with passes.
fn with_helpers(bands: &[Band], cores: usize) -> Vec<Band> {
    let member = |band: &Band, member: usize| {
        let core = band.dest.core * cores + member;
        let bounds = if member == 0 { band.dest.bounds } else { Bounds::image([0; 3]) };
        let reads = band.reads.iter().map(|&read| Region { core, ..read }).collect();
        Band { outputs: band.outputs, reads, dest: Region { core, bounds, ..band.dest } }
    };
    bands.iter().flat_map(|band| (0..cores).map(move |index| member(band, index))).collect()
}

impl Bands {
    /// None if the cut has no tiling. It keeps its room for partial sums only if it may need them.
    fn new(kernel: &Arc<Kernel>, cut: Cut, waves: Vec<Vec<Band>>, target: &Target) -> Option<Self> {
        let rows = kernel.walk(kernel.filter_dims(), target.config).weight_rows;
        let is_shallow = !cut.has_helpers && 2 * rows <= target.config.weight_rows as usize;
        let mut cuts = is_shallow.then_some(Cut { sums_bytes: 0, ..cut }).into_iter().chain([cut]);
        let (cut, load) = cuts.find_map(|cut| Some((cut, cut.load(kernel, target)?)))?;
        let of_operand = |operand: usize| {
            let mut cores: Vec<Option<Region>> = vec![None; target.config.cores as usize];
            let reads = waves.iter().flatten().map(|band| band.reads[operand]);
            for read in reads.filter(|read| !read.bounds.is_empty()) {
                let all = cores[read.core].get_or_insert(read);
                all.bounds = enclosing(all.bounds, read.bounds);
            }
            cores.into_iter().flatten().collect()
        };
        let reads = (0..kernel.reads().count()).map(of_operand).collect();
        Some(Self { kernel: kernel.clone(), cut, stacking: None, waves, reads, load })
    }

    /// Each core reads only its own stretch of a dense layer's input, which is about what it made of an image.
    fn stacked(kernel: &Arc<Kernel>, target: &Target) -> Option<Self> {
        let (cores, outputs) = (target.config.cores as usize, whole(kernel.dest.dims));
        let stacking = Stacking::new(kernel, cores, target.config)?;
        let read = |core| {
            let depth = with(whole(kernel.source.dims), Channels, stacking.share(core));
            Region { core, view: kernel.source, bounds: Bounds::of(&depth) }
        };
        let band = |core| {
            let bounds = if core + 1 == cores { Bounds::of(&outputs) } else { Bounds::image([0; 3]) };
            Band { outputs, reads: vec![read(core)], dest: Region { core, view: kernel.dest, bounds } }
        };
        Some(Self {
            kernel: kernel.clone(),
            cut: Cut {
                sums_bytes: stacking.sums_bytes(),
                ..Cut::new(kernel.dest.dims, [1; 3], target.config)
            },
            waves: vec![(0..cores).map(band).collect()],
            reads: vec![(0..cores).map(read).collect()],
            load: stacking.load(target),
            stacking: Some(stacking),
        })
    }

    pub fn all(kernel: Kernel, most_waves: usize, target: &Target) -> Vec<Arc<Self>> {
        let (kernel, config) = (Arc::new(kernel), target.config);
        let (cores, lanes) = (config.cores as usize, config.lanes as usize);
        let (axis, dims) = (kernel.dest.outer_axis(), kernel.dest.dims);
        let most_blocks = dims[Channels].div_ceil(lanes);
        // Any other count leaves cores idle, and gains nothing by it.
        let is_even =
            |&blocks: &usize| blocks == cores / (cores / blocks) || most_blocks.is_multiple_of(blocks);
        let mut all = Vec::from_iter(Self::stacked(&kernel, target));
        for blocks in (1..=cores.min(most_blocks)).filter(is_even) {
            let lines = dims[axis].min(cores / blocks);
            for count in WAVES.into_iter().filter(|&count| count <= most_waves && count * lines <= dims[axis])
            {
                let waves = list(&kernel, [lines, blocks], count, lanes);
                let extent = dims[axis].div_ceil(lines).div_ceil(count);
                let grid = with(with([1; 3], axis, lines), Channels, blocks);
                let cut = Cut::new(with(dims, axis, extent * lines), grid, config);
                if kernel.convolves() && kernel.dest.pixels() == 1 && cores / blocks > 1 {
                    let helped = vec![with_helpers(&waves[0], cores / blocks)];
                    all.extend(Self::new(&kernel, Cut { has_helpers: true, ..cut }, helped, target));
                }
                let positions = kernel.dest.pixels() / dims[axis] * extent;
                let sums_bytes = cut.sums_bytes.min(positions * lanes * SUM_BYTES as usize);
                all.extend(Self::new(&kernel, Cut { sums_bytes, ..cut }, waves, target));
            }
        }
        all.into_iter().map(Arc::new).collect()
    }

    /// Whether its weights take most of the buffer until its last wave, which leaves the next kernel's no room to
    /// come early.
    pub fn fills_weight_buffer(&self, target: &Target) -> bool {
        let (kernel, config) = (&self.kernel, target.config);
        let blocks =
            kernel.dest.dims[Channels].div_ceil(config.lanes as usize).div_ceil(self.cut.grid[Channels]);
        let rows = blocks * kernel.walk(kernel.filter_dims(), config).weight_rows;
        kernel.has_filters() && self.waves.len() > 1 && 2 * rows > config.weight_rows as usize
    }
}
