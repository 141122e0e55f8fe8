//! The stretches of a random network that work on 16-bit values.

use super::Kind;
use super::steps::Network;
use crate::{Filter, Image, wide};
use pecring_model::{Arithmetic, Axis, Clamp, Conv, DataType, Op, Quantization, Shape, TensorId};
use rand::prelude::*;

/// The depth at which a product of two tensors fits the lanes' sums, whatever the zero points are.
const MOST_DEPTH: usize = 80;

impl Network {
    /// From 8 bits to 16, through a few operators, and back.
    pub(super) fn wide(&mut self, input: TensorId) -> TensorId {
        self.net.data_type = DataType::Int16;
        let mut value =
            if self.chance(0.5) { self.wide_conv(Kind::Conv, input) } else { self.rescale(input) };
        for _ in 0..self.within(1..=3) {
            if self.has_room_to_square(value) {
                value = self.wide_step(value);
            }
        }
        // The way back hides the low bits.
        if self.chance(0.7) {
            self.wide_outputs.push(value);
        }
        let way = self.within(0..3);
        let other = (way == 0 && self.has_room_to_square(value)).then(|| self.wide_partner(value));
        self.net.data_type = DataType::Int8;
        match other {
            Some(other) => self.wide_binary(Op::Mul, [value, other]),
            None if way == 1 => self.wide_conv(Kind::GroupedConv, value),
            None => self.rescale(value),
        }
    }

    fn wide_step(&mut self, input: TensorId) -> TensorId {
        let (shape, from) = (self.net.shape(input), self.net.quantization(input));
        match self.within(0..22) {
            0..5 => {
                let kind = self.one_of(&[
                    Kind::Conv,
                    Kind::Conv,
                    Kind::GroupedConv,
                    Kind::Depthwise,
                    Kind::Depthwise,
                ]);
                self.wide_conv(kind, input)
            }
            5..9 => {
                let op = [Op::Add, Op::Sub, Op::Mul][self.within(0..3)].clone();
                let mut operands = [input, self.wide_partner(input)];
                operands.shuffle(&mut self.net.rng);
                self.wide_binary(op, operands)
            }
            9 => {
                let (op, other) =
                    (if self.chance(0.5) { Op::Max } else { Op::Min }, self.partner(shape, from));
                self.net.copy(op, &[input, other], shape)
            }
            10 | 11 => {
                let step = self.one_of(&[1.0, 1.0, 2.0, 0.37, 1.3, 11.0]) / 4096.0;
                let op = Op::Sigmoid { tanh: self.chance(0.5), step };
                self.net.node(op, &[input], shape, Quantization::FRACTION, Clamp::NONE)
            }
            12 | 13 => {
                let (window, output) = self.pool(shape).over(shape, shape.channels);
                let count_padding = self.net.arithmetic.is_onnx() && self.chance(0.5);
                let op = if self.chance(0.5) {
                    Op::MaxPool(window)
                } else {
                    Op::AveragePool { window, count_padding }
                };
                self.net.copy(op, &[input], output)
            }
            14 => {
                let output = self.one_of(&[Shape::new(1, 1, shape.channels), Shape { channels: 1, ..shape }]);
                self.fitted(|_| Op::Mean, &[input], output, from.scale)
            }
            15 => self.rescale(input),
            16 => {
                let axis = self.one_of(&Axis::ALL);
                if self.may_grow(shape) {
                    self.net.sliding_window(input, axis, shape.dims()[axis] + 1)
                } else {
                    input
                }
            }
            17 | 18 if self.options.matrix_products && shape.channels <= MOST_DEPTH => {
                let (columns, like) = (self.within(1..=12), self.wide_quantization(1e-3));
                let other = self.partner(Shape::new(shape.height, shape.channels, columns), like);
                let coarse =
                    from.scale * self.net.quantization(other).scale * 131072.0 * shape.channels as f32;
                let (op, usual) = (|_| Op::MatMul { transposed: false }, self.net.arithmetic);
                self.net.arithmetic = if usual.is_onnx() { usual } else { Arithmetic::Tflite64 };
                let product = self.fitted(op, &[input, other], Shape { channels: columns, ..shape }, coarse);
                self.net.arithmetic = usual;
                product
            }
            _ => self.one_of(&[Self::pad, Self::slice, Self::resize, Self::reshape, Self::transpose])(
                self, input,
            ),
        }
    }

    /// TFLite's 16-bit tensors have no zero point.
    fn wide_quantization(&mut self, scale: f32) -> Quantization {
        let any = self.net.rng.random();
        let zero_point = match self.net.data_type {
            DataType::Int8 => self.net.rng.random_range(-40..40),
            _ if self.net.arithmetic.is_onnx() => self.one_of(&[0, i16::MIN, any, any / 4]),
            _ => 0,
        };
        Quantization::new(scale, zero_point)
    }

    /// A node whose output's scale, which `op` is given, is such that a few of the probes' results saturate.
    fn fitted(&mut self, op: impl Fn(f32) -> Op, inputs: &[TensorId], shape: Shape, coarse: f32) -> TensorId {
        let data_type = std::mem::replace(&mut self.net.data_type, DataType::Int16);
        let trial = self.net.node(op(coarse), inputs, shape, Quantization::new(coarse, 0), Clamp::NONE);
        let results =
            self.net.probes.iter_mut().flat_map(|probe| DataType::Int16.load(&probe.remove(trial.0)));
        let largest = results.map(|value| f32::from(value).abs()).fold(128.0, f32::max);
        self.net.graph.nodes.pop();
        self.net.graph.tensors.pop();
        self.net.data_type = data_type;
        let scale = coarse * largest / f32::from(data_type.range().max) * self.net.rng.random_range(0.8..1.1);
        let to = self.wide_quantization(scale);
        let clamp = if self.chance(0.3) { Clamp { min: to.zero_point, ..Clamp::NONE } } else { Clamp::NONE };
        self.net.node(op(scale), inputs, shape, to, clamp)
    }

    fn rescale(&mut self, input: TensorId) -> TensorId {
        let from = self.net.quantization(input).scale * self.one_of(&[1.0, 1.0, -1.0]);
        let op = |scale: f32| Op::Rescale(f64::from(from) / f64::from(scale));
        self.fitted(op, &[input], self.net.shape(input), 2.0 * from.abs())
    }

    fn wide_partner(&mut self, input: TensorId) -> TensorId {
        let (shape, from) = (self.net.shape(input), self.net.quantization(input));
        let repeated = shape.dims().map(|size| self.one_of(&[1, size, size]));
        let scale = from.scale * self.one_of(&[1.0, 0.5, 0.31, 2.7, 1e-3]);
        let like = self.wide_quantization(scale);
        self.partner(repeated.into(), like)
    }

    fn wide_binary(&mut self, op: Op, inputs: [TensorId; 2]) -> TensorId {
        let [a, b] = inputs.map(|id| &self.net.graph[id]);
        let shape = Axis::ALL.map(|axis| a.shape.dims()[axis].max(b.shape.dims()[axis])).into();
        let [a, b] = [a, b].map(|tensor| tensor.quantization.scale);
        self.fitted(
            |_| op.clone(),
            &inputs,
            shape,
            if op == Op::Mul { a * b * 131072.0 } else { 2.0 * (a + b) },
        )
    }

    fn wide_conv(&mut self, kind: Kind, input: TensorId) -> TensorId {
        let (shape, from) = (self.net.shape(input), self.net.graph[input].data_type);
        let (channels, filter): (_, Filter) = self.filter(kind, shape);
        let (window, output) = filter.over(shape, channels);
        let depth = window.taps() * shape.channels / filter.groups;
        let mut weights = self.net.weights(channels * depth, filter.weight_sparsity);
        // An SVDF's weights have 16 bits.
        if from == DataType::Int16 && depth < 256 && self.chance(0.15) {
            weights
                .iter_mut()
                .for_each(|weight| *weight = weight.saturating_mul(256) | self.net.rng.random_range(0..256));
        }
        let (bias, weight_scales) = (vec![0; channels], vec![1.0; channels]);
        let mut conv =
            Conv { window, groups: filter.groups, weights, bias, weight_scales, bias_fraction_bits: 0 };
        let mut spreads = vec![1024.0; channels];
        for probe in &self.net.probes {
            let image = Image {
                shape,
                quantization: self.net.quantization(input),
                values: &from.load(&probe[input.0]),
            };
            for (at, sum) in wide::sums(&conv, image, output, &mut Default::default()).into_iter().enumerate()
            {
                spreads[at % channels] = sum.abs().max(spreads[at % channels] as i64) as f32;
            }
        }
        let usual = self.net.arithmetic;
        if !usual.is_onnx() && self.chance(0.6) {
            self.net.arithmetic = Arithmetic::Tflite64;
        }
        // A channel that is nearly all bias has one of up to 47 bits.
        let most = if self.net.arithmetic == Arithmetic::Tflite64 { 2f32.powi(45) } else { 2f32.powi(31) };
        for (channel, spread) in spreads.into_iter().enumerate() {
            let spread = if self.chance(0.1) { spread.max(most) } else { spread };
            conv.bias[channel] = (spread.min(most) * self.net.rng.random_range(-0.5..0.5)) as i64;
            conv.weight_scales[channel] = self.net.rng.random_range(0.5..1.0) * 8192.0 / spread;
        }
        let result =
            self.fitted(|_| Op::Conv(conv.clone()), &[input], output, self.net.quantization(input).scale);
        self.net.arithmetic = usual;
        result
    }
}
