//! Operators. An output's size is its tensor's shape, so padding and slices state only where they begin.

use super::Axis;

/// How a kernel moves over an image. Each pair is rows, then columns.
///
/// Tap `k` of output position `o` reads input position `o * stride + k * dilation - padding`.
/// A position outside the image, on any side, is padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// Above and to the left. In a convolution it may exceed the kernel.
    pub padding: [usize; 2],
}

impl Window {
    /// One pixel at a time, as in a fully connected layer.
    pub const POINT: Window = Window { kernel: [1, 1], stride: [1, 1], dilation: [1, 1], padding: [0, 0] };

    pub const fn taps(self) -> usize {
        self.kernel[0] * self.kernel[1]
    }

    /// The rows (`axis` 0) or columns (`axis` 1) from the first tap to the last.
    pub const fn span(self, axis: usize) -> usize {
        (self.kernel[axis] - 1) * self.dilation[axis] + 1
    }

    /// The taps of output `position` that lie inside an image of `size` rows or columns.
    pub(crate) fn taps_inside(self, axis: usize, position: usize, size: usize) -> std::ops::Range<usize> {
        let first_at =
            |edge: usize| edge.saturating_sub(position * self.stride[axis]).div_ceil(self.dilation[axis]);
        first_at(self.padding[axis])..first_at(self.padding[axis] + size).min(self.kernel[axis])
    }
}

/// `sum((x - zx) * weight) + bias`, scaled by `sx * sw / sy`. Padding adds nothing. The sum wraps in 32 bits
/// unless the node [is wide](super::Graph::is_wide).
///
/// A depthwise layer has as many groups as input channels. A fully connected layer or a matrix product
/// has the window [`Window::POINT`].
#[derive(Clone, Debug, PartialEq)]
pub struct Conv {
    pub window: Window,
    /// Divides both channel counts. Output `o` reads group `o / (outputs / groups)`.
    pub groups: usize,
    /// `[output][ky][kx][input / groups]`, less their zero point, so within ±255 unless the input has 16 bits.
    pub weights: Vec<i16>,
    /// One for each output channel.
    pub bias: Vec<i64>,
    /// One for each output channel; finite and not negative.
    pub weight_scales: Vec<f32>,
    /// The bits of each bias that lie after its point. The sum is shifted left by as many to meet it, and the
    /// scale is divided likewise. Only ONNX's float layers have any, and their sums never wrap.
    pub bias_fraction_bits: u32,
}

impl Conv {
    pub const MOST_FRACTION_BITS: u32 = 15;

    /// The number of products in one sum.
    pub fn depth(&self) -> usize {
        self.weights.len() / self.bias.len()
    }

    /// The weights of one output channel, `[ky][kx][input / groups]`.
    pub fn filter(&self, output: usize) -> &[i16] {
        &self.weights[output * self.depth()..][..self.depth()]
    }
}

/// A function of one stored value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table(
    /// The result for `x` is at `x + 128`.
    pub Box<[i8; 256]>,
);

impl Table {
    pub fn from_fn(mut function: impl FnMut(i8) -> i8) -> Self {
        Self(Box::new(std::array::from_fn(|index| function((index as i32 - 128) as i8))))
    }

    pub fn get(&self, x: i8) -> i8 {
        self.0[(i32::from(x) + 128) as usize]
    }

    pub fn is_identity(&self) -> bool {
        (i8::MIN..=i8::MAX).all(|x| self.get(x) == x)
    }
}

/// What a node does. Each takes one input unless it says otherwise.
///
/// [`Op::MaxPool`], [`Op::Max`], [`Op::Min`] and the operators from [`Op::Pad`] on copy stored values: their
/// inputs and output have one quantisation.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Conv(Conv),
    /// The largest value inside the image. Every window has at least one.
    MaxPool(Window),
    /// The mean of a window, which has no dilation and at least one value inside the image.
    ///
    /// TFLite averages stored values and ignores both quantisations. ONNX rescales.
    AveragePool {
        window: Window,
        /// Divide by the whole kernel, with padding as real zeros, and not by the taps inside the image.
        /// Only in ONNX.
        count_padding: bool,
    },
    /// A rescaled mean: of each channel over the whole image, if the output is one pixel with the input's channels,
    /// and else of each pixel's channels.
    Mean,
    /// Two inputs, with a matrix in each row of their images: `[batch, M, K]` times `[batch, K, N]`, or if `transposed`
    /// times `[batch, N, K]`. The sums of `(a - za) * (b - zb)` are scaled and rounded as a convolution's are.
    /// 16-bit values are never transposed.
    MatMul {
        transposed: bool,
    },
    /// The softmax of `beta` times each pixel's channels. In TFLite the output is quantised as
    /// [`Quantization::PROBABILITY`](super::Quantization::PROBABILITY); in ONNX a probability of 1 is `steps` steps.
    Softmax {
        beta: f32,
        steps: f32,
    },
    /// Each pixel's channels less their mean, over the root of their variance and `epsilon`, and then times a gain
    /// and plus an offset for each channel. Only in ONNX.
    LayerNorm {
        gains: Vec<f32>,
        offsets: Vec<f32>,
        epsilon: f32,
    },
    /// Two inputs. On each axis an input has the output's size, or size 1 and is repeated.
    /// One of them may be a constant, and both may be the same tensor.
    Add,
    /// The first input less the second, broadcast as in [`Op::Add`].
    Sub,
    /// Two inputs, broadcast as in [`Op::Add`].
    Mul,
    /// The first input requantised, or below its zero point its product with the second, which holds the
    /// slopes. They are broadcast as in [`Op::Add`].
    Prelu,
    /// The square of the difference of two inputs, broadcast as in [`Op::Add`]. Only in TFLite.
    SquaredDifference,
    /// The larger stored value of two inputs, broadcast as in [`Op::Add`].
    Max,
    /// The smaller, likewise.
    Min,
    /// Any function of an 8-bit value, requantisation included.
    Table(Table),
    /// The input less its zero point, times a factor. The input or the output has 16 bits. A negative factor
    /// negates the input before it is scaled.
    Rescale(f64),
    /// TFLite's logistic or tanh of a 16-bit input, whose stored values are `step` apart. It interpolates in a table,
    /// and gives 32768ths whatever the output's quantisation.
    Sigmoid {
        tanh: bool,
        step: f32,
    },
    /// The input placed at `before` (rows, columns, channels) in an output filled with `value`.
    Pad {
        before: [usize; 3],
        value: i16,
    },
    /// On each axis, output position `o` is input position `start + o * step`.
    Slice {
        start: [usize; 3],
        step: [usize; 3],
    },
    /// One or more inputs, joined in order. They may repeat and may be constants.
    Concat(Axis),
    /// One input for each place in a tile of so many rows and columns, row by row. Output pixel `(y, x)` is pixel
    /// `(y / rows, x / columns)` of the input for `(y % rows, x % columns)`.
    Interleave([usize; 2]),
    /// Output pixel `(y, x)` is input pixel `(rows[y], columns[x])`.
    Resize {
        rows: Vec<usize>,
        columns: Vec<usize>,
    },
    /// The same bytes under another shape.
    Reshape,
    /// Output axis `i` is input axis `order[i]`.
    Transpose([Axis; 3]),
}

impl Op {
    /// Whether it makes new values, and so may have a clamp.
    pub fn computes(&self) -> bool {
        use Op::*;
        matches!(self, Conv(_) | MaxPool(_) | AveragePool { .. } | Mean | MatMul { .. } | Rescale(_))
            || self.is_binary()
    }

    /// Whether it only moves values.
    pub fn moves(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Pad { .. } | Slice { .. } | Concat(_) | Interleave(_) | Resize { .. } | Reshape | Transpose(_)
        )
    }

    /// Whether it combines two inputs value by value.
    pub fn is_binary(&self) -> bool {
        use Op::*;
        matches!(self, Add | Sub | Mul | Prelu | SquaredDifference | Max | Min)
    }

    /// The window of a convolution or a pool.
    pub fn window(&self) -> Option<Window> {
        match self {
            Op::Conv(Conv { window, .. }) | Op::MaxPool(window) | Op::AveragePool { window, .. } => {
                Some(*window)
            }
            _ => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Op::Conv(_) => "Conv",
            Op::MaxPool(_) => "MaxPool",
            Op::AveragePool { .. } => "AveragePool",
            Op::Mean => "Mean",
            Op::MatMul { .. } => "MatMul",
            Op::Softmax { .. } => "Softmax",
            Op::LayerNorm { .. } => "LayerNorm",
            Op::Add => "Add",
            Op::Sub => "Sub",
            Op::Mul => "Mul",
            Op::Prelu => "Prelu",
            Op::SquaredDifference => "SquaredDifference",
            Op::Max => "Max",
            Op::Min => "Min",
            Op::Table(_) => "Table",
            Op::Rescale(_) => "Rescale",
            Op::Sigmoid { .. } => "Sigmoid",
            Op::Pad { .. } => "Pad",
            Op::Slice { .. } => "Slice",
            Op::Concat(_) => "Concat",
            Op::Interleave(_) => "Interleave",
            Op::Resize { .. } => "Resize",
            Op::Reshape => "Reshape",
            Op::Transpose(_) => "Transpose",
        }
    }
}
