//! Kernels that are nearly all latency, as those between a recurrent layer's products are.

use std::ops::Range;

use pecring_model::Axis::Channels;
use pecring_spec::isa::Space;

use super::tiling::KernelSite;
use crate::cost::engine::typical_pace;
use crate::kernel::Kernel;
use crate::schedule::{Move, Round, Route};
use crate::target::Target;
use crate::view::whole;

/// Cycles that are not worth another core's instruction.
const SHARE_CYCLES: f32 = 16.0;

/// The few of `cores` that a short element-wise kernel of `layer` needs. The layers take the cores in turn, so one's
/// table and constants arrive while others compute, and those that are independent run side by side.
pub fn cores(kernel: &Kernel, layer: usize, cores: Range<usize>, target: &Target) -> Range<usize> {
    let config = target.config;
    if !config.has_shared() || !kernel.is_uniform() || kernel.window.taps() > 1 {
        return cores;
    }
    let channels = kernel.dest.dims[Channels];
    let blocks = kernel.dest.pixels() * channels.div_ceil(config.lanes as usize);
    let cycles = blocks as f32 * typical_pace(kernel, kernel.filter_dims(), channels, false, config).position;
    let count = ((cycles / SHARE_CYCLES).ceil() as usize).clamp(1, cores.len());
    let first = cores.start + layer % (cores.len() / count) * count;
    if 2 * count > cores.len() { cores } else { first..first + count }
}

/// The one transfer that does a kernel's work, if that is to copy a run of bytes between the shared memory and an
/// external one.
pub fn transfer(kernel: &Kernel, site: &KernelSite) -> Option<Round> {
    (kernel.only_copies() && kernel.source.is_dense() && kernel.dest.is_dense()).then_some(())?;
    let (from, to, tile) = (site.source.clone(), site.dest.clone(), whole(kernel.dest.dims));
    let route = match (from.space, to.space) {
        (Space::Shared, _) if !to.is_on_chip() => Route::Controller(0),
        (_, Space::Shared) if !from.is_on_chip() => Route::Loader(0),
        _ => return None,
    };
    Some(Round { stores: vec![Move::Tile { route, from, to, tile }], ..Round::default() })
}
