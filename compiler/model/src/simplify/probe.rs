//! Guesses where a network's activations are zero, by running it roughly on a small patch of noise.
//!
//! The patch wraps round at its edges and keeps its size from layer to layer, and the arithmetic is in floats.
//! Only the order of channels depends on the outcome, and never a result.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::{Conv, DataType, Graph, Node, Op, Tensor, TensorId};

const SIDE: usize = 16;
pub const PIXELS: usize = SIDE * SIDE;
/// The probe stops once it has applied this many weights.
const MOST_WEIGHTS: usize = 1 << 19;
/// Of each size of blotch. Four of them span most of a byte.
const AMPLITUDE: f32 = 30.0;

/// One channel's values, less their zero point.
type Plane = [f32; PIXELS];

/// For each tensor that the probe reaches, a plane for each channel.
pub fn probe(graph: &Graph) -> Vec<Option<Vec<Plane>>> {
    let (mut planes, mut weights) = (vec![None; graph.tensors.len()], 0);
    let mut rng = StdRng::seed_from_u64(0);
    for &input in graph.inputs.iter().filter(|&&input| graph[input].shape.channels <= PIXELS) {
        planes[input.0] = Some(noise(&graph[input], &mut rng));
    }
    for node in graph.nodes.iter().filter(|node| graph[node.output].data_type == DataType::Int8) {
        if let Op::Conv(conv) = &node.op {
            weights += conv.weights.len().max(conv.bias.len() * PIXELS / SIDE);
        }
        if weights > MOST_WEIGHTS {
            break;
        }
        planes[node.output.0] = real_values(graph, node, &planes).map(|mut values| {
            let (zero, [min, max]) = (graph[node.output].quantization.zero_point, node.clamp.bytes());
            let [min, max] = [min, max].map(|end| f32::from(i16::from(end) - zero));
            values.as_flattened_mut().iter_mut().for_each(|value| *value = value.round().clamp(min, max));
            values
        });
    }
    planes
}

/// Blotches of every size about the middle of the range, which the channels partly share, as a picture's do.
fn noise(tensor: &Tensor, rng: &mut StdRng) -> Vec<Plane> {
    let mut blotches = |amplitude: f32| {
        let mut plane = [0.0; PIXELS];
        for size in (0..SIDE.ilog2()).map(|power| 1 << power) {
            let levels: Plane = std::array::from_fn(|_| rng.random_range(-amplitude..amplitude));
            for (pixel, value) in plane.iter_mut().enumerate() {
                *value += levels[pixel / SIDE / size * SIDE + pixel % SIDE / size];
            }
        }
        plane
    };
    let (common, zero) = (blotches(AMPLITUDE), f32::from(tensor.quantization.zero_point));
    let middle = if zero > f32::from(i8::MIN) { zero } else { 0.0 };
    let channel = |_| {
        let own = blotches(AMPLITUDE / 3.0);
        std::array::from_fn(|pixel| (middle + common[pixel] + own[pixel]).clamp(-128.0, 127.0) - zero)
    };
    (0..tensor.shape.channels).map(channel).collect()
}

/// A node's outputs in steps, before they are rounded. None for an operator that the probe does not follow.
fn real_values(graph: &Graph, node: &Node, planes: &[Option<Vec<Plane>>]) -> Option<Vec<Plane>> {
    let (first, output) = (planes[node.inputs[0].0].as_ref()?, &graph[node.output]);
    let ratio = |input: TensorId| graph[input].quantization.scale / output.quantization.scale;
    let each = |value: &dyn Fn(usize, usize) -> f32| {
        Some((0..first.len()).map(|channel| std::array::from_fn(|pixel| value(channel, pixel))).collect())
    };
    match &node.op {
        Op::Conv(conv) => Some(convolve(conv, first, ratio(node.inputs[0]))),
        _ if first.len() != output.shape.channels => None,
        Op::Add => {
            let second = planes[node.inputs[1].0].as_ref().filter(|second| second.len() == first.len())?;
            let [a, b] = [0, 1].map(|input| ratio(node.inputs[input]));
            each(&|channel, pixel| a * first[channel][pixel] + b * second[channel][pixel])
        }
        Op::Table(table) => {
            let [from, to] =
                [&graph[node.inputs[0]], output].map(|tensor| f32::from(tensor.quantization.zero_point));
            each(&|channel, pixel| f32::from(table.get((first[channel][pixel] + from) as i8)) - to)
        }
        Op::MaxPool(_) => {
            each(&|channel, pixel| first[channel][pixel].max(first[channel][(pixel + SIDE + 1) % PIXELS]))
        }
        Op::Pad { .. } | Op::Resize { .. } | Op::Reshape => Some(first.clone()),
        _ => None,
    }
}

fn convolve(conv: &Conv, input: &[Plane], ratio: f32) -> Vec<Plane> {
    let (inputs, outputs) = (input.len() / conv.groups, conv.bias.len() / conv.groups);
    let plane = |output: usize| {
        let mut sums = [conv.bias[output] as f32 / (1 << conv.bias_fraction_bits) as f32; PIXELS];
        for (tap, weights) in conv.filter(output).chunks(inputs).enumerate() {
            let shift = (tap / conv.window.kernel[1] * SIDE + tap % conv.window.kernel[1]) % PIXELS;
            for (&weight, plane) in weights.iter().zip(&input[output / outputs * inputs..]) {
                let (sums, wrapped) = sums.split_at_mut(PIXELS - shift);
                for (sums, values) in [(sums, &plane[shift..]), (wrapped, &plane[..shift])] {
                    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += f32::from(weight) * value);
                }
            }
        }
        sums.map(|sum| sum * ratio * conv.weight_scales[output])
    };
    (0..conv.bias.len()).map(plane).collect()
}
