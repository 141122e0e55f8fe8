//! Changes a network's kernels into others that make the same tensors in fewer cycles, by the quick estimate.

mod fuse;
mod gather_taps;

use pecring_spec::Config;

use crate::cost::engine::typical_pace;
use crate::kernel::Kernel;
use crate::lower::Network;
use crate::options::PlanOptions;
use crate::tiling::arrange;
use pecring_model::Axis::Channels;

/// A forced exchange gets the layers as they are.
pub fn rewrite(network: &mut Network, config: &Config, options: &PlanOptions) {
    if options.must_exchange() {
        return;
    }
    if config.fused_elementwise {
        fuse::fuse_elementwise(network, config);
    }
    gather_taps::gather_taps(network, config, options);
}

/// Cycles of one core for all of a kernel, if its operands are on chip and it takes one pass.
fn engine_cycles(kernel: &Kernel, config: &Config) -> f32 {
    let cycles = |kernel: &Kernel| {
        let channels = kernel.dest.dims[Channels];
        let pace = typical_pace(kernel, kernel.filter_dims(), channels, false, config);
        (kernel.dest.pixels() * channels.div_ceil(config.lanes as usize)) as f32 * pace.position
    };
    arrange(kernel, false, config).iter().map(cycles).sum()
}
