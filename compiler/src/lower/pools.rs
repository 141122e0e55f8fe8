//! Pools and reductions: kernels with one weight.

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_model::{Clamp, Window};
use pecring_spec::isa::Operator;

use super::{Home, Lowering, Problem, allow_pieces};
use crate::fields::field_max;
use crate::kernel::{Kernel, Weights};
use crate::rescale::{self, Uniform};
use crate::view::{Span, View, tiles, volume, whole};

/// Most pixels that a maximum's window spans, so that one channel of it can be staged in any build.
const MAX_SPAN_PIXELS: usize = 128;

/// Runs of outputs on one axis, each with the same count of taps inside the image.
pub(super) fn equal_counts(window: &Window, axis: Axis, inputs: usize, outputs: usize) -> Vec<(Span, usize)> {
    let inside = |output: usize| {
        let (start, padding) = (output * window.stride[axis], window.padding[axis]);
        (start + window.kernel[axis]).min(padding + inputs) - start.max(padding)
    };
    let mut runs: Vec<(Span, usize)> = Vec::new();
    for output in 0..outputs {
        match runs.last_mut() {
            Some((run, count)) if *count == inside(output) => run.count += 1,
            _ => runs.push((Span::new(output, 1), inside(output))),
        }
    }
    runs
}

impl Lowering<'_> {
    fn maximum(&self, window: Window, clamp: Clamp, source: View, dest: View) -> Kernel {
        let kernel = match self.graph.is_wide(self.node()) {
            true => self.wide_maximum(clamp, source, dest),
            false => self.uniform(rescale::identity(clamp), source, dest),
        };
        Kernel { operator: Operator::Max, window, ..kernel }
    }

    /// Partial sums cannot carry a maximum, so a large window is cut up here: the maxima of its pieces are
    /// stored side by side and pooled again.
    pub(super) fn max_pool(
        &mut self,
        window: Window,
        source: View,
        dest: View,
    ) -> Result<Vec<Kernel>, Problem> {
        // Only a window that overhangs the image can span more bytes than an address counts.
        let overhangs = window.spans()[Width] > source.dims[Width];
        let addressed = field_max(self.config.address_bits() - 1) / source.byte_strides()[Width].max(1);
        let width = if overhangs { addressed.clamp(1, MAX_SPAN_PIXELS) } else { MAX_SPAN_PIXELS };
        let taps = |axis: Axis, span: usize| window.kernel[axis].min((span - 1) / window.dilation[axis] + 1);
        let columns = taps(Width, width);
        let rows = taps(Height, MAX_SPAN_PIXELS / ((columns - 1) * window.dilation[Width] + 1));
        if [rows, columns] == window.kernel {
            return Ok(vec![self.maximum(window, self.node().clamp, source, dest)]);
        }
        allow_pieces(window.kernel[Height].div_ceil(rows) * window.kernel[Width].div_ceil(columns))?;
        let pieces: Vec<_> =
            tiles(whole([window.kernel[Height], window.kernel[Width], 1]), [rows, columns, 1]).collect();
        let count = pieces.len();
        let maxima = self.new_storage(
            dest.data_type,
            [dest.dims[Height], dest.dims[Width] * count, dest.dims[Channels]],
            Home::Free,
        );
        let piece = |(index, taps): (usize, [Span; 3])| {
            let part = maxima.along(Width, Span { start: index, count: dest.dims[Width], step: count });
            let kernel = self.maximum(
                Window { kernel: [taps[Height].count, taps[Width].count], ..window },
                Clamp::NONE,
                source,
                part,
            );
            Axis::PLANE
                .into_iter()
                .fold(kernel, |kernel, axis| kernel.shifted(axis, taps[axis].start * window.dilation[axis]))
        };
        let mut kernels: Vec<_> = pieces.into_iter().enumerate().map(piece).collect();
        kernels.extend(self.max_pool(
            Window { kernel: [1, count], stride: [1, count], ..Window::POINT },
            maxima,
            dest,
        )?);
        Ok(kernels)
    }

    /// One kernel for each region whose outputs have the same divisor.
    pub(super) fn average_pool(
        &self,
        window: Window,
        count_padding: bool,
        source: View,
        dest: View,
    ) -> Result<Vec<Kernel>, Problem> {
        let [rows, columns] = Axis::PLANE.map(|axis| {
            if count_padding {
                vec![(Span::new(0, dest.dims[axis]), window.kernel[axis])]
            } else {
                equal_counts(&window, axis, source.dims[axis], dest.dims[axis])
            }
        });
        allow_pieces(rows.len() * columns.len())?;
        let regions = rows.iter().flat_map(|row| columns.iter().map(move |column| (*row, *column)));
        let kernel = |((rows, height), (columns, width)): ((Span, usize), (Span, usize))| {
            let constants =
                rescale::average(self.config, self.graph, self.node(), window.taps(), height * width)?;
            Ok(Kernel { window, ..self.uniform(constants, source, dest) }
                .restricted(Height, rows)
                .restricted(Width, columns))
        };
        regions.map(kernel).collect()
    }

    /// Sums `source` over each axis on which `dest` has one position.
    pub(super) fn reduction(&self, constants: Uniform, source: View, dest: View) -> Kernel {
        let taps = Axis::ALL.map(|axis| if dest.dims[axis] == 1 { source.dims[axis] } else { 1 });
        let window = Window { kernel: [taps[Height], taps[Width]], ..Window::POINT };
        let lanewise = Kernel { window, ..self.uniform(constants, source, dest) };
        if taps[Channels] == 1 {
            return lanewise;
        }
        // Lanes never meet, so a sum over channels is a convolution with one output.
        let weights = Weights::packed(vec![constants.weight.into(); volume(taps)]);
        Kernel { operator: Operator::Convolve, zero: 0, weights, ..lanewise }
    }

    pub(super) fn mean(&self, source: View, dest: View) -> Result<Vec<Kernel>, Problem> {
        Ok(vec![self.reduction(rescale::mean(self.config, self.graph, self.node())?, source, dest)])
    }
}
