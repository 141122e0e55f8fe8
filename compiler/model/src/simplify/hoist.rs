//! Moves tables up to the layers that can apply them for nothing.

use crate::{Graph, Node, Op, Tensor};

fn only_places_values(op: &Op) -> bool {
    matches!(op, Op::Reshape | Op::Concat(_) | Op::Interleave(_))
}

/// Swaps each table with the joins and reshapes before it, if all their values come from layers or other tables,
/// and nothing else reads them on the way.
pub fn hoist_tables(graph: &mut Graph) {
    let reads = graph.read_counts();
    // For each tensor: whether a table of it would cost nothing, and whether it has to move for that.
    let [mut takes_table, mut passes_table] = [(); 2].map(|()| vec![false; graph.tensors.len()]);
    for Node { op, inputs, output, .. } in graph.nodes.iter().filter(|node| reads[node.output.0] == 1) {
        passes_table[output.0] = only_places_values(op) && inputs.iter().all(|id| takes_table[id.0]);
        takes_table[output.0] = passes_table[output.0] || op.computes() || matches!(op, Op::Table(_));
    }

    let mut moving: Vec<Option<Node>> = vec![None; graph.tensors.len()];
    let mut reversed = Vec::new();
    for mut node in std::mem::take(&mut graph.nodes).into_iter().rev() {
        let mut earlier = Vec::new();
        if let Some(table) = moving[node.output.0].take() {
            node.output = table.output;
            for input in &mut node.inputs {
                let output =
                    graph.add_tensor(Tensor { shape: graph[*input].shape, ..graph[table.output].clone() });
                earlier.push(Node {
                    inputs: vec![std::mem::replace(input, output)],
                    output,
                    ..table.clone()
                });
            }
        }
        for node in [node].into_iter().chain(earlier) {
            let input = node.inputs[0].0;
            if matches!(node.op, Op::Table(_)) && passes_table[input] {
                moving[input] = Some(node);
            } else {
                reversed.push(node);
            }
        }
    }
    graph.nodes.extend(reversed.into_iter().rev());
}
