//! Interval arithmetic: bounds on the stored values of each channel, whatever the inputs are.

use crate::fixed::Factor;
use crate::{Arithmetic, Axis, Clamp, Conv, Graph, Node, Op, Window};
use std::collections::BTreeSet;
use std::ops::Range;

/// For each tensor, the bounds of each channel.
pub type Ranges = Vec<Vec<Clamp>>;

/// The most taps, over all the ways that a window can overlap the padding, that are worth bounding.
const MOST_TAPS: usize = 4096;

fn hull(a: Clamp, b: Clamp) -> Clamp {
    Clamp { min: a.min.min(b.min), max: a.max.max(b.max) }
}

fn only(value: impl Into<i16>) -> Clamp {
    let value = value.into();
    Clamp { min: value, max: value }
}

pub fn channel_ranges(graph: &Graph) -> Ranges {
    let mut ranges: Ranges =
        graph.tensors.iter().map(|tensor| vec![tensor.data_type.range(); tensor.shape.channels]).collect();
    for node in &graph.nodes {
        if !graph.is_wide(node)
            && let Some(bounds) = unclamped(graph, node, &ranges)
        {
            ranges[node.output.0] = bounds;
        }
        for range in &mut ranges[node.output.0] {
            *range = range.within(node.clamp).within(graph[node.output].data_type.range());
        }
    }
    ranges
}

/// None where nothing is known.
fn unclamped(graph: &Graph, node: &Node, ranges: &Ranges) -> Option<Vec<Clamp>> {
    let (input, output) = (&graph[node.inputs[0]], &graph[node.output]);
    let bounds = &ranges[node.inputs[0].0];
    let each = |bound: &dyn Fn(Clamp) -> Clamp| Some(bounds.iter().copied().map(bound).collect());
    let parts = node.inputs.iter().map(|id| ranges[id.0].clone());
    match &node.op {
        Op::Conv(conv) => conv_ranges(graph, node, conv, bounds),
        Op::Concat(Axis::Channels) => Some(parts.flatten().collect()),
        _ if input.shape.channels != output.shape.channels => None,
        Op::Concat(_) | Op::Interleave(_) => {
            parts.reduce(|a, b| a.into_iter().zip(b).map(|(a, b)| hull(a, b)).collect())
        }
        Op::AveragePool { .. } if !node.arithmetic.is_onnx() => Some(bounds.clone()),
        Op::AveragePool { .. } | Op::Mean => {
            let [from, to] = [input, output].map(|tensor| only(tensor.quantization.zero_point));
            each(&|range| if range == from { to } else { Clamp::NONE })
        }
        Op::Table(table) => each(&|range| {
            let [min, max] = range.bytes();
            (min..=max).map(|x| only(table.get(x))).fold(only(table.get(min)), hull)
        }),
        Op::Pad { value, .. } => each(&|range| hull(range, only(*value))),
        Op::MaxPool(_) | Op::Slice { .. } | Op::Resize { .. } | Op::Reshape => Some(bounds.clone()),
        _ => None,
    }
}

/// Each different range of taps that the window has inside the image, along the rows and along the columns.
pub fn overlaps(graph: &Graph, node: &Node, window: Window) -> [Vec<Range<usize>>; 2] {
    let (input, output) = (graph[node.inputs[0]].shape.dims(), graph[node.output].shape.dims());
    std::array::from_fn(|axis| {
        let inside = (0..output[axis]).map(|position| window.taps_inside(axis, position, input[axis]));
        let distinct: BTreeSet<_> = inside.map(|taps| (taps.start.min(taps.end), taps.end)).collect();
        distinct.into_iter().map(|(start, end)| start..end).collect()
    })
}

fn conv_ranges(graph: &Graph, node: &Node, conv: &Conv, inputs: &[Clamp]) -> Option<Vec<Clamp>> {
    let [rows, columns] = overlaps(graph, node, conv.window);
    if rows.len() * columns.len() > 1 && rows.len() * columns.len() * conv.window.taps() > MOST_TAPS {
        return None;
    }
    let zero = i64::from(graph[node.inputs[0]].quantization.zero_point);
    let centred: Vec<_> =
        inputs.iter().map(|range| [range.min, range.max].map(|x| i64::from(x) - zero)).collect();
    let (group_inputs, group_outputs) = (inputs.len() / conv.groups, conv.bias.len() / conv.groups);
    let add = |a: [i64; 2], b: [i64; 2]| [a[0] + b[0], a[1] + b[1]];
    let bound = |output: usize| {
        let operands = &centred[output / group_outputs * group_inputs..][..group_inputs];
        let tap = |weights: &[i16]| {
            let products = weights
                .iter()
                .zip(operands)
                .map(|(&weight, ends)| ends.map(|end| (end * i64::from(weight)) << conv.bias_fraction_bits));
            products.map(|[a, b]| [a.min(b), a.max(b)]).fold([0; 2], add)
        };
        let taps: Vec<_> = conv.filter(output).chunks(group_inputs).map(tap).collect();
        let sum = |(ys, xs): (&Range<usize>, &Range<usize>)| {
            let inside = ys.clone().flat_map(|y| &taps[y * conv.window.kernel[1]..][xs.clone()]);
            inside.copied().fold([conv.bias[output]; 2], add)
        };
        let sums = rows.iter().flat_map(|ys| columns.iter().map(move |xs| (ys, xs))).map(sum);
        let [low, high] = sums.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some(Clamp {
            min: requantize(graph, node, conv, output, low)?.into(),
            max: requantize(graph, node, conv, output, high)?.into(),
        })
    };
    Some((0..conv.bias.len()).map(|output| bound(output).unwrap_or(Clamp::NONE)).collect())
}

/// What a sum becomes. It rises with the sum, so long as nothing wraps; none if something would.
fn requantize(graph: &Graph, node: &Node, conv: &Conv, output: usize, sum: i64) -> Option<i8> {
    let (from, to) = (graph[node.inputs[0]].quantization.scale, graph[node.output].quantization);
    let (sum, weight) = (i32::try_from(sum).ok()?, conv.weight_scales[output]);
    let real = f64::from(from) * f64::from(weight) / f64::from(to.scale);
    let steps = if node.arithmetic.is_onnx() {
        let factor = from * weight / to.scale / (1 << conv.bias_fraction_bits) as f32;
        (sum as f32 * factor).round_ties_even() as i32
    } else if node.arithmetic == Arithmetic::Float64 {
        (f64::from(sum) * real).round() as i32
    } else {
        let factor = Factor::new(real);
        sum.checked_mul(1 << factor.exponent.max(0))?;
        factor.apply(sum)
    };
    Some(Clamp::NONE.apply(steps.saturating_add(to.zero_point.into())))
}
