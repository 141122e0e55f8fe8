//! Chooses the bands of each kernel of a run.
//!
//! What a kernel's bands cost depends on where its inputs were made, so a beam search carries the best few
//! choices for the kernels so far on to the next.

use std::iter::successors;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use pecring_model::Axis::Channels;

use super::bands::Bands;
use super::region::{Region, Windows};
use super::traffic::{add_handover, add_loads, add_stores};
use crate::estimate::{Cycles, Load};
use crate::kernel::Kernel;
use crate::target::Target;
use crate::tiling::arrange;
use crate::view::{StorageId, volume};

/// How many of the fastest paths are carried on. The one that leaves the most memory goes with them.
const BEAM: usize = 12;
/// Most kernels of a layer. Every piece of a tensor is compared with every read of it.
const MAX_KERNELS: usize = 16;

#[derive(Clone)]
pub struct Choice {
    pub layer: usize,
    pub bands: Arc<Bands>,
    pub cycles: Cycles,
}

/// A storage that is in the cores, and still to be read.
#[derive(Clone)]
struct Live {
    storage: StorageId,
    windows: Windows,
    bytes: usize,
    /// The most that has been in a core beside it.
    beside: usize,
}

/// The choices up to some kernel, the latest first.
struct Path {
    choice: Choice,
    before: Option<Rc<Path>>,
    cycles: f32,
    live: Vec<Live>,
}

/// The paths that are carried on. None stands for the one that has no kernel yet.
type Beam = Vec<Option<Rc<Path>>>;

fn earlier(path: &Option<Rc<Path>>) -> impl Iterator<Item = &Path> {
    successors(path.as_deref(), |path| path.before.as_deref())
}

fn cycles_of(path: &Option<Rc<Path>>) -> f32 {
    path.as_ref().map_or(0.0, |path| path.cycles)
}

struct Search<'a> {
    target: &'a Target<'a>,
    layers: Range<usize>,
    /// What the buffers may take of a local memory.
    room: usize,
    most_waves: usize,
}

/// The best few ways to run some layers in `room` bytes of each core, the fastest first. Fails with the first layer
/// that does not fit.
pub fn choices(
    target: &Target,
    layers: &Range<usize>,
    room: usize,
    most_waves: usize,
) -> Result<Vec<Vec<Choice>>, usize> {
    let (search, config) = (Search { target, layers: layers.clone(), room, most_waves }, target.config);
    let mut beam: Beam = vec![None];
    for layer in layers.clone() {
        let kernels = &target.network.layers[layer].kernels;
        if kernels.len() > MAX_KERNELS || !kernels.iter().all(Kernel::can_be_cut_anywhere) {
            return Err(layer);
        }
        for kernel in kernels {
            // As it stands, a kernel may fit better with the bands of its inputs.
            let mut forms =
                vec![arrange(kernel, false, config), arrange(kernel, true, config), vec![kernel.clone()]];
            forms.dedup_by(|a, b| a.iter().map(|kernel| kernel.dest).eq(b.iter().map(|kernel| kernel.dest)));
            let extend = |beam: Beam, kernel| search.extend(&beam, layer, kernel);
            beam = search
                .prune(forms.into_iter().flat_map(|form| form.into_iter().fold(beam.clone(), extend)), layer);
            if beam.is_empty() {
                return Err(layer);
            }
        }
    }
    let in_order = |path| {
        let mut choices: Vec<_> = earlier(path).map(|path| path.choice.clone()).collect();
        choices.reverse();
        choices
    };
    Ok(beam.iter().map(in_order).collect())
}

impl Search<'_> {
    fn is_kept(&self, storage: StorageId) -> bool {
        self.target.is_inside(storage, &self.layers)
    }

    fn prune(&self, paths: impl Iterator<Item = Option<Rc<Path>>>, layer: usize) -> Beam {
        let mut paths: Beam = paths.collect();
        paths.sort_by(|a, b| cycles_of(a).total_cmp(&cycles_of(b)));
        let waits = |live: &&Live| self.target.lifetimes[live.storage.0].end > layer + 1;
        let held = |path: &Rc<Path>| path.live.iter().filter(waits).map(|live| live.bytes).sum::<usize>();
        let smallest = (0..paths.len()).min_by_key(|&index| paths[index].as_ref().map(held));
        let kept =
            paths.into_iter().enumerate().filter(|&(index, _)| index < BEAM || Some(index) == smallest);
        kept.map(|(_, path)| path).collect()
    }

    /// For each way to share a kernel, the fastest path that ends with it. `beam` has the fastest first.
    fn extend(&self, beam: &Beam, layer: usize, kernel: Kernel) -> Beam {
        let (target, starving) = (self.target, self.starving(layer));
        let fastest = |bands: Arc<Bands>| {
            let mut own = Load { exposed: 0.0, ..bands.load };
            if bands.fills_weight_buffer(target) {
                own.exposed += starving.min(own.computing);
            }
            if !self.is_kept(bands.kernel.dest.storage) {
                add_stores(&mut own, &bands, target);
            }
            for (operand, _) in
                bands.kernel.reads().enumerate().filter(|(_, view)| !self.is_kept(view.storage))
            {
                add_loads(&mut own, &bands, operand, target);
            }
            let (least, mut best) = (own.cycles(target), None::<Path>);
            for before in beam {
                let to_beat = best.as_ref().map_or(f32::INFINITY, |best| best.cycles) - cycles_of(before);
                if least >= to_beat {
                    break;
                }
                let Some(live) = self.live_after(before, layer, &bands) else { continue };
                let cycles = self.cycles(before, &bands, own);
                if cycles.total < to_beat {
                    let choice = Choice { layer, bands: bands.clone(), cycles };
                    best = Some(Path {
                        choice,
                        before: before.clone(),
                        cycles: cycles_of(before) + cycles.total,
                        live,
                    });
                }
            }
            best.map(|best| Some(Rc::new(best)))
        };
        self.prune(Bands::all(kernel, self.most_waves, target).into_iter().filter_map(fastest), layer)
    }

    /// `load` is the kernel's without the copies between cores.
    fn cycles(&self, before: &Option<Rc<Path>>, bands: &Bands, mut load: Load) -> Cycles {
        for (operand, view) in bands.kernel.reads().enumerate().filter(|(_, view)| self.is_kept(view.storage))
        {
            let first_layer = self.target.lifetimes[view.storage.0].start;
            for path in earlier(before).take_while(|path| path.choice.layer >= first_layer) {
                if path.choice.bands.kernel.dest.storage == view.storage {
                    let maker = (&*path.choice.bands, cycles_of(before) - path.cycles);
                    add_handover(&mut load, maker, bands, operand, self.target);
                }
            }
        }
        Cycles::of(&load, self.target)
    }

    /// What the next convolution loses if none of its weights can come early.
    fn starving(&self, layer: usize) -> f32 {
        let (config, later) = (self.target.config, &self.target.network.layers[layer + 1..]);
        let mut kernels = later.iter().flat_map(|layer| &layer.kernels);
        kernels.find(|kernel| kernel.convolves() && kernel.has_filters()).map_or(0.0, |next| {
            let weights = (volume(next.filter_dims()) * next.dest.dims[Channels]) as f32;
            let computing = weights * next.dest.pixels() as f32 * next.density / config.multipliers() as f32;
            let early = (config.multipliers() / config.multipliers_per_pec * config.weight_rows / 2) as f32;
            let cycles = |bytes: f32| bytes / self.target.memory.program.bytes_per_cycle as f32;
            (cycles(weights) - computing).clamp(0.0, cycles(early))
        })
    }

    /// What the cores hold once `bands` have run, if they have room for that. A buffer that grows for its reader
    /// is that large from the start.
    fn live_after(&self, before: &Option<Rc<Path>>, layer: usize, bands: &Bands) -> Option<Vec<Live>> {
        let config = self.target.config;
        let is_live = |live: &&Live| self.target.lifetimes[live.storage.0].end > layer;
        let mut all: Vec<_> = before.iter().flat_map(|path| &path.live).filter(is_live).cloned().collect();
        let pieces: Vec<Region> = bands.waves.iter().flatten().map(|band| band.dest).collect();
        for (view, regions) in bands.kernel.views().zip(bands.reads.iter().chain([&pieces])) {
            let storage = view.storage;
            let known = all.iter().position(|live| live.storage == storage && self.is_kept(storage));
            let index = known.unwrap_or_else(|| {
                all.push(Live { storage, windows: Windows::new(config), bytes: 0, beside: 0 });
                all.len() - 1
            });
            regions.iter().for_each(|region| all[index].windows.cover(region, config));
            all[index].bytes = all[index].windows.bytes(config);
        }
        let total = bands.cut.sums_bytes + all.iter().map(|live| live.bytes).sum::<usize>();
        all.iter_mut().for_each(|live| live.beside = live.beside.max(total - live.bytes));
        let fits = all.iter().all(|live| live.bytes + live.beside <= self.room);
        all.retain(|live| self.is_kept(live.storage));
        fits.then_some(all)
    }
}
