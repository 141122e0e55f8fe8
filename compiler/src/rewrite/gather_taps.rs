//! Gathers the taps of a convolution whose rows are only a few bytes long, as in a first layer on one channel.
//!
//! The scan takes a cycle for each row of a window, however short, and again for each block of outputs. So a copy
//! first puts the rows of one stride side by side, once, and the convolution then reads fewer and longer runs.

use std::sync::Arc;

use pecring_model::Axis::{Channels, Height, Width};
use pecring_model::{Clamp, DataType, Window};
use pecring_spec::Config;
use pecring_spec::isa::Operands;

use super::engine_cycles;
use crate::estimate::BARRIER;
use crate::kernel::{Kernel, Weights};
use crate::lower::{Home, Network, Storage};
use crate::rescale;
use crate::view::{StorageId, View, volume};

/// The copy is a whole tensor, so it may take only this part of the memory that holds those.
const MEMORY_PART: usize = 8;

pub fn gather_taps(network: &mut Network, config: &Config) {
    for layer in &mut network.layers {
        let [kernel] = &layer.kernels[..] else { continue };
        let Some(kernels) = in_two(kernel, StorageId(network.storages.len()), config) else { continue };
        let bytes = volume(kernels[0].dest.dims);
        let waiting = 2.0 * BARRIER * config.cores as f32;
        let cycles = kernels.iter().map(|kernel| engine_cycles(kernel, config)).sum::<f32>() + waiting;
        let memory =
            if config.has_shared() { config.shared_bytes() } else { config.cores * config.local_bytes() };
        if bytes <= memory as usize / MEMORY_PART && cycles < engine_cycles(kernel, config) {
            network.storages.push(Storage { bytes, values: bytes, home: Home::Free });
            layer.kernels = kernels.into();
        }
    }
}

/// The copy into `storage`, and the convolution of that. None unless a pixel of the copy fits the lanes.
fn in_two(kernel: &Kernel, storage: StorageId, config: &Config) -> Option<[Kernel; 2]> {
    let Window { kernel: [rows, columns], stride, dilation, .. } = kernel.window;
    let (together, run) = (stride[Height], columns * kernel.source.dims[Channels]);
    let (depth, taps) = (together * run, rows.div_ceil(together));
    let is_plain =
        kernel.convolves() && kernel.weights.matrix().is_none() && kernel.operands == Operands::Bytes;
    (is_plain && dilation[Height] == 1 && together > 1 && depth <= config.lanes as usize).then_some(())?;

    let dims = [kernel.dest.dims[Height] + taps - 1, kernel.dest.dims[Width], depth];
    let gathered =
        View { storage, data_type: DataType::Int8, offset: 0, dims, strides: [0; 2] }.reshaped(dims);
    let mut identity = rescale::identity(Clamp::NONE);
    identity.finish.zero = kernel.zero;
    let ones: Vec<_> = (0..depth * depth).map(|index| i16::from(index / depth == index % depth)).collect();
    let copy = Kernel {
        window: Window { kernel: [together, columns], ..kernel.window },
        side: None,
        dest: gathered,
        weights: Weights::packed(ones),
        channels: Arc::from(vec![identity.channel; depth]),
        finish: identity.finish,
        table: None,
        ..kernel.clone()
    };
    // The rows that fill up the last tap have no weight.
    let filled = |filter: &[i16]| [filter, &vec![0; taps * depth - filter.len()]].concat();
    let weights: Vec<_> = kernel.weights.constant().chunks(rows * run).flat_map(filled).collect();
    let window = Window { kernel: [taps, 1], ..Window::POINT };
    let rest =
        Kernel { window, source: gathered, weights: Weights::fitted(weights, config), ..kernel.clone() };
    (!kernel.takes_one_pass()).then_some([copy, rest])
}
