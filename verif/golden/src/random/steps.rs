//! How a random network grows.

use super::{Kind, Options};
use crate::{Builder, Filter, Pruning};
use pecring_model::{Axis, Graph, Op, Quantization, Shape, TensorId};
use rand::distr::uniform::SampleRange;
use rand::prelude::*;
use std::array::from_fn;

pub struct Network {
    pub(super) net: Builder,
    pub(super) options: Options,
    /// The first input, then each step's result.
    results: Vec<TensorId>,
    /// Tensors of 16-bit values that are outputs too.
    pub(super) wide_outputs: Vec<TensorId>,
}

impl Network {
    pub fn new(net: Builder, options: Options) -> Self {
        let mut network = Self { net, options, results: Vec::new(), wide_outputs: Vec::new() };
        let [height, width] = from_fn(|_| network.within(1..=options.size));
        let channels = network.channels();
        network.results.push(network.net.input(Shape::new(height, width, channels)));
        network
    }

    pub fn step(&mut self, seed: u64) {
        self.net.rng = StdRng::seed_from_u64(seed);
        let kind = self.one_of(self.options.kinds);
        let mut input =
            if self.chance(0.1) { self.one_of(&self.results.clone()) } else { *self.results.last().unwrap() };
        if !self.has_room_to_square(input) {
            let usual = self.net.any_quantization();
            input = self.net.table(input, usual);
        }
        let shape = self.net.shape(input);
        let is_short = shape.channels <= self.options.longest_row;
        let result = match kind {
            Kind::MatMul if self.options.matrix_products => self.matmul(input),
            Kind::LayerNorm if is_short && self.net.arithmetic.is_onnx() => self.net.layer_norm(input),
            Kind::Softmax | Kind::LayerNorm if is_short => self.net.softmax(input),
            Kind::Wide if self.options.int16 => self.wide(input),
            Kind::Conv
            | Kind::GroupedConv
            | Kind::Depthwise
            | Kind::MatMul
            | Kind::Softmax
            | Kind::LayerNorm
            | Kind::Wide => {
                let (channels, filter) = self.filter(kind, shape);
                self.net.conv(input, channels, filter)
            }
            Kind::Dense => {
                let (outputs, relu) = (self.channels(), self.chance(0.5));
                self.net.dense(input, outputs, relu)
            }
            Kind::MaxPool => {
                let filter = self.pool(shape);
                self.net.max_pool(input, filter)
            }
            Kind::AveragePool => {
                let (filter, count_padding) = (self.pool(shape), self.chance(0.5));
                self.net.average_pool(input, filter, count_padding && self.net.arithmetic.is_onnx())
            }
            Kind::Mean if self.chance(0.3) => self.net.channel_mean(input),
            Kind::Mean => self.net.mean(input),
            Kind::Add => self.binary(Op::Add, input),
            Kind::Sub => self.binary(Op::Sub, input),
            Kind::Mul => self.binary(Op::Mul, input),
            Kind::OtherBinary => {
                let op = self.other_binary();
                self.binary(op, input)
            }
            Kind::Residual => self.residual(input),
            Kind::Table => {
                let output = self.net.any_quantization();
                self.net.table(input, output)
            }
            Kind::State => self.state(input),
            Kind::Pad => self.pad(input),
            Kind::Slice => self.slice(input),
            Kind::Concat => self.concat(input),
            Kind::Interleave => self.interleave(input),
            Kind::Resize => self.resize(input),
            Kind::Reshape => self.reshape(input),
            Kind::Transpose => self.transpose(input),
        };
        // Upper and lower clamps anywhere, as RELU6 and Clip give.
        let narrowed = self.chance(0.15);
        if let Some(node) = self.net.graph.nodes.last_mut().filter(|node| narrowed && node.op.computes()) {
            node.clamp.min = node.clamp.min.max(self.net.rng.random_range(-128..-64));
            node.clamp.max = node.clamp.min.max(self.net.rng.random_range(64..=127));
        }
        self.results.push(result);
    }

    /// Each product squares a scale, so a chain of them would leave the range of a float.
    pub(super) fn has_room_to_square(&self, tensor: TensorId) -> bool {
        (1e-12..1e12).contains(&self.net.quantization(tensor).scale)
    }

    /// The outputs are the results that nothing reads, and now and then one that something does.
    pub fn finish(mut self) -> Graph {
        let (last, mut outputs) = (self.results.last().copied(), self.results.split_off(1));
        outputs.retain(|&id| {
            self.net.graph.consumers(id).next().is_none() || Some(id) == last || self.chance(0.05)
        });
        outputs.extend(self.wide_outputs);
        self.net.finish(&outputs)
    }

    pub(super) fn chance(&mut self, probability: f64) -> bool {
        self.net.rng.random_bool(probability)
    }

    pub(super) fn within(&mut self, range: impl SampleRange<usize>) -> usize {
        self.net.rng.random_range(range)
    }

    pub(super) fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.within(0..choices.len())]
    }

    pub(super) fn channels(&mut self) -> usize {
        let lanes = self.options.lanes;
        let any = self.within(1..=3 * lanes + 3);
        self.one_of(&[1, 3, lanes - 1, lanes, lanes, lanes + 1, 2 * lanes, 2 * lanes + 1, any, any]).max(1)
    }

    /// Whether a tensor is small enough to be made larger.
    pub(super) fn may_grow(&self, shape: Shape) -> bool {
        shape.elements() <= self.options.size.pow(2) * 2 * self.options.lanes
    }

    pub(super) fn reshape(&mut self, input: TensorId) -> TensorId {
        let Shape { height, width, channels } = self.net.shape(input);
        let dims = self.one_of(&[
            [width, height, channels],
            [1, height * width, channels],
            [height, channels, width],
            [height, 1, width * channels],
        ]);
        self.net.copy(Op::Reshape, &[input], dims.into())
    }

    pub(super) fn transpose(&mut self, input: TensorId) -> TensorId {
        let (mut order, dims) = (Axis::ALL, self.net.shape(input).dims());
        order.shuffle(&mut self.net.rng);
        self.net.copy(Op::Transpose(order), &[input], order.map(|axis| dims[axis]).into())
    }

    /// The output channels and the settings of a convolution.
    pub(super) fn filter(&mut self, kind: Kind, shape: Shape) -> (usize, Filter) {
        let square = self.one_of(&[1, 1, 3, 3, 2, 5]);
        let mut filter = Filter::same(square, self.one_of(&[1, 1, 1, 2]));
        if self.chance(0.4) {
            filter.kernel = from_fn(|_| self.within(1..=5));
            filter.stride = from_fn(|_| self.one_of(&[1, 1, 2, 3, 4]));
            filter.dilation = from_fn(|_| self.one_of(&[1, 1, 1, 2, 3]));
        }
        if self.chance(0.4) {
            filter.padding = Some(from_fn(|axis| {
                let [before, after] = from_fn(|_| self.one_of(&[0, 0, 0, 1, 2, 3]));
                let span = (filter.kernel[axis] - 1) * filter.dilation[axis] + 1;
                [before, after.max(span.saturating_sub(before + shape.dims()[axis]))]
            }));
        }
        filter.relu = self.chance(0.6);
        let blocks = Pruning::Blocks { filters: self.options.lanes, depth: 3, share: 0.7 };
        (filter.weight_sparsity, filter.pruning) = self.one_of(&[
            (0.0, Pruning::None),
            (0.0, Pruning::None),
            (0.0, Pruning::Int4),
            (0.0, Pruning::MixedWidths),
            (0.0, Pruning::TwoOfFour),
            (0.2, Pruning::TwoOfFour),
            (0.0, blocks),
            (0.0, Pruning::Scattered { share: 0.8 }),
            (0.5, Pruning::None),
            (0.9, Pruning::None),
        ]);
        if kind == Kind::Depthwise {
            let multiplier = if self.may_grow(shape) { self.one_of(&[1, 1, 1, 1, 2, 3]) } else { 1 };
            return (shape.channels * multiplier, Filter { groups: shape.channels, ..filter });
        }
        if kind == Kind::GroupedConv {
            filter.groups =
                self.one_of(&(1..=8).filter(|&n| shape.channels.is_multiple_of(n)).collect::<Vec<_>>());
        }
        (self.channels().next_multiple_of(filter.groups), filter)
    }

    pub(super) fn pool(&mut self, shape: Shape) -> Filter {
        let mut filter = Filter::same(self.within(2..=3), self.within(1..=2));
        if self.chance(0.4) {
            filter.kernel = from_fn(|_| self.within(1..=5));
            filter.stride = from_fn(|_| self.within(1..=4));
        }
        if self.chance(0.4) {
            filter.kernel = from_fn(|axis| filter.kernel[axis].min(shape.dims()[axis]));
            filter.padding = Some([[0; 2]; 2]);
        }
        filter
    }

    /// A second operand of `shape`: an earlier result, a constant, or a new input.
    pub(super) fn partner(&mut self, shape: Shape, like: Quantization) -> TensorId {
        let suits = |&id: &TensorId| {
            self.net.shape(id) == shape && self.net.graph[id].data_type == self.net.data_type
        };
        let earlier: Vec<_> = self.results.iter().copied().filter(suits).collect();
        match self.within(0..4) {
            0..2 if !earlier.is_empty() => self.one_of(&earlier),
            0 | 2 => self.net.constant(shape, like),
            _ => self.net.input_with(shape, like),
        }
    }

    fn other_binary(&mut self) -> Op {
        let choices = if self.net.arithmetic.is_onnx() { 3 } else { 4 };
        [Op::Max, Op::Min, Op::Prelu, Op::SquaredDifference][self.within(0..choices)].clone()
    }

    /// A quantisation for what is combined with `input`.
    fn similar(&mut self, input: TensorId) -> Quantization {
        let scale = self.net.quantization(input).scale * self.net.rng.random_range(0.2..4.0);
        Quantization { scale, ..self.net.any_quantization() }
    }

    fn residual(&mut self, input: TensorId) -> TensorId {
        let (channels, kernel) = (self.channels(), self.one_of(&[2, 3, 3]));
        let mut made = self.net.conv(input, channels, Filter::same(kernel, 1));
        if self.chance(0.2) {
            let output = self.net.any_quantization();
            made = self.net.table(made, output);
        }
        let (is_whole, like) = (self.chance(0.6), self.similar(made));
        let shape =
            self.net.shape(made).dims().map(|size| if is_whole { size } else { self.one_of(&[1, size]) });
        let mut operands = [made, self.partner(shape.into(), like)];
        operands.shuffle(&mut self.net.rng);
        let op = [Op::Add, Op::Add, Op::Sub, Op::Mul, self.other_binary()][self.within(0..5)].clone();
        self.net.binary(op, operands[0], operands[1])
    }

    fn binary(&mut self, op: Op, input: TensorId) -> TensorId {
        let (shape, like) = (self.net.shape(input), self.similar(input));
        let mut operands = match self.within(0..8) {
            0..3 => [input, self.net.conv(input, shape.channels, Filter::same(1, 1))],
            3 => [input, self.net.mean(input)],
            4 | 5 => [input, self.partner(shape, like)],
            _ => {
                let repeated = shape.dims().map(|size| self.one_of(&[1, size]));
                [input, self.partner(repeated.into(), like)]
            }
        };
        operands.shuffle(&mut self.net.rng);
        self.net.binary(op, operands[0], operands[1])
    }

    fn matmul(&mut self, input: TensorId) -> TensorId {
        let (Shape { height, width, channels }, transposed) = (self.net.shape(input), self.chance(0.5));
        let (size, like) = (self.channels(), self.net.any_quantization());
        let (a, b) = match self.within(0..4) {
            // Attention's scores, and then their use.
            0 if transposed && width <= 4 * self.options.size => {
                (input, self.net.conv(input, channels, Filter::same(1, 1)))
            }
            0 | 1 => {
                let depth = if transposed { channels } else { width };
                let rows = self.within(1..=self.options.size);
                (self.partner(Shape::new(height, rows, depth), like), input)
            }
            _ => {
                let dims = if transposed { [height, size, channels] } else { [height, channels, size] };
                (input, self.partner(dims.into(), like))
            }
        };
        self.net.matmul(a, b, transposed)
    }

    fn state(&mut self, input: TensorId) -> TensorId {
        let shape = self.net.shape(input);
        if self.chance(0.4) || !self.may_grow(shape) {
            let past = self.net.state(shape, self.net.quantization(input));
            let next = self.net.binary(Op::Sub, input, past);
            self.net.keep(past, next);
            return next;
        }
        let outermost = Axis::ALL.into_iter().find(|&axis| shape.dims()[axis] > 1).unwrap_or(Axis::Channels);
        let axis = self.one_of(&[Axis::Height, outermost, outermost, Axis::Width]);
        let length = self.within(1..=3 * shape.dims()[axis] + 1);
        self.net.sliding_window(input, axis, length)
    }

    pub(super) fn pad(&mut self, input: TensorId) -> TensorId {
        let most = [2, 2, self.one_of(&[0, 0, 3])];
        let [before, after]: [[usize; 3]; 2] = from_fn(|_| most.map(|most| self.within(0..=most)));
        let (zero, range) = (self.net.quantization(input).zero_point, self.net.data_type.range());
        let value = if self.chance(0.7) { zero } else { self.net.rng.random_range(range.min..=range.max) };
        let dims = from_fn(|axis| before[axis] + self.net.shape(input).dims()[axis] + after[axis]);
        self.net.copy(Op::Pad { before, value }, &[input], dims.into())
    }

    pub(super) fn slice(&mut self, input: TensorId) -> TensorId {
        let (mut start, mut step, mut dims) = ([0; 3], [1; 3], self.net.shape(input).dims());
        for axis in 0..3 {
            if self.chance(0.6) {
                (start[axis], step[axis]) =
                    (self.within(0..dims[axis].div_ceil(2)), self.one_of(&[1, 1, 2, 3]));
                let most = (dims[axis] - start[axis]).div_ceil(step[axis]);
                dims[axis] = self.within(most.div_ceil(2)..=most);
            }
        }
        self.net.copy(Op::Slice { start, step }, &[input], dims.into())
    }

    fn concat(&mut self, input: TensorId) -> TensorId {
        let axis = self.one_of(&[Axis::Height, Axis::Width, Axis::Channels, Axis::Channels]);
        let (shape, like) = (self.net.shape(input), self.net.quantization(input));
        let mut parts = vec![input];
        for _ in 0..if self.may_grow(shape) { self.within(1..=2) } else { 1 } {
            let mut dims = shape.dims();
            if axis == Axis::Channels && self.chance(0.5) {
                let channels = self.channels();
                parts.push(self.net.conv(input, channels, Filter::same(1, 1).with_relu()));
                continue;
            }
            if self.chance(0.5) || !self.may_grow(shape) {
                dims[axis as usize] = self.within(1..=3);
            }
            parts.push(self.partner(dims.into(), like));
        }
        // The first part sets the quantisation, and a constant cannot go through a table.
        let same = parts.iter().take_while(|&&id| self.net.quantization(id) == like).count();
        parts[..same].shuffle(&mut self.net.rng);
        self.net.concat(&parts, axis)
    }

    fn interleave(&mut self, input: TensorId) -> TensorId {
        let shape = self.net.shape(input);
        let most = if self.may_grow(shape) { 3 } else { 1 };
        let tile: [usize; 2] = from_fn(|_| self.within(1..=most));
        // The last tile may be cut short.
        let [height, width] =
            from_fn(|axis| (shape.dims()[axis] * tile[axis] - self.within(0..tile[axis])).max(tile[axis]));
        let (output, mut phases) = (Shape::new(height, width, self.channels()), Vec::new());
        for (_, phase) in output.phases(tile) {
            let part = self.net.copy(
                Op::Slice { start: [0; 3], step: [1; 3] },
                &[input],
                Shape { channels: shape.channels, ..phase },
            );
            let made = self.net.conv(part, phase.channels, Filter::same(2, 1));
            phases.push(self.net.matched(made, self.net.quantization(*phases.first().unwrap_or(&made))));
        }
        self.net.copy(Op::Interleave(tile), &phases, output)
    }

    pub(super) fn resize(&mut self, input: TensorId) -> TensorId {
        let shape = self.net.shape(input);
        let (doubles, grows) = (self.chance(0.5), self.may_grow(shape));
        let [rows, columns] = [shape.height, shape.width].map(|from| {
            let to = if doubles && grows {
                2 * from
            } else {
                self.within(1..=from + if grows { from + 1 } else { 0 })
            };
            (0..to).map(|position| position * from / to).collect::<Vec<_>>()
        });
        let output = Shape::new(rows.len(), columns.len(), shape.channels);
        self.net.copy(Op::Resize { rows, columns }, &[input], output)
    }
}
