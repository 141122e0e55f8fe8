//! The windows of test networks.

use crate::Pruning;
use pecring_model::{Shape, Window};

/// The settings of a convolution or a pool, for [`Builder`]. Start from [`Filter::same`] or [`Filter::valid`].
#[derive(Clone, Copy, Debug)]
pub struct Filter {
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// Before and after, for rows and then columns. None is TFLite's SAME.
    pub padding: Option<[[usize; 2]; 2]>,
    pub groups: usize,
    /// Clamp at the zero point, which makes about half of a convolution's outputs zero.
    pub relu: bool,
    /// The share of weights that are zero.
    pub weight_sparsity: f64,
    pub pruning: Pruning,
}

impl Filter {
    /// A square kernel, padded so that the output is the input's size over the stride.
    pub fn same(kernel: usize, stride: usize) -> Self {
        let (kernel, stride) = ([kernel; 2], [stride; 2]);
        Self {
            kernel,
            stride,
            dilation: [1; 2],
            padding: None,
            groups: 1,
            relu: false,
            weight_sparsity: 0.0,
            pruning: Pruning::None,
        }
    }

    /// A square kernel without padding.
    pub fn valid(kernel: usize, stride: usize) -> Self {
        Self { padding: Some([[0; 2]; 2]), ..Self::same(kernel, stride) }
    }

    pub fn with_relu(self) -> Self {
        Self { relu: true, ..self }
    }

    /// The window, and the output's shape.
    pub(crate) fn over(self, input: Shape, channels: usize) -> (Window, Shape) {
        let Filter { kernel, stride, dilation, .. } = self;
        let mut window = Window { kernel, stride, dilation, padding: [0; 2] };
        let mut output = [0, 0, channels];
        for (axis, size) in [input.height, input.width].into_iter().enumerate() {
            let same =
                ((size.div_ceil(stride[axis]) - 1) * stride[axis] + window.span(axis)).saturating_sub(size);
            let [before, after] = self.padding.map_or([same / 2, same - same / 2], |padding| padding[axis]);
            window.padding[axis] = before;
            output[axis] = (before + size + after - window.span(axis)) / stride[axis] + 1;
        }
        (window, output.into())
    }
}
