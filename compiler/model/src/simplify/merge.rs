//! Rewrites of a node together with the one that feeds it.

use super::ranges::Ranges;
use crate::layout::permuted;
use crate::{Axis, Clamp, Graph, Node, Op, Shape, Tensor, TensorId};
use std::array::from_fn;

/// Rebuilds a graph's nodes in order, each against the rewritten ones before it.
struct Merger<'a> {
    graph: &'a mut Graph,
    producers: Vec<Option<usize>>,
}

pub fn merge_neighbours(graph: &mut Graph) {
    let nodes = std::mem::take(&mut graph.nodes);
    let mut aliases: Vec<_> = (0..graph.tensors.len()).map(TensorId).collect();
    let mut merger = Merger { producers: vec![None; graph.tensors.len()], graph };
    for mut node in nodes {
        node.inputs.iter_mut().for_each(|input| *input = aliases[input.0]);
        let output = node.output;
        aliases[output.0] = merger.add(node);
    }
    graph.states.iter_mut().for_each(|state| state.frame = aliases[state.frame.0]);
    graph.remove_unused();
    fuse_clamps(graph);
}

impl Merger<'_> {
    /// Adds the node or its equal, and returns the tensor that holds its result.
    fn add(&mut self, mut node: Node) -> TensorId {
        while let Some(merged) = self.producers[node.inputs[0].0].and_then(|first| self.merged(first, &node))
        {
            node = merged;
        }
        if let Op::Concat(axis) = node.op {
            node.inputs = self.unsplit(&node.inputs, axis);
        }
        let (input, output) = (node.inputs[0], node.output);
        let is_frame = || self.graph.states.iter().any(|state| state.frame == output);
        if self.changes_nothing(&node) && (self.producers[input.0].is_some() || !is_frame()) {
            let Some(port) = self.graph.outputs.iter().position(|&id| id == output) else { return input };
            if self.producers[input.0].is_some() && !self.graph.outputs.contains(&input) {
                self.graph.outputs[port] = input;
                return input;
            }
        }
        self.producers[output.0] = Some(self.graph.nodes.len());
        self.graph.nodes.push(node);
        output
    }

    /// The parts of a concatenation, with a tensor in place of each run of slices that make it up.
    fn unsplit(&self, mut parts: &[TensorId], axis: Axis) -> Vec<TensorId> {
        let whole_at_start = |parts: &[TensorId]| {
            let (whole, mut next) = (self.graph.nodes[self.producers[parts[0].0]?].inputs[0], [0; 3]);
            for (index, &part) in parts.iter().enumerate() {
                let slice = &self.graph.nodes[self.producers[part.0]?];
                (slice.op == Op::Slice { start: next, step: [1; 3] } && slice.inputs == [whole])
                    .then_some(())?;
                let mut covered = self.graph[part].shape.dims();
                next[axis] += covered[axis];
                covered[axis] = next[axis];
                if covered == self.graph[whole].shape.dims() {
                    return Some((whole, index + 1));
                }
            }
            None
        };
        let mut joined = Vec::new();
        while let Some(&first) = parts.first() {
            let (tensor, count) = whole_at_start(parts).unwrap_or((first, 1));
            joined.push(tensor);
            parts = &parts[count..];
        }
        joined
    }

    fn changes_nothing(&self, node: &Node) -> bool {
        let (input, output) = (&self.graph[node.inputs[0]], &self.graph[node.output]);
        let alike = (input.shape, input.data_type, input.quantization)
            == (output.shape, output.data_type, output.quantization);
        alike
            && match &node.op {
                Op::Reshape | Op::Pad { .. } | Op::Slice { .. } | Op::Concat(_) | Op::Interleave(_) => true,
                Op::Table(table) => table.is_identity(),
                &Op::Rescale(factor) => factor == 1.0 && node.clamp == Clamp::NONE,
                Op::Resize { rows, columns } => {
                    [rows, columns].iter().all(|map| map.iter().copied().eq(0..map.len()))
                }
                _ => false,
            }
    }

    /// `second` without its need of node `first`, where there is a way.
    fn merged(&mut self, first: usize, second: &Node) -> Option<Node> {
        let first = &self.graph.nodes[first];
        let op = match (&first.op, &second.op) {
            (Op::Reshape, Op::Reshape) => Op::Reshape,
            (Op::Table(first), Op::Table(second)) => {
                Op::Table(crate::Table::from_fn(|x| second.get(first.get(x))))
            }
            (Op::Pad { before, value }, Op::Pad { before: more, value: same }) if value == same => {
                Op::Pad { before: from_fn(|axis| before[axis] + more[axis]), value: *value }
            }
            (Op::Slice { start, step }, Op::Slice { start: skipped, step: stride }) => Op::Slice {
                start: from_fn(|axis| start[axis] + skipped[axis] * step[axis]),
                step: from_fn(|axis| {
                    step[axis]
                        .saturating_mul(stride[axis])
                        .min(self.graph[first.inputs[0]].shape.dims()[axis])
                }),
            },
            (Op::Resize { rows, columns }, Op::Resize { rows: of_rows, columns: of_columns }) => {
                Op::Resize { rows: permuted(rows, of_rows), columns: permuted(columns, of_columns) }
            }
            (Op::Pad { .. }, Op::Slice { .. }) => return self.slice_first(first.clone(), second),
            (&Op::Concat(axis), &Op::Slice { start, step: [1, 1, 1] }) => {
                return self.slice_of_parts(first, axis, start, second);
            }
            _ => return None,
        };
        Some(Node { op, inputs: first.inputs.clone(), ..second.clone() })
    }

    /// A slice of a concatenation, if it lies in one part or is a run of whole ones. An unrolled loop has such a
    /// slice of its results in each turn.
    fn slice_of_parts(&self, join: &Node, axis: Axis, mut start: [usize; 3], slice: &Node) -> Option<Node> {
        let [whole, taken] = [join.output, slice.output].map(|id| self.graph[id].shape.dims());
        let (first, end, mut edges) = (start[axis], start[axis] + taken[axis], vec![0]);
        for &part in &join.inputs {
            edges.push(edges[edges.len() - 1] + self.graph[part].shape.dims()[axis]);
        }
        let parts =
            edges.partition_point(|&edge| edge <= first) - 1..edges.partition_point(|&edge| edge < end);
        start[axis] -= edges[parts.start];
        let is_run = [edges[parts.start], edges[parts.end]] == [first, end]
            && Axis::ALL.into_iter().all(|other| other == axis || taken[other] == whole[other]);
        let op = match parts.len() {
            1 => Op::Slice { start, step: [1; 3] },
            count if is_run && count < join.inputs.len() => Op::Concat(axis),
            _ => return None,
        };
        Some(Node { op, inputs: join.inputs[parts].into(), ..slice.clone() })
    }

    /// A slice of a padded image is a padded slice, whose padding the next layer may absorb.
    fn slice_first(&mut self, pad: Node, slice: &Node) -> Option<Node> {
        let (&Op::Pad { before, value }, &Op::Slice { start, step }) = (&pad.op, &slice.op) else {
            return None;
        };
        let (image, result) = (&self.graph[pad.inputs[0]], self.graph[slice.output].shape.dims());
        // How many of the slice's positions come before a position of the padded image.
        let taken_before = |axis: usize, edge: usize| {
            edge.saturating_sub(start[axis]).div_ceil(step[axis]).min(result[axis])
        };
        let leading: [usize; 3] = from_fn(|axis| taken_before(axis, before[axis]));
        let inside =
            from_fn(|axis| taken_before(axis, before[axis] + image.shape.dims()[axis]) - leading[axis]);
        if inside.contains(&0) {
            return None;
        }
        let start = from_fn(|axis| start[axis] + leading[axis] * step[axis] - before[axis]);
        let output =
            self.graph.add_tensor(Tensor { shape: Shape::from(inside), ..self.graph[slice.output].clone() });
        self.producers.push(None);
        let sliced = self.add(Node {
            op: Op::Slice { start, step },
            inputs: pad.inputs.clone(),
            output,
            ..slice.clone()
        });
        Some(Node {
            op: Op::Pad { before: leading, value },
            inputs: vec![sliced],
            output: slice.output,
            ..pad
        })
    }
}

/// A table or a rescaling that only clamps, and alone reads a computed result, becomes that node's activation.
fn fuse_clamps(graph: &mut Graph) {
    let reads = graph.read_counts();
    let mut producers: Vec<Option<usize>> = vec![None; graph.tensors.len()];
    for node in std::mem::take(&mut graph.nodes) {
        let input = node.inputs[0];
        let first =
            producers[input.0].filter(|&first| reads[input.0] == 1 && graph.nodes[first].op.computes());
        let [from, to] = [input, node.output].map(|id| (graph[id].data_type, graph[id].quantization));
        if let Some(first) = first.filter(|_| from == to)
            && let Some(clamp) = as_clamp(&node, graph.nodes[first].clamp)
        {
            (graph.nodes[first].clamp, graph.nodes[first].output) = (clamp, node.output);
            continue;
        }
        producers[node.output.0] = Some(graph.nodes.len());
        graph.nodes.push(node);
    }
    graph.remove_unused();
}

/// The clamp that does what `earlier` and then `node` do, if there is one.
fn as_clamp(node: &Node, earlier: Clamp) -> Option<Clamp> {
    let Op::Table(table) = &node.op else {
        return (node.op == Op::Rescale(1.0)).then(|| earlier.within(node.clamp));
    };
    let [min, max] = earlier.bytes();
    let clamp = Clamp { min: table.get(min).into(), max: table.get(max).into() };
    let agrees = |x: i8| table.get(x.clamp(min, max)) == clamp.apply(x.into());
    (clamp.min <= clamp.max && (i8::MIN..=i8::MAX).all(agrees)).then_some(clamp)
}

/// Lets windows make their own padding, where its value is one that they would ignore.
pub fn fold_padding(graph: &mut Graph, ranges: &Ranges) {
    let mut pads = vec![None; graph.tensors.len()];
    for index in 0..graph.nodes.len() {
        let node = &graph.nodes[index];
        let (input, output) = (node.inputs[0], node.output);
        if let Op::Pad { before, value } = node.op {
            let keeps_channels = graph[input].shape.channels == graph[output].shape.channels;
            pads[output.0] = keeps_channels.then_some((input, before, value));
        }
        let (Some((image, before, value)), true) = (pads[input.0], node.op.window().is_some()) else {
            continue;
        };
        let mut folded = node.clone();
        let window = match &mut folded.op {
            Op::Conv(conv) if value == graph[image].quantization.zero_point => &mut conv.window,
            Op::MaxPool(window) if ranges[image.0].iter().all(|range| value <= range.min) => window,
            _ => continue,
        };
        window.padding = from_fn(|axis| window.padding[axis] + before[axis]);
        folded.inputs = vec![image];
        if graph.check_node(&folded).is_ok() {
            graph.nodes[index] = folded;
        }
    }
}
