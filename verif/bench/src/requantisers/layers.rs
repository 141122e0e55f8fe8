//! Layers whose values lie at ties and extremes, with the compiler's constants and the golden model's results.

use pecring_compiler::rescale::{self, RescaleError, Uniform};
use pecring_model::*;
use pecring_spec::Config;
use pecring_spec::requant::{Channel, Finish};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

/// One lane's input, and the golden model's output for it.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub sum: i32,
    pub operand: i8,
    pub channel: Channel,
    pub expected: i8,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub finish: Finish,
    pub values: Vec<Value>,
}

/// Makes one-node graphs, and the steps that compute them.
pub struct Layers {
    pub config: Config,
    arithmetic: Arithmetic,
    pub rng: SmallRng,
    /// Scales share this mantissa, so that their ratios are round and ties are common.
    pub mantissa: Option<f32>,
}

impl Layers {
    pub fn new(config: &Config, arithmetic: Arithmetic, seed: u64) -> Self {
        let mut rng = SmallRng::seed_from_u64(seed);
        let mantissa = *[None, None, Some(1.0), Some(rng.random_range(1.0..2.0))].choose(&mut rng).unwrap();
        Self { config: config.clone(), arithmetic, rng, mantissa }
    }

    fn scale(&mut self, exponents: std::ops::Range<i32>) -> f32 {
        let mantissa = self.mantissa.unwrap_or_else(|| self.rng.random_range(1.0..2.0));
        mantissa * 2f32.powi(self.rng.random_range(exponents))
    }

    fn byte(&mut self) -> i8 {
        *[-128, 127, 0, self.rng.random(), self.rng.random()].choose(&mut self.rng).unwrap()
    }

    /// The output's scale is within `2^spread` of each input's.
    pub fn graph(&mut self, op: Op, inputs: &[Shape], output: Shape, spread: i32) -> Graph {
        let mut tensors = Vec::new();
        for &shape in inputs.iter().chain([&output]) {
            let quantization = Quantization::new(self.scale(-5..spread - 4), self.byte().into());
            tensors.push(Tensor::new(String::new(), shape, quantization));
        }
        let (a, b, zero) = (self.byte(), self.byte(), tensors[inputs.len()].quantization.zero_point);
        let clamps = [
            Clamp::NONE,
            Clamp { min: zero, max: 127 },
            Clamp { min: a.min(b).into(), max: a.max(b).into() },
        ];
        let clamp =
            *clamps.choose_weighted(&mut self.rng, |clamp| 1 + 2 * u8::from(*clamp == Clamp::NONE)).unwrap();
        let (inputs, output): (Vec<_>, _) =
            ((0..inputs.len()).map(TensorId).collect(), TensorId(inputs.len()));
        // Only TFLite has a squared difference.
        let arithmetic = if op == Op::SquaredDifference { Arithmetic::Tflite } else { self.arithmetic };
        let node = Node {
            name: String::new(),
            source_op: String::new(),
            op,
            arithmetic,
            inputs: inputs.clone(),
            output,
            clamp,
        };
        Graph { tensors, nodes: vec![node], inputs, outputs: vec![output], states: Vec::new() }
    }

    fn steps(&self, finish: Finish, values: Vec<Value>) -> Vec<Step> {
        let lanes = self.config.step_lanes() as usize;
        values.chunks(lanes).map(|values| Step { finish, values: values.to_vec() }).collect()
    }

    /// Each channel's whole total is its bias in the graph, and is split at random for the hardware.
    pub fn convolution(&mut self, channels: usize, exponents: std::ops::Range<i32>, hard: bool) -> Vec<Step> {
        let mut graph = self.graph(Op::Reshape, &[Shape::new(1, 1, 1)], Shape::new(1, 1, channels), 0);
        let ratio = f64::from(graph.tensors[0].quantization.scale / graph.tensors[1].quantization.scale);
        let mut weight_scales: Vec<_> = (0..channels).map(|_| self.scale(exponents.clone())).collect();
        let most_fraction_bits = if self.arithmetic.is_onnx() { Conv::MOST_FRACTION_BITS } else { 0 };
        let bias_fraction_bits = self.rng.random_range(0..=most_fraction_bits);
        let totals = weight_scales.iter_mut().map(|scale| {
            if hard && self.rng.random_ratio(1, 16) {
                return self.closest_tie(&graph, scale);
            }
            let scale = *scale;
            let level = self.rng.random_range(-300.0..300.0) / f64::from(1 << self.rng.random_range(0..6));
            let total = |level: f64| (level / (ratio * f64::from(scale))).round() as i32;
            let off_by = self.rng.random::<i32>() >> self.rng.random_range(20..32);
            match self.rng.random_range(0..if hard { 8 } else { 1 }) {
                0 => total(level),
                1 => self.rng.random::<i32>() >> self.rng.random_range(0..32),
                2 => *[i32::MIN, i32::MAX, -1, 0, 1].choose(&mut self.rng).unwrap(),
                _ => total(level.floor() + 0.5).wrapping_add(off_by),
            }
        });
        let bias = totals.map(i64::from).collect();
        weight_scales.iter_mut().for_each(|scale| *scale *= (1 << bias_fraction_bits) as f32);
        let conv = Conv {
            window: Window::POINT,
            groups: 1,
            weights: vec![0; channels],
            bias,
            weight_scales,
            bias_fraction_bits,
        };
        graph.nodes[0].op = Op::Conv(conv.clone());
        let constants = rescale::convolution(&self.config, &graph, &graph.nodes[0], &conv).unwrap();
        let values =
            constants.channels.into_iter().zip(golden(&graph, &[vec![0]])).map(|(channel, expected)| {
                let sum: i32 = self.rng.random();
                let channel =
                    Channel { bias: channel.bias.wrapping_sub(sum << bias_fraction_bits), ..channel };
                Value { sum, operand: self.rng.random(), channel, expected }
            });
        let values = values.collect();
        self.steps(constants.finish, values)
    }

    /// A sum that scales to within a hair of a tie. The scale moves a little for that.
    fn closest_tie(&mut self, graph: &Graph, scale: &mut f32) -> i32 {
        let [input, output] = [0, 1].map(|index| f64::from(graph.tensors[index].quantization.scale));
        let (ratio, reach) = (input / output, 1 << self.rng.random_range(0..8));
        let attempt = |_| {
            let tie = f64::from(self.rng.random_range(-reach..reach)) + 0.5;
            let sum = (tie / (ratio * f64::from(*scale)) * self.rng.random_range(0.8..1.2)) as i32;
            let sum = if sum == 0 { tie.signum() as i32 } else { sum };
            let scale = (tie / (ratio * f64::from(sum))) as f32;
            ((f64::from(sum) * ratio * f64::from(scale) - tie).abs(), scale, sum)
        };
        let (_, closest, sum) =
            (0..300).map(attempt).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are attempts");
        *scale = closest;
        sum
    }

    /// A window over a row of pixels, with some padding.
    pub fn pool(&mut self, kind: usize) -> Vec<Step> {
        let (channels, most) = (64, 1 << self.rng.random_range(1..9));
        let pixels = self.rng.random_range(1..=most);
        let taps = if kind == 0 { pixels } else { pixels + self.rng.random_range(0..3) };
        let window = Window { kernel: [1, taps], ..Window::POINT };
        let count_padding = self.arithmetic.is_onnx() && self.rng.random();
        let op = [Op::Mean, Op::AveragePool { window, count_padding }, Op::MaxPool(window)][kind].clone();
        let mut graph = self.graph(op, &[Shape::new(1, pixels, channels)], Shape::new(1, 1, channels), 3);
        if kind == 2 {
            graph.tensors[1].quantization = graph.tensors[0].quantization;
        }
        let (config, node) = (&self.config, &graph.nodes[0]);
        let Uniform { finish, channel, weight, padding } = match kind {
            0 => rescale::mean(config, &graph, node).unwrap(),
            1 => rescale::average(config, &graph, node, taps, if count_padding { taps } else { pixels })
                .unwrap(),
            _ => rescale::identity(node.clamp),
        };
        let centres: Vec<_> = (0..channels).map(|_| self.byte()).collect();
        let near = |index: usize| centres[index % channels].saturating_add(self.rng.random_range(-20..20));
        let input: Vec<i8> = (0..pixels * channels).map(near).collect();
        let values =
            golden(&graph, std::slice::from_ref(&input)).into_iter().enumerate().map(|(lane, expected)| {
                let byte = |tap: usize| input.get(tap * channels + lane).copied().unwrap_or(padding);
                let products = (0..taps).map(|tap| i32::from(byte(tap)) * i32::from(weight));
                let sum = if kind == 2 { products.max().unwrap() } else { products.sum() };
                Value { sum, operand: 0, channel, expected }
            });
        self.steps(finish, values.collect())
    }

    pub fn elementwise(&mut self, op: Op, count: usize, spread: i32) -> Result<Vec<Step>, RescaleError> {
        let shape = Shape::new(1, 1, 2 * count);
        let mut graph = self.graph(op.clone(), &[shape; 2], shape, spread);
        match op {
            Op::Mul | Op::Prelu => {
                graph.tensors[2].quantization.scale *= 2f32.powi(self.rng.random_range(-4..4))
            }
            // The smallest of these steps make TFLite shift the square left.
            Op::SquaredDifference => {
                graph.tensors[2].quantization.scale *= 2f32.powi(self.rng.random_range(-20..8))
            }
            Op::Max | Op::Min => {
                let quantization = graph.tensors[2].quantization;
                graph.tensors.iter_mut().for_each(|tensor| tensor.quantization = quantization);
            }
            _ => {}
        }
        self.pairs(&graph)
    }

    pub fn lopsided(&mut self, op: Op, count: usize) -> Result<Vec<Step>, RescaleError> {
        let shape = Shape::new(1, 1, 2 * count);
        let mut graph = self.graph(op, &[shape; 2], shape, 1);
        let (fine, output) = (self.rng.random_range(0..2), graph.tensors[2].quantization.scale);
        graph.tensors[1 - fine].quantization.scale = output * [0.5, 0.25, 1.5][self.rng.random_range(0..3)];
        // A few bits past a float32's last, the fine term makes a tie there too, or just misses one.
        let near = output * 2f32.powi(self.rng.random_range(-28..-17));
        let scales = [self.scale(-60..-15), near, near, near.next_up(), near.next_up()];
        graph.tensors[fine].quantization.scale = *scales.choose(&mut self.rng).unwrap();
        self.pairs(&graph)
    }

    /// Of all pairs of bytes, half are those closest to a tie.
    pub fn pairs(&mut self, graph: &Graph) -> Result<Vec<Step>, RescaleError> {
        let (op, count) = (graph.nodes[0].op.clone(), graph.tensors[2].shape.channels / 2);
        let [qa, qb, qy] = [0, 1, 2].map(|index| graph.tensors[index].quantization);
        let distance = |&[a, b]: &[i8; 2]| {
            let real =
                |value, q: Quantization| (f64::from(value) - f64::from(q.zero_point)) * f64::from(q.scale);
            let (a, b) = (real(a, qa), real(b, qb));
            let level = match op {
                Op::Sub => a - b,
                Op::Prelu if a >= 0.0 => a,
                Op::Mul | Op::Prelu => a * b,
                Op::SquaredDifference => (a - b) * (a - b),
                _ => a + b,
            };
            let level = level / f64::from(qy.scale);
            let saturates = (level + f64::from(qy.zero_point)).abs() > 128.0;
            (saturates, ((level.fract().abs() - 0.5).abs() * 1e6) as u32)
        };
        let mut pairs: Vec<_> =
            (0..=u16::MAX).map(|pair| pair.to_le_bytes().map(|byte| byte as i8)).collect();
        pairs.shuffle(&mut self.rng);
        let others = pairs[..count].to_vec();
        pairs.sort_by_cached_key(distance);
        pairs.splice(count.., others);
        pairs.shuffle(&mut self.rng);

        let swapped = self.rng.random();
        let Uniform { finish, channel, weight, .. } =
            rescale::elementwise(&self.config, graph, &graph.nodes[0], swapped)?;
        let inputs = [0, 1].map(|index| pairs.iter().map(|pair| pair[index]).collect());
        let values = pairs.iter().zip(golden(graph, &inputs)).map(|(pair, expected)| {
            let sum = i32::from(pair[usize::from(swapped)]) * i32::from(weight);
            Value { sum, operand: pair[usize::from(!swapped)], channel, expected }
        });
        Ok(self.steps(finish, values.collect()))
    }
}

fn golden(graph: &Graph, inputs: &[Vec<i8>]) -> Vec<i8> {
    pecring_golden::run(graph, inputs).outputs(graph).remove(0)
}
