//! Products of two tensors: a pointwise convolution for each pair of matrices, whose weights are the second.

use pecring_model::Axis::{Channels, Height, Width};
use pecring_model::Clamp;
use pecring_spec::isa::Operator;

use super::{Home, Lowering, Problem, allow_pieces};
use crate::kernel::{Kernel, Weights};
use crate::rescale::{self, Uniform};
use crate::view::{Span, View};

/// Channels that one kernel of a transpose moves. Its identity matrix is fetched, so it stays small.
const TRANSPOSED_CHANNELS: usize = 32;

/// One row of an image, as an image of its own. A view of heads has rows that interleave.
pub(super) fn matrix(view: &View, row: usize) -> View {
    let view = view.along(Height, Span::new(row, 1));
    View { strides: [view.dims[Width] * view.strides[Width], view.strides[Width]], ..view }
}

impl Lowering<'_> {
    /// Whether the build can make `dest` as a product of two matrices for each of its rows.
    pub(super) fn allow_matrices(&self, dest: View) -> Result<(), Problem> {
        if self.config.matrix_products {
            allow_pieces(dest.dims[Height])
        } else {
            Err(Problem::NoMatrixProducts)
        }
    }

    pub(super) fn matmul(
        &mut self,
        transposed: bool,
        source: View,
        dest: View,
    ) -> Result<Vec<Kernel>, Problem> {
        self.allow_matrices(dest)?;
        let (constants, second) = (rescale::matmul(self.config, self.graph, self.node())?, self.input(1));
        let zero = self.graph[self.node().inputs[1]].quantization.zero_byte();
        let product = Kernel { density: self.density(), ..self.product(constants, source, dest) };
        let one = |row| Kernel {
            source: matrix(&source, row),
            weights: Weights::tensor(matrix(&second, row), transposed, zero, self.config),
            dest: matrix(&dest, row),
            ..product.clone()
        };
        Ok((0..dest.dims[Height]).map(one).collect())
    }

    /// Makes `dest` of the elements of `source`'s storage at `strides`, as an identity matrix times transposed
    /// ones. None unless the source's channels become rows or columns, and that beats moving single bytes.
    pub(super) fn transpose(&mut self, source: View, strides: [usize; 3], dest: View) -> Option<Vec<Kernel>> {
        let axes = [[Height, Width], [Width, Height]];
        let [along, across] =
            axes.into_iter().find(|&[along, _]| strides[along] == 1 && dest.dims[along] > 1)?;
        let (mut planes, mut outputs) = (dest.dims[across], dest.dims[Channels]);
        if across == Width && dest.is_dense() && strides[Width] == outputs * strides[Channels] {
            (planes, outputs) = (1, planes * outputs);
        }
        let (config, size) = (self.config, dest.dims[along].min(TRANSPOSED_CHANNELS));
        let rate = config.transposed_bytes().min(config.step_lanes());
        let fills_cores = 2 * outputs >= (config.cores * config.lanes) as usize;
        if !config.matrix_products || rate < 4 || !fills_cores || size < TRANSPOSED_CHANNELS / 4 {
            return None;
        }
        let ones = (0..size * size).map(|index| i8::from(index % (size + 1) == 0)).collect();
        let identity = self.new_storage(source.data_type, [1, size, size], Home::Constant(ones));
        let piece = |plane: usize, run: Span| {
            let part = |view: View, offset: usize, [pixels, channels]: [usize; 2], pixel: usize| View {
                offset: view.offset + offset,
                dims: [1, pixels, channels],
                strides: [pixels * pixel, pixel],
                ..view
            };
            let from =
                part(source, plane * strides[across] + run.start, [outputs, run.count], strides[Channels]);
            let offset = plane * dest.strides[across] + run.start * dest.strides[along];
            let to = part(dest, offset, [run.count, outputs], dest.strides[along]);
            Kernel {
                zero: 0,
                weights: Weights::tensor(from, true, 0, config),
                density: 1.0 / size as f32,
                ..self.product(rescale::identity(Clamp::NONE), part(identity, 0, [run.count; 2], size), to)
            }
        };
        let runs = Span::new(0, dest.dims[along]).chunks(size);
        Some((0..planes).flat_map(|plane| runs.clone().map(move |run| piece(plane, run))).collect())
    }

    /// A pointwise convolution that scales all channels alike, less its weights.
    fn product(&self, constants: Uniform, source: View, dest: View) -> Kernel {
        Kernel {
            operator: Operator::Convolve,
            channels: vec![constants.channel; dest.dims[Channels]].into(),
            ..self.uniform(constants, source, dest)
        }
    }
}
