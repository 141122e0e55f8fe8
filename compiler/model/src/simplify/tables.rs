//! Chains and diamonds of element-wise operators on one tensor and scalars, as one table.

use crate::fixed::Factor;
use crate::{Clamp, Graph, Node, Op, Quantization, Table, TensorId};

/// The bits that TFLite raises the operands of a sum by, and those of a squared difference.
const SUM_HEADROOM: i32 = 20;
const SQUARE_HEADROOM: i32 = 7;

/// Replaces each element-wise node whose operands are all functions of one tensor by a table of that tensor.
pub fn tabulate(graph: &mut Graph) {
    // For each tensor that is a table of another: that one, and the table.
    let mut functions: Vec<Option<(TensorId, Table)>> = vec![None; graph.tensors.len()];
    for index in 0..graph.nodes.len() {
        let node = &graph.nodes[index];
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
                    (source, Table::from_fn(|x| node.clamp.apply(result(graph, node, [a.get(x), b.get(x)]))))
                }
                _ => continue,
            };
        functions[node.output.0] = Some((source, table.clone()));
        graph.nodes[index] =
            Node { op: Op::Table(table), inputs: vec![source], clamp: Clamp::NONE, ..node.clone() };
    }
    graph.remove_unused();
}

/// What a node with two inputs makes of these stored values, before its clamp.
fn result(graph: &Graph, node: &Node, stored: [i8; 2]) -> i32 {
    let (from, to) = ([0, 1].map(|at| graph[node.inputs[at]].quantization), graph[node.output].quantization);
    match node.op {
        Op::Max => stored[0].max(stored[1]).into(),
        Op::Min => stored[0].min(stored[1]).into(),
        _ if node.arithmetic.is_onnx() => in_float(node, from, to, stored),
        _ => in_fixed_point(&node.op, from, to, stored).saturating_add(to.zero_point.into()),
    }
}

/// TFLite's steps, up to the output's zero point.
fn in_fixed_point(op: &Op, from: [Quantization; 2], to: Quantization, stored: [i8; 2]) -> i32 {
    let centred = [0, 1].map(|at| i32::from(stored[at]) - i32::from(from[at].zero_point));
    let (scales, step) = (from.map(|from| f64::from(from.scale)), f64::from(to.scale));
    let common = 2.0 * scales[0].max(scales[1]);
    let raised = |bits: i32| [0, 1].map(|at| Factor::new(scales[at] / common).apply(centred[at] << bits));
    let (value, real) = match op {
        Op::Mul => (centred[0] * centred[1], scales[0] * scales[1] / step),
        Op::SquaredDifference => {
            let [a, b] = raised(SQUARE_HEADROOM);
            ((a - b).pow(2), common * common / (step * 2f64.powi(2 * SQUARE_HEADROOM)))
        }
        _ => {
            let [a, b] = raised(SUM_HEADROOM);
            (if *op == Op::Sub { a - b } else { a + b }, common / (step * 2f64.powi(SUM_HEADROOM)))
        }
    };
    Factor::new(real).apply(value)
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
        _ => ((a - zero_a) * (b - zero_b) * (scale_a * scale_b / to.scale) + zero).round_ties_even(),
    };
    (rounded - offset) as i32
}
