//! Fused layers that each have a group of cores to themselves. The groups work at the same time, each on a part
//! that the one before has finished, and keep their weights from part to part.

use std::collections::HashMap;
use std::ops::Range;

use pecring_model::Axis::{Channels, Height};

use super::load::part_loads;
use crate::cost::engine::typical_pace;
use crate::estimate::{BARRIER, Cycles};
use crate::kernel::Kernel;
use crate::target::Target;
use crate::tiling::holds;

/// Parts beyond the rows in use that a buffer has room for, so that a group need not wait for the next one.
pub const SPARE_PARTS: usize = 2;

/// Whether some cores hold all constants of a layer. They can divide them only if they all reach the same input.
fn hold_constants(target: &Target, layer: usize, cores: usize) -> bool {
    let (config, lanes) = (target.config, target.config.lanes as usize);
    let [kernel] = &target.network.layers[layer].kernels[..] else { return false };
    let sharing = if config.has_shared() { cores } else { 1 };
    let blocks =
        if kernel.is_uniform() { 1 } else { kernel.dest.dims[Channels].div_ceil(lanes).div_ceil(sharing) };
    let rows = kernel.weights.terms() * kernel.walk(kernel.filter_dims(), config).weight_rows;
    holds(blocks * rows, blocks, lanes, config)
}

/// The arc of the ring that each layer gets: enough cores for its weights, and the others where they save the most.
pub fn arcs(target: &Target, layers: &Range<usize>) -> Option<Vec<Range<usize>>> {
    let (config, all) = (target.config, target.config.cores as usize);
    let least = |layer| (1..all).find(|&cores| hold_constants(target, layer, cores));
    let mut sizes: Vec<_> = layers.clone().map(least).collect::<Option<_>>()?;
    let cycles = |kernel: &Kernel| {
        let channels = kernel.dest.dims[Channels];
        let blocks = kernel.dest.pixels() * channels.div_ceil(config.lanes as usize);
        blocks as f32 * typical_pace(kernel, kernel.filter_dims(), channels, false, config).position
    };
    let work: Vec<_> =
        target.network.layers[layers.clone()].iter().map(|layer| cycles(&layer.kernels[0])).collect();
    for _ in 0..all.checked_sub(sizes.iter().sum())? {
        let each = |index: &usize| work[*index] / sizes[*index] as f32;
        let slowest = (0..sizes.len()).max_by(|a, b| each(a).total_cmp(&each(b)))?;
        sizes[slowest] += 1;
    }
    let arc = |next: &mut usize, size: usize| Some(std::mem::replace(next, *next + size)..*next);
    Some(sizes.into_iter().scan(0, arc).collect())
}

/// What a layer takes on a group: for a part, and of the bus for all parts.
#[derive(Clone, Copy)]
struct Pace {
    part: f32,
    bus: f32,
    constants: f32,
}

/// The quick estimates of pipelines with one height of parts.
pub struct Estimator<'a> {
    target: &'a Target<'a>,
    part_rows: usize,
    /// By the layer and the size of its group.
    paces: HashMap<(usize, usize), Option<Pace>>,
}

impl<'a> Estimator<'a> {
    pub fn new(target: &'a Target<'a>, part_rows: usize) -> Self {
        Self { target, part_rows, paces: HashMap::new() }
    }

    /// The slowest group sets the pace, once the first rows have passed through all of them.
    pub fn cycles(&mut self, layers: &Range<usize>) -> Option<Cycles> {
        let Self { target, part_rows, .. } = *self;
        let (mut slowest, mut filling, mut bus) = (0.0_f32, 0.0, 0.0);
        for (layer, cores) in layers.clone().zip(arcs(target, layers)?) {
            let kernel = &target.network.layers[layer].kernels[0];
            let parts = kernel.dest.dims[Height].div_ceil(part_rows) as f32;
            let pace = (*self.paces.entry((layer, cores.len())).or_insert_with(|| {
                let loads = part_loads(target, layer, cores.len(), part_rows, false)?;
                let constants: f32 = loads.iter().map(|load| load.constants).sum();
                let code = loads.iter().map(|load| load.bus(target)).sum::<f32>() - constants;
                let part = loads.iter().map(|load| load.computing + load.moving).sum();
                Some(Pace { part, bus: parts * code + constants, constants })
            }))?;
            let waited_for = kernel.window.spans()[Height].div_ceil(2 * part_rows) as f32;
            slowest = slowest.max(parts * pace.part);
            filling += waited_for * pace.part + BARRIER + pace.constants;
            bus += pace.bus;
        }
        Some(Cycles { total: (slowest + filling).max(bus), bus })
    }
}
