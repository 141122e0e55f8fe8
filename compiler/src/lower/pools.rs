//! Pools and means: lanewise kernels with one weight.

use pecring_model::{Clamp, Window};
use pecring_spec::isa::Operator;

use super::{Home, Lowering, Problem, allow_pieces};
use crate::code::field_max;
use crate::kernel::Kernel;
use crate::rescale;
use crate::view::{Span, View, tiles, whole};

/// Most pixels that a maximum's window spans, so that one channel of it can be staged in any build.
const MAX_SPAN_PIXELS: usize = 128;

/// Runs of outputs on one axis, each with the same count of taps inside the image.
fn equal_counts(window: &Window, axis: usize, inputs: usize, outputs: usize) -> Vec<(Span, usize)> {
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
        Kernel { operator: Operator::Max, window, ..self.uniform(rescale::identity(clamp), source, dest) }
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
        let overhangs = window.span(1) > source.dims[1];
        let addressed = field_max(self.config.address_bits() - 1) / source.strides[1].max(1);
        let width = if overhangs { addressed.clamp(1, MAX_SPAN_PIXELS) } else { MAX_SPAN_PIXELS };
        let taps = |axis: usize, span: usize| window.kernel[axis].min((span - 1) / window.dilation[axis] + 1);
        let columns = taps(1, width);
        let rows = taps(0, MAX_SPAN_PIXELS / ((columns - 1) * window.dilation[1] + 1));
        if [rows, columns] == window.kernel {
            return Ok(vec![self.maximum(window, self.node().clamp, source, dest)]);
        }
        allow_pieces(window.kernel[0].div_ceil(rows) * window.kernel[1].div_ceil(columns))?;
        let pieces: Vec<_> =
            tiles(whole([window.kernel[0], window.kernel[1], 1]), [rows, columns, 1]).collect();
        let count = pieces.len();
        let maxima = self.new_storage([dest.dims[0], dest.dims[1] * count, dest.dims[2]], Home::Free);
        let piece = |(index, taps): (usize, [Span; 3])| {
            let part = maxima.along(1, Span { start: index, count: dest.dims[1], step: count });
            let kernel = self.maximum(
                Window { kernel: [taps[0].count, taps[1].count], ..window },
                Clamp::NONE,
                source,
                part,
            );
            (0..2).fold(kernel, |kernel, axis| kernel.shifted(axis, taps[axis].start * window.dilation[axis]))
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
        let [rows, columns] = [0, 1].map(|axis| {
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
                .restricted(0, rows)
                .restricted(1, columns))
        };
        regions.map(kernel).collect()
    }

    pub(super) fn mean(&self, source: View, dest: View) -> Result<Vec<Kernel>, Problem> {
        let window = Window { kernel: [source.dims[0], source.dims[1]], ..Window::POINT };
        let constants = rescale::mean(self.config, self.graph, self.node())?;
        Ok(vec![Kernel { window, ..self.uniform(constants, source, dest) }])
    }
}
