//! Orders the channels of inner tensors so that neighbouring filters are alike. The hardware skips a product only if
//! its weight is zero in every lane, and packs weights in groups of one width.

use std::collections::BTreeSet;

use super::channels::{Link, link};
use crate::{Conv, Graph, Op, TensorId};

/// Filters that are gathered. Builds with fewer lanes gain too, as like filters follow each other.
pub(super) const BLOCK: usize = 16;
/// An order must save one in so many of its layers' products.
const LEAST_SAVING: usize = 8;
/// The search takes time with the square of the channels.
const MOST_CHANNELS: usize = 4096;

/// A bit for each weight of a filter that is not zero.
type Pattern = Vec<u64>;

fn count(pattern: &Pattern) -> usize {
    pattern.iter().map(|word| word.count_ones() as usize).sum()
}

fn unite(all: &mut Pattern, other: &Pattern) {
    all.iter_mut().zip(other).for_each(|(all, other)| *all |= other);
}

/// The products of one output position that are not skipped.
fn products(patterns: &[Pattern], order: &[usize]) -> usize {
    let block = |channels: &[usize]| {
        let mut all = patterns[channels[0]].clone();
        channels.iter().for_each(|&channel| unite(&mut all, &patterns[channel]));
        count(&all)
    };
    order.chunks(BLOCK).map(block).sum()
}

/// Starts each block with the fullest filter that is left, and adds the filters that add the fewest products.
fn best_order(patterns: &[Pattern]) -> Vec<usize> {
    let mut left: Vec<usize> = (0..patterns.len()).collect();
    left.sort_by_cached_key(|&channel| std::cmp::Reverse(count(&patterns[channel])));
    let mut order = Vec::new();
    while let Some(&first) = left.first() {
        let mut all = patterns[first].clone();
        for _ in 0..BLOCK.min(left.len()) {
            let added = |channel: usize| -> u32 {
                all.iter().zip(&patterns[channel]).map(|(all, own)| (own & !all).count_ones()).sum()
            };
            let next = (0..left.len()).min_by_key(|&at| added(left[at])).expect("a filter is left");
            unite(&mut all, &patterns[left[next]]);
            order.push(left.remove(next));
        }
    }
    order
}

/// The tensors that must have the order of `first`, unless that order is fixed.
pub(super) fn family(graph: &Graph, first: TensorId) -> Option<BTreeSet<usize>> {
    let (mut family, mut pending) = (BTreeSet::new(), vec![first]);
    while let Some(tensor) = pending.pop() {
        if !family.insert(tensor.0) {
            continue;
        }
        let is_made =
            graph.nodes.iter().any(|node| node.output == tensor) || graph[tensor].constant.is_some();
        (is_made && !graph.kept().any(|kept| kept == tensor)).then_some(())?;
        for node in &graph.nodes {
            for &input in node.inputs.iter().filter(|&&input| input == tensor || node.output == tensor) {
                match (link(graph, node, input), &node.op) {
                    (Link::Same, _) => pending.extend([input, node.output]),
                    (Link::Weighted, Op::Conv(conv)) if input != tensor || !is_two_of_four(conv) => {}
                    _ => return None,
                }
            }
        }
    }
    Some(family)
}

/// Such weights run faster only with their input channels in the order that they have.
fn is_two_of_four(conv: &Conv) -> bool {
    conv.weights.chunks(4).all(|group| group.iter().filter(|&&weight| weight != 0).count() <= 2)
}

/// Reorders every `order.len()` runs of `run` values.
fn permute<T: Copy>(values: &mut Vec<T>, run: usize, order: &[usize]) {
    let runs = |all| order.iter().flat_map(move |&from| <[T]>::iter(all).skip(from * run).take(run));
    *values = values.chunks(run * order.len()).flat_map(runs).copied().collect();
}

pub(super) fn reorder(graph: &mut Graph, family: &BTreeSet<usize>, order: &[usize]) {
    for node in &mut graph.nodes {
        let Op::Conv(conv) = &mut node.op else { continue };
        if family.contains(&node.output.0) {
            let depth = conv.depth();
            permute(&mut conv.weights, depth, order);
            permute(&mut conv.bias, 1, order);
            permute(&mut conv.weight_scales, 1, order);
        }
        if conv.groups == 1 && family.contains(&node.inputs[0].0) {
            permute(&mut conv.weights, 1, order);
        }
    }
    for &tensor in family {
        let crate::Tensor { constant, data_type, .. } = &mut graph.tensors[tensor];
        constant.iter_mut().for_each(|bytes| permute(bytes, data_type.bytes(), order));
    }
}

/// For each channel of `family`, the patterns of all the filters that make it, end to end.
fn patterns(graph: &Graph, family: &BTreeSet<usize>, channels: usize) -> Vec<Pattern> {
    let mut patterns = vec![Pattern::new(); channels];
    for node in graph.nodes.iter().filter(|node| family.contains(&node.output.0)) {
        let Op::Conv(conv @ Conv { groups: 1, .. }) = &node.op else { continue };
        let word =
            |weights: &[i16]| weights.iter().fold(0, |word, &weight| word << 1 | u64::from(weight != 0));
        for (channel, pattern) in patterns.iter_mut().enumerate() {
            pattern.extend(conv.filter(channel).chunks(u64::BITS as usize).map(word));
        }
    }
    patterns
}

pub fn gather_zero_weights(graph: &mut Graph) {
    let mut done = BTreeSet::new();
    for index in 0..graph.nodes.len() {
        let node = &graph.nodes[index];
        let Op::Conv(conv @ Conv { groups: 1, .. }) = &node.op else { continue };
        let (channels, zeros) = (conv.bias.len(), conv.weights.iter().filter(|&&weight| weight == 0).count());
        let may_gain =
            (BLOCK + 1..=MOST_CHANNELS).contains(&channels) && zeros * LEAST_SAVING >= conv.weights.len();
        let is_new = may_gain && !done.contains(&node.output.0);
        let Some(family) = is_new.then(|| family(graph, node.output)).flatten() else { continue };
        let patterns = patterns(graph, &family, channels);
        let (given, order) = ((0..channels).collect::<Vec<_>>(), best_order(&patterns));
        let [before, after] = [&given, &order].map(|order| products(&patterns, order));
        if after < before - before / LEAST_SAVING {
            reorder(graph, &family, &order);
        }
        done.extend(family);
    }
}

/// Sorts the outputs of dense layers by the size of their weights. Neighbours share a width in the program, and the
/// bus decides such a layer's cycles.
pub fn gather_small_weights(graph: &mut Graph) {
    for index in 0..graph.nodes.len() {
        let node = &graph.nodes[index];
        let Op::Conv(conv @ Conv { groups: 1, .. }) = &node.op else { continue };
        let is_dense = graph[node.output].shape.elements() == conv.bias.len();
        let Some(family) = is_dense.then(|| family(graph, node.output)).flatten() else { continue };
        let (mut order, patterns): (Vec<_>, _) =
            ((0..conv.bias.len()).collect(), patterns(graph, &family, conv.bias.len()));
        // Zero weights that line up are worth more.
        let all = conv.depth() * order.len().div_ceil(BLOCK);
        if products(&patterns, &order) < all - all / LEAST_SAVING {
            continue;
        }
        order.sort_by_cached_key(|&output| {
            conv.filter(output).iter().map(|weight| u64::from(weight.unsigned_abs())).sum::<u64>()
        });
        reorder(graph, &family, &order);
    }
}
