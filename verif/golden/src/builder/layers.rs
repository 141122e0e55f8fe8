//! The layers that compute, whose scales are fitted to the probes.

use super::{Builder, Filter};
use crate::{Image, conv, elementwise, pixels};
use pecring_model::*;
use rand::prelude::*;

impl Builder {
    pub fn conv(&mut self, input: TensorId, channels: usize, filter: Filter) -> TensorId {
        let (window, shape) = filter.over(self.shape(input), channels);
        let depth = window.taps() * self.shape(input).channels / filter.groups;
        let mut conv = Conv {
            window,
            groups: filter.groups,
            weights: self.weights(channels * depth, filter.weight_sparsity),
            bias: vec![0; channels],
            weight_scales: vec![0.0; channels],
            bias_fraction_bits: 0,
        };
        filter.pruning.apply(&mut conv.weights, depth, &mut self.rng);
        let zero_point = match self.rng.random_range(0..4) {
            0..3 if filter.relu => i8::MIN.into(),
            _ => self.rng.random_range(-40..40),
        };
        let output = Quantization { zero_point, ..self.any_quantization() };
        self.calibrate(&mut conv, input, shape, output);
        if self.arithmetic.is_onnx() && self.rng.random_ratio(1, 4) {
            let bits = self.rng.random_range(1..=4);
            conv.bias
                .iter_mut()
                .for_each(|bias| *bias = (*bias << bits) + self.rng.random_range(0..1 << bits));
            conv.bias_fraction_bits = bits;
        }
        self.node(Op::Conv(conv), &[input], shape, output, clamp(filter.relu, output))
    }

    pub fn depthwise(&mut self, input: TensorId, multiplier: usize, filter: Filter) -> TensorId {
        let groups = self.shape(input).channels;
        self.conv(input, groups * multiplier, Filter { groups, ..filter })
    }

    /// A fully connected layer over the whole of `input`.
    pub fn dense(&mut self, mut input: TensorId, outputs: usize, relu: bool) -> TensorId {
        if self.shape(input).pixels() > 1 {
            input = self.copy(Op::Reshape, &[input], Shape::new(1, 1, self.shape(input).elements()));
        }
        self.conv(input, outputs, Filter { relu, ..Filter::valid(1, 1) })
    }

    pub fn max_pool(&mut self, input: TensorId, filter: Filter) -> TensorId {
        let (window, shape) = filter.over(self.shape(input), self.shape(input).channels);
        let output = self.quantization(input);
        self.node(Op::MaxPool(window), &[input], shape, output, clamp(filter.relu, output))
    }

    pub fn average_pool(&mut self, input: TensorId, filter: Filter, count_padding: bool) -> TensorId {
        let (window, shape) = filter.over(self.shape(input), self.shape(input).channels);
        let mut output = self.quantization(input);
        if self.arithmetic.is_onnx() && self.rng.random() {
            output.scale *= self.rng.random_range(0.7..1.3);
        }
        self.node(
            Op::AveragePool { window, count_padding },
            &[input],
            shape,
            output,
            clamp(filter.relu, output),
        )
    }

    pub fn mean(&mut self, input: TensorId) -> TensorId {
        let shape = self.shape(input);
        let mut means = Vec::new();
        for image in self.probed(input) {
            let channel = |index: usize| image.values[index..].iter().step_by(shape.channels);
            let sums = (0..shape.channels).map(|index| channel(index).map(|&x| real(image, x)).sum::<f32>());
            means.extend(sums.map(|sum| sum / shape.pixels() as f32));
        }
        let output = self.fit(&means, self.quantization(input).scale / 8.0);
        self.node(Op::Mean, &[input], Shape::new(1, 1, shape.channels), output, Clamp::NONE)
    }

    /// The mean of each pixel's channels.
    pub fn channel_mean(&mut self, input: TensorId) -> TensorId {
        let shape = self.shape(input);
        let means = self.probed(input).flat_map(|image| {
            let pixels = image.values.chunks(shape.channels);
            pixels
                .map(move |pixel| pixel.iter().map(|&x| real(image, x)).sum::<f32>() / shape.channels as f32)
        });
        let output = self.fit(&means.collect::<Vec<_>>(), self.quantization(input).scale / 8.0);
        self.node(Op::Mean, &[input], Shape { channels: 1, ..shape }, output, Clamp::NONE)
    }

    /// Any operator with two inputs. For [`Op::Max`] and [`Op::Min`] they are first given one quantisation.
    pub fn binary(&mut self, op: Op, a: TensorId, b: TensorId) -> TensorId {
        let shape =
            std::array::from_fn(|axis| self.shape(a).dims()[axis].max(self.shape(b).dims()[axis])).into();
        if matches!(op, Op::Max | Op::Min) {
            let leader = if self.graph[a].constant.is_some() { a } else { b };
            let inputs = [a, b].map(|id| self.matched(id, self.quantization(leader)));
            return self.copy(op, &inputs, shape);
        }
        let combine = |x: f32, y: f32| match op {
            Op::Add => x + y,
            Op::Sub => x - y,
            Op::Prelu if x >= 0.0 => x,
            Op::SquaredDifference => (x - y).powi(2),
            _ => x * y,
        };
        let results = self
            .probed(a)
            .zip(self.probed(b))
            .flat_map(|(a, b)| elementwise::broadcast(a, b, shape, |x, y| combine(real(a, x), real(b, y))));
        let results: Vec<_> = results.collect();
        let [scale_a, scale_b] = [a, b].map(|id| self.quantization(id).scale);
        let finest = match op {
            Op::Mul => scale_a * scale_b,
            Op::SquaredDifference => scale_a.max(scale_b).powi(2),
            Op::Prelu => (scale_a.max(scale_b) / 8.0).max(scale_a * scale_b / 16384.0),
            _ => scale_a.max(scale_b) / 8.0,
        };
        let output = self.fit(&results, finest);
        self.node(op, &[a, b], shape, output, Clamp::NONE)
    }

    /// The product of the matrices in each row of `a` and `b`.
    pub fn matmul(&mut self, a: TensorId, b: TensorId, transposed: bool) -> TensorId {
        let channels = if transposed { self.shape(b).width } else { self.shape(b).channels };
        let shape = Shape { channels, ..self.shape(a) };
        let product = |(a, b): (Image, Image), [batch, row]: [usize; 2], column: usize| {
            let weight =
                |at| real(b, b.at(if transposed { [batch, column, at] } else { [batch, at, column] }));
            (0..a.shape.channels).map(|at| real(a, a.at([batch, row, at])) * weight(at)).sum::<f32>()
        };
        let mut results = Vec::new();
        for pair in self.probed(a).zip(self.probed(b)) {
            results.extend(
                pixels(shape).flat_map(|at| (0..channels).map(move |column| product(pair, at, column))),
            );
        }
        let output = self.fit(&results, self.quantization(a).scale * self.quantization(b).scale);
        self.node(Op::MatMul { transposed }, &[a, b], shape, output, Clamp::NONE)
    }

    /// The softmax of each pixel's channels, whose inputs span from a few units to hundreds.
    pub fn softmax(&mut self, input: TensorId) -> TensorId {
        let beta = 2f32.powf(self.rng.random_range(-7.0..1.0)) / self.quantization(input).scale;
        let (mut output, shape) = (Quantization::PROBABILITY, self.shape(input));
        if self.arithmetic.is_onnx() && self.rng.random() {
            output.scale =
                self.rng.random_range(1.0..8.0) / 255.0 / (shape.channels as f32).clamp(8.0, 200.0);
        }
        self.node(Op::Softmax { beta, steps: 1.0 / output.scale }, &[input], shape, output, Clamp::NONE)
    }

    /// The normalisation of each pixel's channels, which only ONNX has.
    pub fn layer_norm(&mut self, input: TensorId) -> TensorId {
        let (shape, output) = (self.shape(input), self.any_quantization());
        let [gains, offsets] = [100.0, 40.0].map(|most: f32| {
            (0..shape.channels).map(|_| output.scale * self.rng.random_range(-most..most)).collect()
        });
        let epsilon = self.quantization(input).scale.powi(2) * 10f32.powf(self.rng.random_range(-9.0..3.0));
        self.node(Op::LayerNorm { gains, offsets, epsilon }, &[input], shape, output, Clamp::NONE)
    }

    fn probed(&self, id: TensorId) -> impl Iterator<Item = Image<'_>> {
        self.probes.iter().map(move |probe| Image::of(&self.graph, probe, id))
    }

    /// Stored bytes less a zero point, which only uint8 models set. One in eight is an extreme.
    pub(crate) fn weights(&mut self, count: usize, sparsity: f64) -> Vec<i16> {
        let rng = &mut self.rng;
        let zero_point: i8 = if self.arithmetic.stored_offset() == 0 { 0 } else { rng.random() };
        let mut weight = || {
            let stored = match rng.random_range(0..16) {
                _ if rng.random_bool(sparsity) => zero_point,
                0 => i8::MIN,
                1 => i8::MAX,
                _ => rng.random(),
            };
            i16::from(stored) - i16::from(zero_point)
        };
        (0..count).map(|_| weight()).collect()
    }

    /// Sets the biases to centre each channel's sums, and the weight scales to spread them over the range.
    fn calibrate(&mut self, conv: &mut Conv, input: TensorId, shape: Shape, output: Quantization) {
        let sums: Vec<_> = self.probed(input).flat_map(|image| conv::sums(conv, image, shape).0).collect();
        let count = (sums.len() / shape.channels) as f32;
        for channel in 0..shape.channels {
            let sums = sums[channel..].iter().step_by(shape.channels).map(|&sum| sum as f32);
            let mean = sums.clone().sum::<f32>() / count;
            let deviation = (sums.map(|sum| (sum - mean).powi(2)).sum::<f32>() / count).sqrt();
            // A few probes can understate the spread, so allow for inputs that move by several steps.
            let norm =
                conv.filter(channel).iter().map(|&weight| f32::from(weight).powi(2)).sum::<f32>().sqrt();
            let spread = deviation.max(8.0 * norm).max(8.0);
            let steps =
                self.rng.random_range(25.0..55.0) * if output.zero_byte() == i8::MIN { 2.0 } else { 1.0 };
            conv.bias[channel] = (spread * self.rng.random_range(-0.5..0.5) - mean) as i64;
            conv.weight_scales[channel] = steps / spread * output.scale / self.quantization(input).scale;
        }
    }

    /// A quantisation that holds zero and nearly all of `values`, with a scale of at least `finest`.
    fn fit(&mut self, values: &[f32], finest: f32) -> Quantization {
        let (low, high) = values.iter().fold((0f32, 0f32), |(low, high), &x| (low.min(x), high.max(x)));
        let scale = ((high - low) / 255.0).max(finest) * self.rng.random_range(0.9..1.1);
        Quantization::new(scale, (-0.5 - (low + high) / 2.0 / scale).round().clamp(-128.0, 127.0) as i16)
    }
}

fn real(image: Image, value: i8) -> f32 {
    image.centred(value) as f32 * image.quantization.scale
}

fn clamp(relu: bool, output: Quantization) -> Clamp {
    if relu { Clamp { min: output.zero_point, ..Clamp::NONE } } else { Clamp::NONE }
}
