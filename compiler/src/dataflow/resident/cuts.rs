//! Chooses how the cores share a kernel, given where its inputs were made.

use std::collections::HashSet;

use pecring_model::Axis::{self, Channels};

use super::region::Region;
use crate::dataflow::direct::{Cut, KernelSite, load_of};
use crate::estimate::{BARRIER, Cycles, copy_cycles, move_cycles};
use crate::kernel::Kernel;
use crate::target::Target;
use crate::view::{Bounds, Tile, View, hull, is_empty, volume, whole, with};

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
    pub cut: Cut,
    pub waves: Vec<Vec<Band>>,
    /// The most local memory that any core needs for the operands.
    pub bytes: usize,
}

impl Bands {
    fn new(kernel: &Kernel, [lines, blocks]: [usize; 2], waves: usize, lanes: usize) -> Self {
        let (axis, all) = (kernel.dest.outer_axis(), whole(kernel.dest.dims));
        let band = |wave: usize, core: usize| {
            // Neighbours go in opposite directions, so they make the rows next to each other at the same time.
            let wave = if (core / blocks).is_multiple_of(2) { wave } else { waves - 1 - wave };
            let mut outputs = with(all, axis, all[axis].share(core / blocks, lines, 1).share(wave, waves, 1));
            outputs[Channels] = all[Channels].share(core % blocks, blocks, lanes);
            (!is_empty(&outputs)).then(|| {
                let region = |view: View, bounds: Bounds| Region {
                    core,
                    view,
                    bounds: bounds.intersection(&Bounds::image(view.dims)),
                };
                let source = region(kernel.source, kernel.source_bounds(&outputs, &kernel.whole_pass().taps));
                let side = kernel.side.map(|(_, view)| region(view, Bounds::of(&kernel.side_tile(&outputs))));
                Band {
                    outputs,
                    reads: [source].into_iter().chain(side).collect(),
                    dest: region(kernel.dest, Bounds::of(&outputs)),
                }
            })
        };
        let grid = with(with([1; 3], axis, lines), Channels, blocks);
        let tile = with(kernel.dest.dims, axis, all[axis].count.div_ceil(lines).div_ceil(waves) * lines);
        let waves: Vec<Vec<_>> = (0..waves)
            .map(|wave| (0..lines * blocks).filter_map(|core| band(wave, core)).collect())
            .collect();

        let mut windows = vec![[0..0, 0..0, 0..0]; lines * blocks];
        for band in waves.iter().flatten() {
            for (window, region) in
                windows[band.dest.core].iter_mut().zip([&band.dest].into_iter().chain(&band.reads))
            {
                *window = hull(window, &region.bytes());
            }
        }
        let bytes =
            windows.iter().map(|windows| windows.iter().map(|window| window.len()).sum()).max().unwrap_or(0);
        Self { cut: Cut { tile, grid, has_helpers: false }, waves, bytes }
    }

    /// With `cores` cores for each band of a single position, all but the first of which only help with passes.
    fn with_helpers(&self, cores: usize) -> Self {
        let member = |band: &Band, member: usize| {
            let core = band.dest.core * cores + member;
            let bounds = if member == 0 { band.dest.bounds } else { Bounds::image([0; 3]) };
            let reads = band.reads.iter().map(|&read| Region { core, ..read }).collect();
            Band { outputs: band.outputs, reads, dest: Region { core, bounds, ..band.dest } }
        };
        let bands =
            self.waves.iter().flatten().flat_map(|band| (0..cores).map(move |index| member(band, index)));
        Self { cut: Cut { has_helpers: true, ..self.cut }, waves: vec![bands.collect()], bytes: self.bytes }
    }
}

/// The fastest bands that take at most `budget` bytes of a core, or else the smallest. None if the kernel cannot be
/// cut at all. `made` gives the regions of a view's storage that the cores have made, or None if it is off chip.
pub fn choose(
    kernel: &Kernel,
    target: &Target,
    budget: usize,
    made: impl Fn(&View) -> Option<Vec<Region>>,
) -> Option<(Bands, Cycles)> {
    let (cores, lanes) = (target.config.cores as usize, target.config.lanes as usize);
    let extent = kernel.dest.dims[kernel.dest.outer_axis()];
    let (stores, made): (_, Vec<_>) = (made(&kernel.dest).is_none(), kernel.reads().map(made).collect());
    let mut found = Vec::new();
    for blocks in 1..=cores.min(kernel.dest.dims[Channels].div_ceil(lanes)) {
        let lines = extent.min(cores / blocks);
        for waves in WAVES.into_iter().filter(|waves| waves * lines <= extent) {
            let bands = Bands::new(kernel, [lines, blocks], waves, lanes);
            let has_idle_cores = kernel.convolves() && kernel.dest.pixels() == 1 && cores / blocks > 1;
            let helped = has_idle_cores.then(|| bands.with_helpers(cores / blocks));
            for bands in [bands].into_iter().chain(helped) {
                found.extend(cycles(kernel, &bands, &made, stores, target).map(|cycles| (bands, cycles)));
            }
        }
    }
    let excess = |bands: &Bands| bands.bytes.saturating_sub(budget);
    found.into_iter().min_by(|(a, first), (b, second)| {
        excess(a).cmp(&excess(b)).then(first.total.total_cmp(&second.total))
    })
}

/// `made` has the regions of each input, as for [`choose`].
fn cycles(
    kernel: &Kernel,
    bands: &Bands,
    made: &[Option<Vec<Region>>],
    stores: bool,
    target: &Target,
) -> Option<Cycles> {
    let mut load = load_of(kernel, &KernelSite::cut(target, kernel, bands.cut))?;
    let (cores, word) = (target.config.cores as usize, target.config.word_bytes() as usize);
    let (mut loaded, mut sends) = (HashSet::new(), 0);
    // The cycles of each link, and of each mover.
    let (mut links, mut movers) = (vec![0.0; 2 * cores], vec![0.0; cores]);
    // A piece is sent once to each core, however many of its waves read it.
    let mut sent = HashSet::new();
    for band in bands.waves.iter().flatten() {
        for (read, made) in band.reads.iter().zip(made) {
            if made.is_none() && loaded.insert((read.view.storage, read.bytes())) {
                load.reading += copy_cycles(&read.view, read.bounds.dims, target);
            }
            for (piece, region) in
                made.iter().flatten().enumerate().filter(|(_, region)| region.core != read.core)
            {
                let Some(bounds) = region.read_by(read) else { continue };
                if !sent.insert((read.view.storage, piece, read.core)) {
                    continue;
                }
                let pixels = Axis::PLANE.iter().map(|&axis| bounds.dims[axis]).product::<usize>();
                let is_sliced = bounds.dims[Channels] < region.view.dims[Channels];
                let bytes = if is_sliced {
                    pixels * bounds.dims[Channels].next_multiple_of(word)
                } else {
                    volume(bounds.dims)
                };
                let [from, to] = [region.core, read.core].map(|core| core as u32);
                target
                    .config
                    .ring_path(from, to)
                    .for_each(|link| links[link as usize] += (bytes / word) as f32);
                movers[region.core] +=
                    move_cycles(bytes, target) + target.config.ring_latency(from, to) as f32;
                sends += 1;
            }
        }
        load.writing += if stores { copy_cycles(&kernel.dest, band.dest.bounds.dims, target) } else { 0.0 };
    }
    load.moving = links.into_iter().chain(movers).fold(0.0, f32::max);
    load.instructions += sends as f32;
    let waves = bands.waves.len() as f32;
    load.exposed += (load.reading + load.writing + load.moving + BARRIER * f32::from(sends > 0)) / waves;
    Some(Cycles::of(&load, target))
}
