//! Decides whether a kernel with 2:4 weights runs as such, or skips single zeros as any other does.

use pecring_model::Axis::Channels;
use pecring_spec::Config;
use pecring_spec::isa::{INDEX_GAP_CYCLES, SPARSE_GROUP};

use super::largest_pass;
use crate::cost::engine::typical_pace;
use crate::kernel::Kernel;
use crate::view::volume;
use crate::weights::useful_share;
use pecring_spec::isa::Operands;

/// The share of zero activations is a guess, and often too low. So 2:4 must promise this share of the cycles or less.
const MARGIN: f32 = 0.9;

/// Cycles of a core for one block of outputs, if the cores share its positions.
fn block_cycles(kernel: &Kernel, config: &Config) -> Option<f32> {
    let pass = largest_pass(kernel, kernel.filter_dims(), config.weight_rows as usize, config, |_| true)?;
    let passes = Some(kernel.pass_count(pass)).filter(|&passes| passes == 1 || !kernel.takes_one_pass())?;
    let pace = typical_pace(kernel, pass, kernel.dest.dims[Channels], passes > 1, config);
    let indices =
        kernel.walk(pass, config).index_rows + usize::from(kernel.two_of_four) * INDEX_GAP_CYCLES as usize;
    let positions = kernel.dest.pixels().div_ceil(config.cores as usize);
    Some(passes as f32 * (positions as f32 * pace.position + indices as f32))
}

pub fn choose(kernel: &mut Kernel, config: &Config) {
    let filter = kernel.filter_dims();
    let has_groups = kernel.convolves() && filter[Channels].is_multiple_of(SPARSE_GROUP as usize);
    let takes_bytes = kernel.operands == Operands::Bytes;
    if !(config.runs_two_of_four() && has_groups && takes_bytes && kernel.weights.are_two_of_four()) {
        return;
    }
    // Only a whole group of zero activations is then skipped, and no zero weight.
    let useful = if config.skips_weights() {
        useful_share(kernel.weights.constant(), volume(filter), config)
    } else {
        1.0
    };
    let zeros = 1.0 - (kernel.density / useful).min(1.0);
    let sparse =
        Kernel { two_of_four: true, density: 1.0 - zeros.powi(SPARSE_GROUP as i32), ..kernel.clone() };
    let cycles = block_cycles(&sparse, config).zip(block_cycles(kernel, config));
    if cycles.is_some_and(|(sparse, dense)| sparse <= MARGIN * dense) {
        *kernel = sparse;
    }
}
