//! Walks a depthwise kernel with few channels down its columns.
//!
//! Adjacent pixels can share the lanes, but a window that moves along its row then moves by all of them and has
//! few taps to keep. One that moves down keeps all but a row.

use pecring_model::Axis::{Channels, Height, Width};
use pecring_model::Window;
use pecring_spec::Config;
use pecring_spec::isa::Operator;

use super::{is_one_task, kernel_cycles};
use crate::estimate::BARRIER;
use crate::kernel::{Kernel, Weights};
use crate::view::{Span, View};

/// Kernels that together do what `kernel` does, if that is faster. Their rows are its columns, so they suit only
/// operands that all cores reach where they are.
pub fn downwards(kernel: &Kernel, config: &Config) -> Option<Vec<Kernel>> {
    let [_, columns, channels] = kernel.dest.dims;
    let (factor, window) = (config.lanes as usize / channels, kernel.window);
    let is_plain = kernel.operator == Operator::Depthwise && kernel.side.is_none() && !kernel.is_wide();
    let is_dense =
        kernel.source.has_dense_rows() && kernel.dest.has_dense_rows() && window.stride[Width] == 1;
    (is_plain && is_dense && factor > 1).then_some(())?;

    // Padding is whole taps here, so the columns that reach beyond the image have the lanes to themselves.
    let first = window.padding[Width];
    let inside =
        (kernel.source.dims[Width] + 1).checked_sub(window.spans()[Width])?.min(columns.checked_sub(first)?);
    let middle = Span::new(first, inside / factor * factor);
    let edges = [Span::new(0, first), Span::new(first + middle.count, columns - first - middle.count)];
    let part =
        |span: Span| (span.count > 0).then(|| transposed(&kernel.clone().restricted(Width, span), config));
    let kernels: Vec<_> =
        edges.into_iter().filter_map(part).chain([side_by_side(part(middle)?, factor, config)]).collect();

    // Each of them reads every row, so they overlap with neither the layer before nor the next.
    let waiting = (2 + kernels.len()) as f32 * BARRIER * config.cores as f32;
    let cycles = kernels.iter().map(|kernel| kernel_cycles(kernel, config)).sum::<f32>() + waiting;
    let along: f32 =
        super::arrange(kernel, false, config).iter().map(|kernel| kernel_cycles(kernel, config)).sum();
    (cycles < along && kernels.iter().all(|kernel| is_one_task(kernel, config))).then_some(kernels)
}

fn transposed(kernel: &Kernel, config: &Config) -> Kernel {
    let swap = |[a, b]: [usize; 2]| [b, a];
    let view = |view: View| View {
        dims: [view.dims[Width], view.dims[Height], view.dims[Channels]],
        strides: swap(view.strides),
        ..view
    };
    let Window { kernel: [rows, columns], stride, dilation, padding } = kernel.window;
    let filter = |filter: &[i16]| -> Vec<_> {
        (0..filter.len()).map(|tap| filter[tap % rows * columns + tap / rows]).collect()
    };
    let weights: Vec<_> = kernel.weights.constant().chunks(rows * columns).flat_map(filter).collect();
    Kernel {
        window: Window {
            kernel: [columns, rows],
            stride: swap(stride),
            dilation: swap(dilation),
            padding: swap(padding),
        },
        source: view(kernel.source),
        dest: view(kernel.dest),
        weights: Weights::fitted(weights, config),
        ..kernel.clone()
    }
}

/// Gives the lanes `factor` of a transposed kernel's rows, which are adjacent in memory.
fn side_by_side(mut kernel: Kernel, factor: usize, config: &Config) -> Kernel {
    kernel.window.stride[Height] = factor;
    kernel.source.dims[Height] -= factor - 1;
    kernel.source.dims[Channels] *= factor;
    kernel.dest.dims[Height] /= factor;
    kernel.dest.dims[Channels] *= factor;
    kernel.dest.strides[Height] *= factor;
    kernel.channels = kernel.channels.repeat(factor).into();
    Kernel { weights: Weights::fitted(kernel.weights.constant().repeat(factor), config), ..kernel }
}
