//! The direct dataflow: nothing is exchanged, and each core reads what its own outputs need.
//!
//! The outputs are cut into tiles, one at a time on chip. The cores share a tile as a grid. A core walks its
//! share in tasks, and each task applies one pass of the filter. Operands that are not on chip go through two
//! staging buffers each, so that the next tile arrives while this one is computed.

mod compact;
mod cut;
mod load;
mod rounds;
mod short;
mod space;
mod staging;
mod tiling;

use std::fmt;
use std::sync::Arc;

use pecring_model::Axis;
use pecring_spec::isa::Space;

pub use compact::Compact;
pub use cut::{Cut, Share, Wave, cut_sums_bytes};
pub use staging::Staging;
use tiling::Tiling;
pub use tiling::{KernelSite, StagingBuffers};

use super::{Label, Outline, Proposal, Scheduler, Site, Unfit};
use crate::code::{MAX_STEPS, core_mask};
use crate::estimate::{BARRIER, Cycles, Load};
use crate::kernel::Kernel;
use crate::lower::LoweredLayer;
use crate::schedule::{KernelEmitter, KernelSchedule, Owners, Place, Round, SegmentSchedule, emit_kernel};
use crate::target::Target;
use crate::tiling::{Found, arrange, downwards, least_staging_bytes};
use crate::view::{StorageId, View};

pub struct Direct;

impl fmt::Display for Direct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("direct")
    }
}

impl Scheduler for Direct {
    fn label(&self) -> Label {
        Label::DIRECT
    }

    fn propose(&self, target: &Target) -> Vec<Proposal> {
        let propose = |(index, layer): (usize, &LoweredLayer)| {
            let room_bytes = workspace_bytes(target, layer, &|id| !target.is_free(id), false);
            let staging = |view: &View| {
                (view.storage, workspace_bytes(target, layer, &|id| id == view.storage, false) / 2)
            };
            let loads =
                loads_on_chip(target, layer, target.config.cores as usize, None, false).unwrap_or_default();
            let cycles = loads
                .iter()
                .fold(Cycles { total: BARRIER, bus: 0.0 }, |sum, load| sum + Cycles::of(load, target));
            Proposal {
                room_bytes,
                staging_bytes: layer.views().map(staging).collect(),
                ..Proposal::single(index, cycles)
            }
        };
        target.network.layers.iter().enumerate().map(propose).collect()
    }

    fn rooms(&self, Outline { target, layers, is_external, is_tight, .. }: &Outline) -> Option<Vec<usize>> {
        Some(vec![workspace_bytes(target, &target.network.layers[layers.start], is_external, *is_tight)])
    }

    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit> {
        schedule_layer(site, None)
    }
}

/// With an `instruction_price`, a kernel that is staged takes its cheapest tiling, whatever the site's variant is.
fn schedule_layer(site: &mut Site, instruction_price: Option<f32>) -> Result<SegmentSchedule, Unfit> {
    // Layers that spill take the two ends of their room in turn, so that one's first tile can arrive during the last
    // tile of the one before.
    let spills = site
        .layer()
        .views()
        .any(|view| site.target.is_free(view.storage) && site.placement.is_external(view.storage));
    let (mut kernels, mut sharing) = (Vec::new(), 0);
    let (config, placement) = (site.target.config, site.placement);
    let arranged = |kernel: &Kernel| {
        let is_shared = kernel.views().all(|view| !placement.is_external(view.storage));
        is_shared
            .then(|| downwards(kernel, config))
            .flatten()
            .unwrap_or_else(|| arrange(kernel, false, config))
    };
    for kernel in site.layer().kernels.iter().flat_map(arranged) {
        let cores = short::cores(&kernel, site.layers.start, site.cores(), site.target);
        let at = KernelSite {
            workspace: site.rooms[0].clone(),
            stages_from_end: spills && site.layers.start % 2 == 1,
            ..KernelSite::new(site.target, &kernel, cores, |view| site.placement.place(view))
        };
        if let Some(round) = short::transfer(&kernel, &at) {
            let (kernel, summary) = (Arc::new(kernel), "one transfer".into());
            let schedule = KernelSchedule { kernel, cores: at.cores, summary, rounds: vec![round] };
            match site.code.as_deref_mut() {
                Some(code) => emit_kernel(code, schedule),
                None => kernels.push(schedule),
            }
            continue;
        }
        let best = match instruction_price.filter(|_| !at.source.is_on_chip() || !at.dest.is_on_chip()) {
            Some(price) => Vec::from_iter(space::cheapest(&kernel, &at, price)),
            None => space::best(&kernel, &at),
        };
        site.variants = site.variants.max(best.len());
        let found = best.get(site.variant).or(best.first()).ok_or(Unfit::Layer(site.layers.start))?;
        check_length(found)?;
        let Some(code) = site.code.as_deref_mut() else {
            let schedule = list(kernel, &at, found, Vec::new(), site.owners);
            sharing |= schedule.rounds.iter().fold(0, |cores, round| cores | cores_at_origin(round));
            kernels.push(schedule);
            continue;
        };
        let mut emitter = KernelEmitter::new(code, &kernel, at.cores.clone());
        rounds::rounds(&Arc::new(kernel), &found.tiling, &at, Vec::new(), site.owners, &mut |round| {
            sharing |= cores_at_origin(&round);
            emitter.round(round);
        });
        emitter.finish();
    }
    site.handover_bytes += handover_bytes(site, sharing.count_ones() as usize);
    Ok(SegmentSchedule::Whole(kernels))
}

impl Cut {
    /// What the kernel asks of the engines and the weight loader. None if it has no tiling.
    pub fn load(self, kernel: &Kernel, target: &Target) -> Option<Load> {
        load_of(kernel, &KernelSite::cut(target, kernel, self))
    }

    pub fn schedule(
        self,
        kernel: &Kernel,
        target: &Target,
        waves: Vec<Wave>,
        owners: &mut Owners,
    ) -> Option<KernelSchedule> {
        schedule_waves(kernel.clone(), &KernelSite::cut(target, kernel, self), waves, owners)
    }
}

/// Schedules a kernel by its fastest tiling, if it has any.
pub fn schedule(kernel: Kernel, at: &KernelSite, owners: &mut Owners) -> Option<KernelSchedule> {
    schedule_waves(kernel, at, Vec::new(), owners)
}

/// Likewise, for a site that has a cut.
pub fn schedule_waves(
    kernel: Kernel,
    at: &KernelSite,
    waves: Vec<Wave>,
    owners: &mut Owners,
) -> Option<KernelSchedule> {
    let found = *space::best(&kernel, at).first()?;
    check_length(&found).ok().map(|()| list(kernel, at, &found, waves, owners))
}

/// What that tiling asks of the machine.
pub fn load_of(kernel: &Kernel, at: &KernelSite) -> Option<Load> {
    Some(space::best(kernel, at).first()?.load)
}

fn check_length(found: &Found<Tiling>) -> Result<(), Unfit> {
    if found.load.instructions > MAX_STEPS as f32 { Err(Unfit::TooLong) } else { Ok(()) }
}

fn list(
    kernel: Kernel,
    at: &KernelSite,
    found: &Found<Tiling>,
    waves: Vec<Wave>,
    owners: &mut Owners,
) -> KernelSchedule {
    let (kernel, mut rounds) = (Arc::new(kernel), Vec::new());
    rounds::rounds(&kernel, &found.tiling, at, waves, owners, &mut |round| rounds.push(round));
    KernelSchedule { kernel, cores: at.cores.clone(), summary: found.tiling.to_string(), rounds }
}

/// What each kernel asks of the machine for a layer or one part of it, if its operands are all in the shared memory.
pub fn loads_on_chip(
    target: &Target,
    layer: &LoweredLayer,
    cores: usize,
    part_rows: Option<usize>,
    sends_source: bool,
) -> Option<Vec<Load>> {
    let kernels = layer.kernels.iter().flat_map(|kernel| arrange(kernel, part_rows.is_some(), target.config));
    let load = |kernel: Kernel| {
        let whole = KernelSite::new(target, &kernel, 0..cores, |view| Place::of(view, Space::Shared, 0));
        load_of(&kernel, &KernelSite { part_rows, sends_source, ..whole })
    };
    kernels.map(load).collect()
}

/// Shared memory with which a layer is sure to have a tiling, if the external storages are staged.
fn workspace_bytes(
    target: &Target,
    layer: &LoweredLayer,
    is_external: &dyn Fn(StorageId) -> bool,
    is_tight: bool,
) -> usize {
    let word = target.config.word_bytes() as usize;
    let buffers = |view: &View| 2 * view.packed_bytes(view.dims).next_multiple_of(word);
    let staged =
        |kernel: &Kernel| kernel.views().filter(|view| is_external(view.storage)).map(buffers).sum::<usize>();
    let quarter = target.config.shared_bytes() as usize / 4 / word * word;
    let smallest = least_staging_bytes(target.config).min(quarter);
    let most = match (target.saves_memory(), is_tight) {
        (true, _) => smallest,
        (_, true) => (quarter / 2).max(smallest),
        _ => quarter,
    };
    let least =
        |kernel: &Kernel| if target.config.has_shared() { kernel.least_row_bytes(target.config) } else { 0 };
    layer.kernels.iter().map(|kernel| staged(kernel).min(most.max(least(kernel)))).max().unwrap_or(0)
}

/// The cores that compute some channels of the first output position.
fn cores_at_origin(round: &Round) -> u32 {
    let at_origin = round
        .assignments
        .iter()
        .filter(|assignment| Axis::PLANE.iter().all(|&axis| assignment.task.tile[axis].start == 0));
    core_mask(at_origin.map(|assignment| assignment.core))
}

/// What another group made is read once, or once for each of the cores `sharing` the channels of an output.
fn handover_bytes(site: &Site, sharing: usize) -> u64 {
    let bytes = |kernel: &Kernel| {
        let foreign = kernel.reads().filter(|view| site.other_makers(view).is_some());
        foreign.map(|view| view.packed_bytes(view.dims)).sum::<usize>()
            * if kernel.convolves() { sharing } else { 1 }
    };
    site.layer().kernels.iter().map(bytes).sum::<usize>() as u64
}
