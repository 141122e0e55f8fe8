//! Chains and diamonds of element-wise operators on one tensor and constants, as one operator.

use crate::{Clamp, Graph, Node, Op, Pair, Quantization, Table, TensorId};
use std::collections::BTreeSet;

/// Replaces each element-wise node whose operands are all functions of one tensor by a table of that tensor.
pub fn tabulate(graph: &mut Graph) {
    // For each tensor that is a table of another: that one, and the table.
    let mut functions: Vec<Option<(TensorId, Table)>> = vec![None; graph.tensors.len()];
    for index in 0..graph.nodes.len() {
        let node = &graph.nodes[index];
        if graph.is_wide(node) {
            continue;
        }
        let operand = |&id: &TensorId| match (&graph[id].constant, &functions[id.0]) {
            (Some(values), _) => {
                values.iter().all(|&x| x == values[0]).then(|| (None, Table::from_fn(|_| values[0])))
            }
            (None, Some((source, table))) => Some((Some(*source), table.clone())),
            (None, None) => Some((Some(id), Table::from_fn(|x| x))),
        };
        let (source, table) =
            match (&node.op, node.inputs.iter().map(operand).collect::<Option<Vec<_>>>().as_deref()) {
                (Op::Table(outer), Some([(Some(source), inner)])) => {
                    functions[node.output.0] = Some((*source, Table::from_fn(|x| outer.get(inner.get(x)))));
                    continue;
                }
                (op, Some([(first, a), (second, b)]))
                    if op.is_binary() && first.zip(*second).is_none_or(|(a, b)| a == b) =>
                {
                    let Some(source) =
                        first.or(*second).filter(|&id| graph[id].shape == graph[node.output].shape)
                    else {
                        continue;
                    };
                    (source, Table::from_fn(|x| result(graph, node, [a.get(x), b.get(x)])))
                }
                _ => continue,
            };
        functions[node.output.0] = Some((source, table.clone()));
        graph.nodes[index] =
            Node { op: Op::Table(table), inputs: vec![source], clamp: Clamp::NONE, ..node.clone() };
    }
    graph.remove_unused();
}

/// Replaces the larger of a tensor and its product with constant slopes by a PReLU, where they always agree.
pub fn find_prelus(graph: &mut Graph) {
    let mut products = vec![None; graph.tensors.len()];
    for index in 0..graph.nodes.len() {
        let node = &graph.nodes[index];
        if node.op == Op::Mul && !graph.is_wide(node) {
            products[node.output.0] = Some(index);
        }
        let as_prelu = |(product, input): (TensorId, TensorId)| {
            let product = &graph.nodes[products[product.0]?];
            let slopes = *product
                .inputs
                .iter()
                .find(|&&id| id != input)
                .filter(|_| product.inputs.contains(&input))?;
            let prelu = Node { op: Op::Prelu, inputs: vec![input, slopes], ..node.clone() };
            let agrees = |(x, slope): (i8, i8)| {
                let operands = if product.inputs[0] == input { [x, slope] } else { [slope, x] };
                result(graph, node, [x, result(graph, product, operands)])
                    == result(graph, &prelu, [x, slope])
            };
            let distinct: BTreeSet<i8> = graph[slopes].constant.as_ref()?.iter().copied().collect();
            let mut pairs =
                distinct.into_iter().flat_map(|slope| (i8::MIN..=i8::MAX).map(move |x| (x, slope)));
            pairs.all(agrees).then_some(prelu)
        };
        if let (Op::Max, &[a, b]) = (&node.op, &node.inputs[..])
            && let Some(prelu) = as_prelu((a, b)).or_else(|| as_prelu((b, a)))
        {
            graph.nodes[index] = prelu;
        }
    }
    graph.remove_unused();
}

/// What a node with two inputs makes of these stored values.
fn result(graph: &Graph, node: &Node, mut stored: [i8; 2]) -> i8 {
    let (mut from, to) =
        ([0, 1].map(|at| graph[node.inputs[at]].quantization), graph[node.output].quantization);
    if node.op == Op::Prelu && stored[0] >= from[0].zero_byte() {
        (from[1], stored[1]) = (Quantization::new(1.0, 0), 1);
    }
    match node.op {
        Op::Max => node.clamp.apply(stored[0].max(stored[1]).into()),
        Op::Min => node.clamp.apply(stored[0].min(stored[1]).into()),
        _ if node.arithmetic.is_onnx() => node.clamp.apply(in_float(node, from, to, stored)),
        _ => Pair::new(&node.op, from, to, node.clamp).apply(stored),
    }
}

/// ONNX Runtime's float32 steps, which see uint8 values as they are stored.
fn in_float(node: &Node, from: [Quantization; 2], to: Quantization, stored: [i8; 2]) -> i32 {
    let offset = node.arithmetic.stored_offset() as f32;
    let ([a, b], [zero_a, zero_b]) =
        (stored.map(|x| f32::from(x) + offset), from.map(|from| f32::from(from.zero_point) + offset));
    let ([scale_a, scale_b], zero) = (from.map(|from| from.scale), f32::from(to.zero_point) + offset);
    let rounded = match node.op {
        Op::Add => {
            let [ratio_a, ratio_b] = [scale_a / to.scale, scale_b / to.scale];
            a.mul_add(ratio_a, b.mul_add(ratio_b, zero - ratio_a.mul_add(zero_a, ratio_b * zero_b)))
                .round_ties_even()
        }
        Op::Sub => (((a - zero_a) * scale_a - (b - zero_b) * scale_b) / to.scale).round_ties_even() + zero,
        Op::Prelu => ((a - zero_a) * (b - zero_b) * (scale_a * scale_b / to.scale)).round_ties_even() + zero,
        _ => ((a - zero_a) * (b - zero_b) * (scale_a * scale_b / to.scale) + zero).round_ties_even(),
    };
    (rounded - offset) as i32
}
