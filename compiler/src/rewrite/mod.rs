//! Changes a network's kernels into others that make the same tensors in fewer cycles, by the quick estimate.

mod fuse;
mod gather_taps;
mod undilate;

use pecring_spec::Config;

use crate::kernel::Kernel;
use crate::lower::Network;
use crate::options::{Order, PlanOptions};
use crate::tiling::{arrange, kernel_cycles};

/// A forced exchange gets the layers as they are.
pub fn rewrite(network: &mut Network, config: &Config, options: &PlanOptions) {
    if options.must_exchange() {
        return;
    }
    if config.fused_elementwise {
        fuse::fuse_elementwise(network, config, &options.memory.resolve(config));
    }
    // A layer of several kernels cannot run depth first.
    if !matches!(options.schedule, Order::DepthFirst | Order::Pipeline) {
        gather_taps::gather_taps(network, config);
        undilate::undilate(network, config);
    }
}

/// Cycles of one core for all of a kernel, if its operands are on chip and it takes one pass.
fn engine_cycles(kernel: &Kernel, config: &Config) -> f32 {
    arrange(kernel, false, config).iter().map(|kernel| kernel_cycles(kernel, config)).sum()
}
