//! The removal of channels that cannot affect an output. Training with weight decay leaves many.

use super::ranges::{Ranges, overlaps};
use crate::{Axis, Conv, Graph, Node, Op, TensorId};

/// Pixels of a multiple of this many bytes are quicker to read and write, so a few dead channels stay.
const ALIGNMENT: usize = 16;

/// Moves what a constant channel adds to a convolution's sums into the biases, and zeroes its weights.
/// The filters of constant outputs stay as they are; their readers do the same, and then no one needs them.
pub fn fold_constant_channels(graph: &mut Graph, ranges: &Ranges) {
    for index in 0..graph.nodes.len() {
        let node = &graph.nodes[index];
        let Op::Conv(Conv { window, groups: 1, .. }) = node.op else { continue };
        if graph.is_wide(node) {
            continue;
        }
        let overlaps = overlaps(graph, node, window);
        let meets_padding =
            (0..2).any(|axis| overlaps[axis].iter().any(|taps| taps.len() < window.kernel[axis]));
        let (zero, ranges) = (graph[node.inputs[0]].quantization.zero_point, &ranges[node.inputs[0].0]);
        let foldable = ranges
            .iter()
            .enumerate()
            .filter(|(_, range)| range.min == range.max && (range.min == zero || !meets_padding));
        let constants: Vec<_> =
            foldable.map(|(channel, range)| (channel, i32::from(range.min) - i32::from(zero))).collect();
        let Op::Conv(conv) = &mut graph.nodes[index].op else { continue };
        let depth = conv.depth();
        for (filter, bias) in conv.weights.chunks_mut(depth).zip(&mut conv.bias) {
            for tap in filter.chunks_mut(ranges.len()) {
                for &(channel, value) in &constants {
                    let product = value * i32::from(std::mem::take(&mut tap[channel]));
                    *bias = (*bias as i32).wrapping_add(product << conv.bias_fraction_bits).into();
                }
            }
        }
    }
}

/// How a node's output channels depend on the channels of one input.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// Each on the same channel.
    Same,
    /// Through weights, so that either side can lose channels by itself.
    Weighted,
    /// In a way that needs all the channels of both sides to stay.
    Fixed,
}

pub fn link(graph: &Graph, node: &Node, input: TensorId) -> Link {
    let channels = graph[input].shape.channels;
    match &node.op {
        Op::Conv(conv) if conv.groups == 1 => Link::Weighted,
        _ if channels != graph[node.output].shape.channels => Link::Fixed,
        Op::Conv(conv) if conv.groups != channels => Link::Fixed,
        Op::Transpose(_) | Op::Concat(Axis::Channels) => Link::Fixed,
        Op::MatMul { .. } | Op::Softmax { .. } | Op::LayerNorm { .. } => Link::Fixed,
        _ => Link::Same,
    }
}

/// For each tensor, the channels that an output depends on.
fn needed_channels(graph: &Graph) -> Vec<Vec<bool>> {
    let mut needed: Vec<_> = graph.tensors.iter().map(|tensor| vec![false; tensor.shape.channels]).collect();
    graph.kept().for_each(|output| needed[output.0].fill(true));
    for node in graph.nodes.iter().rev() {
        let outputs = needed[node.output.0].clone();
        for &input in &node.inputs {
            let inputs = &mut needed[input.0];
            match (link(graph, node, input), &node.op) {
                (Link::Weighted, Op::Conv(conv)) => {
                    let filters = (0..outputs.len())
                        .filter(|&output| outputs[output])
                        .map(|output| conv.filter(output));
                    let channels = inputs.len();
                    for tap in filters.flat_map(|filter| filter.chunks(channels)) {
                        inputs.iter_mut().zip(tap).for_each(|(needed, &weight)| *needed |= weight != 0);
                    }
                }
                (Link::Same, _) => {
                    inputs.iter_mut().zip(&outputs).for_each(|(needed, &output)| *needed |= output)
                }
                _ => inputs.fill(true),
            }
        }
    }
    needed
}

/// For each tensor, the channels to keep. Tensors that are linked channel by channel keep the same ones.
fn kept_channels(graph: &Graph, needed: &[Vec<bool>]) -> Vec<Vec<bool>> {
    let mut kept = needed.to_vec();
    graph.given().for_each(|input| kept[input.0].fill(true));
    let mut linked = vec![Vec::new(); kept.len()];
    for node in &graph.nodes {
        for &input in &node.inputs {
            match link(graph, node, input) {
                Link::Same => {
                    linked[input.0].push(node.output.0);
                    linked[node.output.0].push(input.0);
                }
                Link::Fixed => kept[node.output.0].fill(true),
                Link::Weighted => {}
            }
        }
    }
    let mut seen = vec![false; kept.len()];
    for first in 0..kept.len() {
        let (mut pending, mut family, mut keep) = (vec![first], Vec::new(), kept[first].clone());
        while let Some(tensor) = pending.pop() {
            if !std::mem::replace(&mut seen[tensor], true) {
                keep.iter_mut().zip(&kept[tensor]).for_each(|(keep, &kept)| *keep |= kept);
                family.push(tensor);
                pending.extend(&linked[tensor]);
            }
        }
        let count = keep.iter().filter(|&&keep| keep).count();
        let spare = count.max(1).next_multiple_of(ALIGNMENT) - count;
        keep.iter_mut().filter(|keep| !**keep).take(spare).for_each(|keep| *keep = true);
        family.into_iter().for_each(|tensor| kept[tensor].clone_from(&keep));
    }
    kept
}

/// Keeps the runs of `run` values whose flags are set. The flags repeat.
fn retain<T: Copy>(values: &mut Vec<T>, run: usize, flags: &[bool]) {
    if flags.contains(&false) {
        *values = values
            .chunks(run)
            .zip(flags.iter().cycle())
            .filter(|(_, keep)| **keep)
            .flat_map(|(run, _)| run)
            .copied()
            .collect();
    }
}

pub fn remove_unread_channels(graph: &mut Graph) {
    let needed = needed_channels(graph);
    let kept = kept_channels(graph, &needed);
    let count = |flags: &[bool]| flags.iter().filter(|&&keep| keep).count();
    for node in &mut graph.nodes {
        let Op::Conv(conv) = &mut node.op else { continue };
        let (inputs, outputs, depth) = (&kept[node.inputs[0].0], &kept[node.output.0], conv.depth());
        // A dead channel that stays gives zeros, which the next layer skips.
        for dead in (0..outputs.len()).filter(|&channel| !needed[node.output.0][channel]) {
            conv.weights[dead * depth..][..depth].fill(0);
            conv.bias[dead] = 0;
        }
        retain(&mut conv.weights, depth, outputs);
        retain(&mut conv.bias, 1, outputs);
        retain(&mut conv.weight_scales, 1, outputs);
        if conv.groups == 1 {
            retain(&mut conv.weights, 1, inputs);
        } else if conv.groups == inputs.len() {
            conv.groups = count(inputs);
        }
    }
    for (tensor, kept) in graph.tensors.iter_mut().zip(&kept) {
        tensor.constant.iter_mut().for_each(|values| retain(values, tensor.data_type.bytes(), kept));
        tensor.shape.channels = count(kept);
    }
}
