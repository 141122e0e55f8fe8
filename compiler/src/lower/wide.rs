//! The nodes that compute on 16-bit values. The array multiplies their bytes, and the wide unit joins the sums.

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_model::{Clamp, Conv, DataType, Op, Window};
use pecring_spec::isa::{Operands, Operator, Side};

use super::convolution::is_depthwise;
use super::elementwise::repeated;
use super::pools::equal_counts;
use super::{Home, Lowering, Problem, allow_pieces};
use crate::kernel::{Kernel, Weights};
use crate::rescale::wide::Wide;
use crate::rescale::{PerChannel, Uniform};
use crate::view::{Dims, Span, View, volume, with};

/// What the lanes take off each low byte.
pub(super) const LOW_OFFSET: i64 = 128;

/// A filter's weights for the bytes of a 16-bit input, in one lane or in each of two.
#[derive(Clone, Copy, PartialEq)]
enum Split {
    /// Each lane has one channel's low or high bytes.
    Lanewise,
    /// One lane makes the whole sum.
    Whole,
    /// One lane has the input's low bytes and one its high bytes, where the whole sum could overflow.
    Input,
    /// One lane has the weights' low bytes and one their high bytes.
    Weights,
}

impl Split {
    /// What a lane multiplies a value's bytes by.
    fn weights(self, weight: i16, lane: usize) -> impl Iterator<Item = i16> {
        let low = i16::from(weight as i8);
        let both = match self {
            Split::Lanewise | Split::Whole => [weight; 2],
            Split::Input => [[weight, 0], [0, weight]][lane],
            Split::Weights => [[low, ((i32::from(weight) - i32::from(low)) >> 8) as i16][lane]; 2],
        };
        both.into_iter().take(if self == Split::Lanewise { 1 } else { 2 })
    }

    fn lanes(self) -> usize {
        if self == Split::Whole { 1 } else { 2 }
    }
}

/// Whether a lane's sum stays within 32 bits, for operands from `low`, which is at most 0, to `high`.
fn fits_lane(weights: impl Iterator<Item = i16>, [low, high]: [i64; 2]) -> bool {
    let ends = weights.map(|weight| [low, high].map(|end| end * i64::from(weight)));
    let [least, most] = ends.fold([0; 2], |[least, most], [a, b]| [least + a.min(b), most + a.max(b)]);
    i32::try_from(least).is_ok() && i32::try_from(most).is_ok()
}

/// Each pixel of `view` as a row of `columns` pixels of `bytes`, which lie `step` apart. There is one image for
/// each of the view's rows, or one for all if they are `joined`.
fn opened(view: View, joined: bool, [columns, bytes, step]: Dims) -> impl Iterator<Item = View> {
    let (images, pixels) = if joined { (1, view.pixels()) } else { (view.dims[Height], view.dims[Width]) };
    (0..images).map(move |row| View {
        offset: view.at([row, 0, 0]),
        dims: [pixels, columns, bytes],
        strides: [view.strides[Width], step],
        ..view
    })
}

impl<'a> Lowering<'a> {
    pub(super) fn constants(&self) -> Wide<'a> {
        Wide { config: self.config, graph: self.graph, node: self.node() }
    }

    fn input_zero(&self) -> i64 {
        self.graph[self.node().inputs[0]].quantization.zero_point.into()
    }

    /// A lanewise kernel on pairs of lanes.
    fn paired(&self, constants: Uniform, source: View, dest: View) -> Kernel {
        Kernel { operands: Operands::Halves, ..self.uniform(constants, source, dest) }
    }

    pub(super) fn wide_maximum(&self, clamp: Clamp, source: View, dest: View) -> Kernel {
        self.paired(self.constants().maximum(clamp, LOW_OFFSET), source, dest)
    }

    /// Copies the values of each pixel, as [`opened`] sees them in each of the two views.
    pub(super) fn copy_values(
        &self,
        views: [View; 2],
        [from, to]: [Dims; 2],
    ) -> Result<Vec<Kernel>, Problem> {
        let joined = views.iter().all(|view| view.strides[Height] == view.dims[Width] * view.strides[Width]);
        allow_pieces(if joined { 1 } else { views[0].dims[Height] })?;
        let pairs = opened(views[0], joined, from).zip(opened(views[1], joined, to));
        Ok(pairs.map(|(source, dest)| self.copy(source, dest)).collect())
    }

    pub(super) fn wide(&mut self, source: View, dest: View) -> Result<Vec<Kernel>, Problem> {
        if !self.config.has_int16() {
            return Err(Problem::NoInt16);
        }
        if self.graph[self.node().output].data_type == DataType::Int16 {
            return self.words(source, dest);
        }
        // The wide unit gives 16 bits, so 8-bit results are their low bytes.
        let channels = dest.dims[Channels];
        let words = self.new_storage(DataType::Int8, with(dest.dims, Channels, 2 * channels), Home::Free);
        let kernels = self.words(source, words)?;
        Ok([kernels, self.copy_values([words, dest], [[channels, 1, 2], [channels, 1, 1]])?].concat())
    }

    /// The kernels that make the node's results as 16-bit values.
    fn words(&mut self, source: View, dest: View) -> Result<Vec<Kernel>, Problem> {
        let (constants, zero) = (self.constants(), self.input_zero());
        let takes_bytes = self.graph[self.node().inputs[0]].data_type == DataType::Int8;
        Ok(vec![match self.node().op {
            Op::Conv(ref conv) if takes_bytes => return self.widening_conv(conv, source, dest),
            Op::Conv(ref conv) => return self.wide_conv(conv, source, dest),
            Op::MatMul { .. } => return self.wide_matmul(source, dest),
            Op::MaxPool(window) => return self.max_pool(window, source, dest),
            Op::AveragePool { window, count_padding } => {
                return self.wide_average(window, count_padding, source, dest);
            }
            Op::Mean => self.wide_mean(source, dest)?,
            Op::Rescale(factor) if takes_bytes => {
                self.uniform(constants.rescale(factor, -zero, false)?, source, dest.in_words())
            }
            Op::Rescale(factor) => {
                self.paired(constants.rescale(factor, LOW_OFFSET - zero, true)?, source, dest)
            }
            Op::Sigmoid { tanh, step } => {
                self.paired(constants.sigmoid(tanh, step, LOW_OFFSET)?, source, dest)
            }
            _ => return self.wide_elementwise(dest),
        }])
    }

    fn wide_elementwise(&mut self, dest: View) -> Result<Vec<Kernel>, Problem> {
        let ((first, constants), mut kernels) = (self.constants().elementwise()?, Vec::new());
        let mut operands = [first, 1 - first].map(|index| self.input(index));
        for view in operands.iter_mut().filter(|view| view.dims[Channels] < dest.dims[Channels]) {
            // The engine can repeat only one byte over the channels, so a value is repeated in memory.
            let spread =
                self.new_storage(DataType::Int8, with(view.dims, Channels, dest.dims[Channels]), Home::Free);
            let channels = dest.dims[Channels] / 2;
            kernels.extend(self.copy_values([*view, spread], [[channels, 2, 0], [channels, 2, 2]])?);
            *view = spread;
        }
        let [source, side] = operands.map(|view| repeated(view, &dest));
        kernels.push(Kernel { side: Some((Side::Bytes, side)), ..self.paired(constants, source, dest) });
        Ok(kernels)
    }

    /// From 8 bits to 16.
    fn widening_conv(&self, conv: &Conv, source: View, dest: View) -> Result<Vec<Kernel>, Problem> {
        let zero = self.input_zero();
        let filters = || (0..conv.bias.len()).map(|output| conv.filter(output).iter().copied());
        if !filters().all(|filter| fits_lane(filter, [-255, 255])) {
            return Err(Problem::WideDepth);
        }
        // The lanes of a depthwise layer multiply stored bytes.
        let left = if is_depthwise(conv) { zero } else { 0 };
        let biases: Vec<_> = filters()
            .zip(&conv.bias)
            .map(|(filter, bias)| bias - left * filter.map(i64::from).sum::<i64>())
            .collect();
        let (finish, channels) = self.constants().convolution(&conv.weight_scales, &biases, false)?;
        Ok(self.filters(
            conv,
            PerChannel { finish, channels },
            (Operands::Bytes, zero as i8),
            [source, dest.in_words()],
        ))
    }

    /// The first split whose sums cannot overflow, if the engine takes `zero` off the input.
    fn split(&self, conv: &Conv, zero: i64) -> Result<Split, Problem> {
        let least = if self.is_rectified() { self.input_zero() } else { i16::MIN.into() };
        let range = [(least - zero).min(0), i64::from(i16::MAX) - zero];
        let splits: &[_] = match conv.weights.iter().all(|weight| weight.unsigned_abs() <= u8::MAX.into()) {
            true if is_depthwise(conv) => &[Split::Lanewise],
            true => &[Split::Whole, Split::Input],
            false => &[Split::Weights],
        };
        let fits = |split: &Split| {
            let range = if matches!(split, Split::Whole | Split::Weights) { range } else { [-255, 255] };
            let lane = |filter: &[i16], lane: usize| {
                fits_lane(
                    filter
                        .iter()
                        .flat_map(|&weight| split.weights(weight, lane).max_by_key(|part| part.abs())),
                    range,
                )
            };
            conv.weights
                .chunks(conv.depth())
                .all(|filter| (0..split.lanes()).all(|index| lane(filter, index)))
        };
        splits.iter().copied().find(fits).ok_or(Problem::WideDepth)
    }

    fn wide_conv(&mut self, conv: &Conv, mut source: View, dest: View) -> Result<Vec<Kernel>, Problem> {
        let (zero_point, mut window, mut kernels) = (self.input_zero(), conv.window, Vec::new());
        // The engine's zero is a high byte, so any other zero point is padded in memory and comes off the bias.
        let zero = if zero_point % 256 == 0 { zero_point } else { 0 };
        let reach = |axis: Axis| (dest.dims[axis] - 1) * window.stride[axis] + window.spans()[axis];
        let [rows, columns] =
            Axis::PLANE.map(|axis| reach(axis).max(window.padding[axis] + source.dims[axis]));
        if zero != zero_point && [rows, columns] != source.dims[..2] {
            let padded = self.new_storage(DataType::Int8, [rows, columns, source.dims[Channels]], Home::Free);
            let [top, left] = std::mem::take(&mut window.padding);
            kernels = self.pad_words([top, left, 0], zero_point as i16, source, padded);
            source = padded;
        }
        let split = self.split(conv, zero)?;
        let (mut weights, mut biases, mut scales) = (Vec::new(), Vec::new(), Vec::new());
        let missing = if split == Split::Lanewise { LOW_OFFSET - zero_point } else { zero - zero_point };
        for (output, lane) in
            (0..conv.bias.len()).flat_map(|output| (0..split.lanes()).map(move |lane| (output, lane)))
        {
            let filter = conv.filter(output).iter().copied();
            weights.extend(filter.clone().flat_map(|weight| split.weights(weight, lane)));
            biases.push(conv.bias[output] + missing * filter.map(i64::from).sum::<i64>());
            scales.push(conv.weight_scales[output]);
        }
        let (finish, channels) = self.constants().convolution(&scales, &biases, split != Split::Whole)?;
        let groups = conv.groups * if split == Split::Lanewise { 2 } else { 1 };
        let on_bytes =
            Conv { window, groups, weights, bias: biases, weight_scales: scales, bias_fraction_bits: 0 };
        let operands =
            if matches!(split, Split::Whole | Split::Weights) { Operands::Words } else { Operands::Halves };
        let dest = if split == Split::Whole { dest.in_words() } else { dest };
        kernels.extend(self.filters(
            &on_bytes,
            PerChannel { finish, channels },
            (operands, (zero >> 8) as i8),
            [source, dest],
        ));
        Ok(kernels)
    }

    /// One kernel for each region whose windows have as many taps inside the image. The others read 0.
    fn wide_average(
        &self,
        window: Window,
        count_padding: bool,
        source: View,
        dest: View,
    ) -> Result<Vec<Kernel>, Problem> {
        let [rows, columns] =
            Axis::PLANE.map(|axis| equal_counts(&window, axis, source.dims[axis], dest.dims[axis]));
        allow_pieces(rows.len() * columns.len())?;
        let regions = rows.iter().flat_map(|row| columns.iter().map(move |column| (*row, *column)));
        let kernel = |((rows, height), (columns, width)): ((Span, usize), (Span, usize))| {
            let bias = self.lanewise_bias(window.taps(), height * width)?;
            let constants =
                self.constants().average(if count_padding { window.taps() } else { height * width }, bias)?;
            Ok(Kernel { window, ..self.paired(constants, source, dest) }
                .restricted(Height, rows)
                .restricted(Width, columns))
        };
        regions.map(kernel).collect()
    }

    /// What centres a lanewise sum of `taps`, of which so many are `inside` the image.
    fn lanewise_bias(&self, taps: usize, inside: usize) -> Result<i64, Problem> {
        let offset = i32::try_from(LOW_OFFSET * taps as i64).map_err(|_| Problem::WideDepth)?;
        Ok(i64::from(offset) - self.input_zero() * inside as i64)
    }

    fn wide_mean(&self, source: View, dest: View) -> Result<Kernel, Problem> {
        let count = volume(source.dims) / volume(dest.dims);
        if dest.dims[Channels] == source.dims[Channels] {
            let kernel = Axis::PLANE.map(|axis| source.dims[axis] / dest.dims[axis]);
            let constants = self.constants().mean(count, self.lanewise_bias(count, count)?, true)?;
            return Ok(Kernel {
                window: Window { kernel, ..Window::POINT },
                ..self.paired(constants, source, dest)
            });
        }
        if !fits_lane(std::iter::repeat_n(1, count), [i16::MIN, i16::MAX].map(i64::from)) {
            return Err(Problem::WideDepth);
        }
        let constants = self.constants().mean(count, -self.input_zero() * count as i64, false)?;
        let (operator, operands, weights) =
            (Operator::Convolve, Operands::Words, Weights::packed(vec![1; 2 * count]));
        Ok(Kernel { operator, operands, weights, ..self.uniform(constants, source, dest.in_words()) })
    }
}
