//! Fuses an element-wise operator into the convolution that makes one of its inputs. That input is then never
//! stored, and the operator uses the requantisers while the multipliers work on the next sums.

use pecring_model::Axis::Channels;
use pecring_spec::isa::Side;
use pecring_spec::requant::{Combine, Finish, Fused};
use pecring_spec::{Config, ExternalMemory};

use super::engine_cycles;
use crate::kernel::Kernel;
use crate::lower::{Home, LoweredLayer, Network};
use crate::tiling::{is_one_pass, least_staging_bytes};
use crate::view::{View, volume};

pub fn fuse_elementwise(network: &mut Network, config: &Config, memory: &ExternalMemory) {
    // For each storage, the layer of each view of it.
    let mut users = vec![Vec::new(); network.storages.len()];
    for (index, layer) in network.layers.iter().enumerate() {
        layer.views().for_each(|view| users[view.storage.0].push(index));
    }
    for index in 0..network.layers.len() {
        let Some(operator) = elementwise(&network.layers[index]) else { continue };
        let option = |swapped: bool| {
            let input = if swapped { operator.side?.1 } else { operator.source };
            let &[maker, _] = &users[input.storage.0][..] else { return None };
            let [convolution] = &network.layers[maker].kernels[..] else { return None };
            // The convolution moves to the operator's place.
            let mut between =
                network.layers[maker + 1..index.max(maker + 1)].iter().flat_map(|layer| &layer.kernels);
            let may_move = network[input.storage].home == Home::Free
                && between.all(|kernel| kernel.dest.storage != convolution.source.storage)
                && operator.dest.storage != convolution.source.storage;
            let kernel = fused(convolution, operator, swapped).filter(|kernel| {
                may_move && always_fits(kernel, config) && !waits_for_reloads(kernel, config, memory)
            })?;
            let gain = engine_cycles(convolution, config) + engine_cycles(operator, config)
                - engine_cycles(&kernel, config);
            (gain > 0.0).then_some((gain, maker, kernel))
        };
        let best = [false, true].into_iter().filter_map(option).max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, maker, kernel)) = best {
            let unstored = std::mem::take(&mut network.layers[maker].kernels)[0].dest.storage;
            network.views.iter_mut().for_each(|view| _ = view.take_if(|view| view.storage == unstored));
            let layer = &mut network.layers[index];
            (layer.node, layer.kernels) = (kernel.node, vec![kernel]);
        }
    }
    network.layers.retain(|layer| !layer.kernels.is_empty());
}

/// A layer's kernel, if it is an operator on two bytes.
fn elementwise(layer: &LoweredLayer) -> Option<&Kernel> {
    let [kernel] = &layer.kernels[..] else { return None };
    (kernel.is_uniform() && !kernel.is_wide() && kernel.finish.combine != Combine::None).then_some(kernel)
}

/// A fused kernel takes one pass, which must leave room for the next weights and fit any staging buffers.
fn always_fits(kernel: &Kernel, config: &Config) -> bool {
    let window = kernel.source.packed_bytes(kernel.reach([1; 3], kernel.filter_dims()));
    let word = config.word_bytes() as usize;
    is_one_pass(kernel, config.weight_rows as usize * 3 / 4, config)
        && 2 * (window.next_multiple_of(word) + 2 * word) <= least_staging_bytes(config)
}

/// Whether weights that the cores cannot hold take longer to load than to use. An exchange would load them only
/// once, but it cannot run a fused kernel.
fn waits_for_reloads(kernel: &Kernel, config: &Config, memory: &ExternalMemory) -> bool {
    let blocks = kernel.dest.dims[Channels].div_ceil((config.lanes * config.cores) as usize);
    let rows = blocks * kernel.walk(kernel.filter_dims(), config).weight_rows;
    let loading = kernel.weights.constant().len() as f32 / memory.program.bytes_per_cycle as f32;
    rows > config.weight_rows as usize && loading > engine_cycles(kernel, config) / config.cores as f32
}

/// The convolution followed by the operator, which takes its result as the side operand if `swapped`.
fn fused(convolution: &Kernel, operator: &Kernel, swapped: bool) -> Option<Kernel> {
    let (kind, side) = operator.side?;
    let (made, other) = if swapped { (side, operator.source) } else { (operator.source, side) };
    let shape = convolution.dest.dims;
    let is_plain = convolution.has_filters() && convolution.reads().count() == 1 && !convolution.is_wide();
    let is_taken_whole = volume(made.dims) == volume(shape) && volume(operator.dest.dims) == volume(shape);
    let has_one_table = convolution.table.is_none() || operator.table.is_none();
    (is_plain && is_taken_whole && has_one_table).then_some(())?;

    let reshaped = |view: View| match operator.dest.dims == shape {
        true => Some(view),
        false => view.viewed_as(shape).filter(|_| kind == Side::Bytes),
    };
    (reshaped(made)? == convolution.dest).then_some(())?;
    let Finish { zero, min, max, lookup, rounding, sum_shift, .. } = convolution.finish;
    let fused = Fused { present: true, zero, min, max, lookup, rounding, channel: operator.channels[0] };
    let mut finish = Finish { sum_shift, fused, ..operator.finish };
    finish.pair.swapped ^= swapped;
    Some(Kernel {
        side: Some((if swapped { Side::Bytes } else { kind }, reshaped(other)?)),
        dest: reshaped(operator.dest)?,
        finish,
        table: convolution.table.clone().or(operator.table.clone()),
        ..convolution.clone()
    })
}
