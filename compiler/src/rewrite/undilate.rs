//! Splits a dilated depthwise convolution into plain ones, each on every few rows and columns.
//!
//! Neighbouring dilated windows share no tap, so the engine keeps none and a tile needs a wide halo. Windows that
//! lie a dilation apart share all but one column.

use pecring_model::Axis::{self, Height, Width};
use pecring_spec::Config;
use pecring_spec::isa::Operator;

use super::engine_cycles;
use crate::estimate::BARRIER;
use crate::kernel::Kernel;
use crate::lower::Network;
use crate::view::Span;

pub fn undilate(network: &mut Network, config: &Config) {
    for layer in &mut network.layers {
        let [kernel] = &layer.kernels[..] else { continue };
        let Some(kernels) = phases(kernel) else { continue };
        let with_waiting = |kernel: &Kernel| engine_cycles(kernel, config) + BARRIER * config.cores as f32;
        if kernels.iter().map(with_waiting).sum::<f32>() < with_waiting(kernel) {
            layer.kernels = kernels;
        }
    }
}

/// A kernel for each remainder of the output's row and column. None unless each has inputs and outputs.
fn phases(kernel: &Kernel) -> Option<Vec<Kernel>> {
    let dilation = kernel.window.dilation;
    let is_plain = kernel.operator == Operator::Depthwise && kernel.spread == 1 && kernel.side.is_none();
    let is_large = |axis: Axis| kernel.source.dims[axis].min(kernel.dest.dims[axis]) >= dilation[axis];
    let splits =
        dilation[Width] > 1 && kernel.window.stride == [1, 1] && Axis::PLANE.into_iter().all(is_large);
    (is_plain && splits).then(|| {
        let rows = (0..dilation[Height]).map(|row| phase(kernel, Height, row));
        let columns = |rows: Kernel| (0..dilation[Width]).map(move |column| phase(&rows, Width, column));
        rows.flat_map(columns).collect()
    })
}

/// The kernel that makes output `first` of an axis, and those a whole number of dilations further on.
fn phase(kernel: &Kernel, axis: Axis, first: usize) -> Kernel {
    let (mut phase, dilation) = (kernel.clone(), kernel.window.dilation[axis]);
    let padded_taps = kernel.window.padding[axis].saturating_sub(first).div_ceil(dilation);
    let first_input = first + padded_taps * dilation - kernel.window.padding[axis];
    for (view, first) in [(&mut phase.source, first_input), (&mut phase.dest, first)] {
        *view = view.along(axis, Span::new(0, view.dims[axis]).dealt(first, dilation));
    }
    (phase.window.dilation[axis], phase.window.padding[axis]) = (1, padded_taps);
    phase
}
