//! Rewrites a kernel so that it keeps the lanes busy and splits evenly.

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_model::Window;
use pecring_spec::Config;
use pecring_spec::isa::Side;

use super::two_of_four;
use crate::cost::engine::typical_pace;
use crate::estimate::BARRIER;
use crate::kernel::{Kernel, Weights};
use crate::view::{Span, View};

/// Kernels that together do what `kernel` does. With `keep_rows`, their rows are its rows.
pub fn arrange(kernel: &Kernel, keep_rows: bool, config: &Config) -> Vec<Kernel> {
    let mut kernels = reshaped(kernel, keep_rows, config);
    kernels.iter_mut().for_each(|kernel| two_of_four::choose(kernel, config));
    kernels
}

fn reshaped(kernel: &Kernel, keep_rows: bool, config: &Config) -> Vec<Kernel> {
    let pointwise = kernel.window == Window::POINT
        && Axis::PLANE.iter().all(|&axis| kernel.source.dims[axis] == kernel.dest.dims[axis]);
    if kernel.is_on_rows() {
        let joined = in_one_row(&Kernel { side: None, ..kernel.clone() });
        return vec![Kernel { side: kernel.side, ..joined.unwrap_or_else(|| kernel.clone()) }];
    }
    let joined = if pointwise && !keep_rows { in_one_row(kernel) } else { None };
    let kernel = joined.as_ref().unwrap_or(kernel);
    if pointwise && kernel.is_uniform() {
        if kernel.dest.pixels() == 1 {
            return vec![kernel.clone()];
        }
        return in_whole_blocks(kernel, config.lanes as usize).unwrap_or_else(|| vec![kernel.clone()]);
    }
    let (columns, factor) = (kernel.dest.dims[Width], best_fold(kernel, config));
    if factor == 1 {
        return vec![kernel.clone()];
    }
    let rest = Span::new(columns / factor * factor, columns % factor);
    let rest = (rest.count > 0).then(|| kernel.clone().restricted(Width, rest));
    [with_folded_constants(fold(kernel, factor), kernel, factor, config)].into_iter().chain(rest).collect()
}

fn with_views(kernel: &Kernel, change: impl Fn(View) -> Option<View>) -> Option<Kernel> {
    let side = match kernel.side {
        Some((kind, view)) => Some((kind, change(view)?)),
        None => None,
    };
    Some(Kernel { source: change(kernel.source)?, side, dest: change(kernel.dest)?, ..kernel.clone() })
}

/// A pointwise kernel with all its pixels in one row, so that cores can share them evenly.
fn in_one_row(kernel: &Kernel) -> Option<Kernel> {
    with_views(kernel, |view| {
        let ([rows, columns, channels], [pitch, pixel]) = (view.dims, view.strides);
        let pixel = if columns == 1 && rows > 1 { pitch } else { pixel };
        let joined =
            View { dims: [1, rows * columns, channels], strides: [rows * columns * pixel, pixel], ..view };
        (rows == 1 || pitch == columns * pixel).then_some(joined)
    })
}

/// An element-wise kernel whose pixels are whole blocks, and one for what is left of each row.
fn in_whole_blocks(kernel: &Kernel, lanes: usize) -> Option<Vec<Kernel>> {
    let row = kernel.dest.dims[Width] * kernel.dest.dims[Channels];
    let scalar = kernel.side.filter(|&(kind, _)| kind == Side::Scalar).map(|(_, view)| view);
    let regrouped = |(start, columns, channels)| {
        let mut part = with_views(
            &Kernel { side: kernel.side.filter(|_| scalar.is_none()), ..kernel.clone() },
            |view| view.has_dense_rows().then(|| view.regrouped(start, columns, channels)),
        )?;
        if let Some(view) = scalar {
            let repeated =
                View { dims: [view.dims[Height], columns, 1], strides: [view.strides[Height], 0], ..view };
            part.side = Some((
                Side::Scalar,
                (view.dims[Width] == 1 || view.strides[Width] == 0).then_some(repeated)?,
            ));
        }
        Some(part)
    };
    let parts = [(0, row / lanes, lanes), (row / lanes * lanes, 1, row % lanes)];
    parts.into_iter().filter(|&(_, columns, channels)| columns * channels > 0).map(regrouped).collect()
}

/// The shape of a kernel that has `factor` adjacent output pixels side by side in its lanes.
fn fold(kernel: &Kernel, factor: usize) -> Kernel {
    let mut folded = kernel.clone();
    let [_, columns, channels] = kernel.dest.dims;
    folded.dest = kernel.dest.regrouped(0, columns / factor, channels * factor);
    folded.window.stride[Width] *= factor;
    if kernel.convolves() {
        folded.window.kernel[Width] =
            (factor - 1) * kernel.window.stride[Width] + kernel.window.spans()[Width];
        folded.window.dilation[Width] = 1;
    } else {
        folded.spread = factor;
    }
    folded
}

/// Each pixel of a folded convolution has the filter at its own place in the wider window.
fn with_folded_constants(mut folded: Kernel, kernel: &Kernel, factor: usize, config: &Config) -> Kernel {
    if kernel.is_uniform() {
        return folded;
    }
    folded.channels = kernel.channels.repeat(factor).into();
    if !kernel.convolves() {
        return Kernel {
            weights: Weights::fitted(kernel.weights.constant().repeat(factor), config),
            ..folded
        };
    }
    let ([_, columns, depth], width) = (kernel.filter_dims(), folded.window.kernel[Width]);
    let pixel_weights = kernel.weights.constant().len() / columns * width;
    let mut weights = vec![0; factor * pixel_weights];
    for (pixel, weights) in weights.chunks_mut(pixel_weights).enumerate() {
        for (tap, values) in kernel.weights.constant().chunks(depth).enumerate() {
            let column = pixel * kernel.window.stride[Width] + tap % columns * kernel.window.dilation[Width];
            weights[(tap / columns * width + column) * depth..][..depth].copy_from_slice(values);
        }
    }
    Kernel { weights: Weights::fitted(weights, config), ..folded }
}

fn best_fold(kernel: &Kernel, config: &Config) -> usize {
    let [_, columns, channels] = kernel.dest.dims;
    let spreads = kernel.window.stride[Width] == 1 && kernel.source.strides[Width] == channels;
    let has_one_input = kernel.reads().count() == 1;
    if !has_one_input || !kernel.dest.has_dense_rows() || !(kernel.convolves() || spreads) {
        return 1;
    }
    let row = |kernel: &Kernel, columns: usize| {
        let pace = typical_pace(kernel, kernel.filter_dims(), kernel.dest.dims[Channels], false, config);
        columns as f32 * pace.position + pace.row
    };
    // A wider window must stay one pass that leaves room for the next layer's weights, and be easy to stage.
    let small = |folded: &Kernel| {
        let bytes = folded.window.spans()[Height]
            * (folded.window.spans()[Width] + folded.spread)
            * kernel.source.dims[Channels];
        folded.walk(folded.filter_dims(), config).weight_rows <= config.weight_rows as usize / 2
            && (kernel.convolves() || bytes <= config.local_bytes().min(2048) as usize / 8)
    };
    let folds =
        (2..=columns.min(config.lanes as usize / channels)).map(|factor| (factor, fold(kernel, factor)));
    let costs = folds.filter(|(_, folded)| small(folded));
    // The columns that are left over are a kernel of their own, which all cores wait for.
    let waiting = BARRIER * config.cores as f32 / kernel.dest.dims[Height] as f32;
    let rest = |columns: usize| if columns == 0 { 0.0 } else { row(kernel, columns) + waiting };
    let costs =
        costs.map(|(factor, folded)| (factor, row(&folded, columns / factor) + rest(columns % factor)));
    costs.fold((1, row(kernel, columns)), |best, other| if other.1 < best.1 { other } else { best }).0
}
