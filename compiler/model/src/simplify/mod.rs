//! Rewrites that make a graph cheaper and leave every output bit as it was.

use crate::Graph;

/// A cheaper graph with the same inputs and outputs. Its inner tensors may differ.
pub fn simplify(graph: &Graph) -> Graph {
    let mut graph = graph.clone();
    graph.remove_unused();
    graph
}
