//! The nodes that read or write 16-bit values. Nothing in them wraps.

use crate::rounding::Multiplier;
use crate::{Image, Products, conv, elementwise, movement, pixels, pool};
use pecring_model::{Arithmetic, Conv, Graph, Node, Op, Shape, Tensor};
use std::sync::LazyLock;

/// TFLite's table of the logistic is `65536 / (1 + exp(-i / 24))`, rounded, and one more at these entries.
const RAISED: [usize; 44] = [
    4, 8, 12, 14, 15, 16, 17, 19, 20, 21, 22, 25, 27, 28, 29, 30, 31, 33, 34, 35, 37, 39, 40, 41, 43, 44, 45,
    46, 49, 50, 54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255,
];

static LOGISTIC: LazyLock<[i64; 256]> = LazyLock::new(|| {
    let real = |entry: usize| 65536.0 / (1.0 + (entry as f64 / -24.0).exp());
    std::array::from_fn(|entry| real(entry).round() as i64 + i64::from(RAISED.contains(&entry)))
});

type Wide<'a> = Image<'a, i16>;

pub fn run_node(graph: &Graph, node: &Node, tensors: &[Vec<i8>]) -> (Vec<i8>, Products) {
    let values: Vec<_> = node.inputs.iter().map(|&id| graph[id].data_type.load(&tensors[id.0])).collect();
    let inputs = node.inputs.iter().zip(&values);
    let inputs: Vec<_> = inputs
        .map(|(&id, values)| Wide { shape: graph[id].shape, quantization: graph[id].quantization, values })
        .collect();
    let (output, mut products) = (&graph[node.output], Products::default());
    let results = match &node.op {
        op if op.moves() => {
            movement::moved(op, &inputs, output.shape, |value| value).into_iter().map(i64::from).collect()
        }
        &Op::Sigmoid { tanh, step } => {
            inputs[0].values.iter().map(|&value| sigmoid(value, tanh, step)).collect()
        }
        op => {
            let centred = centred(op, node.arithmetic, &inputs, output, &mut products);
            centred
                .into_iter()
                .map(|value| value + i64::from(output.quantization.zero_point))
                .collect::<Vec<_>>()
        }
    };
    let clamp = node.clamp.within(output.data_type.range());
    (output.data_type.store(results.into_iter().map(|value| clamp.nearest(value))), products)
}

/// The results of an operator that computes, less the output's zero point.
fn centred(
    op: &Op,
    arithmetic: Arithmetic,
    inputs: &[Wide],
    output: &Tensor,
    products: &mut Products,
) -> Vec<i64> {
    let scaled = |multiplier: Multiplier, value: i64| match arithmetic {
        Arithmetic::Tflite | Arithmetic::TfliteUint8 => multiplier.twice(value),
        Arithmetic::Tflite64 => multiplier.shortened().once(value),
        Arithmetic::Onnx | Arithmetic::OnnxUint8 | Arithmetic::Float64 => multiplier.once(value),
    };
    let (a, b, shape) = (inputs[0], inputs[inputs.len() - 1], output.shape);
    let [scale_a, scale_b, scale] =
        [a.quantization, b.quantization, output.quantization].map(|each| f64::from(each.scale));
    let zero = i64::from(a.quantization.zero_point);
    let pairs = |combine: &dyn Fn(i64, i64) -> i64| {
        elementwise::broadcast(a, b, shape, |x, y| combine(a.centred(x).into(), b.centred(y).into()))
    };
    match op {
        Op::Conv(conv) => {
            let factors = conv.weight_scales.iter().map(|&weight| scale_a * f64::from(weight) / scale);
            let multipliers: Vec<_> = factors.map(Multiplier::new).collect();
            let sums = sums(conv, a, shape, products).into_iter();
            sums.zip(multipliers.iter().cycle()).map(|(sum, &multiplier)| scaled(multiplier, sum)).collect()
        }
        Op::MatMul { .. } => {
            let (multiplier, depth) = (Multiplier::new(scale_a * scale_b / scale), a.shape.channels);
            let zeros = a.values.iter().filter(|&&value| a.centred(value) == 0).count();
            products.total += (shape.elements() * depth) as u64;
            products.zero_activation += (zeros * shape.channels) as u64;
            let result = |[batch, row, column]: [usize; 3]| {
                let factors = |at| [a.centred(a.at([batch, row, at])), b.centred(b.at([batch, at, column]))];
                scaled(multiplier, (0..depth).map(factors).map(|[x, y]| i64::from(x) * i64::from(y)).sum())
            };
            (0..shape.elements()).map(|offset| result(shape.coordinates(offset))).collect()
        }
        &Op::MaxPool(window) => pool::each_window(window, a, shape, |values| {
            i64::from(values.iter().copied().fold(i32::MIN, i32::max)) - zero
        }),
        &Op::AveragePool { window, count_padding } => pool::each_window(window, a, shape, |values| {
            let sum: i64 = values.iter().map(|&value| i64::from(value) - zero).sum();
            let count = if count_padding { window.taps() } else { values.len() };
            match arithmetic.is_onnx() {
                true => scaled(Multiplier::new(scale_a / scale / count as f64), sum),
                false => sum.signum() * ((sum.abs() + count as i64 / 2) / count as i64),
            }
        }),
        Op::Mean => {
            let multiplier =
                Multiplier::new(scale_a / scale).divided_by(a.shape.elements() / shape.elements());
            pool::totals(a, shape).map(|sum| scaled(multiplier, sum)).collect()
        }
        &Op::Rescale(factor) => {
            let (multiplier, sign) = (Multiplier::new(factor.abs()), if factor < 0.0 { -1 } else { 1 });
            a.values.iter().map(|&value| scaled(multiplier, sign * (i64::from(value) - zero))).collect()
        }
        Op::Add | Op::Sub => {
            const HEADROOM: i64 = 1 << 15;
            let (common, sign) = (2.0 * scale_a.max(scale_b), if *op == Op::Add { 1 } else { -1 });
            let [first, second, last] =
                [scale_a / common, scale_b / common, common / (HEADROOM as f64 * scale)].map(Multiplier::new);
            pairs(&|x, y| scaled(last, first.twice(x * HEADROOM) + sign * second.twice(y * HEADROOM)))
        }
        Op::Mul => {
            let multiplier = Multiplier::new(scale_a * scale_b / scale);
            pairs(&|x, y| scaled(multiplier, x * y))
        }
        Op::Max => pairs(&i64::max),
        Op::Min => pairs(&i64::min),
        _ => unreachable!("{op} is not defined on 16-bit values"),
    }
}

/// Each output's sum, bias included.
pub fn sums(conv: &Conv, input: Wide, output: Shape, products: &mut Products) -> Vec<i64> {
    let (inputs, outputs) = (input.shape.channels / conv.groups, output.channels / conv.groups);
    let (mut sums, mut patch) = (Vec::new(), Vec::new());
    for position in pixels(output) {
        for group in 0..conv.groups {
            patch.clear();
            for pixel in conv::taps(conv.window, input, position) {
                let value =
                    |at| pixel.map_or(0, |pixel| i64::from(input.centred(pixel[group * inputs + at])));
                patch.extend((0..inputs).map(value));
            }
            products.total += (patch.len() * outputs) as u64;
            products.zero_activation += (patch.iter().filter(|&&value| value == 0).count() * outputs) as u64;
            for channel in group * outputs..(group + 1) * outputs {
                let terms =
                    patch.iter().zip(conv.filter(channel)).map(|(&value, &weight)| value * i64::from(weight));
                sums.push(conv.bias[channel] + terms.sum::<i64>());
            }
        }
    }
    sums
}

/// The table has 24 entries to the unit, and the input is scaled to 512 positions an entry. The tanh of `x` is
/// twice the logistic of `2x`, less one.
fn sigmoid(value: i16, tanh: bool, step: f32) -> i64 {
    let (mut multiplier, mut shift) = (f64::from(step) * 24.0 * 512.0, 0);
    while multiplier <= 16383.5 && shift <= 30 {
        (multiplier, shift) = (2.0 * multiplier, shift + 1);
    }
    let scaled = (i64::from(value) * multiplier as i64 + (1 << shift >> 1)) >> shift;
    let position = scaled.abs() << u8::from(tanh);
    let magnitude = match LOGISTIC.get((position / 512) as usize..) {
        Some(&[low, high, ..]) => {
            let level = low * 512 + position % 512 * (high - low);
            if tanh { (level - (1 << 24) + 256) >> 9 } else { (level + 512) >> 10 }
        }
        _ => i16::MAX.into(),
    };
    if scaled >= 0 { magnitude } else { i64::from(!tanh) * 32768 - magnitude }
}
